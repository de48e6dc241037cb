"""Why a run failed, in sentences for the top of every report."""

from collections.abc import Sequence

import pytest

from harness.reporting.result import JUDGED, Result
from harness.reporting.wording import count, first_few
from harness.stats.finding import Verdict

Failure = pytest.CollectReport | pytest.TestReport
_MOST_NAMES = 3


def of_claims(failed: Sequence[Result]) -> list[str]:
    """What is wrong with the claims whose tests failed."""

    def kind(result: Result) -> str:
        if result.verdict == Verdict.ERROR:
            return "Ended in an error"
        if result.ledger == "not judged":
            return "Recorded, but not judged"
        if result.changed:
            return "Changed against the ledger"
        return "Not in the ledger" if result.ledger == "not recorded" else "Not supported"

    kinds = list(map(kind, failed))
    return [f"{name}: {count(kinds.count(name), 'claim')}." for name in dict.fromkeys(kinds)]


def of_others(failures: Sequence[Failure]) -> list[str]:
    """Collection errors, and failed tests that are no claims."""
    names = {
        "Claims may be missing, after an error in collecting": [
            failure.nodeid for failure in failures if failure.when == "collect"
        ],
        "Other tests failed": [failure.nodeid for failure in failures if failure.when != "collect"],
    }
    return [f"{text}: {_listed(found)}." for text, found in names.items() if found]


def cut_short(never_ran: Sequence[Result]) -> str:
    if not never_ran:
        return "The run was cut short, so claims may be missing."
    names = _listed([result.name for result in never_ran])
    return f"The run was cut short, so {count(len(never_ran), 'claim')} did not run: {names}."


def nothing_judged(results: Sequence[Result]) -> list[str]:
    """A run that judges nothing must not pass for one in which all is well."""
    if any(result.verdict in JUDGED or result.ledger == "gone" for result in results):
        return []
    reasons = [result.reason.rstrip(".") for result in results]
    return [f"No claim was judged: {_listed(reasons) or 'the run selected none'}."]


def _listed(names: Sequence[str]) -> str:
    return first_few(list(dict.fromkeys(names)), _MOST_NAMES)
