"""How often the estimates that are no means err on resampled real templates, in percent.

Each class stands for one call in a claim. Its `again(rng)` makes that call on drawn templates, and
`truth` is the value on all of them.
"""

import numpy as np

from harness import Items, stats
from harness.reporting.summary import grouped
from harness.stats.finding import ALPHA

from .errors import is_on_gpt2, leaves

# Only an estimate that errs near the limit in the first studies gets the rest.
FIRST_STUDIES, STUDIES, NEAR_THE_LIMIT = 200, 2000, 2.5


def drawn(unit_of_row, rng):
    """The rows of as many units, drawn with replacement, and labels that keep copies apart."""
    count = unit_of_row.max() + 1
    picks, rows = np.nonzero(rng.integers(count, size=(count, 1)) == unit_of_row)
    return rows, Items(picks, picks)


class Bootstrap:
    name = "bootstrap"

    def __init__(self, statistic, units, **options):
        self._statistic, self._units, self._options = statistic, units, options
        self.truth = statistic(np.arange(len(units.item_of_row)))

    def again(self, rng):
        rows, items = drawn(self._units.unit_of_row, rng)
        options = self._options | {"seed": int(rng.integers(2**31))}
        return stats.bootstrap(lambda some: self._statistic(rows[some]), items, **options)


class Correlation:
    """A bootstrap that its claim widens."""

    name = "bootstrap, widened"

    def __init__(self, call, widen):
        self._call, self._widen, self.truth = call, widen, call.truth

    def again(self, rng):
        return self._widen(self._call.again(rng))


class RateChange:
    name = "rate_change"

    def __init__(self, changes, units):
        self._changes, self._units, self.truth = changes, units, changes.mean()

    def again(self, rng):
        rows, items = drawn(self._units.unit_of_item, rng)
        changes = self._changes[rows]
        return stats.rate_change((-changes).clip(min=0), changes.clip(min=0), items)


class MeanDifference:
    name = "mean_difference"

    def __init__(self, *groups):
        self._groups = [(units.item_means(values), units) for values, units in groups]
        self.truth = self._groups[0][0].mean() - self._groups[1][0].mean()

    def again(self, rng):
        sides = []
        for means, units in self._groups:
            rows, items = drawn(units.unit_of_item, rng)
            sides += [means[rows], items]
        return stats.mean_difference(*sides)


class Jackknife:
    """A repeated row would distort such a statistic, so each group's influence on it is drawn."""

    name, truth = "jackknife", 0

    def __init__(self, left_out):
        self._influences = left_out.mean() - left_out

    def again(self, rng):
        rows, items = drawn(np.arange(len(self._influences)), rng)
        return stats.jackknife(lambda some: self._influences[rows[some]].mean(), items)


def on_the_truth(call, rng):
    """The worse side's rate, with the threshold on the true value."""
    errors, done = np.zeros(2), 0
    while done < (STUDIES if 100 * errors.max() > NEAR_THE_LIMIT * done else FIRST_STUDIES):
        found = call.again(rng)
        errors[int(found.value > call.truth)] += found.p_value(call.truth) < ALPHA
        done += 1
    return 100 * errors.max() / done


def judged_calls(recording, results):
    for result in results:
        calls = recording.calls[result.test]
        for value in dict.fromkeys(f.estimate for f in leaves(result)):
            yield from ((result, call) for call in calls.get(value, ()))


def other_rows(recording, results):
    found = grouped(judged_calls(recording, results), lambda j: (not is_on_gpt2(j[0]), j[1].name))
    for (is_other, name), own in sorted(found.items()):
        errors = np.array([on_the_truth(call, np.random.default_rng(0)) for _, call in own])
        rates = f"{errors.mean():.1f}", f"{errors.max():.1f}", (errors > 5).sum()
        yield [name, "Others" if is_other else "GPT-2", len(errors), *rates]
