"""From a claim's finding and its ledger entry to a pytest outcome."""

from dataclasses import replace
from typing import Any

import pytest

from harness.errors import InputError
from harness.plugin.collection import PENDING
from harness.plugin.options import PENDING_ATTRIBUTE, REPORT_ATTRIBUTE
from harness.plugin.suite import Suite
from harness.reporting import wording
from harness.reporting.result import RESULT, Result
from harness.stats.finding import Verdict

_JUDGED: pytest.StashKey[Result] = pytest.StashKey()


class Judge:
    def __init__(self, suite: Suite) -> None:
        self._suite = suite

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Any:
        if PENDING not in item.stash:
            return (yield)
        if hasattr(item.config, "workerinput"):
            _announce(item)
        with self._suite.heartbeat.beating(item.stash[PENDING].name):
            return (yield)

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Any:
        __tracebackhide__ = True
        if PENDING not in item.stash:
            return (yield)
        result = item.stash[PENDING]
        if isinstance(item, pytest.Function):
            expect: Any = item.funcargs["expect"]
            expect.begin()
            yield
            result = self._suite.ledgers[result.model].compare(expect.result())
        else:
            yield
        if (cache := self._suite.cache) and cache.trouble:
            item.warn(pytest.PytestCacheWarning(cache.trouble))
            cache.trouble = None
        item.stash[_JUDGED] = result

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item, call: pytest.CallInfo[None]) -> Any:
        report = yield
        if PENDING not in item.stash:
            return report
        if call.when == "call" and call.excinfo is None and _JUDGED in item.stash:
            result = item.stash[_JUDGED]
            self._conclude(result, report)
        elif call.excinfo is None:
            return report
        elif call.excinfo.errisinstance(pytest.skip.Exception):
            result = replace(item.stash[PENDING], reason=str(call.excinfo.value))
        else:
            result = _as_error(item.stash[PENDING], call.excinfo, report)
        # A JSON string is what survives the trip from an xdist worker.
        setattr(report, REPORT_ATTRIBUTE, RESULT.dump_json(result).decode())
        properties = _junit_properties(result)
        kept = [pair for pair in item.user_properties if pair[0] not in properties]
        item.user_properties = report.user_properties = [*kept, *properties.items()]
        return report

    def _conclude(self, result: Result, report: pytest.TestReport) -> None:
        """Only the verdict and the ledger decide: an xfail marker would hide a change."""
        recording = self._suite.settings.update
        message = wording.printable(
            f"{result.word} {result.name}: {result.change or wording.evidence(result)}."
        )
        vars(report).pop("wasxfail", None)
        report.outcome, report.longrepr = "failed", message
        if result.change and not recording:
            report.longrepr += " If that is right, record it with --claims-update."
        elif result.verdict == Verdict.SUPPORTED or result.ledger == "gone":
            report.outcome, report.longrepr = "passed", None
        elif not recording and result.ledger != "as recorded":
            report.longrepr += " Record it with --claims-update."
        elif not self._suite.config.getoption("runxfail", False):
            report.outcome, report.wasxfail = "skipped", message


def _announce(item: pytest.Item) -> None:
    """Tell the controller which claim this is, in case the worker dies on it."""
    pending: Any = {PENDING_ATTRIBUTE: RESULT.dump_json(item.stash[PENDING]).decode()}
    report = pytest.TestReport(item.nodeid, item.location, {}, "passed", None, "setup", **pending)
    item.ihook.pytest_runtest_logreport(report=report)


def _as_error(pending: Result, error: pytest.ExceptionInfo[Any], report: Any) -> Result:
    """Anything raised is a crash and no verdict, even under an xfail marker."""
    report.outcome = "failed"
    vars(report).pop("wasxfail", None)
    if error.errisinstance(InputError):
        reason = str(error.value)
        report.longrepr = wording.printable(reason)
    else:
        reason = error.exconly().partition("\n")[0]
    return replace(pending, verdict=Verdict.ERROR, reason=reason)


def _junit_properties(result: Result) -> dict[str, str]:
    """In JUnit an xfail looks like a skip, so the verdict travels as a property."""
    names = ("claim", "model", "ablation", "family", "verdict", "estimate", "n", "reason", "ledger")
    return {name: str(value) for name in names if (value := getattr(result, name)) is not None}
