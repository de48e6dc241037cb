"""The plugin in a folder that has no settings for it: with claims, and without."""

from pathlib import Path

import pytest

from tests.plugin.project import REFUTED, SUPPORTED, assert_one_sentence

OWN_FIXTURES = """
import pytest

@pytest.fixture
def model():
    return "a car"

@pytest.fixture
def expect():
    return "rain"
"""
OWN_TESTS = """
import pytest

@pytest.mark.full
@pytest.mark.claim(amount=100)
def test_insurance():
    pass

@pytest.mark.headline
def test_weather(model, expect):
    assert (model, expect) == ("a car", "rain")
"""
HEAVY = "{'numpy', 'scipy', 'torch', 'pydantic', 'harness.plugin.suite'}"


def test_an_unrelated_run_prints_the_same_and_imports_nothing_heavy(empty_project, monkeypatch):
    empty_project.write("conftest.py", OWN_FIXTURES)
    light = f"def test_light():\n    assert not {HEAVY} & __import__('sys').modules.keys()"
    empty_project.write("test_own.py", OWN_TESTS + light)
    empty_project.write("pytest.ini", "[pytest]\nmarkers =\n  full\n  claim\n  headline")
    with_plugin = empty_project.spawn("-v", "--no-header")
    monkeypatch.setenv("PYTEST_PLUGINS", "xdist.plugin")
    without = empty_project.spawn("-v", "--no-header")
    assert with_plugin.outlines[:-1] == without.outlines[:-1]
    with_plugin.assert_outcomes(passed=3)


@pytest.mark.parametrize("folder", ["a_first", "z_last"])
def test_a_projects_own_fixtures_and_markers_stay_its_own_beside_claims(empty_project, folder):
    empty_project.write(f"{folder}/conftest.py", OWN_FIXTURES)
    both = "@pytest.mark.claim\ndef test_both(model, expect):\n    assert model == 'a car'"
    empty_project.write(f"{folder}/test_own.py", OWN_TESTS + both)
    empty_project.finding("paper/test_claims.py", a=SUPPORTED)
    empty_project.run("-k", "own or small").assert_outcomes(passed=4)


def test_a_fixture_in_the_root_conftest_outranks_the_plugins(empty_project):
    empty_project.write("conftest.py", OWN_FIXTURES.replace("def expect", "def unused"))
    empty_project.finding(a=SUPPORTED)
    empty_project.write("test_own.py", "def test_car(model):\n    assert model == 'a car'")
    empty_project.run("-k", "own or small").assert_outcomes(passed=2)


@pytest.mark.parametrize("workers", ["-n0", "-n2"])
def test_a_claim_file_alone_gets_the_bundled_models_and_a_ledger(empty_project, workers):
    empty_project.finding(a=REFUTED, b=SUPPORTED)
    assert empty_project.run("-m", "gpt2", "--claims-update").ret == 0
    assert empty_project.recorded("gpt2-medium") == {"a": "refuted", "b": "supported"}
    run = empty_project.run("-m", "gpt2", workers)
    run.stdout.fnmatch_lines(["Claims: 2 supported, 2 refuted, 0 *", "Results: 4 as recorded.*"])
    assert run.ret == 0


def test_a_claim_file_alone_gets_a_model_and_every_report(empty_project, tiny_folder):
    empty_project.measuring(tiny_folder("gpt2"))
    reports = [f"--claims-{kind}=out/report.{kind}" for kind in ("json", "markdown", "html")]
    empty_project.run("--claims-model", tiny_folder("gpt2"), *reports).assert_outcomes(passed=4)
    assert [("gain" in file.read_text()) for file in Path("out").iterdir()] == [True] * 3


def test_a_marked_class_or_module_holds_claims(empty_project):
    body = "class TestA:\n    def test_a(self, expect):\n        expect(around(1))"
    for marker in ("@pytest.mark.claim('a')", "pytestmark = pytest.mark.claim('a')"):
        empty_project.claims(f"{marker}\n{body}")
        empty_project.run("-m", "gpt2").assert_outcomes(passed=2)


def test_a_claim_is_missed_from_a_file_collected_before_any_other_claim(empty_project):
    empty_project.finding("test_1.py", a=SUPPORTED)
    empty_project.finding("test_2.py", b=SUPPORTED)
    empty_project.run("-m", "gpt2_small", "--claims-update")
    empty_project.claims("", "test_1.py")
    empty_project.run("-m", "gpt2_small").assert_outcomes(passed=1, failed=1)


@pytest.mark.parametrize("workers", ["-n0", "-n1"])
def test_a_damaged_ledger_is_explained(empty_project, workers):
    empty_project.finding(a=SUPPORTED)
    empty_project.write("ledger/gpt2-small.json", "")
    assert_one_sentence(empty_project.run(workers), "Cannot read the ledger *gpt2-small.json: *")
