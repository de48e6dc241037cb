"""Numbers and findings as text, the same in every report."""

from collections.abc import Sequence

from harness.reporting.result import Number, Result
from harness.stats.finding import Finding


def estimate(value: float | None, interval: tuple[float, float] | None = None) -> str:
    """Three decimals, or four where all the numbers are small."""
    if value is None:
        return "no estimate"
    if isinstance(value, int) and not interval:
        return f"{value:,}"
    numbers = (value, *(interval or ()))
    decimals = 4 if 0 < max(map(abs, numbers)) < 0.05 else 3
    point, *ends = (f"{number:+z.{decimals}f}" for number in numbers)
    return f"{point} [{', '.join(ends)}]" if ends else point


def number(shown: Finding | Number | str) -> str:
    """The estimate with its interval and unit."""
    if isinstance(shown, str):
        return shown
    unit = f" {shown.unit}" if shown.unit and shown.estimate is not None else ""
    return estimate(shown.estimate, shown.interval) + unit


def measured(finding: Finding) -> str:
    """What was measured, and its value if it has one."""
    if finding.estimate is None:
        return finding.quantity or ""
    return f"{finding.quantity} = {number(finding)}" if finding.quantity else number(finding)


def evidence(finding: Finding) -> str:
    """What was measured, on how many items, and the reason for the verdict."""
    if not (what := measured(finding)):
        return finding.reason
    return f"{what}, n={finding.n}: {finding.reason}"


def beside(result: Result) -> dict[str, str]:
    """The heads, and the other values that stand beside the verdict."""
    heads = {"heads": "+".join(result.heads)} if result.heads else {}
    return heads | {name: number(shown) for name, shown in result.beside.items()}


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def first_few(texts: Sequence[str], most: int) -> str:
    """Such as "a; b and 3 more"."""
    more = len(texts[most:])
    return "; ".join(texts[:most]) + f" and {more} more" * bool(more)
