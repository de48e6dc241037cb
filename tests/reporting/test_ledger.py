import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness import InputError
from harness.reporting.ledger import Ledger
from tests.support.sample_results import HOSTILE, result


@pytest.fixture
def ledger(tmp_path):
    """Holds one claim: supported, 0.3 [0.2, 0.4]."""
    Ledger(tmp_path, "medium").update([result(inputs={"weights": "a", "probes": "b"})])
    return Ledger(tmp_path, "medium")


@pytest.mark.parametrize(
    ("new", "standing"),
    [
        (result(), "as recorded"),
        (result(estimate=0.303), "as recorded"),
        (result(estimate=0.305), "changed"),
        (result(estimate=0.295), "changed"),
        (result(estimate=0.9, sampled=True), "as recorded"),
        (result("refuted", sampled=True), "changed"),
        (result("error"), "not recorded"),
        *[
            (result("refuted", **{part: "full"}), "not recorded")
            for part in ("claim", "ablation", "family", "variant", "depth", "overrides")
        ],
    ],
)
def test_how_a_result_stands_against_its_record(ledger, new, standing):
    compared = ledger.compare(new)
    assert (compared.ledger, bool(compared.change)) == (standing, standing == "changed")


@pytest.mark.parametrize(
    ("weights", "cause"), [("a", "no input differs"), ("z", "inputs that differ: weights")]
)
def test_a_change_names_its_cause(ledger, weights, cause):
    new = result("refuted", -0.3, inputs={"weights": weights, "probes": "b"})
    assert ledger.compare(new).change == f"was SUPPORTED +0.300, is REFUTED -0.300; {cause}"


def test_neither_noise_nor_what_has_no_verdict_touches_the_file(ledger):
    before = ledger.path.read_bytes()
    noise = result(estimate=0.3004, inputs={"weights": "a", "probes": "b"})
    ledger.update([noise, result("error"), result("not-run", claim="other")])
    assert ledger.path.read_bytes() == before


def test_the_file_has_a_line_for_each_entry_whatever_the_order(tmp_path):
    results = [result(claim="b"), result(claim="a", family="x"), result(claim=HOSTILE)]
    first, second = Ledger(tmp_path / "1", "medium"), Ledger(tmp_path / "2", "medium")
    first.update(results)
    second.update(reversed(results))
    assert first.path.read_text() == second.path.read_text()
    assert len(first.path.read_text().splitlines()) == len(results) + 2
    assert Ledger(tmp_path / "1", "medium").records.keys() == {each.key for each in results}


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: json.dumps(json.loads(text), indent=4, sort_keys=True).encode(),
    ],
    ids=["BOM", "UTF-16", "CRLF", "reformatted"],
)
def test_a_ledger_as_editors_save_it(ledger, save):
    ledger.path.write_bytes(save(ledger.path.read_text()))
    assert Ledger(ledger.path.parent, "medium").records == ledger.records


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("[\n", "[\n<<<<<<< HEAD\n", "unresolved merge conflict"),
        ("]}\n", "", "Expecting"),
        ('"format": 1', '"format": 2', "has format 2, .*upgrade"),
        ('"format": 1,', "", "states no format"),
        ("supported", "maybe", "entries.0.verdict"),
        ("default", "Default", "entries.0.depth"),
        ("0.3", "NaN", "entries.0.estimate"),
        ("[\n", '[{"claim": "gain", "verdict": "refuted"},', "two entries for gain"),
    ],
)
def test_a_damaged_ledger_is_refused_and_left_as_it_is(ledger, old, new, cause):
    ledger.path.write_text(damaged := ledger.path.read_text().replace(old, new))
    with pytest.raises(InputError, match=rf"medium\.json.*{cause}"):
        ledger.update([result(claim="other")])
    assert ledger.path.read_text() == damaged


def test_entries_and_hub_ids_have_plain_file_names(tmp_path):
    names = [Ledger(tmp_path, model).path.name for model in ("gpt2-small", "Qwen/Qwen2.5")]
    assert names == ["gpt2-small.json", "Qwen--Qwen2.5.json"]


@given(st.sets(st.text("ab-./ é", min_size=1, max_size=5) | st.text(min_size=300), max_size=20))
def test_every_model_has_a_file_of_its_own_inside_the_folder(models):
    paths = {Ledger(Path("absent"), model).path for model in models}
    assert len(paths) == len(models)
    assert all(path.parent == Path("absent") and len(path.name) < 255 for path in paths)
