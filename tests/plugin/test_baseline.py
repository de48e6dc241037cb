"""Tracking a model that is meant to change."""

from pathlib import Path

import pytest

from tests.plugin.project import assert_one_sentence

# On any model but toy, `falls` is refuted, `moves` is larger, and other heads would be selected.
CLAIMS = """
@pytest.mark.claim("moves")
def test_moves(model_entry, expect):
    expect.on_heads(model_entry.heads or ("0:1" if model_entry.name == "toy" else "0:9"))
    expect(around(1 if model_entry.name == "toy" else 2))

@pytest.mark.claim("falls", models="small")
def test_falls(model_entry, expect):
    expect(around(1 if model_entry.name == "toy" else -1))
"""
LATER = ("--claims-model=later", "--claims-baseline=toy")


@pytest.fixture
def recorded(project):
    project.write("models.toml", '[toy]\nid = "nobody/toy"\nmarkers = ["small"]')
    Path("later").mkdir()
    project.claims(CLAIMS)
    project.run("--claims-update").assert_outcomes(passed=2)
    return project


def test_a_new_model_is_held_against_the_baselines_entries_on_its_heads(recorded):
    moves, falls = recorded.results(*LATER, "-m", "small")
    assert (moves["model"], moves["heads"], moves["ledger"]) == ("./later", ["0:1"], "changed")
    assert (falls["flipped"], falls["extension"]) == (True, True)
    assert "--claims-baseline=toy" in falls["command"]


def test_flips_are_listed_first_and_each_change_once(recorded):
    run = recorded.run(*LATER)
    listed = [
        "CHANGED against the ledger",
        "  falls on ./later: was *",
        "  moves on ./later: was *",
    ]
    run.stdout.fnmatch_lines(listed, consecutive=True)
    assert "\n".join(run.outlines).count("was SUPPORTED +1 ") == 2


def test_on_request_only_flips_fail(recorded):
    run = recorded.run(*LATER, "--claims-drift=verdict")
    run.stdout.fnmatch_lines(["Moved, with the same verdict", "  moves on ./later: was *"])
    run.assert_outcomes(passed=1, failed=1)
    assert recorded.run(*LATER, "--claims-drift=verdict", "-k", "moves").ret == 0


def test_an_update_records_the_new_model_and_leaves_the_baseline(recorded):
    before = Path("ledger/toy.json").read_bytes()
    assert recorded.run(*LATER, "--claims-update").ret == 0
    assert Path("ledger/toy.json").read_bytes() == before
    Path("last").mkdir()
    (moves,) = recorded.results("--claims-model=last", "--claims-baseline=later", "-k", "moves")
    assert (moves["heads"], moves["ledger"]) == (["0:1"], "as recorded")


def test_a_baseline_whose_heads_were_never_recorded_says_so(recorded):
    entry = '{"claim": "moves", "ablation": null, "verdict": "supported", "inputs": {"heads": "a"}}'
    recorded.write("ledger/toy.json", f'{{"format": 1, "model": "toy", "entries": [{entry}]}}')
    assert_one_sentence(recorded.run(*LATER), "The ledger of toy is from format 1, *")


def test_a_baseline_that_was_recorded_with_other_options_is_refused(recorded):
    run = recorded.run(*LATER, "--claims-full")
    assert_one_sentence(run, "ERROR: Nothing is recorded for 'toy' in * with these options.")


def test_an_update_does_not_replace_what_a_model_has_on_its_own_heads(recorded):
    recorded.run("--claims-model=later", "--claims-update")
    run = recorded.run(*LATER, "--claims-update")
    assert_one_sentence(run, "ERROR: ./later is recorded on heads of its own, *")
