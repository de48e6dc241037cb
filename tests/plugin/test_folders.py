"""A run meets the same ledger from any folder, and loses none of its entries."""

from pathlib import Path

import pytest

from tests.plugin.project import REFUTED, SUPPORTED, assert_one_sentence

ONE_MODEL = ("-m", "gpt2_small")


@pytest.fixture(params=["", "[pytest]"], ids=["no settings", "pytest.ini"])
def two_folders(empty_project, request):
    if request.param:
        empty_project.write("pytest.ini", request.param)
    empty_project.finding("one/test_a.py", a=SUPPORTED)
    empty_project.finding("two/test_b.py", b=REFUTED)
    return empty_project


@pytest.mark.parametrize("ledger", [None, "ledger", "ci/records", "../outside"])
def test_updates_from_each_folder_keep_the_others_entries(two_folders, monkeypatch, ledger):
    folder = two_folders.root / (ledger or "ledger")
    named = [f"--claims-ledger={folder}"] if ledger else []
    for start in (".", "one", "two", "one", "."):
        monkeypatch.chdir(two_folders.root / start)
        run = two_folders.run(*ONE_MODEL, *named, "--claims-update")
        run.stdout.no_fnmatch_line("*CHANGED*")
        entries = two_folders.read(folder / "gpt2-small.json")["entries"]
        assert [entry["claim"] for entry in entries] == ["a", "b"]


@pytest.mark.parametrize(("start", "path"), [("one", "."), ("two", "../one"), ("..", "project")])
def test_a_change_is_red_from_any_folder(two_folders, monkeypatch, start, path):
    two_folders.run(*ONE_MODEL, "--claims-update")
    two_folders.finding("one/test_a.py", a=SUPPORTED + 8)
    monkeypatch.chdir(start)
    two_folders.run(*ONE_MODEL, path).stdout.fnmatch_lines(
        ["  a on gpt2-small: was SUPPORTED +1 *"]
    )


def test_a_ledger_that_was_recorded_further_down_is_found(empty_project, monkeypatch):
    for name in ("one", "two"):
        empty_project.finding(f"{name}/test_{name}.py", **{name: REFUTED})
        monkeypatch.chdir(name)
        empty_project.run(*ONE_MODEL, "--claims-update")
        monkeypatch.chdir("..")
        if name == "one":
            empty_project.run(*ONE_MODEL).assert_outcomes(xfailed=1)
    assert_one_sentence(empty_project.run(*ONE_MODEL), "Both *one/ledger and *two/ledger are *")


def test_a_folder_model_has_one_name_from_any_folder(two_folders, monkeypatch):
    Path("weights").mkdir()
    two_folders.run("--claims-model=weights", "--claims-update")
    monkeypatch.chdir("two")
    two_folders.run("--claims-model=../weights").assert_outcomes(xfailed=1)


def test_another_repositorys_ledger_is_not_taken(empty_project, monkeypatch):
    empty_project.finding(a=REFUTED)
    empty_project.run(*ONE_MODEL, "--claims-update")
    empty_project.finding("inner/test_inner.py", b=REFUTED)
    Path("inner/.git").mkdir()
    monkeypatch.chdir("inner")
    empty_project.run(*ONE_MODEL, "--claims-update")
    assert empty_project.recorded("gpt2-small") == {"a": "refuted"}


def test_a_claim_that_may_have_moved_is_not_forgotten_by_a_narrower_run(two_folders, monkeypatch):
    two_folders.finding("one/test_a.py", a=SUPPORTED, c=REFUTED)
    two_folders.run(*ONE_MODEL, "--claims-update")
    two_folders.finding("one/test_a.py", a=SUPPORTED)
    two_folders.finding("two/test_b.py", b=REFUTED, c=REFUTED)
    monkeypatch.chdir("one")
    run = two_folders.run(*ONE_MODEL, "--claims-update")
    run.stdout.fnmatch_lines(
        ["  c on gpt2-small: *but may be in *two/test_b.py; run that file too"]
    )
    assert two_folders.recorded("gpt2-small").keys() == {"a", "b", "c"}


def test_two_projects_can_share_a_ledger(empty_project, monkeypatch):
    for name in ("one", "two"):
        empty_project.write(f"{name}/pytest.ini", "[pytest]\nclaims_ledger = ../ledger")
        empty_project.finding(f"{name}/test_{name}.py", **{name: REFUTED})
        assert empty_project.run(name, *ONE_MODEL, "--claims-update").ret == 0
    assert empty_project.recorded("gpt2-small").keys() == {"one", "two"}


def test_a_claim_is_missed_in_a_renamed_folder(two_folders):
    two_folders.finding("one/test_a.py", a=SUPPORTED, c=REFUTED)
    two_folders.run(*ONE_MODEL, "--claims-update")
    Path("one").rename("first")
    two_folders.finding("first/test_a.py", a=SUPPORTED)
    two_folders.run(*ONE_MODEL, "first").assert_outcomes(passed=1, failed=1)


def test_settings_that_appear_further_up_do_not_hide_a_ledger(empty_project, monkeypatch):
    empty_project.finding("paper/test_a.py", a=SUPPORTED)
    monkeypatch.chdir("paper")
    empty_project.run(*ONE_MODEL, "--claims-update")
    empty_project.write("pyproject.toml", "[project]")
    empty_project.finding("paper/test_a.py", a=SUPPORTED + 4)
    empty_project.run(*ONE_MODEL).assert_outcomes(failed=1)


def test_a_ledger_below_is_not_taken_by_a_run_that_does_not_go_there(empty_project):
    empty_project.write("other/pytest.ini", "[pytest]")
    empty_project.finding("other/test_other.py", a=REFUTED)
    empty_project.run("other", *ONE_MODEL, "--claims-update")
    empty_project.finding(a=SUPPORTED)
    empty_project.run("test_claims.py", *ONE_MODEL, "--claims-update")
    assert empty_project.read("other/ledger/gpt2-small.json")["entries"][0]["verdict"] == "refuted"
