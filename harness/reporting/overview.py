"""The summary that leads every report: what the paper claims, what reproduces, what holds and why.

It is plain text, which each report sets in its own way.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from harness.paper import OTHER, ClaimNotes
from harness.reporting import summary, wording
from harness.reporting.result import JUDGED, Result, Run, verdict_word
from harness.reporting.summary import ONLY_COLUMN, Cell
from harness.stats.finding import Finding, Verdict
from harness.stats.wording import listed, spanning, with_unit

AS_RECORDED = " (as recorded)"
OWN_TERMS = {"as recorded": "Taken from the ledger of an earlier run, since this run left it out."}
MOST_PARTS = 3


@dataclass(frozen=True)
class Row:
    """One claim on one model, under the paper's own procedure. A text that is unknown is empty.

    Attributes:
        others: Its verdicts in the other columns.
    """

    cell: Cell
    published: str
    reproduces: str
    others: str

    @property
    def first(self) -> Result:
        return self.cell.results[0]

    @property
    def name(self) -> str:
        place = wording.section(self.first)
        return f"{self.first.claim} on {self.first.model}" + f", {place}" * bool(place)

    @property
    def statement(self) -> str:
        return self.first.statement or self.first.claim

    @property
    def verdict(self) -> str:
        return wording.verdict(self.cell.finding) + ", CHANGED" * self.cell.changed

    @property
    def value(self) -> str:
        return _value(self.cell)

    @property
    def reason(self) -> str:
        """The first clause of a reason carries the verdict, and the others add to it."""
        return wording.sentence(self.cell.finding.reason.partition("; ")[0])

    @property
    def facts(self) -> dict[str, str]:
        every = {
            "The paper": self.statement,
            "Published": self.published,
            "Reproduces": self.reproduces,
            "Measured": self.value,
            "Why": self.reason,
            "Otherwise": self.others,
        }
        return {heading: text for heading, text in every.items() if text}


class Overview:
    def __init__(self, run: Run) -> None:
        self._run, self._paper = run, run.paper
        self._column = summary.own_column(run)
        claims = [r for r in run.current if not run.paper.reading_order[r.group].replicates]
        leading = [result for result in claims if result.group == claims[0].group]
        ran = [result for result in leading if result.verdict != Verdict.NOT_RUN]
        # Extensions get rows only where the run has nothing on the paper's own models.
        self._extends = bool(ran) and all(result.extension for result in ran)
        self._shown = ran if self._extends else [r for r in leading if not r.extension]

    @cached_property
    def rows(self) -> list[Row]:
        """In the order of the paper's declaration, and then of its sections."""
        order = {claim: place for place, claim in enumerate(self._paper.claims)}
        rows = map(self._row, summary.claim_cells(self._run, self._shown))
        return sorted(rows, key=lambda row: order.get(row.first.claim, len(order)))

    @cached_property
    def paragraphs(self) -> list[str]:
        return list(filter(None, (self.paper, self.method)))

    @property
    def paper(self) -> str:
        paper = self._paper
        by = f", by {paper.author}" * bool(paper.author)
        named = f'The paper is "{paper.title}"{by}.' * bool(paper.title)
        return _joined(named, paper.thesis and f"Its thesis: {paper.thesis}")

    @property
    def method(self) -> str:
        if not self.rows:
            return ""
        paper, results = self._paper, [result for row in self.rows for result in row.cell.results]
        heads = {result.heads for result in results if result.heads}
        overrides = dict.fromkeys(result.overrides for result in results if result.overrides)
        how = [f"on {paper.probes}"] * bool(paper.probes)
        if self._column != ONLY_COLUMN:
            is_own = self._column == paper.own_column
            how.append(f"with {self._column} {paper.columns}" + ", the paper's own" * is_own)
        return _joined(
            len(heads) == 1 and f"The heads in question are {listed(min(heads))} (layer:head).",
            bool(how) and f"Each claim below is judged {', and '.join(how)}.",
            *(f"Your own inputs take the place of the project's: {text}." for text in overrides),
        )

    @cached_property
    def conclusions(self) -> list[str]:
        return list(filter(None, (self._reproduction(), self._verdicts(), *self._explanations())))

    @cached_property
    def terms(self) -> dict[str, str]:
        """The glossary's entries for the words that the summary uses."""
        texts = [text for row in self.rows for text in (row.verdict, *row.facts.values())]
        used = " ".join([*self.paragraphs, *self.conclusions, *texts]) if self.rows else ""
        return {
            term: _joined(meaning)
            for term, meaning in (self._paper.glossary | OWN_TERMS).items()
            if re.search(rf"(?<![\w-]){re.escape(term)}s?(?![\w-])", used, re.IGNORECASE)
        }

    @cached_property
    def _known(self) -> list[Result]:
        """This run's verdicts, and the ledger's for what it left out."""
        return [*(r for r in self._run.current if r.verdict in JUDGED), *self._run.recorded]

    def _source(self, results: Sequence[Result]) -> str:
        recorded = set(map(id, self._run.recorded))
        return AS_RECORDED * any(id(result) in recorded for result in results)

    def _reproduction(self) -> str:
        by_group, texts = summary.grouped(self._known, lambda result: result.group), []
        for marker, group in self._paper.reading_order.items():
            if group.replicates and (found := summary.reproduced(own := by_group.get(marker, []))):
                texts.append(f"{found} {_uncapitalised(group.title)}{self._source(own)}")
        return f"By the authors' own procedure, these reproduce: {listed(texts)}." * bool(texts)

    def _verdicts(self) -> str:
        if not self.rows:
            return ""
        group = self.rows[0].first.group
        title = "claims" if group == OTHER else self._paper.reading_order[group].title
        title = _uncapitalised(title)
        tally = summary.tally(row.cell for row in self.rows)
        if self._extends:
            scope = "The paper makes no claim for these models, so they cannot refute it."
            return f"{scope} Extended to them, the {title} stand at {tally}."
        return f"Judged here, the {title} stand at {tally}."

    def _explanations(self) -> Iterator[str]:
        """A declared sentence stands only where every case has its verdict."""
        models = {row.first.model for row in self.rows}
        explaining = [
            result
            for result in self._known
            if self._notes(result).explains and result.model in models
            if self._extends or not result.extension
        ]
        order = list(self._paper.claims)
        explaining.sort(key=lambda result: order.index(result.claim))
        for cell in summary.claim_cells(self._run, explaining):
            first = cell.results[0]
            notes = self._notes(first)
            said = {Verdict.SUPPORTED: notes.if_supported, Verdict.REFUTED: notes.if_refuted}
            if all(r.verdict == cell.verdict for r in cell.results) and (
                text := said.get(cell.verdict)
            ):
                where = f"On {first.model}{self._source(cell.results)}"
                yield f"{where}, {_joined(text).rstrip('.')} ({_value(cell, _point)})."

    def _notes(self, result: Result) -> ClaimNotes:
        return self._paper.claims.get(result.claim, ClaimNotes())

    def _row(self, cell: Cell) -> Row:
        first, columns = cell.results[0], self._paper.columns
        same = (r for r in self._shown if (r.subject, r.model) == (first.subject, first.model))
        others = [
            f"{column} {columns}: {verdict_word(other.verdict)}"
            for column, other in summary.cells(same, columns).items()
            if column != first.labels.get(columns, ONLY_COLUMN)
        ]
        if first.extension:  # The paper's number is about another model.
            return Row(cell, "", "", "; ".join(others))
        numbers = [result.published for result in cell.results if result.published is not None]
        published = self._notes(first).published or listed([f"{n:g}" for n in sorted({*numbers})])
        return Row(cell, _joined(published), self._reproduces(first), "; ".join(others))

    def _reproduces(self, result: Result) -> str:
        if not (claim := self._notes(result).reproduced_by):
            return ""
        numbers = [r for r in self._known if (r.claim, r.model) == (claim, result.model)]
        if not numbers:
            return f"not known, since {claim} has no result here"
        came_out = {number.verdict == Verdict.SUPPORTED for number in numbers}
        answer = "in part" if len(came_out) > 1 else "yes" if came_out.pop() else "no"
        return f"{answer}, {summary.reproduced(numbers)} numbers{self._source(numbers)}"


