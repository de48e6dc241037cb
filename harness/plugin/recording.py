"""Gather results on the controller, show them, and write the ledger and the reports."""

import os
import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any

import pytest

from harness.errors import InputError
from harness.plugin.collection import PENDING
from harness.plugin.options import COMMAND, PENDING_ATTRIBUTE, REPORT_ATTRIBUTE
from harness.plugin.settings import typed_path
from harness.plugin.suite import Suite
from harness.reporting import summary, terminal
from harness.reporting.files import write_whole
from harness.reporting.result import JUDGED, RESULT, Result
from harness.reporting.wording import printable
from harness.stats.finding import Verdict

_COLOURS = {"SUPPORTED": "green", "CHANGED": "red", "ERROR": "red"}
_INPUT_OPTIONS = ("models", "ledger", "heads", "probes", "paper-data")


class Recorder:
    def __init__(self, suite: Suite) -> None:
        self._suite, self._config = suite, suite.config
        self._results: dict[str, Result] = {}
        self._pending: dict[str, str] = {}
        self._closing: list[str] = []

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        reporter = self._config.pluginmanager.getplugin("terminalreporter")
        if reporter and any(PENDING in item.stash for item in session.items):
            reporter.showfspath = False  # File names would break up the verdicts' lines.

    @pytest.hookimpl(trylast=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if hasattr(report, PENDING_ATTRIBUTE):
            self._pending[report.nodeid] = getattr(report, PENDING_ATTRIBUTE)
        if not hasattr(report, REPORT_ATTRIBUTE):
            return
        result = RESULT.validate_json(getattr(report, REPORT_ATTRIBUTE))
        self._results[report.nodeid] = replace(result, command=self._rerun_command(result))
        if reporter := self._config.pluginmanager.getplugin("terminalreporter"):
            _show(result, reporter)

    @pytest.hookimpl(optionalhook=True)
    def pytest_handlecrashitem(self, crashitem: str, report: pytest.TestReport) -> None:
        if crashitem in self._pending:
            pending = RESULT.validate_json(self._pending[crashitem])
            result = replace(pending, verdict=Verdict.ERROR, reason="its xdist worker died")
            setattr(report, REPORT_ATTRIBUTE, RESULT.dump_json(result).decode())

    @pytest.hookimpl(wrapper=True)
    def pytest_report_teststatus(self, report: pytest.TestReport) -> Any:
        category, letter, word = yield
        if hasattr(report, REPORT_ATTRIBUTE):
            # The verdict's own line stands in for the dot.
            letter, word = "", RESULT.validate_json(getattr(report, REPORT_ATTRIBUTE)).word
        return category, letter, word

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if self._config.option.collectonly:
            return
        results = summary.in_reading_order(self._results.values())
        if results and (session.shouldfail or session.exitstatus == pytest.ExitCode.INTERRUPTED):
            self._closing.append("The run was cut short, so claims may be missing above.")
        if self._suite.settings.update:
            for model, own in summary.grouped(results, lambda result: result.model).items():
                ledger = self._suite.ledgers[model]
                if ledger.records or any(result.verdict in JUDGED for result in own):
                    with self._writing(session, f"Now recorded in {ledger.path}"):
                        ledger.update(own)
        for name in ("json", "markdown", "html"):
            if typed := self._config.getoption(f"claims_{name}"):
                # Imported only when asked for: the HTML report brings a plotting library.
                module = import_module(f"harness.reporting.{name}_report")
                path = typed_path(self._config, typed)
                with self._writing(session, f"Wrote {path}"):
                    write_whole(path, getattr(module, f"render_{name}")(results))

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> Any:
        yield  # pytest's own summary comes first, so that the run ends with the verdicts.
        if results := summary.in_reading_order(self._results.values()):
            terminalreporter.section("claims")
            for line in terminal.closing_lines(results):
                terminalreporter.line(line)
            terminalreporter.line(summary.counts(results), bold=True)
            differing = any(
                r.change or (r.verdict in JUDGED and r.ledger == "not recorded") for r in results
            )
            if differing and not self._suite.settings.update:
                terminalreporter.line("Run again with --claims-update to record these verdicts.")
        for line in self._closing:
            terminalreporter.line(printable(line))

    @contextmanager
    def _writing(self, session: pytest.Session, done: str) -> Iterator[None]:
        """One file that cannot be written fails the run, but does not cost the others."""
        try:
            yield
            self._closing.append(done)
        except (InputError, OSError) as error:
            self._closing.append(f"ERROR: {error}")
            session.exitstatus = pytest.ExitCode.USAGE_ERROR

    def _rerun_command(self, result: Result) -> str:
        settings = self._suite.settings
        if Path(sys.argv[0]).stem == COMMAND:
            words = [COMMAND, result.test]
        else:
            file, _, test = result.test.partition("::")
            file = os.path.relpath(self._config.rootpath / file, self._config.invocation_params.dir)
            words = ["pytest", f"{file}::{test}"]
        if result.ledger == "gone":
            words.pop()  # No test stands behind it; only a search of the whole suite finds it.
        words.append(f"--claims-model={settings.named.get(result.model, result.model)}")
        words += ["--claims-full"] * settings.full
        for name in _INPUT_OPTIONS:
            given = self._config.getoption(f"--claims-{name}") or []
            words += [
                f"--claims-{name}={v}" for v in ([given] if isinstance(given, str) else given)
            ]
        return shlex.join(words)


def _show(result: Result, reporter: Any) -> None:
    if reporter.verbosity <= 0:
        reporter._show_progress_info = False  # It would stand alone on a line.
    if result.verdict == Verdict.NOT_RUN and not result.change:
        return
    first, *details = terminal.verdict_lines(result)
    reporter.ensure_newline()
    if reporter._tw.width_of_current_line:
        reporter.line("")
    reporter.line(first, **{_COLOURS.get(result.word, "yellow"): True})
    for line in details:
        reporter.line(line)
    reporter.flush()
