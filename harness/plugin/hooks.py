"""pytest's hooks. Each passes on to the suite, which exists only in a run that holds claims."""

from collections.abc import Generator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from harness.errors import InputError
from harness.ledger.folders import ledger_above
from harness.plugin import options
from harness.plugin.root import tests_folder

if TYPE_CHECKING:
    from harness.plugin.suite import Suite
    from harness.reporting.result import Result

HOOKS: pytest.StashKey[Hooks] = pytest.StashKey()
# A claim's result before it has run, on its item.
PENDING: pytest.StashKey[Result] = pytest.StashKey()

# Attributes of reports and keys of xdist's messages. Plain data survives the trip from a worker.
RESULT_JSON, IS_USAGE_ERROR = "claim_result", "claim_usage_error"
WORKER_PLACE, WORKER_SUMMARY = "claims_place", "claims_summary"

Wrapper = Generator[None, Any, Any]


class Misuse(pytest.Collector.CollectError):
    """A usage error that comes to light in collection, where only a report can carry it."""


class Hooks:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._suite: Suite | None = None
        self._opened: dict[Path, bool] = {}
        self._failures: list[pytest.CollectReport | pytest.TestReport] = []

    def suite(self) -> Suite:
        """Made at first need, since it imports NumPy and more."""
        if self._suite is None:
            from harness.plugin.reports import report_refusal
            from harness.plugin.suite import Suite

            try:
                self._suite = Suite(self._config)
            except InputError as error:
                report_refusal(self._config, str(error))
                raise pytest.UsageError(str(error)) from None
        return self._suite

    @pytest.hookimpl(tryfirst=True)
    def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> None:
        if not metafunc.definition.get_closest_marker("claim"):
            return
        try:
            if "model_entry" in metafunc.fixturenames:
                self.suite().collection.give_models(metafunc)
            elif options.any_set(self._config):  # Otherwise the marker is the project's own.
                raise InputError(f"{metafunc.definition.name} is a claim, so it needs expect.")
        except (InputError, pytest.UsageError) as error:
            raise Misuse(str(error)) from None

    def pytest_exception_interact(self, call: pytest.CallInfo[Any], report: Any) -> None:
        if call.excinfo and call.excinfo.errisinstance(Misuse):
            setattr(report, IS_USAGE_ERROR, True)

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Wrapper:
        report = yield
        if isinstance(collector, pytest.File | pytest.Class):
            self._opened[collector.path] = report.passed and self._opened.get(collector.path, True)
        return report

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self._failures.append(report)

    @pytest.hookimpl(wrapper=True)
    def pytest_collection_modifyitems(self, session: pytest.Session, items: list[Any]) -> Wrapper:
        # With no claim left to collect, only the ledger shows that there should be some.
        if not (self._suite or ledger_above(tests_folder(self._config, self._config.args))):
            return (yield)
        with self.suite().collection.selecting(session, items, self._opened):
            return (yield)

    def pytest_deselected(self, items: Sequence[pytest.Item]) -> None:
        if self._suite:
            self._suite.collection.leave_out(items)

    def pytest_collection_finish(self) -> None:
        if self._suite:
            self._suite.recorder.expect_results(self._suite.collection.planned())

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Wrapper:
        if PENDING not in item.stash:
            return (yield)
        suite = self.suite()
        with suite.heartbeat.beating(item.stash[PENDING].name, suite.collection.left_after(item)):
            return (yield)

    @pytest.hookimpl(trylast=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        if PENDING in item.stash:
            self.suite().collection.refuse_twin(item)

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Wrapper:
        __tracebackhide__ = True
        if PENDING not in item.stash:
            return (yield)
        self.suite().expectation(item).begin()
        with self.suite().judge.running(item):
            return (yield)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item, call: pytest.CallInfo[None]) -> Wrapper:
        report = yield
        if PENDING in item.stash:
            self.suite().judge.conclude(item, call, report)
        return report

    @pytest.hookimpl(trylast=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if hasattr(report, RESULT_JSON):
            self.suite().recorder.add(report)
        elif report.failed:
            self._failures.append(report)

    @pytest.hookimpl(wrapper=True)
    def pytest_report_teststatus(self, report: pytest.TestReport) -> Wrapper:
        status = yield
        if not hasattr(report, RESULT_JSON):
            return status
        # The verdict's own line stands in for the dot.
        return status[0], "", self.suite().recorder.word(report)

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if any(hasattr(report, IS_USAGE_ERROR) for report in self._failures):
            session.exitstatus = pytest.ExitCode.USAGE_ERROR
        if self._suite:
            self._suite.recorder.finish(session, self._failures)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> Wrapper:
        yield  # pytest's own summary comes first, so that the run ends with the verdicts.
        if self._suite:
            self._suite.recorder.summarise(terminalreporter)

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        """Tell an xdist worker its place among the workers on its machine."""
        spec = node.gateway.spec
        neighbours = [other.id for other in node.nodemanager.specs if _host(other) == _host(spec)]
        node.workerinput[WORKER_PLACE] = neighbours.index(spec.id) if spec.id in neighbours else 0

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        if summary := getattr(node, "workeroutput", {}).get(WORKER_SUMMARY):
            self.suite().recorder.hear_from_worker(summary)


def _host(spec: Any) -> str | None:
    return spec.ssh or (spec.socket and spec.socket.rpartition(":")[0]) or None
