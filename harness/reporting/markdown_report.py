"""A run as GitHub-flavoured Markdown, for a job summary.

Users' text goes in code spans and blocks unless it is plain: only there does GitHub leave mentions,
emoji, bare addresses and dollar signs alone.
"""

import re
from collections.abc import Iterable, Iterator

from harness.errors import printable
from harness.reporting import summary, terminal
from harness.reporting.overview import Overview, Row
from harness.reporting.result import JUDGED, Run

# GitHub drops a summary of more than 1 MiB altogether.
MAX_BYTES = 1_000_000
LEFT_OUT = "Some parts did not fit here. The HTML and JSON reports hold everything."
_MAY_BE_MARKUP = re.compile(
    r"""[^\w.,;:'"%()\[\]/!?=+-]|_|://|www\.|:\S+:|\][(\[:]|!\[|\[!|gh-""", re.IGNORECASE
)


def render_markdown(run: Run) -> str:
    blocks, kept, room = list(_blocks(run)), [], MAX_BYTES
    for block in blocks:
        if (size := len(f"{block}\n\n".encode())) <= room:
            kept.append(block)
            room -= size
    return "\n\n".join(kept + [LEFT_OUT] * (len(kept) < len(blocks))) + "\n"


def _blocks(run: Run) -> Iterator[str]:
    """The most important first, since the last are the first to be left out."""
    yield f"## Claims{f' of {_code(run.paper.title)}' if run.paper.title else ''}"
    if run.problems:
        yield f"**The run failed.**\n\n{_code_block(run.problems)}"
    yield from overview_blocks(Overview(run))
    yield " ".join(map(_prose, summary.counts(run)))
    notes = summary.notes(run)
    urgent = summary.change_lines(run.results) | {summary.ERRORS: notes.pop(summary.ERRORS, [])}
    yield from (f"### {title}\n\n{_code_block(lines)}" for title, lines in urgent.items() if lines)
    yield from map(_table, summary.tables(run))
    for title, lines in notes.items():
        yield _folded(title, lines)
    judged = (result for result in run.results if result.verdict in JUDGED)
    for group, results in summary.grouped(judged, lambda result: result.group).items():
        lines = [line for result in results for line in terminal.verdict_lines(result)]
        yield _folded(f"Evidence: {group} ({len(results)})", lines)


def overview_blocks(overview: Overview) -> Iterator[str]:
    yield from map(_prose, overview.paragraphs)
    if overview.conclusions:
        yield "\n".join(f"- {_prose(text)}" for text in overview.conclusions)
    if overview.rows:
        header = ["The paper claims", "Published", "Measured here", "Verdict"]
        yield table_of(header, map(_overview_row, overview.rows))
    if overview.terms:
        yield "\n".join(f"- *{_prose(f'{t}:')}* {_prose(m)}" for t, m in overview.terms.items())


def _overview_row(row: Row) -> list[str]:
    def lines(*texts: str) -> str:
        return "<br>".join(filter(None, texts)).replace("|", r"\|")

    reproduces = row.reproduces and _prose(f"Reproduces: {row.reproduces}")
    return [
        lines(_prose(row.statement), f"<sub>{_prose(row.name)}</sub>"),
        lines(_prose(row.published), reproduces),
        lines(_prose(row.value)),
        lines(
            f"**{row.verdict}.** {_prose(row.reason)}",
            row.others and f"<sub>{_prose(row.others)}</sub>",
        ),
    ]


def _table(table: summary.Table) -> str:
    header, *rows = (list(map(_cell, row)) for row in (table.header, *table.rows))
    return f"{table.title}\n\n{table_of(header, rows)}"


def table_of(header: list[str], rows: Iterable[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))


def _prose(text: str) -> str:
    """Text that follows the report's own words, with each word as code that could be markup."""
    words = printable(text).split()
    return " ".join(_code(word) if _MAY_BE_MARKUP.search(word) else word for word in words)


def _cell(text: str) -> str:
    if re.fullmatch(r"[A-Za-z0-9 ()/!-]*( \*)?", text):
        return text
    return _code(text).replace("|", r"\|")


def _code(text: str) -> str:
    ticks = _ticks(text, 1)
    return f"{ticks} {printable(text)} {ticks}"


def _folded(title: str, lines: Iterable[str]) -> str:
    return f"<details><summary>{title}</summary>\n\n{_code_block(lines)}\n\n</details>"


def _code_block(lines: Iterable[str]) -> str:
    text = "\n".join(map(printable, lines))
    ticks = _ticks(text, 3)
    return f"{ticks}text\n{text}\n{ticks}"


def _ticks(text: str, fewest: int) -> str:
    """More backticks than any run in the text, which therefore cannot close them."""
    return "`" * max([fewest, *(len(run) + 1 for run in re.findall("`+", text))])
