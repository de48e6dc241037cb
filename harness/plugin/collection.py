"""Which claims run on which models, and in what order."""

import re
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pytest

from harness.entries import Entry
from harness.errors import InputError, nearest, printable
from harness.ledger.store import Ledger, other_models
from harness.plugin.declaration import misspellings
from harness.plugin.hooks import PENDING
from harness.plugin.marker import Claim, applies, describe, entry_of, is_claim
from harness.plugin.missing import Missing
from harness.plugin.search import Search
from harness.plugin.settings import RunSettings
from harness.reporting.result import Key, Result

# Set on the claims of an opt-in model that the run did not ask for.
NOT_ASKED_FOR: pytest.StashKey[bool] = pytest.StashKey()


class Collection:
    def __init__(
        self, config: pytest.Config, settings: RunSettings, ledgers: Mapping[str, Ledger]
    ) -> None:
        self._config, self._settings, self._ledgers = config, settings, ledgers
        self._first_to_claim: dict[tuple[str, Key], pytest.Function] = {}
        self._selected: dict[pytest.Item, None] = {}
        self._left_after: dict[pytest.Item, int] = {}
        chooses_models = settings.named or settings.baseline or config.option.claims_models
        others = [] if chooses_models else other_models(settings.ledger, known=settings.entries)
        # The ledgers of models that the project's entries once named, and no longer do.
        self._unlisted = [own for m in others if (own := Ledger(settings.ledger, m)).listed]
        baseline = next(iter(ledgers.values())).records if settings.baseline else ()
        self._inherited = {key.claim for key in baseline}
        entries = [*settings.listed.values(), *settings.entries.values(), *settings.selected]
        for marker in dict.fromkeys(marker for entry in entries for marker in entry.all_markers):
            config.addinivalue_line("markers", f"{marker}: claims on the models of this name")
        self._model_names = {*settings.paper.models}.union(
            *([entry.name, *entry.markers, *entry.all_markers] for entry in entries)
        )

    def give_models(self, metafunc: pytest.Metafunc) -> None:
        test, selected = metafunc.definition, self._settings.selected
        for name in map(str, Claim.of(test).models):
            if name not in self._model_names:
                hint = nearest(name, self._model_names)
                raise InputError(f"{test.name}: no model entry answers to {name!r}{hint}.")
        models = [
            pytest.param(e, id=e.name, marks=[getattr(pytest.mark, m) for m in self._markers(e)])
            # Given no model, pytest would show a skip. This one is deselected instead.
            for e in [entry for entry in selected if applies(test, entry, self._inherited)]
            or selected[:1]
        ]
        metafunc.parametrize("model_entry", models, indirect=True)

    @contextmanager
    def selecting(
        self, session: pytest.Session, items: list[Any], opened: Mapping[Path, bool]
    ) -> Iterator[None]:
        """Prepare the claims for `-m`, `-k` and other plugins, and arrange what those leave."""
        claims = list(filter(is_claim, items))
        self._deselect(items, [c for c in claims if not applies(c, entry_of(c), self._inherited)])
        claims = list(filter(is_claim, items))
        for order, claim in enumerate(claims):
            result = claim.stash[PENDING] = describe(claim, order, self._settings)
            self._first_to_claim.setdefault((result.model, result.key), claim)
        self._selected = dict.fromkeys(claims)
        recorded = (key.claim for ledger in self._ledgers.values() for key in ledger.records)
        for slip in misspellings(self._settings.paper, self.planned(), recorded):
            warnings.warn(pytest.PytestConfigWarning(printable(slip)), stacklevel=1)
        if not self._settings.full:
            self._deselect(items, [claim for claim in claims if claim.get_closest_marker("full")])

        yield

        kept = set(items)
        missing = self._missing(session, opened, kept)
        self._selected |= dict.fromkeys(missing)
        claims = self._in_turn(list(filter(kept.__contains__, claims)))
        for claim in claims:
            self._skip_unless_asked_for(claim)
        to_run = [claim for claim in claims if NOT_ASKED_FOR not in claim.stash]
        self._left_after = {claim: left for left, claim in enumerate(reversed(to_run))}
        items[:] = [item for item in items if PENDING not in item.stash] + [*claims, *missing]

    def left_after(self, claim: pytest.Item) -> int:
        return self._left_after.get(claim, 0)

    def leave_out(self, deselected: Iterable[pytest.Item]) -> None:
        for item in deselected:
            self._selected.pop(item, None)

    def planned(self) -> list[Result]:
        """The claims that the run owes a result for: all that nothing has deselected."""
        return [item.stash[PENDING] for item in self._selected]

    def refuse_twin(self, item: pytest.Item) -> None:
        result = item.stash[PENDING]
        first = self._first_to_claim.get((result.model, result.key), item)
        if first is not item and is_claim(item):
            raise InputError(f"{first.nodeid} and {item.nodeid} make the same claim.")

    def _missing(
        self, session: pytest.Session, opened: Mapping[Path, bool], kept: set[pytest.Item]
    ) -> list[pytest.Item]:
        settings, claims = self._settings, self._first_to_claim
        records = ((self._ledgers[m].records.get(key), c) for (m, key), c in claims.items())
        renamed = {record.file: claim.path for record, claim in records if record}
        search = Search(self._config, settings, opened, renamed)
        missing = Missing(session, settings, search, claims, kept)
        for entry in filter(self._asked_for, settings.selected):
            missing.look_for(entry.name, self._markers(entry), self._ledgers[entry.name])
        for ledger in self._unlisted:
            missing.look_for_unlisted(ledger)
        return missing.tests()

    def _deselect(self, items: list[Any], unwanted: list[pytest.Function]) -> None:
        if dropped := set(unwanted):
            self._config.hook.pytest_deselected(items=unwanted)
            items[:] = [item for item in items if item not in dropped]

    def _markers(self, entry: Entry) -> list[str]:
        """A model takes its baseline's markers only if it was named, or `-m` would select all."""
        return (entry if self._settings.named else self._settings.entries[entry.name]).all_markers

    def _asked_for(self, entry: Entry) -> bool:
        wanted = re.sub(r"\bnot\s*(\b\w+|\(.*?\))", "", self._config.option.markexpr)
        by_marker = not {*re.findall(r"\w+", wanted)}.isdisjoint(self._markers(entry))
        return not entry.opt_in or bool(self._settings.named) or by_marker

    def _skip_unless_asked_for(self, claim: pytest.Function) -> None:
        if not self._asked_for(entry := entry_of(claim)):
            markers = self._markers(entry)
            flag = f"-m {markers[-1]}" if markers else f"--claims-model={entry.name}"
            reason = printable(f"{entry.name} is opt-in; run it with {flag}")
            claim.add_marker(pytest.mark.skip(reason=reason))
            claim.stash[NOT_ASKED_FOR] = True

    def _in_turn(self, claims: list[pytest.Function]) -> list[pytest.Function]:
        """The paper's first group leads, and then model by model, since each unloads the last.

        The model that most of the claims are about comes first.
        """
        results = [claim.stash[PENDING] for claim in claims]
        own_claims = Counter(result.model for result in results if not result.extension)
        models = sorted(self._ledgers, key=lambda model: -own_claims[model])
        first_group = next(iter(self._settings.paper.reading_order))

        def turn(claim: pytest.Item) -> tuple[bool, int]:
            result = claim.stash[PENDING]
            return result.group != first_group, models.index(result.model)

        return sorted(claims, key=turn)
