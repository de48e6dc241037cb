"""The wheel, installed outside the checkout. Its dependencies are this environment's."""

import json
import os
import shlex
import sys
from importlib.metadata import metadata, version

import pytest
from packaging.specifiers import SpecifierSet

from harness.bundle import BUNDLE
from tests.plugin.project import assert_one_sentence, spawn

ONE_CLAIM = ["-m", "headline", "-k", "entropy and facts and mean"]


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    root = tmp_path_factory.mktemp("installed")
    build = spawn(sys.executable, "-m", "hatchling", "build", "-twheel", "-d", root, cwd=BUNDLE)
    assert build.ret == 0, build.errlines
    options = ["--no-deps", "--no-index", "--target", root / "site"]
    install = spawn(sys.executable, "-m", "pip", "install", *options, *root.glob("*.whl"))
    assert install.ret == 0, install.errlines
    return root / "site"


@pytest.fixture
def command(installed, tmp_path):
    """Runs the installed command in an empty folder, and checks that it writes only there."""

    def files():
        return {path: path.stat().st_mtime_ns for path in installed.rglob("*")}

    def run(*arguments, folder=tmp_path, **variables):
        environment = os.environ | {"PYTHONPATH": str(installed), "HF_HUB_OFFLINE": "1"}
        environment.pop("PYTHONDONTWRITEBYTECODE", None)
        program, before = installed / "bin/suppressor-claims", files()
        done = spawn(sys.executable, program, *arguments, cwd=folder, env=environment | variables)
        assert files() == before
        return done

    return run


def test_harness_is_the_only_top_level_name(installed):
    names = {path.name for path in installed.iterdir() if path.suffix != ".dist-info"}
    assert names == {"bin", "harness"}


def test_the_wheel_holds_every_claim_fixture_and_template(installed):
    def names(folder):
        files = (file for file in folder.rglob("*") if file.is_file() and file.suffix != ".pyc")
        return {file.relative_to(folder) for file in files}

    assert (installed / "harness/py.typed").is_file()
    assert names(BUNDLE / "harness") <= names(installed / "harness")
    for folder in ("claims", "fixtures"):
        assert names(BUNDLE / folder) == names(installed / "harness/bundled" / folder)


def test_the_command_collects_the_bundled_claims_with_pytests_options(command):
    run = command("-m", "gpt2", "--collect-only", "-q", "-Werror")
    run.stdout.fnmatch_lines(["claims/*[[]gpt2-small-*", "claims/*[[]gpt2-medium-*"])
    run.stdout.no_fnmatch_line("*[[]pythia*")
    assert run.ret == 0


def test_the_command_records_beside_the_user_and_reruns_one_claim(
    command, tiny_folder, tmp_path, installed
):
    model = ["--claims-model", tiny_folder("gpt2"), "--claims-heads=0:1"]
    first = command(*ONE_CLAIM, *model, "-n2", "--claims-update", "--claims-json", "report.json")
    assert first.ret == 0, first.outlines
    own = {file.name for file in (tmp_path / "claims-ledger").iterdir()}
    assert own > {file.name for file in installed.glob("harness/bundled/claims/ledger/*.json")}

    (result,) = json.loads((tmp_path / "report.json").read_text())["results"]
    program, *arguments = shlex.split(result["command"])
    again = command(*arguments)
    again.stdout.fnmatch_lines(["Results: 1 as recorded. *"])
    assert (program, again.ret) == ("suppressor-claims", 0)


def test_a_folder_is_named_from_where_the_user_stands(command, installed):
    (installed.parent / "mine").mkdir()
    run = command("--claims-model=mine", "--collect-only", "-q", folder=installed.parent)
    run.stdout.fnmatch_lines(["claims/*[[]./mine-*"])


def test_the_installed_ledger_is_never_updated(command):
    run = command(*ONE_CLAIM, PYTEST_ADDOPTS="--claims-update")
    assert_one_sentence(run, "ERROR: The installed ledger stays as it is*")


def test_every_pin_installs_on_every_python_that_the_readme_names():
    lines = (BUNDLE / "requirements.txt").read_text(encoding="utf-8").splitlines()
    pins = dict(line.split("==") for line in lines if not line.startswith("#"))
    if any(version(name).partition("+")[0] != pinned for name, pinned in pins.items()):
        pytest.skip("this is not the pinned environment")
    pythons = [f"3.15.{patch}" for patch in range(16)]
    needs = {name: SpecifierSet(metadata(name).get("Requires-Python") or "") for name in pins}
    refused = {
        name: str(need) for name, need in needs.items() if not all(p in need for p in pythons)
    }
    assert refused == {}
