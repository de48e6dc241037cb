import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness import InputError
from harness.ledger.changes import compared
from harness.ledger.folders import holds_ledger
from harness.ledger.records import Record
from harness.ledger.store import Ledger
from harness.paper import Paper
from harness.reporting.result import Number, Rung
from tests.support.sample_results import HOSTILE, finding, result

NAMES = st.text("ab-./ é", min_size=1, max_size=5)


@pytest.fixture
def ledger(tmp_path):
    """Holds one claim: supported, 0.3 [0.2, 0.4]."""
    Ledger(tmp_path, "medium").update([result(inputs={"weights": "a", "probes": "b"})], listed=True)
    return Ledger(tmp_path, "medium")


@pytest.mark.parametrize("part", ["claim", "ablation", "family", "variant", "depth", "overrides"])
def test_each_part_of_the_key_gives_an_entry_of_its_own(ledger, part):
    ledger.update([result("refuted", **{part: "full"})], listed=True)
    assert sorted(record.verdict for record in ledger.records.values()) == ["refuted", "supported"]


def test_a_lock_from_another_machine_is_waited_for_and_then_named(ledger, monkeypatch):
    monkeypatch.setattr("harness.ledger.store.LOCK_SECONDS", 0.1)
    before = ledger.path.read_bytes()
    ledger.path.with_name(".medium.lock").write_text("4194300\nanother-machine\n")
    with pytest.raises(InputError, match=r"Another run holds .*\.medium\.lock"):
        ledger.update([result(claim="other")], listed=True)
    assert ledger.path.read_bytes() == before


def test_neither_noise_nor_what_has_no_verdict_touches_the_file(ledger):
    before = ledger.path.read_bytes()
    noise = result(estimate=0.3004, inputs={"weights": "a", "probes": "b"})
    ledger.update([noise, result("error"), result("not-run", claim="other")], listed=True)
    assert ledger.path.read_bytes() == before


def test_the_file_has_a_line_for_each_entry_whatever_the_order(tmp_path):
    results = [result(claim="b"), result(claim="a", family="x"), result(claim=HOSTILE)]
    first, second = Ledger(tmp_path / "1", "medium"), Ledger(tmp_path / "2", "medium")
    first.update(results, listed=True)
    second.update(reversed(results), listed=True)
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
    assert Ledger(ledger.path.parent, "medium").records.keys() == ledger.records.keys()
    assert holds_ledger(ledger.path.parent)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("[\n", "[\n<<<<<<< HEAD\n", "unresolved merge conflict"),
        ("]}\n", "", "Expecting"),
        ('"format": 2', '"format": 3', "has format 3, .*upgrade"),
        ('"format": 2,', "", "states no format"),
        ("supported", "maybe", "entries.0.verdict"),
        ("default", "Default", "entries.0.depth"),
        ("0.3", "NaN", "entries.0.estimate"),
        ("[\n", '[{"claim": "gain", "verdict": "refuted"},', "two entries for gain"),
    ],
)
def test_a_damaged_ledger_is_refused_and_left_as_it_is(ledger, old, new, cause):
    ledger.path.write_text(damaged := ledger.path.read_text().replace(old, new))
    with pytest.raises(InputError, match=rf"medium\.json.*{cause}"):
        ledger.update([result(claim="other")], listed=True)
    assert ledger.path.read_text() == damaged


def test_entries_and_hub_ids_have_plain_file_names(tmp_path):
    names = [Ledger(tmp_path, model).path.name for model in ("gpt2-small", "Qwen/Qwen2.5")]
    assert names == ["gpt2-small.json", "Qwen--Qwen2.5.json"]


@given(st.sets(NAMES | NAMES.map(lambda name: "x" * 300 + name), max_size=20))
def test_every_model_has_a_file_of_its_own_inside_the_folder(models):
    paths = {Ledger(Path("absent"), model).path for model in models}
    assert len(paths) == len(models)
    assert all(path.parent == Path("absent") and len(path.name) < 255 for path in paths)


def test_entries_read_as_results_with_their_explanations(tmp_path):
    told = {"statement": "It gains.", "section": "5", "reason": "too small", "extension": True}
    whole = result(
        "refuted",
        **told,
        refuted_as="smaller-than-claimed",
        parts={"a": finding()},
        beside={"intact": Number(2.5, unit="nats")},
        ladder=(Rung("theirs", finding()), Rung("ours", finding("refuted"))),
        markers=("headline",),
    )
    Ledger(tmp_path, "medium").update([whole], listed=True)
    (read,) = Ledger(tmp_path, "medium").results(Paper())
    assert {name: getattr(read, name) for name in told} == told
    assert (read.qualifier, read.group, read.turns_at) == (whole.qualifier, "headline", ("ours",))
    assert compared(read, Record.of(whole)).ledger == "as recorded"


def test_new_words_renew_an_entry_and_are_no_change(ledger):
    reworded = result(reason="other words", inputs={"weights": "a", "probes": "b"})
    assert compared(reworded, ledger.records[reworded.key]).ledger == "as recorded"
    ledger.update([reworded], listed=True)
    assert ledger.records[reworded.key].reason == "other words"
