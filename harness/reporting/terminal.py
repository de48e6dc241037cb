"""What a run prints: a line for each verdict as it comes, and the closing summary."""

import textwrap
from collections.abc import Iterator, Sequence

from tabulate import tabulate

from harness.reporting import summary, wording
from harness.reporting.result import Result, verdict_word

WIDTH = 100


def verdict_lines(result: Result) -> list[str]:
    lines = [f"{result.word:<12} {result.name}: {wording.evidence(result)}"]
    details = [result.change] if result.change else []
    if result.beside:
        details.append("; ".join(f"{name} {value}" for name, value in result.beside.items()))
    return [wording.printable(line) for line in lines + [f"{'':<12} {d}" for d in details]]


def closing_lines(results: Sequence[Result]) -> Iterator[str]:
    for section in (_ladders(results), _notes(results), _tables(results)):
        yield from map(wording.printable, section)


def _ladders(results: Sequence[Result]) -> Iterator[str]:
    for result in results:
        if result.ladder:
            rows = [
                [
                    rung.choice,
                    wording.estimate(rung.finding.estimate, rung.finding.interval),
                    str(rung.finding.n),
                    rung.finding.rule,
                    verdict_word(rung.finding.verdict),
                    "<- turns here" if rung.choice in result.turns_at else "",
                ]
                for rung in result.ladder
            ]
            header = ["choice changed", "estimate", "n", "rule", "verdict", ""]
            yield from _table(summary.Table(f"Ladder: {result.name}", header, rows))


def _notes(results: Sequence[Result]) -> Iterator[str]:
    for title, lines in summary.notes(results).items():
        yield from (title, *(f"  {line}" for line in lines), "")


def _tables(results: Sequence[Result]) -> Iterator[str]:
    for table in summary.tables(results):
        yield from _table(table)


def _table(table: summary.Table) -> Iterator[str]:
    header, *rows = ([*map(wording.printable, row)] for row in [table.header, *table.rows])
    yield from textwrap.wrap(table.title, WIDTH)
    yield from tabulate(rows, header, disable_numparse=True).splitlines()
    yield ""
