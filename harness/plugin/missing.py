"""Ledger entries that a run would leave unjudged, as tests that fail."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

import pytest

from harness.entries import Entry
from harness.errors import printable
from harness.ledger.changes import unjudged
from harness.ledger.records import Record
from harness.ledger.store import Ledger
from harness.plugin.hooks import PENDING
from harness.plugin.marker import relative
from harness.plugin.search import Search
from harness.plugin.settings import RunSettings
from harness.reporting.result import Key, Result

# Ends the name of a stand-in.
STAND_IN = "(recorded)"
# pytest's own plugins for -m and -k, and for --deselect.
_SELECTORS = ("mark", "main")


class MissingClaim(pytest.Item):
    """Stands for an entry, under its recorded name and markers, so that pytest can select it."""

    def runtest(self) -> None:
        """There is nothing to measure; its standing against the ledger decides the outcome."""

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name


class Missing:
    """Gathers a stand-in for each entry whose claim the run will not judge.

    Args:
        claims: Every collected claim, by model and key.
        kept: The tests that the run has selected.
    """

    def __init__(
        self,
        session: pytest.Session,
        settings: RunSettings,
        search: Search,
        claims: Mapping[tuple[str, Key], pytest.Item],
        kept: Collection[pytest.Item],
    ) -> None:
        self._session, self._settings, self._search = session, settings, search
        self._claims, self._kept = claims, kept
        self._running = {model for (model, _), claim in claims.items() if claim in kept}
        # A test without parameters, as when its data is absent, is collected as one skip.
        self._skipped = {(m, key.claim) for (m, key), c in claims.items() if _is_skipped(c)}
        self._certain: list[pytest.Item] = []
        self._if_selected: list[pytest.Item] = []

    def look_for(self, model: str, model_markers: Sequence[str], ledger: Ledger) -> None:
        for record in filter(self._settings.is_of_this_run, ledger.records.values()):
            claim = self._claims.get((model, record.key))
            # A baseline's records have that model's markers, and format 1 has none.
            has_markers = record.is_whole and not self._settings.baseline
            markers = record.markers if has_markers else model_markers
            if claim in self._kept or not (claim or self._search.should_have_found(record)):
                continue
            if claim is None:
                doubt = self._doubt(model, record)
                cause, gone = doubt or f"the claim is no longer in {record.file}", not doubt
            elif claim.get_closest_marker("full") and not self._settings.full:
                cause, gone = "the claim now runs only with --claims-full", True
            elif has_markers and markers != (now := claim.stash[PENDING].markers):
                both = f"were {', '.join(markers)} and are {', '.join(now)}"
                cause, gone = f"its markers {both}, which this run leaves out", False
            else:
                continue
            is_certain = model in self._running and (gone or not has_markers)
            stand_ins = self._certain if is_certain else self._if_selected
            stand_ins.append(self._stand_in(record, model, markers, cause, gone))

    def look_for_unlisted(self, ledger: Ledger) -> None:
        cause = f"no model entry has its name; restore the entry, or delete {ledger.path}"
        own_markers = Entry(name=ledger.model, id=ledger.model).all_markers
        for record in filter(self._settings.is_of_this_run, ledger.records.values()):
            if self._search.should_have_found(record):
                markers = record.markers or own_markers
                self._if_selected.append(
                    self._stand_in(record, ledger.model, markers, cause, False)
                )

    def tests(self) -> list[pytest.Item]:
        """Only pytest's own selection sees them: other hooks expect a function and a module."""
        config, selected = self._session.config, list(self._if_selected)
        if selected:
            plugins = config.pluginmanager
            others = plugins.get_plugins() - {*map(plugins.get_plugin, _SELECTORS)}
            select = plugins.subset_hook_caller("pytest_collection_modifyitems", others)
            select(session=self._session, config=config, items=selected)
        for item in (*self._certain, *selected):
            item.own_markers.clear()  # They have served for selection, and must not act.
        return [*self._certain, *selected]

    def _doubt(self, model: str, record: Record) -> str | None:
        if (model, record.claim) in self._skipped:
            return "its test is skipped"
        after_error = "it was not found, after an error in collection"
        return self._search.doubt(record) or (after_error if self._session.testsfailed else None)

    def _stand_in(
        self, record: Record, model: str, markers: Sequence[str], cause: str, gone: bool
    ) -> MissingClaim:
        config = self._session.config
        file = relative(self._search.locate(record), config.rootpath)
        name = f"[{'-'.join(filter(None, (model, *record.key)))}]{STAND_IN}"
        if record.test and not self._settings.baseline:
            name = record.test + STAND_IN
        nodeid = printable(f"{file}::{name}")
        item = MissingClaim.from_parent(self._session, name=printable(name), nodeid=nodeid)
        item.extra_keyword_matches.update(Path(file).parts)
        for marker in ("claim", *markers):
            if marker.isidentifier() and not marker.startswith("_"):
                config.addinivalue_line("markers", f"{marker}: a marker in the ledger")
                item.add_marker(marker)
        result = Result.without_verdict(
            "it is recorded, but did not run",
            **record.key._asdict(),
            model=model,
            group=self._settings.paper.group_of(markers),
            file=record.file,
            test=nodeid,
        )
        item.stash[PENDING] = unjudged(result, record, cause, gone=gone)
        return item


def _is_skipped(claim: pytest.Item) -> bool:
    return any(map(claim.get_closest_marker, ("skip", "xfail")))
