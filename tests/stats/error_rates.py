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


def race_against_census(runs):
    """Each run's two verdicts and the share of cells raced, for ranks from middling to clear."""
    world = World(np.random.default_rng(0), true=True)
    for _ in range(runs):
        truths = np.r_[world.rng.uniform(0, 5), world.rng.normal(size=286)]
        effects = 2 + truths[:, None] + world.noise(100, 287)
        (raced, asked), (census, _) = (
            rank_table(effects, twins(100), census=c) for c in (False, True)
        )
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
    results = list(race_against_census(1000))
    for pair in sorted({(raced, census) for raced, census, _ in results}):
        cells = [cells for *verdicts, cells in results if tuple(verdicts) == pair]
        print(f"race {pair[0]}, census {pair[1]}: {len(cells)} runs, {np.mean(cells):.1%} of cells")
