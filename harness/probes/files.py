"""Load a probe file."""

import os
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

lazy from bs4.dammit import UnicodeDammit

from harness.arguments import explaining_arguments
from harness.errors import InputError
from harness.probes.collection import Probes
from harness.probes.json_format import json_records
from harness.probes.mapping import ColumnMapping
from harness.probes.probe import Probe
from harness.probes.rows import text_probes
from harness.probes.table_format import table_records

MAX_MEGABYTES = 100

_WINDOWS = "windows-1252"
_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_TABLE_SUFFIXES = (".csv", ".tsv")


@explaining_arguments
def load_probes(
    path: str | os.PathLike[str],
    *,
    columns: Mapping[str, str] | None = None,
    keep_ties: bool = False,
) -> Probes:
    """Read a file with the columns prompt, target and foil.

    Args:
        path: A CSV, TSV, JSON or JSON Lines file.
        columns: The file's headings for our names, such as `{"prompt": "clean_prefix"}`.
            "target_id" and "foil_id" take token ids, and "good" and "bad" whole sentences.
        keep_ties: Whether to keep a row whose target is also its foil, to study a published
            corpus as it is.
    """
    mapping = ColumnMapping(columns)
    file = Path(os.path.expanduser(path))  # noqa: PTH111 - pathlib would raise on "~x.csv"
    text, encoding = _decoded(_contents(file))
    _require_plain_text(text, encoding, file.name)
    records = json_records if _is_json(file, text) else table_records
    rows = text_probes(records(text, file.name, mapping), keep_ties=keep_ties)
    if not rows:
        raise InputError(f"{file.name}: the file holds no probes.")
    if encoding == _WINDOWS:
        rows = _doubting_encoding(rows)
    return Probes.checked(rows, file.name)


def _contents(file: Path) -> bytes:
    try:
        if file.stat().st_size > MAX_MEGABYTES * 10**6:
            raise InputError(f"{file.name}: a probe file may be {MAX_MEGABYTES} MB at most.")
        if not file.is_file():
            raise InputError(f"Cannot read probes from {file}: it is not a file.")
        return file.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read probes from {file}: {error.strerror}.") from None


def _decoded(data: bytes) -> tuple[str, str]:
    """The text and its encoding: that of a byte-order mark, or the first of ours that fits."""
    decoded = UnicodeDammit(data, user_encodings=["utf-8", _WINDOWS])
    return decoded.unicode_markup or "", decoded.original_encoding or "utf-8"


def _require_plain_text(text: str, encoding: str, name: str) -> None:
    if not text.strip():
        raise InputError(f"{name}: the file is empty.")
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise InputError(
            f"{name}, line {line}: this is not plain text (it holds a NUL byte); "
            "save it as CSV in UTF-8."
        )
    if not encoding.startswith(("utf", _WINDOWS)):
        raise InputError(f"{name}: the file is not in UTF-8, UTF-16 or Windows-1252; use UTF-8.")


def _doubting_encoding(rows: list[Probe]) -> list[Probe]:
    """Any 8-bit code page can pass for Windows-1252, so show the user a word that was read."""
    words = (word for row in rows for word in re.split(r"[ \t\n]", row.all_text))
    if not (example := next((word for word in words if not word.isascii()), None)):
        return rows
    doubt = f"text was read as Windows-1252; if {example!r} is wrong, save the file in UTF-8"
    return [
        row if row.all_text.isascii() else replace(row, doubts=(*row.doubts, doubt)) for row in rows
    ]


def _is_json(file: Path, text: str) -> bool:
    suffix = file.suffix.lower()
    if suffix in _JSON_SUFFIXES:
        return True
    return suffix not in _TABLE_SUFFIXES and text.lstrip().startswith(("{", "["))
