"""The unit of analysis: the rows of one item count once."""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

from harness.values import items_of

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]

MIN_ITEMS = 10


def finite(values: ArrayLike) -> Floats:
    array = np.asarray(values, dtype=np.float64)
    if not np.isfinite(array).all():
        raise ValueError("A measurement is NaN or infinite, so no verdict can rest on it.")
    return array


def item_numbers(items: ArrayLike) -> tuple[Indices, int]:
    """Each row's item number, and the count of items. Numbers follow labels, not row order."""
    labels = np.asarray(items)
    if labels.ndim != 1:
        raise ValueError(f"Expected one item label per row, not shape {labels.shape}.")
    if labels.dtype.kind == "f":
        finite(labels)
    distinct, numbers = np.unique(labels, return_inverse=True)
    return numbers, len(distinct)


def shuffled_item_numbers(items: ArrayLike) -> tuple[Indices, int]:
    """As `item_numbers`, in a fixed seeded order whose lowest numbers are a fair subset.

    Golden-ratio steps spread every such subset evenly over the labels. A plain shuffle can be
    unlucky where a file has blocks or alternating kinds, and would be so in every run.
    """
    numbers, n = item_numbers(items)
    keys = (np.random.default_rng(0).random() + np.arange(n) * (math.sqrt(5) - 1) / 2) % 1
    return keys.argsort().argsort()[numbers], n


def item_means(
    values: ArrayLike, items: ArrayLike | None = None, sets: tuple[int, ...] = ()
) -> Floats:
    """Average each item's rows. `sets` is the shape of any axes before that of the rows."""
    rows = finite(values)
    numbers, n = item_numbers(items_of(values, items))
    if rows.shape != (*sets, len(numbers)):
        raise ValueError(f"Expected values of shape {(*sets, len(numbers))}, not {rows.shape}.")
    order = np.argsort(numbers, kind="stable")
    starts = np.searchsorted(numbers[order], np.arange(n))
    return np.asarray(np.add.reduceat(rows[..., order], starts, axis=-1) / np.bincount(numbers))


def too_few(n: int) -> str:
    return f"only {n} item{'' if n == 1 else 's'}; a verdict needs at least {MIN_ITEMS}"


def items_to_settle(n: int, reach: float, gap: float) -> str:
    """How many items shrink an uncertainty of `reach` to `gap`, if the estimate holds."""
    if gap * 1000 <= reach * math.sqrt(n):
        return "even a million items might not settle it"
    needed = max(n + 1, math.ceil(n * (reach / gap) ** 2))
    step = 10 ** max(0, len(str(needed)) - 2)
    return f"about {math.ceil(needed / step) * step:,} items would settle it"
