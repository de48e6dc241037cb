"""What a run has looked through, and so where it should have found its recorded claims."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from fnmatch import fnmatch
from functools import cached_property
from pathlib import Path

import pytest

from harness.ledger.records import Record
from harness.plugin.root import absolute
from harness.plugin.settings import RunSettings

_CLAIM_ID = re.compile(rb"""claim\(\s*(?:id\s*=\s*)?["']([^"']+)["']""")


class Search:
    """The paths and tests that a run names, and the project's files that lie outside them.

    Args:
        opened: Each test file that pytest opened, and whether it collected all of it.
        renamed: Where the claims of each recorded file were found.
    """

    def __init__(
        self,
        config: pytest.Config,
        settings: RunSettings,
        opened: Mapping[Path, bool],
        renamed: Mapping[str, Path],
    ) -> None:
        self._config, self._settings = config, settings
        self._opened, self._renamed = opened, renamed
        # Under --lf, pytest leaves tests out without a trace.
        arguments = [] if config.getoption("lf", False) else config.args
        parts = [(absolute(config, a.partition("::")[0]), a.partition("::")[2]) for a in arguments]
        self._single_tests = [(path, test) for path, test in parts if test]
        self._searched = [path for path, test in parts if not test]
        if config.getoption("pyargs") and self._searched and not self._single_tests:
            self._searched += opened
        self._ignored = [absolute(config, path) for path in config.option.ignore or ()]
        self._ignored_globs = [str(absolute(config, g)) for g in config.option.ignore_glob or ()]

    def locate(self, record: Record) -> Path:
        """The record's file. It may have been renamed, or recorded from a root further up."""
        home, root = self._settings.home, self._config.rootpath
        paths = [absolute(self._config, f / record.file) for f in (home, root, *root.parents)]
        return next(filter(Path.is_file, paths), self._renamed.get(record.file, paths[0]))

    def should_have_found(self, record: Record) -> bool:
        file = self.locate(record)
        if self._covers(file):
            # The path may be from another folder's run, or from another project with this ledger.
            return file.exists() or not any(p.match(record.file or "/") for p in self._unopened)
        return any(
            path == file and re.match(rf"{re.escape(test)}($|\[|::)", record.test or "")
            for path, test in self._single_tests
        )

    def doubt(self, record: Record) -> str | None:
        """Why a claim that was not found may still exist, so that its entry must be kept."""
        file = self.locate(record)
        if file.exists() and not self._opened.get(file):
            return f"{record.file} was skipped, ignored or could not be collected"
        if not self._covers(file):
            return "it is not among the tests that the run names"
        if other := self._unopened_claims.get(record.claim.encode()):
            return f"it is no longer in {record.file}, but may be in {other}; run that file too"
        return None

    def _covers(self, file: Path) -> bool:
        paths = [str(path) for path in (file, *file.parents)]
        ignored = any(map(file.is_relative_to, self._ignored)) or any(
            fnmatch(path, glob) for glob in self._ignored_globs for path in paths
        )
        return not ignored and any(map(file.is_relative_to, self._searched))

    @cached_property
    def _unopened(self) -> list[Path]:
        """The project's Python files that this run did not collect. Only a lost claim asks."""
        home = self._settings.home
        top = Path(os.path.commonpath([home, self._settings.ledger]))
        if top == top.parent:
            top = next((f for f in (home, *home.parents) if (f / ".git").exists()), home)
        return [file for file in _python_files(top, home) if not self._opened.get(file)]

    @cached_property
    def _unopened_claims(self) -> dict[bytes, Path]:
        claims: dict[bytes, Path] = {}
        for file in filter(self._is_test_file, self._unopened):
            with suppress(OSError):
                claims |= dict.fromkeys(_CLAIM_ID.findall(file.read_bytes()), file)
        return claims

    def _is_test_file(self, file: Path) -> bool:
        return any(map(file.match, self._config.getini("python_files")))


def _python_files(top: Path, home: Path) -> Iterator[Path]:
    def is_foreign(folder: Path) -> bool:
        is_apart = any((folder / name).exists() for name in (".git", "pyvenv.cfg", "conda-meta"))
        return (is_apart or folder.name.startswith(".")) and not home.is_relative_to(folder)

    for folder, subfolders, files in os.walk(top):
        subfolders[:] = sorted(name for name in subfolders if not is_foreign(Path(folder, name)))
        yield from (Path(folder, name) for name in files if name.endswith(".py"))
