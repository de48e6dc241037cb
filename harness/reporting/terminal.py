"""What a run prints: a line for each verdict as it comes, and the closing summary."""

import textwrap
from collections.abc import Iterator, Sequence

from tabulate import tabulate

from harness.errors import printable
from harness.reporting import summary, wording
from harness.reporting.overview import Overview
from harness.reporting.result import Result, Run, verdict_word
from harness.stats import Finding

WIDTH = 100
# Room for the longest verdict, NOT APPLICABLE.
VERDICT_WIDTH = 14
MOST_PARTS = 6


def verdict_lines(result: Result) -> list[str]:
    """The verdict with its evidence; beneath it, its parts and the values beside it."""
    details = list(_parts(result))
    if beside := wording.beside(result):
        details.append("; ".join(f"{name}: {value}" for name, value in beside.items()))
    lines = [(result.word, f"{result.name}: {wording.evidence(result)}")]
    lines += [("", detail) for detail in details]
    return [printable(f"{word:<{VERDICT_WIDTH}} {text}") for word, text in lines]


def closing_lines(run: Run) -> Iterator[str]:
    """The summary leads, where the project has declared a paper to sum up."""
    leading = _overview(Overview(run)) if run.paper.title else ()
    for section in (leading, _ladders(run.results), _notes(run), _tables(run)):
        yield from map(printable, section)


def _overview(overview: Overview) -> Iterator[str]:
    for paragraph in overview.paragraphs:
        yield from (*_wrapped(paragraph), "")
    for conclusion in overview.conclusions:
        yield from _wrapped(conclusion, "- ")
    yield from [""] * bool(overview.conclusions)
    for row in overview.rows:
        yield f"{row.verdict}: {row.name}"
        for heading, text in row.facts.items():
            yield from _wrapped(text, f"  {heading}".ljust(VERDICT_WIDTH + 1))
        yield ""
    for term, meaning in overview.terms.items():
        yield from _wrapped(meaning, f"{term}: ", hanging=2)
    yield from [""] * bool(overview.terms)


def _wrapped(text: str, start: str = "", hanging: int | None = None) -> list[str]:
    indent = " " * (len(start) if hanging is None else hanging)
    whole = printable(start + text)
    return textwrap.wrap(whole, WIDTH, subsequent_indent=indent, break_on_hyphens=False)


def _parts(finding: Finding) -> Iterator[str]:
    """Where they are too many, those that share the whole's verdict go first."""
    parts = list(finding.parts.items())
    if len(parts) > MOST_PARTS:
        parts.sort(key=lambda named: named[1].verdict != finding.verdict)
    for name, part in parts[:MOST_PARTS]:
        yield f"- {name}: {verdict_word(part.verdict)}, {wording.measured(part) or part.reason}"
    if left_out := len(parts[MOST_PARTS:]):
        yield f"- and {wording.count(left_out, 'more part')}, in the HTML and JSON reports"


def _ladders(results: Sequence[Result]) -> Iterator[str]:
    for result in results:
        if result.ladder:
            rows = [
                [
                    rung.choice,
                    verdict_word(rung.finding.verdict) + " <-" * (rung.choice in result.turns_at),
                    str(rung.finding.n),
                    wording.measured(rung.finding),
                    rung.finding.rule,
                ]
                for rung in result.ladder
            ]
            header = ["choice changed", "verdict (<- turns)", "n", "measured", "rule"]
            yield from _table(summary.Table(f"Ladder: {result.name}", header, rows))
        if result.grid:
            quantity, columns, grid = wording.grid(result)
            rows = [
                [row, *(wording.verdict_and_number(cell) if cell else "" for cell in cells)]
                for row, cells in grid.items()
            ]
            yield from _table(summary.Table(f"Grid: {result.name}", [quantity, *columns], rows))


def _notes(run: Run) -> Iterator[str]:
    for title, lines in (summary.notes(run) | summary.change_lines(run.results)).items():
        yield from (title, *(f"  {line}" for line in lines), "")


def _tables(run: Run) -> Iterator[str]:
    for table in summary.tables(run):
        yield from _table(table)


def _table(table: summary.Table) -> Iterator[str]:
    header, *rows = ([*map(printable, row)] for row in [table.header, *table.rows])
    yield from _wrapped(table.title)
    yield from tabulate(rows, header, disable_numparse=True).splitlines()
    yield ""
