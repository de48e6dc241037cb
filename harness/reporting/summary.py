"""A run boiled down to one line for each claim, and a line of counts."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from harness.reporting.result import GROUPS, JUDGED, Result, verdict_word
from harness.stats import Verdict, all_of

K = TypeVar("K", bound=Hashable)

NO_ABLATION = "verdict"
LETTERS = {
    Verdict.SUPPORTED: "S",
    Verdict.REFUTED: "R",
    Verdict.INCONCLUSIVE: "I",
    Verdict.NOT_RUN: "-",
    Verdict.ERROR: "E",
}
LEGEND = (
    "S supported, R refuted, I inconclusive, E error, - not run, ! changed against the ledger; "
    "* the paper's own model, the others are extensions"
)


@dataclass(frozen=True)
class Cell:
    """One claim on one model with one ablation, all families together."""

    results: Sequence[Result]

    @property
    def verdict(self) -> Verdict:
        if any(result.verdict == Verdict.ERROR for result in self.results):
            return Verdict.ERROR
        return all_of({result.name: result for result in self.results}).verdict

    @property
    def changed(self) -> bool:
        return any(result.change for result in self.results)

    @property
    def letter(self) -> str:
        return LETTERS[self.verdict] + "!" * self.changed

    def __str__(self) -> str:
        """The verdict, and how many parts are supported where only some are."""
        supported = sum(result.verdict == Verdict.SUPPORTED for result in self.results)
        tally = f" ({supported}/{len(self.results)})" if 0 < supported < len(self.results) else ""
        return verdict_word(self.verdict) + tally + " CHANGED" * self.changed


@dataclass(frozen=True)
class Table:
    title: str
    header: list[str]
    rows: list[list[str]]


def in_reading_order(results: Iterable[Result]) -> list[Result]:
    """By group, then as the paper's sections run."""

    def place(result: Result) -> tuple[int, str, int]:
        section = re.sub(r"\d+", lambda number: number[0].zfill(3), result.section or "")
        return GROUPS.index(result.group), section, result.order

    return sorted(results, key=place)


def grouped(results: Iterable[Result], key: Callable[[Result], K]) -> dict[K, list[Result]]:
    groups = defaultdict(list)
    for result in results:
        groups[key(result)].append(result)
    return dict(groups)


def cells(results: Iterable[Result]) -> dict[str, Cell]:
    """By ablation, the paper's own first."""
    by_ablation = grouped(results, lambda result: result.ablation or NO_ABLATION)
    return {ablation: Cell(group) for ablation, group in by_ablation.items()}


def tables(results: Sequence[Result]) -> list[Table]:
    """Verdicts on the paper's own models, then on every model that ran."""
    ran = {result.model for result in results if result.verdict != Verdict.NOT_RUN}
    results = [result for result in results if result.ledger != "gone"]
    own = [result for result in results if not result.extension]
    claims = [result for result in own if result.group != "replication"]
    numbers = [result for result in own if result.group == "replication"]
    extended = [result for result in results if result.extension and result.model in ran]
    found = [
        _by_ablation("Claims, on the model that the paper makes them for", claims),
        _by_ablation("Published numbers (SUPPORTED: the number reproduces)", numbers),
    ]
    if len(ran) == 1:
        found.append(_by_ablation("Extensions to another model", extended))
    elif ran:
        shown = [r for r in results if r.model in ran and r.group != "replication"]
        found.append(_by_model(shown))
    return [table for table in found if table.rows]


def notes(results: Sequence[Result]) -> dict[str, list[str]]:
    """What a reader must know besides the verdicts, by heading, with each cause named once."""

    def by_cause(verdict: Verdict) -> list[str]:
        causes = grouped((r for r in results if r.verdict == verdict), lambda r: r.reason)
        return [
            f"{group[0].name}{f' and {len(group) - 1} more' * (len(group) > 1)}: {reason}"
            for reason, group in causes.items()
            if group[0].ledger != "gone"
        ]

    found = {
        "Probe check": list(dict.fromkeys(text for r in results for text in r.warnings)),
        "NOT RUN": by_cause(Verdict.NOT_RUN),
        "Errors, which are no verdicts": by_cause(Verdict.ERROR),
        "CHANGED against the ledger": [f"{r.name}: {r.change}" for r in results if r.change],
    }
    return {title: lines for title, lines in found.items() if lines}


def counts(results: Sequence[Result]) -> str:
    verdicts = Counter(result.verdict for result in results if result.ledger != "gone")
    standing = Counter(r.ledger for r in results if r.verdict in JUDGED or r.ledger == "gone")
    shown = [v for v in Verdict if v in JUDGED or verdicts[v]]
    line = ", ".join(f"{verdicts[verdict]} {verdict.replace('-', ' ')}" for verdict in shown)
    against = ", ".join(f"{count} {name}" for name, count in standing.items())
    return (
        f"{line}.{f' Ledger: {against}.' if against else ''} "
        'Exit status 0 means "as recorded", not "the paper holds".'
    )


def _by_ablation(title: str, results: Sequence[Result]) -> Table:
    ablations = sorted(cells(results), key=lambda name: name == NO_ABLATION)
    rows = []
    for (claim, model), group in grouped(results, lambda r: (r.claim, r.model)).items():
        found = cells(group)
        rows.append([claim, model, *(str(found.get(name, "")) for name in ablations)])
    return Table(title, ["claim", "model", *ablations], rows)


def _by_model(results: Sequence[Result]) -> Table:
    models = list(grouped(results, lambda result: result.model))
    rows = []
    for claim, group in grouped(results, lambda result: result.claim).items():
        ablations = list(cells(group))
        texts = {
            model: _letters(own, ablations)
            for model, own in grouped(group, lambda result: result.model).items()
        }
        named = " ".join(name for name in ablations if name != NO_ABLATION)
        rows.append([claim, named, *(texts.get(model, "") for model in models)])
    return Table(f"Claims by models ({LEGEND})", ["claim", "ablations", *models], rows)


def _letters(results: Sequence[Result], ablations: list[str]) -> str:
    found = cells(results)
    letters = (found[a].letter if a in found else LETTERS[Verdict.NOT_RUN] for a in ablations)
    return " ".join(letters) + " *" * (not results[0].extension)
