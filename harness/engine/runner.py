"""Answers a reading from the cache, and computes only what is missing."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from harness.digest import digest_code, fingerprint
from harness.engine.baselines import Baselines, compute_baseline, needed_baselines, with_vectors
from harness.engine.batching import Budget, Job
from harness.engine.cache import Cache, Maker
from harness.engine.edits import Edits, Folded
from harness.engine.reading import Reading
from harness.engine.references import Mean
from harness.engine.sheet import Cell, Sheet
from harness.engine.sites import Site
from harness.engine.source import Source
from harness.engine.team import Team
from harness.probes.tokenise import Row

# Told how many measurements of a call are done, from 0 on, and how many there are.
Progress = Callable[[int, int], None]


@cache
def engine_digest() -> str:
    """Changes with the code that computes values. Tokenising is covered by keying on tokens."""
    return digest_code(Path(__file__).parent.glob("*.py"))


@cache
def library_versions() -> dict[str, str]:
    names = ("torch", "transformers", "numpy", "peft")
    return {name: version(name) for name in names if find_spec(name)}


class Runner:
    """``load`` is called at a miss, with the number of tokens in the longest run."""

    def __init__(
        self, source: Source, arithmetic: str, load: Callable[[int], Budget], cache: Cache | None
    ) -> None:
        self.progress: Progress | None = None
        self.team: Team | None = None
        code = fingerprint(engine_digest(), library_versions())
        self._maker = Maker(code, source.place, source.fingerprint)
        self._identity = fingerprint(code, source.fingerprint, arithmetic)
        self._load = load
        self._cache = cache
        self._baselines: Baselines = {}

    def read(
        self, reading: Reading, rows: Sequence[Row], edit_sets: Sequence[Edits]
    ) -> list[list[list[np.ndarray]]]:
        """Flat arrays, by edit set, then by output, then by row."""
        names = [fingerprint(self._identity, edits) for edits in edit_sets]
        named = dict(zip(names, edit_sets, strict=True))
        sheet = Sheet(reading, named, rows, self._cache, self._maker)
        while missing := sheet.missing():
            wanted = {name: named[name] for name, _ in missing}
            for baseline, sites in needed_baselines(list(wanted.values())):
                self.baseline(baseline, sites)
            with self._taking([name + key for name, key in missing], sheet.is_kept) as taken:
                # A worker may have finished some of them in the meantime.
                missing = sheet.missing() if self.team else missing
                if mine := [(name, key) for name, key in missing if name + key in taken]:
                    self._compute(reading, sheet, mine)
        return [sheet.values_under(name) for name in names]

    def remember(
        self, subject: object, parts: Sequence[str], compute: Callable[[], list[np.ndarray]]
    ) -> list[np.ndarray]:
        """Flat arrays, one for each part, that depend on no probe."""
        condition = fingerprint(self._identity, subject)

        def cached() -> list[np.ndarray] | None:
            found = self._cache.get(condition, parts) if self._cache else {}
            return [found[part] for part in parts] if set(found) == set(parts) else None

        if (arrays := cached()) is not None:
            return arrays
        with self._taking([condition], bool(self._cache)):
            if (arrays := cached()) is None:
                arrays = compute()
                for array in arrays:
                    _require_finite(array)
                if self._cache:
                    entries = zip(parts, arrays, strict=True)
                    self._cache.put(self._maker, ((condition, *entry) for entry in entries))
        return arrays

    def baseline(self, baseline: Folded | Mean, sites: list[Site]) -> list[np.ndarray]:
        """Each whole site's values under the baseline."""
        name = repr(baseline)
        if new := [site for site in sites if (name, site) not in self._baselines]:
            vectors = self.remember(
                name, list(map(repr, new)), lambda: compute_baseline(baseline, new, self._load)
            )
            self._baselines.update(zip([(name, site) for site in new], vectors, strict=True))
        return [self._baselines[name, site] for site in sites]

    def _taking(self, work: list[str], is_kept: bool) -> AbstractContextManager[set[str]]:
        """Another worker's result is worth waiting for only if the cache will keep it."""
        return self.team.taking(work) if self.team and is_kept else nullcontext(set(work))

    def _compute(self, reading: Reading, sheet: Sheet, cells: list[Cell]) -> None:
        budget = self._load(max(reading.tokens_in(sheet.rows[key]) for _, key in cells))
        names = dict.fromkeys(name for name, _ in cells)
        runnable = {n: with_vectors(sheet.edit_sets[n], self._baselines, budget) for n in names}
        jobs, done = [Job(sheet.rows[key], runnable[name]) for name, key in cells], 0
        layers = (block.whole for block in budget.network.blocks)
        if self.progress:
            self.progress(done, len(jobs))
        with self.team.sharing_cores(layers) if self.team else nullcontext():
            for batch, values in reading.compute(jobs, budget):
                for arrays in values.values():
                    _require_finite(np.concatenate(arrays, axis=None))
                sheet.enter([cells[index] for index in batch], values)
                done += len(batch)
                if self.progress:
                    self.progress(done, len(jobs))


def _require_finite(values: np.ndarray) -> None:
    if not np.isfinite(values).all():
        raise FloatingPointError("The model gave a non-finite value.")
