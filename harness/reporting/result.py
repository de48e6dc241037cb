"""One claim's result on one model, and a run's results together."""

# pandas is optional, so its name must stay unevaluated when a signature is inspected.
from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from itertools import pairwise
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from pydantic import FiniteFloat, TypeAdapter

from harness.arguments import explaining_arguments
from harness.display import ShownAsTable
from harness.optional import import_pandas
from harness.paper import OTHER, Paper
from harness.reporting.plots import Plot
from harness.stats.finding import Finding, Verdict
from harness.stats.wording import verdict_word as verdict_word

if TYPE_CHECKING:
    import pandas

JUDGED = (Verdict.SUPPORTED, Verdict.REFUTED, Verdict.INCONCLUSIVE, Verdict.NOT_APPLICABLE)
_MAY_BE_MISSING = ("estimate", "low", "high", "p_for", "p_against", "needed", "published")

Standing = Literal["as recorded", "not recorded", "changed", "drifted", "gone", "not judged"]


class Key(NamedTuple):
    """What a model's ledger files a result under."""

    claim: str
    ablation: str | None
    family: str | None
    variant: str | None
    depth: str
    overrides: str | None

    @classmethod
    def of(cls, holder: object) -> Key:
        return cls(*(getattr(holder, name) for name in cls._fields))

    def __str__(self) -> str:
        return " ".join(filter(None, (self.claim, self.ablation, self.family, self.variant)))


@dataclass(frozen=True)
class Rung:
    """One step of a ladder: the choice that it changes, and what is found after the change."""

    choice: str
    finding: Finding


def turns(ladder: Sequence[Rung]) -> tuple[str, ...]:
    """The choices at which the verdict changes."""
    return tuple(b.choice for a, b in pairwise(ladder) if a.finding.verdict != b.finding.verdict)


@dataclass(frozen=True)
class GridCell:
    """What is found with one combination of choices, whatever their order in a ladder."""

    row: str
    column: str
    finding: Finding


@dataclass(frozen=True)
class Number:
    """A value that stands beside a verdict."""

    estimate: int | FiniteFloat | None
    interval: tuple[FiniteFloat, FiniteFloat] | None = None
    unit: str | None = None
    sampled: bool = False


@dataclass(frozen=True, kw_only=True)
class Result(Finding):
    """A finding, and all that a reader needs to place it. docs/ci.md lists the fields."""

    claim: str
    model: str
    ablation: str | None = None
    family: str | None = None
    variant: str | None = None
    depth: str = "default"
    overrides: str | None = None

    statement: str = ""
    section: str | None = None
    group: str = OTHER
    extension: bool = False
    parameters: dict[str, str] = field(default_factory=dict)
    markers: tuple[str, ...] = ()
    file: str = ""
    test: str = ""
    order: int = 0
    command: str = ""

    published: float | None = None
    heads: tuple[str, ...] = ()
    beside: dict[str, Number | str] = field(default_factory=dict)
    plots: tuple[Plot, ...] = ()
    ladder: tuple[Rung, ...] = ()
    turns_at: tuple[str, ...] = ()
    grid: tuple[GridCell, ...] = ()
    warnings: tuple[str, ...] = ()
    inputs: dict[str, str] = field(default_factory=dict)

    ledger: Standing = "not recorded"
    change: str | None = None
    flipped: bool = False

    @classmethod
    def without_verdict(cls, reason: str = "", **others: Any) -> Result:
        return cls(Verdict.NOT_RUN, None, None, 0, reason, "", **others)

    @property
    def key(self) -> Key:
        return Key.of(self)

    @property
    def name(self) -> str:
        return f"{self.key} on {self.model}"

    @property
    def subject(self) -> str:
        """What it shares a joint verdict with: its claim, unless it is a case on its own."""
        case = self.family or self.variant
        return f"{self.claim} ({case})" if case and "on_its_own" in self.markers else self.claim

    @property
    def labels(self) -> dict[str, str]:
        """The test's parameters by name. Format 1 kept the others together, as the variant."""
        others = self.parameters or {"variant": self.variant or ""}
        every = {"ablation": self.ablation, "family": self.family, **others}
        return {name: label for name, label in every.items() if label}

    @property
    def changed(self) -> bool:
        """Whether it differs from the ledger in a way that fails the run."""
        return bool(self.change) and self.ledger != "drifted"

    @property
    def word(self) -> str:
        """The verdict, unless the news is that it differs from the ledger."""
        return "CHANGED" if self.changed else verdict_word(self.verdict)

    def _table_rows(self) -> list[tuple[str, str]]:
        change = [("ledger", self.change)] if self.change else []
        return [("claim", self.name), *super()._table_rows(), *change]


RESULT = TypeAdapter(Result)


@dataclass(frozen=True)
class Run(ShownAsTable):
    """What every report is made from.

    Attributes:
        results: In the order of the reports.
        paper: Its declaration.
        problems: Why the run failed, if it did.
        commit: That of the project's repository, if it has one.
        date: The day on which the run ended, in UTC.
        recorded: What the ledger holds of results that did not run, for the summary to draw on.
    """

    results: list[Result]
    paper: Paper = field(default_factory=Paper)
    problems: tuple[str, ...] = ()
    commit: str | None = None
    date: str | None = None
    recorded: tuple[Result, ...] = field(default=(), repr=False)

    def __post_init__(self) -> None:
        groups = list(self.paper.reading_order)

        def place(result: Result) -> tuple[int, str, int]:
            section = re.sub(r"\d+", lambda number: number[0].zfill(3), result.section or "")
            return groups.index(result.group), section, result.order

        # By group, and then as the paper's sections run.
        object.__setattr__(self, "results", sorted(self.results, key=place))

    @property
    def current(self) -> list[Result]:
        """The results that have a test behind them, and not just a ledger entry."""
        return [result for result in self.results if result.ledger != "gone"]

    @property
    def tabled(self) -> list[Result]:
        """Those, less the cases on their own that nobody asked for: each would be an empty row."""
        return [
            result
            for result in self.current
            if result.subject == result.claim or result.verdict != Verdict.NOT_RUN or result.change
        ]

    @explaining_arguments
    def to_frame(self) -> pandas.DataFrame:
        """One row for each result, with the JSON report's fields but for the plots.

        The interval is in the columns `low` and `high`. It needs pandas.
        """
        names = dict.fromkeys(["claim", "model", *Key._fields, *(f.name for f in fields(Result))])
        del names["plots"]
        columns = [c for name in names for c in (("low", "high") if name == "interval" else [name])]
        rows = [RESULT.dump_python(result, mode="json") for result in self.results]
        for row in rows:
            row["low"], row["high"] = row["interval"] or (None, None)
        frame = import_pandas().DataFrame(rows, columns=columns)
        # A column without any number would otherwise hold objects.
        return frame.astype(dict.fromkeys(_MAY_BE_MISSING, float))

    def _table_rows(self) -> list[tuple[str, str]]:
        problems = [("The run failed", problem) for problem in self.problems]
        return [*problems, *(result._as_row(result.name) for result in self.results)]
