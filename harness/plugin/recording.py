"""Gather results on the controller, show them, and write the ledger and the reports."""

import json
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

import pytest

from harness.errors import InputError, printable
from harness.ledger.store import Ledger
from harness.plugin import options, problems
from harness.plugin.hooks import RESULT_JSON, WORKER_SUMMARY
from harness.plugin.reports import write_reports, writes_files
from harness.plugin.rerun import rerun_command
from harness.plugin.settings import RunSettings
from harness.reporting import summary, terminal
from harness.reporting.result import JUDGED, RESULT, Result, Run
from harness.stats.finding import Verdict

_COLOURS = {"SUPPORTED": "green", "CHANGED": "red", "ERROR": "red"}


class Recorder:
    def __init__(self, config: pytest.Config, settings: RunSettings) -> None:
        self._config, self._settings = config, settings
        self._is_worker = hasattr(config, "workerinput")
        self._planned: dict[str, Result] = {}
        self._results: dict[str, Result] = {}
        self._failed: set[str] = set()
        self._problems: list[str] = []
        self._written: list[str] = []
        self._run: Run | None = None

    def expect_results(self, planned: Sequence[Result]) -> None:
        self._planned |= {result.test: result for result in planned}
        if planned and (reporter := self._reporter()):
            reporter.showfspath = False  # File names would break up the verdicts' lines.

    def hear_from_worker(self, message: str) -> None:
        planned, asked = json.loads(message)
        self.expect_results([RESULT.validate_json(result) for result in planned])
        self._settings.asked.update(asked)

    def word(self, report: pytest.TestReport) -> str:
        return RESULT.validate_json(getattr(report, RESULT_JSON)).word

    def add(self, report: pytest.TestReport) -> None:
        if self._is_worker:
            return
        result = self._results[report.nodeid] = RESULT.validate_json(getattr(report, RESULT_JSON))
        if report.failed:
            self._failed.add(report.nodeid)
        reporter = self._reporter()
        if reporter and (result.verdict != Verdict.NOT_RUN or result.change):
            first, *details = terminal.verdict_lines(result)
            reporter.ensure_newline()
            if self._config.get_terminal_writer().width_of_current_line:
                reporter.line("")
            reporter.line(first, **{_COLOURS.get(result.word, "yellow"): True})
            for line in details:
                reporter.line(line)
            reporter.flush()

    def finish(self, session: pytest.Session, failures: Sequence[problems.Failure]) -> None:
        if self._is_worker:
            planned = [RESULT.dump_json(result).decode() for result in self._planned.values()]
            message = json.dumps([planned, sorted(self._settings.asked)])
            self._config.workeroutput[WORKER_SUMMARY] = message  # type: ignore[attr-defined]
            return
        if not writes_files(self._config):
            return
        if not (self._planned or self._results or options.any_typed(self._config)):
            # Such as the project's other tests. A report that its settings ask for is still due.
            self._write_reports(session, Run([], self._settings.paper, self._why(failures)))
            return
        inputs_were_read, paper = self._find_problems(session, failures), self._settings.paper
        results = [
            replace(result, command=rerun_command(result, self._config, self._settings))
            for result in self._results.values()
        ]
        if self._settings.update and inputs_were_read:
            self._record(session, results)
        self._run = Run(results, paper, tuple(self._problems), recorded=self._recorded(results))
        self._write_reports(session, self._run)

    def summarise(self, reporter: pytest.TerminalReporter) -> None:
        if self._run and self._run.results:
            reporter.section("claims")
            for line in terminal.closing_lines(self._run):
                reporter.line(line)
            for line in summary.counts(self._run):
                reporter.line(printable(line), bold=True)
            if not self._settings.update and any(map(_can_be_recorded, self._run.results)):
                reporter.line("Run again with --claims-update to record these verdicts.")
        for line in self._written:
            reporter.line(printable(line))
        for problem in self._problems:
            reporter.line(printable(f"The run failed. {problem}"), red=True)

    def _recorded(self, results: Sequence[Result]) -> tuple[Result, ...]:
        """The entries that this run has not judged, if the paper's summary draws on any."""
        settings = self._settings
        if not settings.paper.claims:
            return ()
        try:
            every = [
                Ledger(settings.ledger, name).results(settings.paper) for name in settings.listed
            ]
        except InputError:  # That of a model which this run has no other use for.
            return ()
        superseded = {(r.model, r.key) for r in results if r.verdict != Verdict.NOT_RUN or r.change}
        wanted = filter(settings.is_of_this_run, chain(*every))
        return tuple(r for r in wanted if (r.model, r.key) not in superseded)

    def _why(self, failures: Sequence[problems.Failure]) -> tuple[str, ...]:
        return tuple(problems.of_others([f for f in failures if f.nodeid not in self._results]))

    def _find_problems(self, session: pytest.Session, failures: Sequence[problems.Failure]) -> bool:
        """Account for every planned claim, fail the run if need be, and say if it may record."""
        for failure in failures:
            if (test := failure.nodeid) in self._planned:
                # Only a subtest, and xdist for a dead worker, report a claim without its result.
                reason = "a subtest failed" if failure.when == "call" else "its worker died"
                self._results[test] = replace(
                    self._planned[test], verdict=Verdict.ERROR, reason=reason
                )
                self._failed.add(test)
        never_ran = [result for test, result in self._planned.items() if test not in self._results]
        for result in never_ran:
            self._results[result.test] = replace(result, reason="the run ended without it")

        stopped = session.shouldfail or session.exitstatus == pytest.ExitCode.INTERRUPTED
        results = list(self._results.values())
        self._problems += [
            *problems.of_claims([r for r in results if r.test in self._failed]),
            *self._why(failures),
            *[problems.cut_short(never_ran)] * bool(never_ran or stopped),
            *problems.nothing_judged(results),
        ]
        if self._problems and session.exitstatus == pytest.ExitCode.OK:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED
        elif not self._problems and session.exitstatus != pytest.ExitCode.OK:
            self._problems.append(f"pytest ended with exit status {int(session.exitstatus)}.")

        # A single test, as in a rerun command, need not read all that the whole run was given.
        is_single = any("::" in argument for argument in self._config.args)
        is_whole = not (never_ran or stopped) and any(r.verdict in JUDGED for r in results)
        if unread := self._settings.unread() if is_whole and not is_single else []:
            self._problems += unread
            session.exitstatus = pytest.ExitCode.USAGE_ERROR
        return not unread

    def _record(self, session: pytest.Session, results: Sequence[Result]) -> None:
        for model, own in summary.grouped(results, lambda result: result.model).items():
            if any(result.verdict in JUDGED or result.ledger == "gone" for result in own):
                try:
                    ledger = Ledger(self._settings.ledger, model)
                    ledger.update(own, listed=model in self._settings.listed)
                    self._written.append(f"Now recorded in {ledger.path}")
                except (InputError, OSError) as error:
                    self._could_not_write(session, str(error))

    def _write_reports(self, session: pytest.Session, run: Run) -> None:
        written, errors = write_reports(self._config, run)
        self._written += [f"Wrote {path}" for path in written]
        for error in errors:
            self._could_not_write(session, error)

    def _could_not_write(self, session: pytest.Session, error: str) -> None:
        """It fails the run, but does not cost the other files."""
        self._problems.append(error)
        session.exitstatus = pytest.ExitCode.USAGE_ERROR

    def _reporter(self) -> pytest.TerminalReporter | None:
        reporter = self._config.pluginmanager.getplugin("terminalreporter")
        return reporter if isinstance(reporter, pytest.TerminalReporter) else None


def _can_be_recorded(result: Result) -> bool:
    """Whether an update would change its entry."""
    return result.ledger == "gone" or (result.verdict in JUDGED and result.ledger != "as recorded")
