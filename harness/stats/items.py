"""The units of analysis: the rows of an item count once, and the items of a template together."""

import math
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from harness.arguments import explaining_arguments, wrong_kind
from harness.arrays import as_labels
from harness.errors import InputError
from harness.grouping import MIN_TEMPLATES, groups_of, has_templates
from harness.stats.inputs import checked_items

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]

MIN_ITEMS = 10


@dataclass(frozen=True)
class Units:
    """How rows fall into items, and items into the units that count as independent.

    The units are the templates where there are enough of them (`by_template`), and else the items.
    Both are numbered by their labels, so the order of the rows changes nothing.
    """

    item_of_row: Indices
    unit_of_item: Indices
    clusters: int
    by_template: bool

    @classmethod
    def of(cls, items: ArrayLike) -> Units:
        labels = as_labels("items", items)
        _, first, numbers = np.unique(np.asarray(labels), return_index=True, return_inverse=True)
        groups = groups_of(labels[first]) if has_templates(labels) else []
        number_of = {group: number for number, group in enumerate(sorted(set(groups)))}
        if len(number_of) < MIN_TEMPLATES:
            return cls(numbers, np.arange(len(first)), len(number_of) or len(first), False)
        return cls(numbers, np.array([number_of[group] for group in groups]), len(number_of), True)

    @property
    def n(self) -> int:
        return len(self.unit_of_item)

    @property
    def count(self) -> int:
        return self.clusters if self.by_template else self.n

    @property
    def unit_of_row(self) -> Indices:
        return self.unit_of_item[self.item_of_row]

    @property
    def sizes(self) -> Indices:
        """Each unit's number of items."""
        return np.bincount(self.unit_of_item)

    def shuffled(self) -> Self:
        """Renumbered in a fixed seeded order, whose lowest numbers are a fair subset.

        Golden-ratio steps spread every such subset evenly over the labels. A plain shuffle can be
        unlucky where a file has blocks or alternating kinds, and would be so in every run.
        """
        steps = np.arange(self.count) * (math.sqrt(5) - 1) / 2
        order = ((np.random.default_rng(0).random() + steps) % 1).argsort().argsort()
        return replace(self, unit_of_item=order[self.unit_of_item])

    def item_means(self, values: ArrayLike, sets: tuple[int, ...] = ()) -> Floats:
        rows, expected = finite(values), (*sets, len(self.item_of_row))
        if rows.shape != expected:
            raise InputError(f"Expected values of shape {expected}, not {rows.shape}.")
        return sums_by(self.item_of_row, rows) / np.bincount(self.item_of_row)

    def totals(self, values: ArrayLike, sets: tuple[int, ...] = ()) -> Floats:
        """For each unit, the sum of its items' means."""
        return sums_by(self.unit_of_item, self.item_means(values, sets))


def finite(values: ArrayLike) -> Floats:
    array = np.asarray(values, dtype=np.float64)
    if not np.isfinite(array).all():
        raise InputError("A measurement is NaN or infinite, so no verdict can rest on it.")
    return array


@explaining_arguments
def item_means(
    values: ArrayLike, items: ArrayLike | None = None, sets: tuple[int, ...] = ()
) -> Floats:
    """Average each item's rows. The items of the result are `np.unique(items)`.

    Args:
        values: The numbers, as `[..., row]`.
        items: Each row's item label. Measured values know their own.
        sets: The shape of any axes before that of the rows, such as (3,).
    """
    if not (isinstance(sets, tuple | list) and all(isinstance(n, Integral) for n in sets)):
        raise wrong_kind("sets", "a tuple of whole numbers", sets)
    labels = checked_items("values", values, items, sets)
    return Units.of(np.asarray(labels)).item_means(values, sets)


def sums_by(numbers: Indices, values: Floats) -> Floats:
    """Along the last axis, one sum for each distinct number, in ascending order."""
    order = np.argsort(numbers, kind="stable")
    starts = np.flatnonzero(np.diff(numbers[order], prepend=-1))
    return np.asarray(np.add.reduceat(values[..., order], starts, axis=-1))
