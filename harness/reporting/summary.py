"""Results joined into one verdict for each claim, and the tables and counts of those."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from harness.reporting.result import JUDGED, Result, Run, verdict_word
from harness.reporting.wording import count, first_few
from harness.stats import Finding, Undecided, Verdict, all_of

# The heading of the one column of a claim that lacks the paper's column parameter.
ONLY_COLUMN = "verdict"
# The name of a case that has no parameter of its own, among others that have.
WHOLE = "the whole"
LETTERS = {
    Verdict.SUPPORTED: "S",
    Verdict.REFUTED: "R",
    Verdict.INCONCLUSIVE: "I",
    Verdict.NOT_APPLICABLE: "N",
    Verdict.NOT_RUN: "-",
    Verdict.ERROR: "E",
}
LEGEND = (
    "S supported, R refuted, I inconclusive, N not applicable, E error, - not run, "
    "! changed against the ledger; * the paper's own model, the others are extensions"
)
ERRORS = "Errors, which are no verdicts"


@dataclass(frozen=True)
class Cell:
    """One claim on one model in one column, all its other cases together."""

    results: Sequence[Result]

    columns: str = "ablation"

    @cached_property
    def finding(self) -> Finding:
        """The joint verdict. Each case is named by its other parameters."""
        if error := next((r for r in self.results if r.verdict == Verdict.ERROR), None):
            return error
        if len(self.results) == 1:
            return self.results[0]
        return all_of({self.case(result) or WHOLE: result for result in self.results})

    def case(self, result: Result) -> str:
        return ", ".join(label for name, label in result.labels.items() if name != self.columns)

    @property
    def verdict(self) -> Verdict:
        return self.finding.verdict

    @property
    def changed(self) -> bool:
        return any(result.changed for result in self.results)

    @property
    def letter(self) -> str:
        return LETTERS[self.verdict] + "!" * self.changed

    def __str__(self) -> str:
        """The verdict, and how many cases are supported where only some are."""
        supported = sum(result.verdict == Verdict.SUPPORTED for result in self.results)
        tally = f" ({supported}/{len(self.results)})" if 0 < supported < len(self.results) else ""
        return verdict_word(self.verdict) + tally + " CHANGED" * self.changed


@dataclass(frozen=True)
class Table:
    title: str
    header: list[str]
    rows: list[list[str]]


def grouped[K: Hashable](
    results: Iterable[Result], key: Callable[[Result], K]
) -> dict[K, list[Result]]:
    groups = defaultdict(list)
    for result in results:
        groups[key(result)].append(result)
    return dict(groups)


def cells(results: Iterable[Result], columns: str) -> dict[str, Cell]:
    """By the value of the parameter `columns`, in the order that the claims give them."""
    by_column = grouped(results, lambda result: result.labels.get(columns, ONLY_COLUMN))
    return {column: Cell(group, columns) for column, group in by_column.items()}


def tables(run: Run) -> list[Table]:
    """Verdicts on the paper's own models, then on every model that ran."""
    groups, columns = run.paper.reading_order, run.paper.columns
    ran = {result.model for result in run.current if result.verdict != Verdict.NOT_RUN}
    claims = [result for result in run.tabled if not groups[result.group].replicates]
    numbers = [result for result in run.current if groups[result.group].replicates]
    titled = {
        "Claims, on the model that the paper makes them for": claims,
        "Published numbers (SUPPORTED: the number reproduces)": numbers,
    }
    found = [
        _by_column(title, [result for result in results if not result.extension], columns)
        for title, results in titled.items()
    ]
    if len(ran) == 1:
        extended = [result for result in run.tabled if result.extension and result.model in ran]
        found.append(_by_column("Extensions to another model", extended, columns))
    elif ran:
        found.append(_by_model([result for result in claims if result.model in ran], columns))
    return [table for table in found if table.rows]


def changes(results: Iterable[Result]) -> dict[str, list[Result]]:
    """The results that differ from the ledger, by heading. Flipped verdicts come first."""
    differing = sorted((r for r in results if r.change), key=lambda result: not result.flipped)
    found = {
        "CHANGED against the ledger": [result for result in differing if result.changed],
        "Moved, with the same verdict": [result for result in differing if not result.changed],
    }
    return {title: group for title, group in found.items() if group}


def change_lines(results: Iterable[Result]) -> dict[str, list[str]]:
    return {
        title: [f"{result.name}: {result.change}" for result in group]
        for title, group in changes(results).items()
    }


def notes(run: Run) -> dict[str, list[str]]:
    """What a reader must know besides verdicts and changes, with each cause named once."""
    results = run.results

    def by_cause(verdict: Verdict) -> list[str]:
        unchanged = (r for r in results if r.verdict == verdict and not r.change)
        return [
            f"{first_few([result.name for result in group], 1)}: {reason}"
            for reason, group in grouped(unchanged, lambda result: result.reason).items()
        ]

    found = {
        "Numbers that reproduce": list(_reproduced(run)),
        "Probe check": list(dict.fromkeys(text for r in results for text in r.warnings)),
        "NOT RUN": by_cause(Verdict.NOT_RUN),
        ERRORS: by_cause(Verdict.ERROR),
    }
    return {title: lines for title, lines in found.items() if lines}


