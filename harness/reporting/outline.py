"""A run arranged as the HTML report shows it: groups, their claims, and each claim's models."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from harness.digest import digest
from harness.reporting import summary
from harness.reporting.gauge import Scale
from harness.reporting.result import Result
from harness.stats.finding import Verdict

TITLES = {
    "headline": "Headline claims",
    "rival": "Rival explanations",
    "other": "Other claims",
    "replication": "Published numbers",
}


@dataclass(frozen=True)
class Panel:
    """One claim on one model."""

    results: Sequence[Result]

    @cached_property
    def cells(self) -> dict[str, summary.Cell]:
        return summary.cells(self.results)

    @property
    def ran(self) -> bool:
        return any(result.verdict != Verdict.NOT_RUN for result in self.results)

    @property
    def extension(self) -> bool:
        return self.results[0].extension

    def scale(self, result: Result) -> Scale:
        """Results under the same rule share a scale, so that the eye can compare them."""
        return Scale.spanning(other for other in self.results if other.rule == result.rule)


@dataclass(frozen=True)
class Claim:
    first: Result
    panels: dict[str, Panel]

    @classmethod
    def of(cls, results: Sequence[Result]) -> "Claim":
        own_model_first = sorted(results, key=lambda result: result.extension)
        by_model = summary.grouped(own_model_first, lambda result: result.model)
        return cls(results[0], {model: Panel(own) for model, own in by_model.items()})


@dataclass(frozen=True)
class Group:
    name: str
    title: str
    claims: list[Claim]
    models: list[str]
    ablations: list[str]


def outline(results: Sequence[Result]) -> list[Group]:
    current = summary.in_reading_order(result for result in results if result.ledger != "gone")
    # The model that most claims are made for comes first, in every table.
    made_for = Counter(result.model for result in current if not result.extension)
    models = sorted(dict.fromkeys(r.model for r in current), key=lambda model: -made_for[model])
    groups = summary.grouped(current, lambda result: result.group)
    found = []
    for name, own in groups.items():
        # An extension that nobody asked for would only add an empty column.
        shown = [r for r in own if r.verdict != Verdict.NOT_RUN or not r.extension] or own
        ablations = [kind for kind in summary.cells(shown) if kind != summary.NO_ABLATION]
        found.append(
            Group(
                name,
                "Claims" if list(groups) == ["other"] else TITLES[name],
                [Claim.of(claim) for claim in summary.grouped(own, lambda r: r.claim).values()],
                sorted({result.model for result in shown}, key=models.index),
                ablations,
            )
        )
    return found


def anchor(result: Result, *fields: str) -> str:
    """An id for the results that share this claim and these fields. It is the same in each run."""
    return "at-" + digest(result.group, result.claim, *(getattr(result, f) for f in fields))[:10]
