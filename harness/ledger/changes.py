"""How a result differs from its record by more than rounding. docs/ci.md gives the tolerances."""

import math
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import replace
from itertools import chain
from statistics import NormalDist

from harness.ledger.records import DIGITS, Record, RecordedFinding, RecordedNumber
from harness.reporting.result import Result, verdict_word
from harness.reporting.wording import first_few

SHARE_OF_INTERVAL = 0.02
SHARE_WITHOUT_INTERVAL, SAMPLED_SHARE_WITHOUT_INTERVAL = 0.002, 0.1
# Of a number's own size: float32 arithmetic, and the digits that a record keeps.
ROUNDING = 2e-5
# A threshold may itself have been measured.
THRESHOLD_ROUNDING = 1e-4
# Of the nearest threshold but 0. What lies within it before and after is an effect of 0, rounded.
NEGLIGIBLE = 1e-4
FORMAT_1_ROUNDING = 5e-5  # It kept four decimals.
MOST_DIFFERENCES = 5

NUMBER = re.compile(r"(-?\d+\.?\d*(?:e[-+]?\d+)?)")


def compared(
    result: Result, old: Record, *, flips_only: bool = False, redefined: Collection[str] = ()
) -> Result:
    """The judged result, marked with how it stands against its record.

    Args:
        flips_only: Whether a result that keeps its verdict has only drifted, and not changed.
        redefined: Claims whose estimate was another quantity when format 1 was written.
    """
    new = Record.of(result)
    found = list(_of_record(old, new) if old.is_whole else _of_format_1(old, new, redefined))
    if not found:
        return replace(result, ledger="as recorded")
    flipped = old.verdict != new.verdict
    return replace(
        result,
        ledger="drifted" if flips_only and not flipped else "changed",
        change=f"{first_few(found, MOST_DIFFERENCES)}; {_differing_inputs(old, new)}",
        flipped=flipped,
    )


def unjudged(result: Result, old: Record, cause: str, *, gone: bool = False) -> Result:
    """The result of a recorded claim that got no verdict. Only one that is `gone` is forgotten."""
    change = f"was {described(old)}, and {cause}"
    return replace(result, ledger="gone" if gone else "not judged", change=change)


def described(record: RecordedNumber, digits: int = 4) -> str:
    """Such as `REFUTED -0.25 [-0.3, -0.2]`."""
    words = [verdict_word(record.verdict)] if isinstance(record, RecordedFinding) else []
    if record.estimate is not None:
        is_count = isinstance(record.estimate, int)
        words.append(str(record.estimate) if is_count else f"{record.estimate:+.{digits}g}")
    if record.interval:
        words.append("[{:+.{digits}g}, {:+.{digits}g}]".format(*record.interval, digits=digits))
    return " ".join(words) or "no estimate"


def _of_record(old: Record, new: Record) -> Iterator[str]:
    yield from _of_finding(old, new)
    yield from _unequal(old, new, "heads")
    if not _close(old.published, new.published, ROUNDING):
        yield _was("the published number", old.published, new.published)
    rungs = dict(old.ladder), dict(new.ladder)
    if rungs[0].keys() == rungs[1].keys() and list(rungs[0]) != list(rungs[1]):
        yield _was("the order of the rungs", *map(tuple, rungs))
    yield from _by_name("rung", *rungs, _of_finding)
    yield from _by_name("cell", old.grid, new.grid, _of_finding)
    yield from _by_name("number", old.beside, new.beside, _of_number)


def _of_format_1(old: Record, new: Record, redefined: Collection[str]) -> Iterator[str]:
    # A finding with parts used to show the numbers of one of them.
    if new.parts or new.claim in redefined:
        if old.verdict != new.verdict:
            yield f"was {verdict_word(old.verdict)}, is {verdict_word(new.verdict)}"
    elif old.verdict != new.verdict or _moved(old, new, new.sampled, FORMAT_1_ROUNDING):
        yield _both(old, new)
    if old.n not in _sizes(new):
        yield _was("n", old.n, new.n)


def _sizes(finding: RecordedFinding) -> set[int]:
    return {finding.n}.union(*map(_sizes, finding.parts.values()))


def _of_finding(old: RecordedFinding, new: RecordedFinding, jumps: bool = False) -> Iterator[str]:
    jumps = jumps or old.sampled
    if old.verdict != new.verdict or _moved(old, new, jumps):
        yield _both(old, new)
    elif not (jumps or old.may_jump):
        for name in ("p_for", "p_against"):
            if _evidence_moved(getattr(old, name), getattr(new, name)):
                yield _was(name, getattr(old, name), getattr(new, name))
    if not _same_rule(old.rule or "", new.rule or ""):
        yield _was("the rule", old.rule, new.rule)
    elif not _same_thresholds(old.thresholds, new.thresholds):
        yield _was("the list of thresholds", old.thresholds, new.thresholds)
    yield from _unequal(old, new, "quantity", "unit", "sampled", "n")
    if old.n == new.n:
        yield from _unequal(old, new, "clusters", "by_template")
    # A finding without a number of its own can only be sampled through its parts.
    inherited = jumps and old.estimate is None
    yield from _by_name("part", old.parts, new.parts, lambda a, b: _of_finding(a, b, inherited))


