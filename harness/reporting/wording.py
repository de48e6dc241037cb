"""Numbers and findings as text, the same in every report."""

from collections.abc import Sequence

from harness.reporting.result import Number, Result, verdict_word
from harness.stats.finding import Finding
from harness.stats.wording import count as count
from harness.stats.wording import sample_size, with_unit


def number(shown: Finding | Number | str) -> str:
    """The estimate with its interval and unit."""
    if isinstance(shown, str):
        return shown
    return with_unit(shown.estimate, shown.interval, shown.unit)


def verdict(finding: Finding) -> str:
    """Such as "REFUTED, opposite sign"."""
    return ", ".join(filter(None, (verdict_word(finding.verdict), finding.qualifier)))


def sentence(text: str) -> str:
    """On one line, with a capital and a full stop."""
    text = " ".join(text.split())
    return text[:1].upper() + text[1:] + "." * bool(text and text[-1] not in ".?!")


def section(result: Result) -> str:
    """Such as "section 5.3", or "Abstract"."""
    return "section " * (result.section or " ")[0].isdigit() + (result.section or "")


def measured(finding: Finding) -> str:
    """What was measured, and its value if it has one."""
    if finding.estimate is None:
        return finding.quantity or ""
    return f"{finding.quantity} = {number(finding)}" if finding.quantity else number(finding)


def evidence(finding: Finding) -> str:
    """What was measured, on how many items, and the reason for the verdict."""
    if not (what := measured(finding)):
        return finding.reason
    return f"{what}, {size(finding)}: {finding.reason}"


def size(finding: Finding) -> str:
    return sample_size(finding.n, finding.clusters)


def verdict_and_number(finding: Finding) -> str:
    return verdict_word(finding.verdict) + f" {number(finding)}" * (finding.estimate is not None)


def grid(result: Result) -> tuple[str, list[str], dict[str, list[Finding | None]]]:
    """What a result's grid measures, its columns, and each row's findings."""
    found = {(cell.row, cell.column): cell.finding for cell in result.grid}
    rows, columns = (list(dict.fromkeys(names)) for names in zip(*found, strict=True))
    quantity = ", ".join(dict.fromkeys(finding.quantity or "" for finding in found.values()))
    return quantity, columns, {row: [found.get((row, c)) for c in columns] for row in rows}


def beside(result: Result) -> dict[str, str]:
    """The heads, and the other values that stand beside the verdict."""
    heads = {"heads": "+".join(result.heads)} if result.heads else {}
    return heads | {name: number(shown) for name, shown in result.beside.items()}


def first_few(texts: Sequence[str], most: int) -> str:
    """Such as "a; b and 3 more"."""
    more = len(texts[most:])
    return "; ".join(texts[:most]) + f" and {more} more" * bool(more)
