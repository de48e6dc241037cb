"""The values that one call needs: which are known, and where they are kept."""

from collections.abc import Mapping, Sequence
from functools import lru_cache

import numpy as np

from harness.digest import fingerprint
from harness.engine.cache import Cache, Maker
from harness.engine.edits import Edits, are_cacheable
from harness.engine.reading import Outputs, Reading
from harness.probes.tokenise import Row

# The name of an edit set, and the key of a row.
Cell = tuple[str, str]

_key = lru_cache(maxsize=2**16)(fingerprint)


class Sheet:
    """A reading's outputs for each of some rows, under each of some edit sets by name."""

    def __init__(
        self,
        reading: Reading,
        edit_sets: Mapping[str, Edits],
        rows: Sequence[Row],
        cache: Cache | None,
        maker: Maker,
    ) -> None:
        self._keys = list(map(_key, rows))
        self.edit_sets, self.rows = edit_sets, dict(zip(self._keys, rows, strict=True))
        self._outputs, self._maker = reading.outputs, maker
        self._cache = cache if reading.is_cacheable else None
        self._kept = {name for name, edits in edit_sets.items() if are_cacheable(edits)}
        self._known: dict[tuple[str, str], dict[str, np.ndarray]] = {
            (name, output): {} for name in edit_sets for output in self._outputs
        }

    @property
    def is_kept(self) -> bool:
        """Whether every value goes to the cache."""
        return bool(self._cache) and len(self._kept) == len(self.edit_sets)

    def missing(self) -> list[Cell]:
        """The cells with an output that is neither here nor in the cache."""
        lacking: dict[str, set[str]] = {name: set() for name in self.edit_sets}
        for (name, output), known in self._known.items():
            if self._cache and name in self._kept and len(known) < len(self.rows):
                known.update(self._cache.get(_key(name, output), self.rows.keys() - known.keys()))
            if len(known) < len(self.rows):
                lacking[name] |= self.rows.keys() - known.keys()
        return [(n, key) for n, keys in lacking.items() if keys for key in self.rows if key in keys]

    def enter(self, cells: Sequence[Cell], values: Outputs) -> None:
        """The cache also gets any outputs that came with those asked for."""
        fresh = []
        for output, arrays in values.items():
            for (name, key), array in zip(cells, arrays, strict=True):
                if output in self._outputs:
                    self._known[name, output][key] = array.ravel()
                if name in self._kept:
                    fresh.append((_key(name, output), key, array))
        if self._cache and fresh:
            self._cache.put(self._maker, fresh)

    def values_under(self, name: str) -> list[list[np.ndarray]]:
        """By output and then by row."""
        return [list(map(self._known[name, out].__getitem__, self._keys)) for out in self._outputs]
