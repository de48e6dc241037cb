"""A run arranged as the HTML report shows it: groups, their claims, and each claim's models."""

from collections.abc import Sequence
from dataclasses import dataclass

from harness.digest import fingerprint
from harness.paper import OTHER
from harness.reporting import summary
from harness.reporting.result import Result, Run
from harness.stats.finding import Verdict

# Side by side in one table, so that it fits a printed page.
MOST_MODELS = 5


@dataclass(frozen=True)
class Panel:
    """One claim on one model."""

    results: Sequence[Result]
    cells: dict[str, summary.Cell]

    @property
    def ran(self) -> bool:
        return any(result.verdict != Verdict.NOT_RUN for result in self.results)

    @property
    def extension(self) -> bool:
        return self.results[0].extension


@dataclass(frozen=True)
class Claim:
    first: Result
    panels: dict[str, Panel]

    @classmethod
    def of(cls, results: Sequence[Result], columns: str) -> Claim:
        own_model_first = sorted(results, key=lambda result: result.extension)
        by_model = summary.grouped(own_model_first, lambda result: result.model)
        panels = {model: Panel(own, summary.cells(own, columns)) for model, own in by_model.items()}
        return cls(results[0], panels)


@dataclass(frozen=True)
class Line:
    """A row of a table. A column holds cells by label, or one cell without a label."""

    first: Result
    cells: dict[str, dict[str, summary.Cell]]


@dataclass(frozen=True)
class Table:
    columns: list[str]
    lines: list[Line]


@dataclass(frozen=True)
class Section:
    """One of the paper's groups of claims.

    Attributes:
        own: Verdicts on the paper's own models, with a column for each of the paper's.
        extended: Verdicts on other models, with a column for each model.
    """

    title: str
    replicates: bool
    claims: list[Claim]
    own: Table
    extended: list[Table]


def outline(run: Run) -> list[Section]:
    by_group, columns = summary.grouped(run.tabled, lambda r: r.group), run.paper.columns
    sections = []
    for marker, results in by_group.items():
        group = run.paper.reading_order[marker]
        by_claim = summary.grouped(results, lambda result: result.subject)
        claims = [Claim.of(own, columns) for own in by_claim.values()]
        title = "Claims" if list(by_group) == [OTHER] else group.title
        sections.append(Section(title, group.replicates, claims, _own(claims), _extended(claims)))
    return sections


def _own(claims: Sequence[Claim]) -> Table:
    panels = [panel for claim in claims for panel in claim.panels.values() if not panel.extension]
    names = dict.fromkeys(name for p in panels for name in p.cells if name != summary.ONLY_COLUMN)
    lines = [Line(p.results[0], {name: {"": c} for name, c in p.cells.items()}) for p in panels]
    return Table(list(names) or [summary.ONLY_COLUMN], lines)


def _extended(claims: Sequence[Claim]) -> list[Table]:
    """An extension that nobody asked for would only add an empty column."""
    ran = [{m: p for m, p in c.panels.items() if p.extension and p.ran} for c in claims]
    models, tables = list(dict.fromkeys(model for panels in ran for model in panels)), []
    for start in range(0, len(models), MOST_MODELS):
        some = models[start : start + MOST_MODELS]
        lines = (
            Line(claim.first, {model: panels[model].cells for model in some if model in panels})
            for claim, panels in zip(claims, ran, strict=True)
        )
        tables.append(Table(some, [line for line in lines if line.cells]))
    return tables


def anchor(result: Result, columns: str | None = None) -> str:
    """An id for the result's claim or, given `columns`, its cell. It is the same in each run."""
    cell = (result.model, result.labels.get(columns)) if columns else ()
    return "at-" + fingerprint(result.group, result.subject, *cell)[:10]
