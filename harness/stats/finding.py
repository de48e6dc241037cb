"""What a rule concludes about a claim."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import NoReturn, Self

from harness.arguments import (
    check_interval,
    check_optional_text,
    check_text,
    explaining_arguments,
    wrong_kind,
)
from harness.display import ShownAsTable
from harness.errors import InputError
from harness.grouping import MIN_TEMPLATES
from harness.stats.wording import sample_size, verdict_word, with_unit

# Two-sided: each rule may err 2.5% of the time in either direction.
ALPHA = 0.05

A_FINDING = "a finding such as mean(...).above(0.05)"


class _Word(StrEnum):
    @classmethod
    def _missing_(cls, value: object) -> NoReturn:
        raise InputError(f"{cls.__name__} is one of {', '.join(cls)}, not {value!r:.60}.")


class Verdict(_Word):
    SUPPORTED = "supported"
    REFUTED = "refuted"
    INCONCLUSIVE = "inconclusive"
    NOT_APPLICABLE = "not-applicable"
    """The claim is about a share of an effect, and the effect is shown not to be there."""
    NOT_RUN = "not-run"
    ERROR = "error"


class Undecided(_Word):
    """Why a finding is inconclusive."""

    SHORT_OF_DATA = "short-of-data"
    TIE = "tie"
    """It lies so near its threshold that a far larger study would not decide either."""


class RefutedAs(_Word):
    """How a refuted value misses its claim."""

    OPPOSITE_SIGN = "opposite-sign"
    SMALLER_THAN_CLAIMED = "smaller-than-claimed"
    LARGER_THAN_CLAIMED = "larger-than-claimed"
    OUTRANKED = "outranked"

    @property
    def predicate(self) -> str:
        """What the value does, as in "the value has the opposite sign"."""
        verb = "has the" if self is RefutedAs.OPPOSITE_SIGN else "is"
        return f"{verb} {self.replace('-', ' ')}"


@explaining_arguments
@dataclass(frozen=True)
class Finding(ShownAsTable):
    """A verdict with its evidence.

    Attributes:
        verdict: A `Verdict`, or its text, such as "supported".
        estimate: The value of `quantity`, in `unit`; None where there is none.
        interval: Its 95% interval.
        n: The number of items.
        clusters: The number of templates. An item without one counts as one.
        by_template: Whether they were the units of evidence, so that it holds for new wordings.
        undecided: Which kind of INCONCLUSIVE it is; None for any other verdict.
        refuted_as: How a REFUTED value misses its claim, where the rule can say.
        needed: About how many units would settle one that is short of data, if that is known.
        rule: What the verdict required, in words.
        thresholds: The numbers in that rule.
        reason: Why the verdict follows, in words.
        p_for: Scaled so that SUPPORTED means below 0.05. A verdict without it counts as exact.
        p_against: The same for REFUTED. The two let findings be combined.
        parts: The findings that this one rests on, by name.
        sampled: Whether rounding can make the estimate jump, as on generated text or in a rank.
        quantity: What the estimate is.
        unit: Its unit; None for a pure number.
    """

    verdict: Verdict
    estimate: float | None
    interval: tuple[float, float] | None
    n: int
    reason: str
    rule: str
    thresholds: tuple[float, ...] = ()
    p_against: float | None = None
    sampled: bool = False
    parts: dict[str, Finding] = field(default_factory=dict)
    p_for: float | None = None
    quantity: str | None = None
    unit: str | None = None
    clusters: int | None = None
    by_template: bool = False
    undecided: Undecided | None = None
    needed: int | None = None
    refuted_as: RefutedAs | None = None

    def __post_init__(self) -> None:
        check_text(reason=self.reason, rule=self.rule)
        check_findings("parts", self.parts)
        if self.interval is not None:
            check_interval(interval=self.interval)
        # NumPy scalars and JSON's strings and lists all become the declared types.
        is_open = self.verdict == Verdict.INCONCLUSIVE
        miss = self.refuted_as if self.verdict == Verdict.REFUTED else None
        plain = {
            "refuted_as": RefutedAs(miss) if miss else None,
            "undecided": Undecided(self.undecided) if is_open and self.undecided else None,
            "needed": self.needed if is_open else None,
            "verdict": Verdict(self.verdict),
            "estimate": _plain(self.estimate),
            "interval": None if self.interval is None else tuple(map(_plain, self.interval)),
            "n": int(self.n),
            "clusters": int(self.n if self.clusters is None else min(self.n, self.clusters)),
            "thresholds": tuple(map(_plain, self.thresholds)),
            "p_against": _plain(self.p_against),
            "p_for": _plain(self.p_for),
        }
        for name, value in plain.items():
            object.__setattr__(self, name, value)

    @property
    def qualifier(self) -> str:
        """Which kind of REFUTED or INCONCLUSIVE it is, such as "opposite sign" or "tie"."""
        return (self.refuted_as or self.undecided or "").replace("-", " ")

    @explaining_arguments
    def named(self, quantity: str, unit: str | None = None) -> Self:
        """The same finding, saying what its number is.

        Args:
            quantity: What the number is, such as "change in entropy".
            unit: Its unit, such as "nats". Without one, it keeps its own.
        """
        check_optional_text(quantity=quantity, unit=unit)
        return replace(self, quantity=quantity, unit=unit or self.unit)

    @explaining_arguments
    def inconclusive(self, reason: str) -> Self:
        """The same numbers, counting as evidence for neither side: it is short of data.

        Args:
            reason: Why the verdict is withdrawn, in words.
        """
        check_text(reason=reason)
        withdrawn = replace(self, verdict=Verdict.INCONCLUSIVE, p_against=None, p_for=None)
        return replace(withdrawn, reason=reason, undecided=Undecided.SHORT_OF_DATA, needed=None)

    @explaining_arguments
    def noting(self, text: str) -> Self:
        """The same finding, with more to its reason.

        Args:
            text: What to add.
        """
        check_text(text=text)
        return replace(self, reason=f"{self.reason}; {text}" if self.reason else text)

    def scoped(self) -> Self:
        """The same finding, saying so if it or a part rests on too few templates to generalise."""
        findings: list[Finding] = [self, *self.parts.values()]
        for finding in findings:
            if 0 < (count := finding.clusters or 0) < min(MIN_TEMPLATES, finding.n):
                scope = "this one wording" if count == 1 else f"these {count} wordings"
                note = f"about {scope} only, since new ones take {MIN_TEMPLATES} templates"
                return self if note in self.reason else self.noting(note)
        return self

    def _table_rows(self) -> list[tuple[str, str]]:
        rows = [
            ("verdict", verdict_word(self.verdict)),
            (self.quantity or "estimate", with_unit(self.estimate, self.interval, self.unit)),
            ("items", sample_size(self.n, self.clusters)),
            ("rule", self.rule),
            ("reason", self.reason),
        ]
        parts = (part._as_row(f"part: {name}") for name, part in self.parts.items())
        return [*rows, *parts]

    def _as_row(self, name: str) -> tuple[str, str]:
        number = with_unit(self.estimate, self.interval, self.unit)
        shown = "" if self.estimate is None else f" {number}"
        return name, f"{verdict_word(self.verdict)}{shown}: {self.reason}"


def check_findings(parameter: str, findings: Mapping[str, Finding]) -> None:
    if not isinstance(findings, (dict, Mapping)):
        raise wrong_kind(parameter, 'findings by name, as in {"name": finding}', findings)
    for name, finding in findings.items():
        if not isinstance(finding, Finding):
            raise wrong_kind(f"{parameter}[{name!r}]", A_FINDING, finding)


def _plain(number: float | None) -> float | None:
    if number is None:
        return None
    if not math.isfinite(number):
        raise InputError(f"A finding cannot hold {number}.")
    return float(number)
