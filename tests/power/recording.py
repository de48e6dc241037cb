"""Keep the real values behind each finding of a run of the claims."""

from collections import defaultdict
from contextlib import contextmanager
from functools import partial

import numpy as np
import pytest

from claims import calibration, heads, rules, vocabulary
from harness.stats import central_rank, item_means, leave_out, means, race, rates, ratios
from harness.stats.items import Units

from . import others


class Recording:
    """Samples are filed under the estimate that they gave, and ranks under their test.

    The `calls` for estimates that are no means are filed under both.
    """

    def __init__(self):
        self.means, self.ratios, self.nulls, self.central = {}, {}, {}, {}
        self.ranks, self.forecasts, self.leasts = defaultdict(list), defaultdict(list), {}
        self.calls, self._test = defaultdict(dict), None

    def pytest_runtest_setup(self, item):
        self._test = item.nodeid

    @contextmanager
    def listening(self):
        with pytest.MonkeyPatch.context() as patch:

            def after(module, name, keep):
                original = getattr(module, name)

                def listened(*arguments, **options):
                    keep(result := original(*arguments, **options), *arguments, **options)
                    return result

                patch.setattr(module, name, listened)

            after(means, "of_mean", self._keep_mean)
            after(
                ratios, "_by_contrasts", lambda _, value, *rest: self.ratios.update({value: rest})
            )
            after(heads, "least", self._keep_least)
            after(vocabulary, "excess_over_null", self._keep_null)
            after(central_rank, "leave_groups_out", self._keep_central)
            after(rules, "bootstrap", self._keep_bootstrap)
            after(calibration, "bootstrap", self._keep_bootstrap)
            after(heads, "widened", self._keep_widening)
            after(rates, "_score", self._keep_rate)
            after(means, "_welch", self._keep_difference)
            after(leave_out, "leave_groups_out", self._keep_jackknife)
            after(race.Race, "_units_that_correct", self._keep_first_look)
            # A share is then measured even where there is no gain to share out.
            patch.setattr(rules, "LD_MARGIN", -1e9)
            # And no claim stops early, since its power is that of all its templates.
            patch.setattr(rules, "BEYOND_DOUBT", 0)
            patch.setattr(heads, "rank", self._ranking(heads.rank))
            yield self

    def _keep_mean(self, result, values, units):
        self.means[float(result[0])] = units.totals(values), units

    def _keep_least(self, estimate, estimates, among):
        self.leasts[estimate.value] = [each.value for each in estimates], among

    def _keep(self, value, call):
        self.calls[self._test].setdefault(value, []).append(call)

    def _keep_bootstrap(self, estimate, statistic, items, **options):
        self._keep(estimate.value, others.Bootstrap(statistic, Units.of(items), **options))

    def _keep_widening(self, estimate, _, factor, within):
        calls = self.calls[self._test][estimate.value]
        calls[-1] = others.Correlation(
            calls[-1], partial(rules.widened, factor=factor, within=within)
        )

    def _keep_rate(self, estimate, changes, units, _, lowest):
        if lowest < 0:
            self._keep(estimate.value, others.RateChange(changes, units))

    def _keep_difference(self, estimate, *groups):
        self._keep(estimate.value, others.MeanDifference(*groups))

    def _keep_jackknife(self, result, *_):
        self._keep(float(result[0]), others.Jackknife(result[1]))

    def _keep_first_look(self, enough, *_):
        self._first_look = enough

    def _keep_null(self, estimate, _, null, n):
        self.nulls[estimate.value] = np.array(null), n

    def _keep_central(self, result, *_):
        values, left_out = result
        deviations = (left_out.shape[1] - 1) * (left_out.mean(axis=1, keepdims=True) - left_out)
        self.central[float(values[0])] = values, deviations
        for rival in left_out[1:][np.argsort(values[1:])[[0, -1]]]:
            self._keep(float(values[0]), others.Jackknife(left_out[0] - rival))

    def _ranking(self, rank):
        def listened(effect, items, rivals, measure, **options):
            cells = defaultdict(lambda: np.full(len(effect), np.nan))

            def measured(some, rows):
                for rival, values in zip(some, found := measure(some, rows), strict=True):
                    cells[id(rival)][rows] = values
                return found

            ranking = rank(effect, items, rivals, measured, **options)
            table = np.array([effect, *cells.values()])
            self.ranks[self._test].append((table, items, len(rivals), options))
            whole = [r for r in rivals if id(r) in cells and not np.isnan(cells[id(r)]).any()]
            if whole and options.get("forecast"):
                pairs = zip(whole, options["forecast"](whole), strict=True)
                for rival, guess in pairs:
                    leads = np.array([effect - cells[id(rival)], effect - guess])
                    self.forecasts[self._test].append(
                        (*item_means(leads, items, (2,)), self._first_look)
                    )
            return ranking

        return listened
