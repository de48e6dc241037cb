"""Judge a real finding again, on resampled templates whose mean is moved to a chosen truth."""

import numpy as np
import scipy

from claims.margins import LD_MARGIN
from claims.rules import absent
from harness import Items, stats
from harness.stats.estimate import student
from harness.stats.items import Units
from harness.stats.spread import mean_and_spread

from .effects import EFFECTS

RIVALS = 8


class NoData(Exception):
    """The run did not measure what the finding's rule needs."""


class Replay:
    """One simulated study of one claim, in which the paper `is_right` or not."""

    def __init__(self, recording, claim, is_right, rng):
        self._recording, self._claim, self._is_right, self._rng = recording, claim, is_right, rng
        self._effect, self._draws = EFFECTS.get(claim), {}
        self.is_approximate = False

    def verdict(self, results):
        findings = {}
        for result in results:
            self._ranks = iter(self._recording.ranks[result.test])
            findings[result.test] = self._finding(result, result.claim)
        return stats.all_of(findings).verdict

    def _finding(self, finding, name):
        if finding.rule.startswith("top "):
            return self._rank(finding, name)
        if finding.rule.startswith("central"):
            return self._central(finding, name)
        parts = {n: p for n, p in finding.parts.items() if not n.startswith("positive control")}
        if finding.rule.startswith(("all of", "any of", "both fall", "above 0 at a false")):
            combine = stats.any_of if finding.rule.startswith("any of") else stats.all_of
            return combine({n: self._finding(part, n) for n, part in parts.items()})
        own = self._leaf(finding, name)
        if condition := parts.get("on all prompts"):
            return stats.all_of({"own": own, "also": self._leaf(condition, name)})
        return own

    def _leaf(self, finding, name, truth=None):
        if finding.estimate is None:
            raise NoData
        word = finding.rule.removeprefix("not ").replace(",", " ").split()[0]
        bounds = (
            sorted(finding.thresholds, key=abs)[-1:] if word != "within" else finding.thresholds
        )
        if truth is None:
            truth = self._truth(name, default=4 * bounds[0])
        judged = getattr(self._estimate(finding, truth), word)(*bounds)
        return absent(judged) if finding.rule.startswith("not ") else judged

    def _truth(self, name, default=None):
        return self._effect.of(name, self._is_right) if self._effect else default * self._is_right

    def _estimate(self, finding, truth):
        recording, value = self._recording, finding.estimate
        if value in recording.leasts:
            values, among = recording.leasts[value]
            return stats.least([self._mean(each, truth) for each in values], among)
        if value in recording.means:
            return self._mean(value, truth)
        if value in recording.ratios:
            *sides, units = recording.ratios[value]
            top, bottom = self._moved_ratio(*(side / units.sizes for side in sides), truth)
            drawn = self._drawn(units.count)
            return stats.ratio(top[drawn], bottom[drawn], templates(len(drawn)), margin=LD_MARGIN)
        return self._other(finding, truth)

    def _mean(self, value, truth):
        totals, units = self._recording.means[value]
        drawn = self._drawn(units.count)
        moved, sizes = (totals + (truth - value) * units.sizes)[drawn], units.sizes[drawn]
        return student(*mean_and_spread(moved, sizes, units.by_template), units)

    def _moved_ratio(self, top, bottom, truth):
        return _centred(top) + truth * self._effect.whole, _centred(bottom) + self._effect.whole

    def _other(self, finding, truth):
        recording, value = self._recording, finding.estimate
        if value in recording.nulls:
            null, n = recording.nulls[value]
            return stats.excess_over_null(self._rng.choice(null) + truth, null, n)
        # A statistic that is no mean: its real interval, around a value that errs as that implies.
        self.is_approximate = True
        error = (finding.interval[1] - finding.interval[0]) / 2 / scipy.stats.norm.ppf(0.975)
        found = truth + error * self._rng.normal()

        def p_value(supposed):
            return 2 * scipy.special.ndtr(-abs(found - supposed) / error)

        return stats.Estimate(
            found, (found - 1.96 * error, found + 1.96 * error), finding.n, p_value
        )

    def _rank(self, finding, name):
        """Against the rivals that ran furthest, whose own means stay as they are."""
        table, items, sets, options = next(self._ranks)
        furthest = np.argsort(np.isnan(table[1:]).sum(axis=1), kind="stable")[:RIVALS]
        if not len(furthest):
            raise NoData
        table = table[np.r_[0, 1 + furthest]]
        rows, count = ~np.isnan(table).any(axis=0), Units.of(items).count
        own, *rivals = stats.item_means(table[:, rows], items[rows], table.shape[:1])
        truth, drawn = self._truth(name), self._sample(len(own), count)
        size = self._leaf(finding.parts["the effect itself"], name, truth)
        if size.verdict != "supported":
            return size
        rivals = np.array(rivals)[:, drawn]
        return stats.rank(
            self._candidate(own, truth)[drawn],
            templates(len(drawn)),
            range(len(rivals)),
            lambda some, rows: rivals[np.ix_(some, rows)],
            top=(max(1, int(options["top"] * sets)) + 0.5) / len(rivals),
            margin=options["margin"],
            lowest=options.get("lowest", False),
            size=size,
        ).finding

    def _candidate(self, own, truth):
        return _centred(own) + truth * (0.5 if self._claim == "tail-gap" else 1)

    def _central(self, finding, name):
        values, deviations = self._recording.central[finding.estimate]
        own = values[1:].min() + self._truth(name) * np.ptp(values[1:])
        table = np.r_[own, values[1:]][:, None] + deviations[:, self._drawn(deviations.shape[1])]
        items = templates(table.shape[1])
        return stats.unexceptional(lambda rows: table[:, rows].mean(axis=1), items)

    def _drawn(self, count):
        """Parts on the same templates get the same draw."""
        if count not in self._draws:
            self._draws[count] = self._sample(count, count)
        return self._draws[count]

    def _sample(self, among, count):
        return self._rng.integers(among, size=count)


def _centred(values):
    return values - values.mean()


def templates(count):
    return Items(range(count), range(count))