def claim_cells(run: Run, results: Iterable[Result]) -> list[Cell]:
    """One cell for each claim on each model: that of the paper's own column, or else its first."""
    joint = (result for result in results if result.subject == result.claim)
    each = (cells(own, run.paper.columns) for own in grouped(joint, _claim_and_model).values())
    column = own_column(run)
    return [found.get(column) or next(iter(found.values())) for found in each]


def own_column(run: Run) -> str:
    """The column that stands for the paper's own procedure."""
    names = [name for name in cells(run.current, run.paper.columns) if name != ONLY_COLUMN]
    declared = run.paper.own_column
    return declared if declared and declared in names else next(iter(names), ONLY_COLUMN)


def tally(found: Iterable[Cell]) -> str:
    """Such as "1 supported, 3 refuted, 2 inconclusive (1 tie, 1 short of data)"."""
    findings = [cell.finding for cell in found]
    verdicts = Counter(finding.verdict for finding in findings)
    always = (Verdict.SUPPORTED, Verdict.REFUTED, Verdict.INCONCLUSIVE)
    texts = {
        v: f"{verdicts[v]} {v.replace('-', ' ')}" for v in Verdict if v in always or verdicts[v]
    }
    if kinds := Counter(finding.undecided for finding in findings if finding.undecided):
        ties, short = count(kinds[Undecided.TIE], "tie"), kinds[Undecided.SHORT_OF_DATA]
        texts[Verdict.INCONCLUSIVE] += f" ({ties}, {short} short of data)"
    return ", ".join(texts.values())


def counts(run: Run) -> list[str]:
    """Claims on the paper's own models, then extensions, and then how the run itself went."""
    claims = [r for r in run.current if not run.paper.reading_order[r.group].replicates]
    found, column = claim_cells(run, claims), own_column(run)
    own = [cell for cell in found if not cell.results[0].extension]
    others = [c for c in found if c.results[0].extension and c.verdict != Verdict.NOT_RUN]
    where = " on the paper's own models" * any(result.extension for result in claims)
    how = f", with {column} {run.paper.columns}" * (column != ONLY_COLUMN)
    lines = [f"Claims{where}{how}: {tally(own)}."] * bool(own)
    lines += [f"Extensions to other models{how}: {tally(others)}."] * bool(others)
    standing = Counter(map(_standing, run.results))
    results = ", ".join(f"{number} {name}" for name, number in standing.items()) or "none"
    return [
        *lines,
        f'Results: {results}. Exit status 0 means "as recorded", not "the paper holds".',
    ]


def reproduced(results: Iterable[Result]) -> str:
    """Such as "11 of 12", or nothing. A ladder starts from a number that is counted already."""
    verdicts = [r.verdict for r in results if r.verdict in JUDGED and not r.ladder]
    return f"{verdicts.count(Verdict.SUPPORTED)} of {len(verdicts)}" if verdicts else ""


def _standing(result: Result) -> str:
    if result.verdict in JUDGED or result.change:
        return result.ledger
    return "in error" if result.verdict == Verdict.ERROR else "not run"


def _claim_and_model(result: Result) -> tuple[str, str]:
    return result.subject, result.model


def _reproduced(run: Run) -> Iterator[str]:
    for marker, own in grouped(run.current, lambda result: result.group).items():
        if (group := run.paper.reading_order[marker]).replicates and reproduced(own):
            yield f"{group.title}: {reproduced(own)}"


def _by_column(title: str, results: Sequence[Result], columns: str) -> Table:
    headings = sorted(cells(results, columns), key=lambda name: name == ONLY_COLUMN)
    rows = []
    for (claim, model), group in grouped(results, _claim_and_model).items():
        found = cells(group, columns)
        rows.append([claim, model, *(str(found.get(name, "")) for name in headings)])
    return Table(title, ["claim", "model", *headings], rows)


def _by_model(results: Sequence[Result], columns: str) -> Table:
    models = list(grouped(results, lambda result: result.model))
    rows = []
    for claim, group in grouped(results, lambda result: result.subject).items():
        headings = list(cells(group, columns))
        texts = {
            model: _letters(cells(own, columns), headings) + " *" * (not own[0].extension)
            for model, own in grouped(group, lambda result: result.model).items()
        }
        named = " ".join(name for name in headings if name != ONLY_COLUMN)
        rows.append([claim, named, *(texts.get(model, "") for model in models)])
    return Table(f"Claims by models ({LEGEND})", ["claim", columns, *models], rows)


def _letters(found: dict[str, Cell], headings: list[str]) -> str:
    return " ".join(found[h].letter if h in found else LETTERS[Verdict.NOT_RUN] for h in headings)
