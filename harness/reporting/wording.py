"""Numbers and findings as text, the same in every report."""

from harness.stats.finding import Finding


def estimate(value: float | None, interval: tuple[float, float] | None = None) -> str:
    """Three decimals, or four where all the numbers are small."""
    if value is None:
        return "no estimate"
    numbers = (value, *(interval or ()))
    decimals = 4 if 0 < max(map(abs, numbers)) < 0.05 else 3
    point, *ends = (f"{number:+z.{decimals}f}" for number in numbers)
    return f"{point} [{', '.join(ends)}]" if ends else point


def evidence(finding: Finding) -> str:
    """The estimate, its interval, the number of items and the reason."""
    if finding.estimate is None:
        return finding.reason
    return f"{estimate(finding.estimate, finding.interval)}, n={finding.n}: {finding.reason}"


def printable(text: str) -> str:
    """One line, with control characters spelt out so that they cannot act on a terminal."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
