"""What every intervention comes down to: a value mixed into a site at some positions.

The ``repr`` of an edit says all that its result depends on, and so serves as its cache key.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from harness.digest import fingerprint
from harness.engine.positions import Named, Positions, is_listed, resolve_positions
from harness.engine.references import Mean, Reference
from harness.engine.sites import Site
from harness.errors import InputError
from harness.probes.tokenise import Row, Tokens


@dataclass(frozen=True, repr=False)
class Vector:
    """An array that can be hashed."""

    data: bytes

    @classmethod
    def of(cls, values: ArrayLike) -> Vector:
        return cls(cls.numbers(values).tobytes())

    @staticmethod
    def numbers(values: Any) -> np.ndarray:
        """A torch tensor may need gradients, lie on a GPU or have a type that NumPy lacks."""
        plain = values.detach().cpu().double().numpy() if hasattr(values, "detach") else values
        try:
            array = np.asarray(plain, dtype=np.float64)
        except TypeError, ValueError:
            array = np.array(np.nan)
        if not np.isfinite(array).all():
            raise InputError(f"A vector must hold finite numbers, not {values!r:.60}.")
        return array

    @property
    def array(self) -> np.ndarray:
        return np.frombuffer(self.data)

    def __repr__(self) -> str:
        return fingerprint(self.data)


@dataclass(frozen=True, repr=False)
class Transform:
    """A function of the activations themselves. Without a key, its results are not cached."""

    function: Callable[[Any], Any]
    key: str | None

    def __repr__(self) -> str:
        return f"Transform({id(self.function) if self.key is None else self.key!r})"


@dataclass(frozen=True)
class Folded:
    """The constant that weight folding moves out of a head: ``b_V + ln_bias @ W_V``."""


@dataclass(frozen=True, eq=False)
class Table:
    """A grouped mean once it is computed: a vector for each of its groups."""

    mean: Mean
    vectors: np.ndarray


@dataclass(frozen=True)
class SamePrompt:
    """The site's value on the same tokens, under other edits."""

    edits: Edits = ()

    def tokens(self, row: Row, answer: Tokens) -> Tokens:
        return row.prompt + answer


@dataclass(frozen=True)
class CorruptPrompt:
    """The site's intact value on the row's corrupt prompt."""

    def tokens(self, row: Row, answer: Tokens) -> Tokens:
        assert row.corrupt is not None
        return row.corrupt + answer


@dataclass(frozen=True)
class DrawnPrompt:
    """The site's intact value on a seeded donor, whose last position repeats."""

    reference: Reference
    seed: int

    def tokens(self, row: Row, answer: Tokens) -> Tokens:
        return self.reference.donor_for(row, self.seed).prompt


Donor = SamePrompt | CorruptPrompt | DrawnPrompt


@dataclass(frozen=True, eq=False)
class Edit:
    """``activation = keep * activation + weight * value``; no value stands for zero."""

    site: Site
    positions: Positions
    value: Vector | Table | Transform | Folded | Mean | Donor | None
    keep: float = 0.0
    weight: float = 1.0
    spare_bos: bool = False

    def indices(self, row: Row, total: int) -> Sequence[int]:
        indices = resolve_positions(self.positions, row, total)
        if self.spare_bos and row.has_bos:
            return [index for index in indices if index]
        return indices

    def source_indices(self, row: Row, total: int) -> dict[int, int]:
        """Each edited index, and the position or the table's row that it takes its value from."""
        indices = self.indices(row, total)
        if isinstance(self.value, Table):
            groups = self.value.mean.groups_in(row, total)
            return {index: groups[index] for index in indices}
        if isinstance(self.value, CorruptPrompt) and row.corrupt:
            there = resolve_positions(self.positions, row, total, len(row.corrupt))
            return dict(zip(indices, there, strict=True))
        if isinstance(self.value, DrawnPrompt) and is_listed(self.positions):
            donor = self.value.reference.donor_for(row, self.value.seed)
            places = ("last",) if self.positions == "last" else self.positions
            there = [_place_in(donor, place) for place in places]  # type: ignore[union-attr]
            return dict(zip(indices, there, strict=True))
        return dict(zip(indices, indices, strict=True))


Edits = tuple[Edit, ...]


def _place_in(donor: Row, place: str | int | Named) -> int:
    """A donor has its own last token and named ones, and may be shorter than the row."""
    if isinstance(place, Named):
        return resolve_positions((place,), donor, len(donor.prompt))[0]
    index = -1 if isinstance(place, str) else place
    return index if index >= 0 else max(0, len(donor.prompt) + index)


def flatten(edits: Edits) -> list[Edit]:
    """The edits, and those of the runs that they copy from."""
    nested = [e for edit in edits if isinstance(edit.value, SamePrompt) for e in edit.value.edits]
    return [*edits, *flatten(tuple(dict.fromkeys(nested)))] if nested else list(edits)


def are_cacheable(edits: Edits) -> bool:
    return not any(isinstance(e.value, Transform) and e.value.key is None for e in flatten(edits))


def first_layer(edits: Iterable[Edit]) -> int:
    return min((edit.site.layer for edit in edits), default=0)
