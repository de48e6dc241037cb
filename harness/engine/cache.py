"""Measurements on disk, shared by runs and workers. The cache may fail; it may not lie."""

import sqlite3
import zlib
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

_SCHEMA = """
    CREATE TABLE IF NOT EXISTS measurements (
        condition TEXT, prompt TEXT, value BLOB, checksum INTEGER, PRIMARY KEY (condition, prompt)
    )
"""
_KEYS_PER_QUERY = 500
_DAMAGED = {sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR}


class Cache:
    """Flat float arrays by (condition, prompt), as raw bytes under a checksum."""

    def __init__(self, make_folder: Callable[[], Path]) -> None:
        self._make_folder = make_folder
        self._path: Path | None = None
        self._connection: sqlite3.Connection | None = None
        self.trouble: str | None = None

    def get(self, condition: str, prompts: Sequence[str]) -> dict[str, np.ndarray]:
        found = {}

        def read(connection: sqlite3.Connection) -> None:
            for start in range(0, len(prompts), _KEYS_PER_QUERY):
                keys = prompts[start : start + _KEYS_PER_QUERY]
                query = (
                    "SELECT prompt, value, checksum FROM measurements "
                    f"WHERE condition = ? AND prompt IN ({','.join('?' * len(keys))})"
                )
                for prompt, value, checksum in connection.execute(query, (condition, *keys)):
                    if isinstance(value, bytes) and checksum == _checksum(condition, prompt, value):
                        found[prompt] = np.frombuffer(value[1:], dtype=chr(value[0]))

        self._attempt(read)
        return found

    def put(self, entries: Iterable[tuple[str, str, np.ndarray]]) -> None:
        records = []
        for condition, prompt, array in entries:
            value = array.dtype.char.encode() + array.tobytes()
            records.append((condition, prompt, value, _checksum(condition, prompt, value)))
        query = "INSERT OR REPLACE INTO measurements VALUES (?, ?, ?, ?)"
        self._attempt(lambda connection: connection.executemany(query, records))

    def close(self) -> None:
        if self._connection:
            self._connection.close()
            self._connection = None

    def _attempt(self, action: Callable[[sqlite3.Connection], object]) -> None:
        """A failure costs only time: what is not read or written is measured again."""
        try:
            if self._connection is None:
                self._path = self._make_folder() / "measurements.sqlite"
                self._connection = sqlite3.connect(self._path, timeout=60)
                # Checksums guard against a power cut, so writes need not wait for the disk.
                self._connection.execute("PRAGMA synchronous = OFF")
                self._connection.execute(_SCHEMA)
            with self._connection:
                action(self._connection)
        except (sqlite3.Error, OSError, UnicodeDecodeError) as error:
            self.close()
            self.trouble = f"The measurement cache failed ({error}); results are unaffected."
            code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF
            if self._path and code in _DAMAGED and not isinstance(error, OSError):
                with suppress(OSError):
                    self._path.unlink()


def _checksum(condition: str, prompt: object, value: bytes) -> int:
    return zlib.crc32(value, zlib.crc32(f"{condition}{prompt}".encode()))
