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
