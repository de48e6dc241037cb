"""How often a whole verdict is false, where the measured templates are the population."""

from contextlib import suppress
from copy import replace

import numpy as np

from harness.reporting.summary import grouped

from .errors import band
from .replay import NoData, Replay

# Only a verdict that errs in the first studies gets the rest.
FIRST_STUDIES, STUDIES = 600, 2000
# So many copies of each template leave a thirtieth of the real standard error.
COPIES = 1000
SIZE_RULES = {"positive": "above", "negative": "below"}


class Resample(Replay):
    """One study on resampled templates, of which nothing is moved."""

    def __init__(self, recording, claim, rng):
        super().__init__(recording, claim, None, rng)

    def _truth(self, name, default=None):
        return None

    def _mean(self, value, truth):
        return super()._mean(value, value)

    def _moved_ratio(self, top, bottom, truth):
        return top, bottom

    def _other(self, finding, truth):
        raise NoData

    def _rank(self, finding, name):
        """Where no rival was measured, a gain that passes its margin counts as first."""
        try:
            return super()._rank(finding, name)
        except NoData:
            return self._leaf(finding.parts["the effect itself"], name)

    def _candidate(self, own, truth):
        return own

    def _central(self, finding, name):
        raise NoData


class Population(Resample):
    """The verdict without sampling error. A sign is fairly refuted by any negligible effect."""

    def __init__(self, recording, claim, signs_as_sizes):
        super().__init__(recording, claim, None)
        self._signs_as_sizes = signs_as_sizes

    def _leaf(self, finding, name, truth=None):
        word = finding.rule.removeprefix("not ").partition(",")[0]
        # Under "not", the two verdicts change places.
        if word in SIZE_RULES and self._signs_as_sizes != finding.rule.startswith("not "):
            finding = replace(finding, rule=finding.rule.replace(word, SIZE_RULES[word], 1))
        return super()._leaf(finding, name, truth)

    def _sample(self, among, count):
        return np.tile(np.arange(among), COPIES)


def false_verdicts(recording, result):
    """The rates of a false SUPPORTED and a false REFUTED, in percent."""
    rng, claim = np.random.default_rng(0), result.claim
    is_false = {
        verdict: Population(recording, claim, verdict == "refuted").verdict([result]) != verdict
        for verdict in ("supported", "refuted")
    }
    found = []
    while len(found) < (STUDIES if any(map(is_false.get, found)) else FIRST_STUDIES):
        found.append(Resample(recording, claim, rng).verdict([result]))
    return [100 * found.count(verdict) / len(found) * wrong for verdict, wrong in is_false.items()]


def verdict_rows(recording, results):
    for name, own in sorted(grouped(results, lambda r: band(r, r.clusters)).items()):
        rates = []
        for result in own:
            with suppress(NoData):
                rates.append(false_verdicts(recording, result))
        worst = [f"{side.max():.1f}" for side in np.transpose(rates)]
        yield [name, f"{len(rates)} of {len(own)}", *worst, (np.max(rates, axis=1) > 5).sum()]
