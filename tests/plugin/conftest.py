import socket
import sys
from pathlib import Path

import pytest

import harness
from tests.plugin.project import Project


@pytest.fixture
def empty_project(tmp_path, monkeypatch, capfd):
    (root := tmp_path / "project").mkdir()
    monkeypatch.chdir(root)
    monkeypatch.setattr(sys, "path", [*sys.path])
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    # The plugins below are named as modules, so no installed package needs to be searched.
    monkeypatch.setattr(
        pytest.PytestPluginManager, "load_setuptools_entrypoints", lambda *_, **__: 0
    )
    environment = {
        # Plugins that no test needs take a fifth of each run, the first by collecting garbage.
        "PYTEST_ADDOPTS": "-p no:unraisableexception -p no:legacypath -p no:doctest -p no:pastebin",
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        "PYTEST_PLUGINS": "harness.plugin,xdist.plugin",
        "PYTHONPATH": str(Path(harness.__file__).parents[1]),
        "PYTHONDONTWRITEBYTECODE": "1",
        "HF_HUB_OFFLINE": "1",
        "COLUMNS": "100",
        "PY_COLORS": "0",
    }
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    return Project(root, capfd)


@pytest.fixture
def project(empty_project):
    """A project with one model, `toy`. Claims that never ask for it need no weights."""
    empty_project.write("pytest.ini", "[pytest]\nclaims_models = models.toml\n")
    empty_project.write("models.toml", '[toy]\nid = "nobody/toy"\n')
    return empty_project


@pytest.fixture
def measuring(project, tiny_folder):
    project.measuring(tiny_folder("gpt2"))
    return project


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """An offline hub whose cache starts empty; `hub(id, revision, folder)` fills it."""
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(socket, "getaddrinfo", lambda *a, **k: pytest.exit("Went online.", 1))

    def add(name, revision, folder):
        repository = tmp_path / "hub" / f"models--{name.replace('/', '--')}"
        commit = revision.encode().hex().ljust(40, "0")
        for part in ("refs", "snapshots"):
            (repository / part).mkdir(parents=True, exist_ok=True)
        (repository / "refs" / revision).write_text(commit)
        (repository / "snapshots" / commit).symlink_to(folder)

    return add


@pytest.fixture
def loads(monkeypatch):
    """The name of each model whose weights are loaded, in turn."""
    from harness.engine import loading

    names, load = [], loading.Loaded

    def noting(source, settings):
        names.append(Path(source.name).name)
        return load(source, settings)

    monkeypatch.setattr(loading, "Loaded", noting)
    return names