def _of_number(old: RecordedNumber, new: RecordedNumber) -> Iterator[str]:
    if _moved(old, new, old.sampled):
        yield _both(old, new)
    yield from _unequal(old, new, "unit", "sampled")


def _by_name[Recorded: RecordedNumber](
    kind: str,
    old: Mapping[str, Recorded],
    new: Mapping[str, Recorded],
    compare: Callable[[Recorded, Recorded], Iterator[str]],
) -> Iterator[str]:
    def flipped(name: str) -> bool:
        return len({getattr(side.get(name), "verdict", None) for side in (old, new)}) > 1

    for name in sorted(dict.fromkeys(chain(old, new)), key=lambda name: not flipped(name)):
        if name in old and name in new:
            yield from (f"{kind} {name!r}: {text}" for text in compare(old[name], new[name]))
        else:
            yield f"{kind} {name!r} is {'gone' if name in old else 'new'}"


def _moved(old: RecordedNumber, new: RecordedNumber, jumps: bool, rounding: float = 0.0) -> bool:
    if old.estimate is None or new.estimate is None:
        return (old.estimate is None) != (new.estimate is None)
    if (old.interval is None) != (new.interval is None):
        return True
    before, after = (old.estimate, *(old.interval or ())), (new.estimate, *(new.interval or ()))
    bounds: tuple[float, ...] = getattr(new, "thresholds", ()) or (0,)
    if max(map(abs, before + after)) < NEGLIGIBLE * min(filter(None, map(abs, bounds)), default=0):
        return False
    rounding += ROUNDING * max(map(abs, before))
    if old.interval and jumps:
        # A mean over a discrete null can lie outside the interval of its quantiles.
        return not min(before) - rounding <= new.estimate <= max(before) + rounding
    if old.interval:
        tolerance = SHARE_OF_INTERVAL * (old.interval[1] - old.interval[0])
    elif jumps:
        tolerance = SAMPLED_SHARE_WITHOUT_INTERVAL * abs(old.estimate)
    elif isinstance(old.estimate, int) and isinstance(new.estimate, int):
        return old.estimate != new.estimate
    else:
        # A published number's range stands in for an interval, since the number may be near 0.
        in_range = SHARE_OF_INTERVAL * (max(bounds) - min(bounds))
        tolerance = max(in_range, SHARE_WITHOUT_INTERVAL * abs(old.estimate))
    return any(abs(a - b) > tolerance + rounding for a, b in zip(before, after, strict=True))


def _evidence_moved(old: float | None, new: float | None) -> bool:
    """Compared in standard errors, of which an estimate that is in tolerance moves by a tenth."""
    if old is None or new is None:
        return (old is None) != (new is None)
    before, after = (-NormalDist().inv_cdf(min(max(p, 1e-12), 1) / 2) for p in (old, new))
    return not math.isclose(before, after, rel_tol=0.1, abs_tol=0.3)


def _same_rule(old: str, new: str) -> bool:
    before, after = NUMBER.split(old), NUMBER.split(new)
    numbers = ([*map(float, pieces[1::2])] for pieces in (before, after))
    return before[::2] == after[::2] and _same_thresholds(*numbers)


def _same_thresholds(old: Collection[float], new: Collection[float]) -> bool:
    pairs = zip(old, new, strict=False)
    return len(old) == len(new) and all(_close(a, b, THRESHOLD_ROUNDING) for a, b in pairs)


def _close(old: float | None, new: float | None, share: float) -> bool:
    if old is None or new is None:
        return old is new
    return math.isclose(old, new, rel_tol=share)


def _unequal(old: RecordedNumber, new: RecordedNumber, *names: str) -> Iterator[str]:
    for name in names:
        if (before := getattr(old, name)) != (after := getattr(new, name)):
            yield _was(name, before, after)


def _both(old: RecordedNumber, new: RecordedNumber) -> str:
    digits = 4 if described(old) != described(new) else DIGITS
    return f"was {described(old, digits)}, is {described(new, digits)}"


def _was(name: str, old: object, new: object) -> str:
    before, after = (list(value) if isinstance(value, tuple) else value for value in (old, new))
    return f"{name} was {before!r}, is {after!r}"


def _differing_inputs(old: Record, new: Record) -> str:
    # Format 1 did not record every kind of input.
    names = old.inputs | new.inputs if old.is_whole else old.inputs.keys() & new.inputs.keys()
    differing = sorted(name for name in names if old.inputs.get(name) != new.inputs.get(name))
    return f"inputs that differ: {', '.join(differing)}" if differing else "no input differs"
