"""What else could produce the gain? Each test states what the paper's account needs."""

from functools import reduce
from operator import add

import numpy as np
import pytest

from harness import Intact, Intervention, Site, Steer, Values
from harness.stats import all_of, mean, rate, rate_change

from . import plots
from .calibration import best_scale, beyond_scale, explained_by_scale, is_right, squared_error
from .experiment import POOLED_ITEMS, Experiment, Heads, also_on, on_facts_unless_full
from .heads import rank_among
from .margins import ENTROPY_MARGIN, LD_MARGIN, NEGLIGIBLE_BRIER, NEGLIGIBLE_GAIN
from .rules import provided, sampled

pytestmark = pytest.mark.rival

RANDOM_DIRECTIONS, RANDOM_DIRECTIONS_WHEN_FULL = 40, 200
NORM_ITEMS = 24


@pytest.mark.claim("more-factual", section="5.3")
@also_on("pararel")
def test_the_right_answer_becomes_likelier(experiment, suppressors, expect):
    """Ablation makes the right answer likelier, not just likelier than the foil."""
    intact, ablated = experiment.outcomes(suppressors)
    change = mean(ablated.target_logprob - intact.target_logprob)
    expect(
        experiment.unless_at_chance(change.positive(ENTROPY_MARGIN), suppressors),
        beside=[
            sampled(rate(intact.top_is_target)),
            sampled(rate_change(intact.top_is_target, ablated.top_is_target)),
        ],
    )


@pytest.mark.claim("removal-not-injection", section="4.3, 5.3")
def test_the_gain_comes_from_removing_the_heads(design, model, suppressors, expect):
    """The gain comes from removing the heads, not from the constant that folded zero leaves."""
    experiment, quantity = design(model), "share of the folded-zero gain"
    gain = experiment.gain(suppressors)
    zero = experiment.share_from(experiment.using("zero").ablate(suppressors), of=gain)
    resample = experiment.share_from(experiment.using("resample").ablate(suppressors), of=gain)
    constant = experiment.share_from(adding_the_constant(experiment, suppressors), of=gain)
    parts = {
        "true zero": zero.named(quantity).above(0.5),
        "resample": resample.named(quantity).above(0.5),
        "the constant alone": constant.named(quantity).below(0.5),
    }
    expect(all_of(parts))


@pytest.mark.claim("beyond-temperature", section="5.1, 7")
def test_the_gain_is_more_than_a_temperature(design, model, ablation, suppressors, expect):
    """The gain is more than a rescaling of the logits, which any lower temperature would give."""
    experiment = design(model, ablation, holding_out=True)
    fit = logit_diffs(experiment.on_selection().sample(POOLED_ITEMS), suppressors)
    judged = logit_diffs(experiment, suppressors)
    gain = beyond_scale(np.positive, fit, judged).named("gain left after rescaling", "logits")
    brier = beyond_scale(squared_error, fit, judged).named("change in Brier score left after it")
    parts = {
        "logit difference": gain.positive(NEGLIGIBLE_GAIN),
        "Brier score": brier.negative(NEGLIGIBLE_BRIER),
    }
    expect.note({"fitted scale": (scale := best_scale(*fit))})
    expect(
        all_of(parts).named("change left after the best rescaling of the intact logits"),
        beside=[explained_by_scale(scale, *judged)],
    )


@pytest.mark.claim("beyond-random-direction", section="5.3")
@on_facts_unless_full
def test_the_gain_beats_random_directions(experiment, suppressors, expect):
    """The ablation gains more than adding a random vector as long as the change that it makes."""
    rivals = random_pushes_like(experiment, suppressors)
    size = mean(experiment.gain(suppressors)).above(LD_MARGIN)
    sample = experiment.sample()
    ranking = rank_among(sample, suppressors, rivals, top=0.05, margin=LD_MARGIN, size=size)
    expect(
        ranking.finding.named("percentile of the gain among random directions"),
        plots=plots.among_rivals(ranking, suppressors),
    )


@pytest.mark.claim("repairs-errors", section="1, 5.6")
def test_ablation_repairs_errors(pooled, suppressors, expect):
    """The gain reaches the prompts that the intact model gets wrong."""
    before, after = logit_diffs(pooled, suppressors)
    gain = after - before
    repair = mean(gain[before < 0]).named("gain on the prompts that the intact model gets wrong")
    # Mere damage pulls every logit difference toward 0, and so "gains" on the wrong ones.
    overall = mean(gain).positive(NEGLIGIBLE_GAIN)
    expect(
        provided(repair.positive(LD_MARGIN), "on all prompts", overall),
        beside=[sampled(rate_change(is_right(before), is_right(after)))],
    )


def logit_diffs(experiment: Experiment, heads: Heads) -> list[Values]:
    """Intact, and with the heads ablated."""
    return [run.logit_diff for run in experiment.measure([Intact(), experiment.ablate(heads)])]


def adding_the_constant(experiment: Experiment, heads: Heads) -> Intervention:
    """Adds what folded zero leaves in the heads' place, and leaves the heads at work."""
    sites = [Site("z", head.layer, [head.number]) for head in heads]
    pushes: list[Intervention] = [Steer(s, experiment.model.folded_constant(s)) for s in sites]
    return reduce(add, pushes)


def random_pushes_like(experiment: Experiment, heads: Heads) -> list[Steer]:
    """Their length is the root mean square, per token after BOS, of what the ablation has added to
    the stream by the end of the deepest head's attention."""
    layer, sample = max(h.layer for h in heads), experiment.on_selection().sample(NORM_ITEMS)
    site = Site("attn_out", layer)
    sites = [site, Site("resid_pre", layer)][: 1 + any(head.layer < layer for head in heads)]
    changes = (
        np.concatenate(sample.paths(s, heads)) - np.concatenate(sample.paths(s)) for s in sites
    )
    added = np.sum(list(changes), axis=0)
    length = float(f"{np.sqrt((added**2).sum(axis=1).mean()):.3g}")
    count = RANDOM_DIRECTIONS_WHEN_FULL if experiment.full else RANDOM_DIRECTIONS
    vectors = np.random.default_rng(0).normal(size=(count, experiment.model.shape.width))
    return [Steer(site, length * vector / np.linalg.norm(vector)) for vector in vectors]
