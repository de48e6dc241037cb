"""What the first release stored, and the programs that it showed, in format-1/ as they were."""

import json
import shutil
from pathlib import Path

import pytest

from harness import read_results
from harness.ledger.changes import compared
from harness.ledger.records import Record
from harness.ledger.store import Ledger
from harness.reporting.html_report import render_html
from harness.reporting.json_report import render_json
from tests.support.floats import near
from tests.support.sample_results import finding, result

RELEASED = Path(__file__).with_name("format-1")
LEDGERS = sorted(RELEASED.glob("**/ledger/*.json"))


@pytest.mark.parametrize("file", LEDGERS, ids=lambda file: str(file.relative_to(RELEASED)))
def test_a_ledger_migrates_with_no_entry_lost(file, tmp_path):
    before, copy = json.loads(file.read_bytes()), Path(shutil.copy(file, tmp_path))
    Ledger(tmp_path, before["model"]).update([result(claim="~new")], listed=True)
    after = json.loads(copy.read_bytes())
    assert (before["format"], after["format"]) == (1, 2)
    assert after["entries"][:-1] == near(before["entries"], 1e-12)
    assert before["entries"][0].keys() <= after["entries"][-1].keys()
    assert len(Ledger(tmp_path, before["model"]).records) == len(before["entries"]) + 1


def test_an_entry_that_runs_again_is_recorded_whole(tmp_path):
    shutil.copy(RELEASED / "examples/ledger/gpt2-small.json", tmp_path)
    ledger = Ledger(tmp_path, "gpt2-small")
    ledger.update([result(claim="s-inhibition")], listed=True)
    assert [record.claim for record in ledger.records.values() if record.is_whole] == [
        "s-inhibition"
    ]


@pytest.mark.parametrize(
    ("new", "standing"),
    [
        (result(rule="another", quantity="gain"), "as recorded"),
        (result(estimate=0.31), "changed"),
        (result(n=41), "changed"),
        (result(estimate=99, parts={"a": finding()}), "as recorded"),
        (result(n=20, parts={"a": finding(), "b": finding(n=20)}), "as recorded"),
        (result(n=41, parts={"a": finding(n=41)}), "changed"),
        (result("refuted", parts={"a": finding()}), "changed"),
        (result(claim="turned", estimate=-0.3), "as recorded"),
    ],
)
def test_an_entry_is_compared_on_what_it_has_and_still_means(new, standing):
    old = Record(claim=new.claim, verdict="supported", estimate=0.3, interval=(0.2, 0.4), n=40)
    assert compared(new, old, redefined=["turned"]).ledger == standing


def test_results_open_whole_and_format_2_drops_no_field():
    before, run = (
        json.loads((RELEASED / "results.json").read_bytes()),
        read_results(RELEASED / "results.json"),
    )
    after = json.loads(render_json(run))

    def only_old_fields(new, old):
        if isinstance(old, dict):
            return {name: only_old_fields(new[name], value) for name, value in old.items()}
        if isinstance(old, list):
            return [only_old_fields(*pair) for pair in zip(new, old, strict=True)]
        return new

    assert only_old_fields(after["results"], before["results"]) == near(before["results"], 1e-12)
    assert before.keys() <= after.keys()
    assert "ladder-logit-diff-gain" in render_html(run)
