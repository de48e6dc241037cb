"""Numbers and findings as text, the same in every report."""

from harness.stats.finding import Finding


def number(value: float) -> str:
    """Three decimals, or four where those would hide a small value."""
    return f"{value:+.4f}" if 0 < abs(value) < 0.02 else f"{value:+.3f}"


def estimate(value: float | None, interval: tuple[float, float] | None = None) -> str:
    if value is None:
        return "no estimate"
    return number(value) + (f" [{', '.join(map(number, interval))}]" if interval else "")


def evidence(finding: Finding) -> str:
    """The estimate, its interval, the number of items and the reason."""
    if finding.estimate is None:
        return finding.reason
    return f"{estimate(finding.estimate, finding.interval)}, n={finding.n}: {finding.reason}"


def printable(text: str) -> str:
    """One line, with control characters spelt out so that they cannot act on a terminal."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
