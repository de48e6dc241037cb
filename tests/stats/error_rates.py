"""Print the table in docs/method.md: python -m tests.stats.error_rates"""

import numpy as np
from tabulate import tabulate

from harness.stats import Verdict

from .scenarios import STUDIES, World, rank_table, twins

POWER_GAP = 0.4


def simulate(study, runs, **truth):
    world = World(np.random.default_rng(0), **truth)
    return [study.trial(world, study.n) for _ in range(runs)]


def share(findings, verdict):
    return np.mean([finding.verdict == verdict for finding in findings])


def errors(study, runs, skewed=False):
    """False SUPPORTED, false REFUTED and coverage, with the truth on the threshold."""
    false, true = (simulate(study, runs, true=true, skewed=skewed) for true in (False, True))
    coverage = None
    if study.has_interval:
        bounded = [finding for finding in true if finding.interval]
        coverage = np.mean([f.interval[0] <= f.thresholds[0] <= f.interval[1] for f in bounded])
    return share(false, Verdict.SUPPORTED), share(true, Verdict.REFUTED), coverage


def power(study, runs):
    """How often a true claim is supported, and a false one refuted."""
    true, false = (simulate(study, runs, true=true, gap=POWER_GAP) for true in (True, False))
    return share(true, Verdict.SUPPORTED), share(false, Verdict.REFUTED)


def race_against_census(runs, forecast_error=None):
    """Each run's two verdicts and the share of cells raced, for ranks from middling to clear.

    A forecast is off for each rival by ``forecast_error`` times the rivals' own spread.
    """
    world = World(np.random.default_rng(0), true=True)
    for _ in range(runs):
        truths = np.r_[world.rng.uniform(0, 5), world.rng.normal(size=286)]
        effects = 2 + truths[:, None] + world.noise(100, 287)
        options = {}
        if forecast_error is not None:
            guesses = effects + forecast_error * world.rng.normal(size=(287, 1))
            options["forecast"] = guesses.__getitem__
        raced, asked = rank_table(effects, twins(100), **options)
        census, _ = rank_table(effects, twins(100), census=True)
        yield raced.finding.verdict, census.finding.verdict, asked.mean()


def row(study):
    supported, refuted, coverage = errors(study, study.runs, skewed=True)
    rates = [*errors(study, study.runs), max(supported, refuted), coverage]
    powers = power(study, study.runs // 4)
    cells = ["" if rate is None else f"{100 * rate:.1f}" for rate in rates]
    return [study.name, study.n, study.runs, *cells, *(f"{100 * p:.0f}" for p in powers)]


if __name__ == "__main__":
    headers = ["Rule", "Items", "Runs", "False SUPPORTED", "False REFUTED", "Coverage"]
    headers += ["Skewed: worse error", "Skewed: coverage", "Power to support", "Power to refute"]
    print(tabulate(map(row, STUDIES), headers, tablefmt="github", disable_numparse=True))
    for error in (None, 0.5):
        results = list(race_against_census(1000, error))
        print("Without a forecast" if error is None else f"With a forecast error of {error}")
        for raced, census in sorted({result[:2] for result in results}):
            cells = [result[2] for result in results if result[:2] == (raced, census)]
            print(
                f"race {raced}, census {census}: {len(cells)} runs, {np.mean(cells):.1%} of cells"
            )
