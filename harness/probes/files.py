"""Load a probe file."""

import os
from pathlib import Path

from harness.errors import InputError
from harness.probes.check import check_probes
from harness.probes.collection import Probes
from harness.probes.json_format import json_records
from harness.probes.probe import Source
from harness.probes.rows import text_probes
from harness.probes.table_format import table_records

MAX_MEGABYTES = 100

_ENCODINGS = ["utf-8", "windows-1252"]


def load_probes(path: str | os.PathLike[str], *, keep_ties: bool = False) -> Probes:
    """Read a CSV, TSV, JSON or JSON Lines file with the columns prompt, target and foil.

    A row whose target is also its foil is refused, unless `keep_ties` is set to study a
    published corpus as it is.
    """
    file = Path(os.path.expanduser(path))  # noqa: PTH111 - pathlib's raises on a name like ~x.csv
    text = _decoded(_contents(file), file.name)
    records = json_records if _is_json(file, text) else table_records
    probes = Probes(text_probes(records(text, file.name), keep_ties=keep_ties))
    if not probes:
        raise InputError(f"{file.name}: the file holds no probes.")
    source = Source(file.name, probes.rows[0].origin, tuple(check_probes(probes)))
    return Probes(probes, [source])


def _contents(file: Path) -> bytes:
    try:
        if file.stat().st_size > MAX_MEGABYTES * 10**6:
            raise InputError(f"{file.name}: a probe file may be {MAX_MEGABYTES} MB at most.")
        if not file.is_file():
            raise InputError(f"Cannot read probes from {file}: it is not a file.")
        return file.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read probes from {file}: {error.strerror}.") from None


def _decoded(data: bytes, name: str) -> str:
    from bs4.dammit import UnicodeDammit  # slow to import

    # This follows a byte-order mark, then our order; statistical detectors misread short files.
    text = UnicodeDammit(data, user_encodings=_ENCODINGS).unicode_markup
    if text is None or "\0" in text:
        raise InputError(f"{name}: this is not a text file; save it as CSV in UTF-8.")
    return text


def _is_json(file: Path, text: str) -> bool:
    return file.suffix.lower() not in (".csv", ".tsv") and text.lstrip().startswith(("{", "["))
