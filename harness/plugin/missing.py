"""Ledger entries that a run would leave unjudged, as tests that fail."""

from collections.abc import Collection, Iterator, Sequence
from fnmatch import fnmatch
from pathlib import Path

import pytest

from harness.entries import Entry
from harness.errors import printable
from harness.ledger.changes import unjudged
from harness.ledger.records import Record
from harness.ledger.store import Ledger
from harness.plugin.hooks import PENDING
from harness.plugin.marker import group_of, relative
from harness.plugin.root import absolute
from harness.plugin.settings import RunSettings
from harness.reporting.result import Result

# Ends the name of a stand-in.
STAND_IN = "(recorded)"


class MissingClaim(pytest.Item):
    """Stands for an entry, under its recorded name and markers, so that pytest selects it or not.

    Attributes:
        claim: The entry's test, if it was collected.
        whatever_is_selected: Whether any run of its model must miss it, even if it is deselected.
    """

    claim: pytest.Item | None = None
    whatever_is_selected = False

    def is_missed(self, is_selected: bool, running_models: Collection[str]) -> bool:
        model_runs = self.stash[PENDING].model in running_models
        return is_selected or (self.whatever_is_selected and model_runs)

    def runtest(self) -> None:
        """There is nothing to measure; its standing against the ledger decides the outcome."""

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name


class Search:
    """What a run has looked through, and so where it should have found recorded claims."""

    def __init__(
        self, session: pytest.Session, settings: RunSettings, collected: set[Path]
    ) -> None:
        self._session, self._settings, self._collected = session, settings, collected
        config = self._config = session.config
        whole = [] if config.getoption("lf", False) else [a for a in config.args if "::" not in a]
        self._searched = [absolute(config, path) for path in whole]
        self._ignored = [absolute(config, path) for path in config.option.ignore or ()]
        self._ignored_globs = [str(absolute(config, g)) for g in config.option.ignore_glob or ()]

    def for_record(
        self, record: Record, model: str, model_markers: Sequence[str], claim: pytest.Item | None
    ) -> Iterator[MissingClaim]:
        """A stand-in, unless the record's test is there as it was, or lies outside the search."""
        if not self._is_of_this_run(record):
            return
        # A baseline's records have that model's markers, and format 1 has none.
        has_markers = record.is_whole and not self._settings.baseline
        markers = record.markers if has_markers else model_markers
        gone = False
        if claim is None:
            if not self._covers(file := self._locate(record)):
                return
            # After a failed import, the claim may well be in the file that failed.
            if (file in self._collected or not file.exists()) and not self._session.testsfailed:
                gone, cause = True, f"the claim is no longer in {record.file}"
            else:
                cause = f"{record.file} was skipped, ignored or could not be collected"
        elif claim.get_closest_marker("full") and not self._settings.full:
            gone, cause = True, "the claim now runs only with --claims-full"
        elif has_markers and record.markers != claim.stash[PENDING].markers:
            now = ", ".join(claim.stash[PENDING].markers)
            cause = (
                f"its markers were {', '.join(markers)} and are {now}, which this run leaves out"
            )
        else:
            return
        item = self._stand_in(record, model, markers, cause, gone)
        item.claim = claim
        item.whatever_is_selected = gone or (claim is None and not has_markers)
        yield item

    def for_unlisted_model(self, ledger: Ledger) -> Iterator[MissingClaim]:
        cause = f"no model entry has its name; restore the entry, or delete {ledger.path}"
        own_markers = Entry(name=ledger.model, id=ledger.model).all_markers
        for record in filter(self._is_of_this_run, ledger.records.values()):
            if self._covers(self._locate(record)):
                markers = record.markers or own_markers
                yield self._stand_in(record, ledger.model, markers, cause, gone=False)

    def _is_of_this_run(self, record: Record) -> bool:
        return (record.depth, record.overrides) == (self._settings.depth, self._settings.overrides)

    def _locate(self, record: Record) -> Path:
        """The record's file. It may have been recorded from a root further up."""
        home, root = self._settings.home, self._config.rootpath
        paths = [absolute(self._config, f / record.file) for f in (home, root, *root.parents)]
        return next(filter(Path.is_file, paths), paths[0])

    def _covers(self, file: Path) -> bool:
        ignored = any(map(file.is_relative_to, self._ignored)) or any(
            fnmatch(str(path), glob)
            for glob in self._ignored_globs
            for path in (file, *file.parents)
        )
        return not ignored and any(map(file.is_relative_to, self._searched))

    def _stand_in(
        self, record: Record, model: str, markers: Sequence[str], cause: str, gone: bool
    ) -> MissingClaim:
        file = relative(self._locate(record), self._config.rootpath)
        name = f"[{'-'.join(filter(None, (model, *record.key)))}]{STAND_IN}"
        if record.test and not self._settings.baseline:
            name = record.test + STAND_IN
        nodeid = printable(f"{file}::{name}")
        item = MissingClaim.from_parent(self._session, name=printable(name), nodeid=nodeid)
        item.extra_keyword_matches.update(Path(file).parts)
        for marker in filter(str.isidentifier, ("claim", *markers)):
            self._config.addinivalue_line("markers", f"{marker}: a marker in the ledger")
            item.add_marker(marker)
        result = Result.without_verdict(
            "it is recorded, but did not run",
            **record.key._asdict(),
            model=model,
            group=group_of(set(markers), self._settings),
            file=record.file,
            test=nodeid,
        )
        item.stash[PENDING] = unjudged(result, record, cause, gone=gone)
        return item
