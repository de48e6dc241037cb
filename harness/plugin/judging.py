"""From a claim's finding and its ledger entry to a pytest outcome."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import pytest

from harness.errors import InputError, printable
from harness.ledger.changes import compared, unjudged
from harness.ledger.store import Ledger
from harness.plugin.collection import NOT_ASKED_FOR
from harness.plugin.expectation import EXPECTATION
from harness.plugin.hooks import PENDING, RESULT_JSON
from harness.plugin.inputs import CodeInputs
from harness.plugin.models import Models
from harness.plugin.settings import NotAskedFor, RunSettings
from harness.reporting import wording
from harness.reporting.result import RESULT, Result
from harness.stats.finding import Verdict

_COMPARED: pytest.StashKey[Result] = pytest.StashKey()
# In JUnit an xfail looks like a skip, so the verdict travels as a property.
_JUNIT_PROPERTIES = (
    *("claim", "model", "ablation", "family", "verdict", "quantity", "estimate", "unit", "n"),
    *("reason", "refuted_as", "undecided", "ledger", "change"),
)


class Judge:
    def __init__(
        self,
        config: pytest.Config,
        settings: RunSettings,
        ledgers: Mapping[str, Ledger],
        models: Models,
    ) -> None:
        self._config, self._settings, self._ledgers, self._models = (
            config,
            settings,
            ledgers,
            models,
        )
        self._is_running = False
        self._code = CodeInputs(config, settings.home)

    @contextmanager
    def running(self, item: pytest.Item) -> Iterator[None]:
        """Once the claim has run, hold its result against its record."""
        self._is_running = True
        try:
            yield
        finally:
            self._is_running = False
        self._compare(item)

    def _compare(self, item: pytest.Item) -> None:
        result, settings = item.stash[PENDING], self._settings
        if isinstance(item, pytest.Function):
            result = item.stash[EXPECTATION].result(self._code.of(item))
            if record := self._ledgers[result.model].records.get(result.key):
                redefined = settings.paper.redefined_since_format_1
                result = compared(
                    result, record, flips_only=settings.flips_only, redefined=redefined
                )
        if (cache := self._models.cache) and cache.trouble:
            item.warn(pytest.PytestCacheWarning(printable(cache.trouble)))
            cache.trouble = None
        item.stash[_COMPARED] = result

    def conclude(
        self, item: pytest.Item, call: pytest.CallInfo[None], report: pytest.TestReport
    ) -> None:
        """Only the verdict and the ledger decide: an xfail marker would hide a change."""
        # A report that comes while the claim runs is a subtest's.
        if self._is_running or (call.excinfo is None and call.when != "call"):
            return
        vars(report).pop("wasxfail", None)
        if call.excinfo is None:
            result = item.stash[_COMPARED]
            self._set_outcome(result, report)
        elif report.skipped and call.excinfo.errisinstance(pytest.skip.Exception):
            result = self._skipped(item, call.excinfo, report)
        else:
            result = _crashed(item.stash[PENDING], call.excinfo, report)
        setattr(report, RESULT_JSON, RESULT.dump_json(result).decode())
        values = {name: getattr(result, name) for name in _JUNIT_PROPERTIES}
        kept = [pair for pair in item.user_properties if pair[0] not in values]
        own = [(name, str(value)) for name, value in values.items() if value is not None]
        item.user_properties = report.user_properties = [*kept, *own]

    def _set_outcome(self, result: Result, report: pytest.TestReport) -> None:
        settings, supported = self._settings, result.verdict == Verdict.SUPPORTED
        needs_entry = result.ledger == "not recorded" and (
            settings.supported_needs_entry or not supported
        )
        message = printable(f"{result.word} {result.name}: {wording.evidence(result)}.")
        report.outcome, report.longrepr = "failed", message
        if result.ledger == "not judged" or (result.changed and not settings.update):
            report.longrepr = _differs(result)
        elif needs_entry and not settings.update:
            report.longrepr += " It has no ledger entry; record it with --claims-update."
        elif supported or result.ledger == "gone":
            report.outcome, report.longrepr = "passed", None
        elif not self._config.getoption("runxfail", False):
            report.outcome, report.wasxfail = "skipped", message

    def _skipped(
        self, item: pytest.Item, skip: pytest.ExceptionInfo[Any], report: pytest.TestReport
    ) -> Result:
        result = replace(item.stash[PENDING], reason=str(skip.value))
        if isinstance(report.longrepr, tuple):
            report.longrepr = (*report.longrepr[:2], printable(report.longrepr[2]))
        is_opt_in = skip.errisinstance(NotAskedFor) or NOT_ASKED_FOR in item.stash
        ledger = self._ledgers.get(result.model)
        if not is_opt_in and ledger and (record := ledger.records.get(result.key)):
            result = unjudged(result, record, f"it was skipped: {result.reason}")
            report.outcome, report.longrepr = "failed", _differs(result)
        return result


def _differs(result: Result) -> str:
    """The change itself is printed once, in the closing summary."""
    return printable(f"CHANGED {result.name}: the summary of claims says how.")


def _crashed(pending: Result, error: pytest.ExceptionInfo[Any], report: Any) -> Result:
    """Anything raised is a crash and no verdict."""
    report.outcome = "failed"
    if error.errisinstance(InputError):
        reason = report.longrepr = str(error.value)
    else:
        reason = error.exconly().partition("\n")[0]
        if not str(error.value).replace("\n", "").isprintable():
            report.longrepr = "\n".join(map(printable, report.longreprtext.split("\n")))
    return replace(pending, verdict=Verdict.ERROR, reason=reason)
