"""Read the rows of a CSV or TSV file."""

import csv
import io
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

from harness.errors import InputError
from harness.probes.columns import REQUIRED, column_name, locate_columns
from harness.probes.rows import Record

_DELIMITERS = ",;\t|"
_HEADER_WITHIN = 50


@dataclass(frozen=True)
class _Header:
    line: int
    delimiter: str
    cells: list[str]

    @property
    def names(self) -> list[str]:
        return [column_name(cell) for cell in self.cells]


def table_records(text: str, name: str) -> Iterator[Record]:
    """The rows below the header, less those that are empty or repeat it."""
    lines = io.StringIO(text, newline=None).readlines()
    header = _find_header(lines, name)
    columns = locate_columns(header.cells, f"{name}, line {header.line}")
    width = max(position for position, heading in enumerate(header.names, start=1) if heading)
    rows = [(where, cells) for where, cells in _rows(lines, header, name) if cells != header.cells]
    # A row that is longer than both the header and other rows was probably split at a comma.
    longest = max(len(header.cells), min((len(cells) for _, cells in rows), default=0))
    for where, cells in rows:
        if len(cells) > longest or "".join(cells[width:]).strip():
            raise InputError(
                f"{where}: the row has more cells than the header's {width}; "
                f"put double quotes around any cell that contains {header.delimiter!r}."
            )
        cells += [""] * (width - len(cells))
        yield where, {column: cells[position] for column, position in columns.items()}


def _find_header(lines: list[str], name: str) -> _Header:
    """The first line that names the most required columns, with the delimiter that shows them."""
    candidates = []
    for number, line in enumerate(islice(lines, _HEADER_WITHIN), start=1):
        for delimiter in _DELIMITERS:
            with suppress(csv.Error):
                cells = next(csv.reader([line], delimiter=delimiter))
                candidates.append(_Header(number, delimiter, cells))
    header = max(candidates, key=_required_count, default=None)
    if header is None or not _required_count(header):
        raise InputError(
            f"{name}: none of the first {_HEADER_WITHIN} lines is a header "
            "with the columns prompt, target and foil."
        )
    return header


def _required_count(header: _Header) -> int:
    return len(set(header.names) & set(REQUIRED))


def _rows(lines: list[str], header: _Header, name: str) -> Iterator[tuple[str, list[str]]]:
    reader = csv.reader(lines[header.line :], delimiter=header.delimiter, strict=True)
    start = header.line + 1
    try:
        for cells in reader:
            if "".join(cells).strip():
                yield f"{name}, line {start}", cells
            start = header.line + reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{name}, line {start}: the row cannot be read ({error}); a cell that starts with "
            "a double quote must end with one, and quotes inside it must be doubled."
        ) from None
