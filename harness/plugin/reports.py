"""Write the reports that a run asks for."""

import subprocess
from dataclasses import replace
from datetime import UTC, datetime
from importlib import import_module
from pathlib import Path

import pytest

from harness.bundle import BUNDLE, INSTALLED
from harness.errors import InputError
from harness.plugin import options
from harness.reporting.files import write_whole
from harness.reporting.result import Run

_DRY_RUNS = ("collectonly", "setuponly", "setupplan", "showfixtures", "show_fixtures_per_test")


def writes_files(config: pytest.Config) -> bool:
    """An xdist worker does not, and neither does a run that only lists tests."""
    is_dry = any(config.getoption(name, False) for name in (*_DRY_RUNS, "help", "markers"))
    return not (is_dry or hasattr(config, "workerinput"))


def write_reports(config: pytest.Config, run: Run) -> tuple[list[Path], list[str]]:
    """The files written, and why any other was not. Those that were written say so too."""
    asked = {kind: config.getoption(f"claims_{kind}") for kind in ("json", "markdown", "html")}
    paths = {kind: options.typed_path(config, typed) for kind, typed in asked.items() if typed}
    if paths:
        run = replace(run, commit=_commit(config), date=datetime.now(UTC).date().isoformat())
    errors = {}
    for kind, path in paths.items():
        if error := _write(kind, path, run):
            errors[kind] = error
    written = {kind: path for kind, path in paths.items() if kind not in errors}
    for kind, path in written.items() if errors else ():
        if path.is_file():  # A pipe cannot be written again.
            _write(kind, path, replace(run, problems=(*run.problems, *errors.values())))
    return list(written.values()), list(errors.values())


def report_refusal(config: pytest.Config, reason: str) -> None:
    """An earlier run's reports must not pass for those of a run that could not start."""
    if writes_files(config):
        write_reports(config, Run([], options.paper(config), (reason,)))


def _commit(config: pytest.Config) -> str | None:
    """Such as "1a2b3c4", or "1a2b3c4-dirty". An installed bundle has no repository."""
    if INSTALLED and config.rootpath.is_relative_to(BUNDLE):
        return None
    command = ["git", "describe", "--always", "--dirty", "--exclude=*"]
    try:
        answer = subprocess.run(command, cwd=config.rootpath, capture_output=True, text=True)
    except OSError:
        return None
    return answer.stdout.strip() or None


def _write(kind: str, path: Path, run: Run) -> str | None:
    # Imported only when asked for: the HTML report brings a plotting library.
    render = getattr(import_module(f"harness.reporting.{kind}_report"), f"render_{kind}")
    try:
        write_whole(path, render(run))
    except InputError as error:
        return str(error)
    return None