def _point(finding: Finding) -> str:
    return with_unit(finding.estimate, None, finding.unit)


def _value(cell: Cell, number: Callable[[Finding], str] = wording.number) -> str:
    """The estimate, the range of several, or else the parts that the verdict rests on."""
    known = [result for result in cell.results if result.estimate is not None]
    kinds = {(result.quantity, result.unit) for result in known}
    if len(known) > 1 and len(kinds) == 1:
        quantity, unit = kinds.pop()
        values = spanning([result.estimate or 0 for result in known], unit)
        return f"{quantity or 'estimate'}: {values}, over {_cases(cell, known)}"
    deciding = next((r for r in cell.results if r.verdict == cell.verdict), cell.results[0])
    case = f", for {cell.case(deciding)}" * bool(len(cell.results) > 1 and cell.case(deciding))
    if deciding.estimate is not None:
        return f"{deciding.quantity or 'estimate'}: {number(deciding)}{case}"
    parts = [(name, part) for name, part in deciding.parts.items() if part.estimate is not None]
    if not parts:
        return ""
    shown = wording.first_few([f"{name} {number(part)}" for name, part in parts], MOST_PARTS)
    if {part.quantity for _, part in parts} != {deciding.quantity}:
        return f"no estimate{case} ({shown})"
    return f"{deciding.quantity or 'estimate'}: {shown}{case}"


def _cases(cell: Cell, results: Sequence[Result]) -> str:
    names = [cell.case(result) or summary.WHOLE for result in results]
    return listed(names) if len(names) <= 2 * MOST_PARTS else f"{len(names)} cases"


def _joined(*texts: str | bool | None) -> str:
    """The texts that are there, on one line."""
    return " ".join(word for text in texts if isinstance(text, str) for word in text.split())


def _uncapitalised(title: str) -> str:
    """A title within a sentence. An initialism such as IOI stays as it is."""
    return title[:1].lower() + title[1:] if title[1:2].islower() else title
