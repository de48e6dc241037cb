"""Where a run's tests and project lie, whichever folder pytest takes for its root."""

import os
from collections.abc import Iterable, Sequence
from itertools import pairwise
from pathlib import Path

import pytest

from harness.errors import printable
from harness.ledger.folders import DEFAULT_NAME, holds_ledger, ledger_above, ledger_below
from harness.plugin.options import SWITCHES

_CONFIG_FILES = (
    *("pytest.toml", ".pytest.toml", "pytest.ini", ".pytest.ini"),
    *("pyproject.toml", "tox.ini", "setup.cfg"),
)


def absolute(config: pytest.Config, path: str | Path) -> Path:
    return Path(os.path.normpath(config.invocation_params.dir / path))


def tests_folder(config: pytest.Config, arguments: Iterable[str]) -> Path:
    """The deepest folder that holds all the tests that the arguments name."""
    paths = [absolute(config, argument.partition("::")[0]) for argument in arguments]
    folders = [path if path.is_dir() else path.parent for path in paths if os.path.lexists(path)]
    return Path(os.path.commonpath(folders or [config.invocation_params.dir]))


def project_folder(config: pytest.Config, named_ledger: Path | None) -> Path:
    """The folder that holds the default ledger, or that will. pytest's root may move with a run."""
    here, start = config.invocation_params.dir, tests_folder(config, config.args)
    if config.inipath and holds_ledger(config.rootpath / DEFAULT_NAME):
        return config.rootpath
    found = ledger_above(start)
    if found and config.inipath and not found.is_relative_to(config.inipath.parent):
        found = None  # It is that of a project around this one.
    if not (found or named_ledger):
        found = ledger_below(absolute(config, argument) for argument in config.args)
    if found:
        return found.parent
    return config.rootpath if config.inipath else here if start.is_relative_to(here) else start


def refuse_moved_root(config: pytest.Config, arguments: Sequence[str]) -> None:
    """Refuse a run for which pytest has missed the project's settings.

    It looks for them before it knows a plugin's options, and so takes `/elsewhere` in
    `--claims-model /elsewhere` for a folder of tests. The run would have another ledger.
    """
    values = {
        value: flag
        for flag, value in pairwise(map(str, arguments))
        if flag.startswith("--claims-") and "=" not in flag and flag not in SWITCHES
    }
    known = config.known_args_namespace
    if not values or known.inifilename or known.rootdir:
        return
    start = tests_folder(config, (path for path in known.file_or_dir if path not in values))
    folders = (f for f in (start, *start.parents) if any((f / n).is_file() for n in _CONFIG_FILES))
    project = next(folders, None)
    if project is None or (config.inipath and config.inipath.parent == project):
        return
    for value, flag in values.items():
        path = absolute(config, value)
        if os.path.lexists(path) and not path.is_relative_to(project):
            problem = f"pytest took {value} for a test path, and missed the settings in {project}"
            raise pytest.UsageError(printable(f"{problem}; write {flag}={value}"))
