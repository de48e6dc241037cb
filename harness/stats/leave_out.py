"""Intervals for smooth statistics that are costly, or that a repeated row would distort."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from harness.stats.estimate import Estimate, student
from harness.stats.items import (
    MIN_ITEMS,
    Floats,
    Indices,
    finite,
    item_numbers,
    shuffled_item_numbers,
)

_GROUPS = 20


def jackknife(statistic: Callable[[Indices], float], items: ArrayLike) -> Estimate:
    """An interval for `statistic(rows)`, from leaving out each of 20 groups of items in turn."""
    _, n = item_numbers(items)
    if n < MIN_ITEMS:
        return Estimate(None, None, n)
    return jackknife_estimate(*leave_groups_out(statistic, items), n)


def leave_groups_out(
    statistic: Callable[[Indices], ArrayLike], items: ArrayLike
) -> tuple[Floats, Floats]:
    """The statistic on all rows, and without each group."""
    numbers, n = shuffled_item_numbers(items)
    groups = min(n, _GROUPS)
    left_out = [statistic(np.flatnonzero(numbers % groups != group)) for group in range(groups)]
    return finite(statistic(np.arange(len(numbers)))), finite(np.array(left_out))


def jackknife_estimate(value: Floats, left_out: Floats, n: int) -> Estimate:
    error = float(jackknife_error(left_out))
    return student(float(value), (error, error), len(left_out) - 1, n)


def jackknife_error(left_out: Floats) -> Floats:
    return np.asarray(left_out.std(axis=0) * np.sqrt(len(left_out) - 1))
