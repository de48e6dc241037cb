"""Read the rows of a JSON array or a JSON Lines file."""

import json
import re
from collections.abc import Iterator

from harness.errors import InputError
from harness.probes.rows import Record, named_cells

_BLANK = re.compile(r"\s*")


def json_records(text: str, name: str) -> Iterator[Record]:
    """The objects in the file, whether they follow one another or stand in an array."""
    return named_cells(_rows(text, name))


def _rows(text: str, name: str) -> Iterator[tuple[str, object]]:
    for line, value in _values(text, name):
        if isinstance(value, list):
            yield from ((f"{name}, row {n}", row) for n, row in enumerate(value, start=1))
        else:
            yield f"{name}, line {line}", value


def _values(text: str, name: str) -> Iterator[tuple[int, object]]:
    # Numbers stay as they were typed: 1.0 and 1.00 are different answers.
    decoder = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str)
    line, start, end = 1, 0, 0
    while (blank := _BLANK.match(text, end)) and blank.end() < len(text):
        line += text.count("\n", start, blank.end())
        start = blank.end()
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            raise InputError(
                f"{name}, line {error.lineno}: this is not valid JSON "
                f"({error.msg}: column {error.colno})."
            ) from None
        yield line, value
