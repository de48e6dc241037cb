"""What else could produce the gain? Each test states what the paper's account needs."""

from dataclasses import replace
from functools import reduce
from operator import add

import numpy as np
import pytest

from harness import Site, Steer
from harness.analysis.calibration import best_scale, brier
from harness.stats import Verdict, all_of, bootstrap, mean, rank, rate_change

from .margins import BRIER_MARGIN, ENTROPY_MARGIN, LD_MARGIN
from .marks import on_facts_unless_full
from .rivals import shown
from .rules import share

pytestmark = pytest.mark.rival

RANDOM_DIRECTIONS, RANDOM_DIRECTIONS_WHEN_FULL = 40, 200
NORM_ITEMS = 24


@pytest.mark.claim("more-factual", section="5.3")
def test_the_right_answer_becomes_likelier(trial, suppressors, expect):
    """Ablation makes the right answer likelier, not just likelier than the foil."""
    intact, ablated = trial.outcomes(suppressors)
    gain = mean(ablated.target_logprob - intact.target_logprob, trial.items)
    before, after = (mean(side.top_is_target, trial.items).value for side in (intact, ablated))
    expect(
        trial.unless_at_chance(gain.above(ENTROPY_MARGIN), intact, ablated),
        beside={"top-1 accuracy": f"{before:.1%} to {after:.1%}"},
    )


@pytest.mark.claim("removal-not-injection", section="4.3, 5.3")
def test_the_gain_comes_from_removing_the_heads(make_trial, model, suppressors, expect):
    """The gain comes from removing the heads, not from the constant that folded zero leaves."""
    trial = make_trial(model)
    sites = [Site("z", head.layer, [head.number]) for head in suppressors]
    constant = reduce(add, (Steer(site, model.folded_constant(site)) for site in sites))
    parts = {
        "true zero": lambda: trial.using("zero").gain(suppressors),
        "resample": lambda: trial.using("resample").gain(suppressors),
        "the constant alone": lambda: trial.changes(lambda _: [constant])[0],
    }
    whole = trial.gain(suppressors)
    shares = {name: share(part, whole, trial.items) for name, part in parts.items()}
    findings = {name: part.above(0.5) for name, part in shares.items()}
    findings["the constant alone"] = shares["the constant alone"].below(0.5)
    expect(all_of(findings), beside={name: s for name, s in shares.items() if s.interval})


@pytest.mark.claim("beyond-temperature", section="5.1, 7")
def test_the_gain_is_more_than_a_temperature(make_trial, model, ablation, suppressors, expect):
    """The gain is more than a rescaling of the logits, which any lower temperature would give."""
    trial = make_trial(model, ablation, holding_out=True)
    fit = trial.on_selection().sample()
    sides = zip(fit.outcomes(suppressors), trial.outcomes(suppressors), strict=True)
    intact, ablated = (np.concatenate([a.logit_diff, b.logit_diff]) for a, b in sides)
    items, split = np.concatenate([fit.items, trial.items]), len(fit.items)

    def left(score):
        """Both splits are resampled, since the fitted scale has an error of its own."""

        def statistic(rows):
            fitted, judged = rows[rows < split], rows[rows >= split]
            rescaled = best_scale(intact[fitted], ablated[fitted]) * intact[judged]
            return (weight[judged] @ (score(ablated[judged]) - score(rescaled))) / (
                weight[judged].sum() or 1
            )

        return replace(bootstrap(statistic, items), n=len(set(trial.items)))

    _, item, rows_of_item = np.unique(items, return_inverse=True, return_counts=True)
    weight = 1 / rows_of_item[item]
    scale = best_scale(intact[:split], ablated[:split])
    gain, calibration = left(lambda gaps: gaps), left(lambda gaps: -brier(gaps))
    expect(
        all_of({"LD left": gain.above(LD_MARGIN), "Brier left": calibration.above(BRIER_MARGIN)}),
        beside={"fitted scale": f"{scale:.3f}", "LD left": gain, "Brier left": calibration},
    )


@pytest.mark.claim("beyond-random-direction", section="5.3")
@on_facts_unless_full
def test_the_gain_beats_random_directions(trial, suppressors, expect):
    """The ablation gains more than adding a random vector as long as the change that it makes."""
    site = Site("attn_out", suppressors[0].layer)
    length = typical_change(trial.on_selection().sample(NORM_ITEMS), suppressors, site)
    count = RANDOM_DIRECTIONS_WHEN_FULL if trial.full else RANDOM_DIRECTIONS
    vectors = np.random.default_rng(0).normal(size=(count, trial.model.shape.width))
    rivals = [Steer(site, length * vector / np.linalg.norm(vector)) for vector in vectors]
    ranking = rank(
        trial.gain(suppressors),
        trial.items,
        rivals,
        lambda some, rows: trial.rows(rows).changes(lambda _: some),
        top=0.05,
        margin=LD_MARGIN,
        census=trial.full,
    )
    expect(ranking.finding, **shown(ranking, suppressors))


def typical_change(trial, heads, site):
    """The root mean square length of what the ablation adds to a site, per token after BOS."""
    before, after = np.concatenate(trial.path(site)), np.concatenate(trial.path(site, heads))
    return float(f"{np.sqrt(((after - before) ** 2).sum(axis=1).mean()):.3g}")


@pytest.mark.claim("repairs-errors", section="1, 5.6")
def test_ablation_repairs_errors(pooled, suppressors, expect):
    """The gain reaches the prompts that the intact model gets wrong."""
    intact, ablated = pooled.outcomes(suppressors)
    wrong, gain = intact.logit_diff < 0, ablated.logit_diff - intact.logit_diff
    accuracy = rate_change(intact.logit_diff > 0, ablated.logit_diff > 0, pooled.items)
    repair = mean(gain[wrong], pooled.items[wrong]).above(LD_MARGIN)
    if repair.verdict == Verdict.SUPPORTED:
        # Mere damage pulls every logit difference toward 0, and so "gains" on the wrong ones.
        overall = mean(gain, pooled.items).above(0)
        if overall.verdict != Verdict.SUPPORTED:
            repair = all_of({"on wrong prompts": repair, "on all prompts": overall})
    expect(repair, beside={"change in accuracy on all prompts": accuracy})
