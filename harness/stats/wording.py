"""Numbers and verdicts as text, the same in a notebook as in every report."""

from collections.abc import Sequence

PERCENT = "%"
# What a sum that should be 0 leaves over, relative to the numbers beside it.
ARITHMETIC_NOISE = 1e-12


def signed(number: float, decimals: int = 3) -> str:
    """A number that would round to 0 keeps its first digit, and so its sign. 0 has none."""
    if not number:
        return f"{0:.{decimals}f}"
    return f"{number:+.{decimals}f}" if round(number, decimals) else f"{number:+.1g}"


def alike(numbers: Sequence[float], unit: str | None = None) -> list[str]:
    """Numbers that stand together: three decimals, or four where all are small."""
    largest = max(map(abs, numbers))
    numbers = [number if abs(number) > ARITHMETIC_NOISE * largest else 0 for number in numbers]
    if unit == PERCENT:
        texts = [signed(number, 1) + PERCENT for number in numbers]
        return texts if min(numbers) < 0 else [text.removeprefix("+") for text in texts]
    decimals = 4 if 0 < largest < 0.05 else 3
    return [signed(number, decimals) for number in numbers]


def with_unit(
    value: float | None, interval: tuple[float, float] | None = None, unit: str | None = None
) -> str:
    """Such as `+0.300 [+0.200, +0.400] logits`."""
    if value is None:
        return "no estimate"
    if isinstance(value, int) and not interval and unit != PERCENT:
        return f"{value:,}{_after_number(unit)}"
    point, *ends = alike((value, *(interval or ())), unit)
    return point + f" [{', '.join(ends)}]" * bool(ends) + _after_number(unit)


def spanning(values: Sequence[float], unit: str | None = None) -> str:
    """Such as `+0.100 to +0.300 logits`."""
    return " to ".join(dict.fromkeys(alike((min(values), max(values)), unit))) + _after_number(unit)


def _after_number(unit: str | None) -> str:
    return f" {unit}" if unit and unit != PERCENT else ""


def sample_size(n: int, clusters: int | None) -> str:
    """The number of items, and of templates where some items share one."""
    clusters = clusters or 0
    return f"n={n}" + f" in {count(clusters, 'template')}" * (0 < clusters < n)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def ordinal(number: int) -> str:
    ending = "th" if number % 100 in (11, 12, 13) else {1: "st", 2: "nd", 3: "rd"}.get(number % 10)
    return f"{number:,}{ending or 'th'}"


def listed(words: Sequence[str]) -> str:
    """Such as "a, b and c"."""
    return " and ".join(filter(None, (", ".join(words[:-1]), *words[-1:])))


def verdict_word(verdict: str) -> str:
    return verdict.upper().replace("-", " ")
