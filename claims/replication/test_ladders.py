"""From each published result to its headline claim, changing one choice at a time.

Every rung is judged by the headline claim's rule. A ladder's own verdict is whether it starts
from the published number.
"""

import numpy as np
import pytest

from harness.analysis.calibration import brier
from harness.stats import mean, rank, reproduces

from .. import test_calibration, test_entropy, test_gain, test_mediation, test_tail
from ..margins import BRIER_MARGIN, LD_MARGIN
from ..marks import on_facts, on_facts_unless_full
from ..trial import FAMILIES
from . import rungs
from .authors import GEOMETRY_ROWS, LEAD, MEDIATION_ROWS, TRIO, pair_null, self_labelled
from .corpora import row_by_row, unpadded
from .published import CALIBRATION, LD, MEDIUM, NATS, SHARE, SMALL, look_up
from .rungs import DISTINCT_PROMPTS, OWN_PROBES, PUBLISHED_PROCEDURE, REAL_LAST_TOKEN, judged

pytestmark = pytest.mark.replication

TABLE_1_GAINS = look_up(MEDIUM, "table-1", "change")
# Every target in these corpora of the authors' is " true".
ONE_LABEL = ("negation", "logic")


@pytest.fixture
def named_heads():
    """The paper's heads, whatever --claims-heads names."""
    return TRIO


@pytest.fixture
def climb(expect):
    def judge(ladder, published, tolerance, start=None):
        start = start or ladder[PUBLISHED_PROCEDURE]
        finding = reproduces(start.estimate, published, tolerance, start.n)
        expect(finding, published=published, ladder=ladder)

    return judge


@pytest.mark.claim("ladder-logit-diff-gain", section="5.3", models=[MEDIUM])
def test_gain_ladder(authors, model, make_trial, family, climb):
    """From the gain in Table 1 to logit-diff-gain."""
    trials = rungs.on_authors_rows(authors, [family])
    if family in ONE_LABEL:
        trials["false statements too"] = rungs.with_both_labels(authors, family)
    trials |= rungs.on_own_probes(make_trial(model, families=[family]))
    ladder = judged(test_gain.test_ablation_raises_the_logit_difference, trials)
    climb(ladder, TABLE_1_GAINS[family], LD)


def among_simulated_pairs(trial):
    """The tail's rule, with the authors' sums in the place of rivals that are really ablated."""
    ranking = rank(
        rungs.TaskMeans.of(trial).gain(TRIO),
        trial.items,
        pair_null(trial),
        lambda sums, rows: np.outer(sums, np.ones(len(rows))),
        top=test_tail.TAIL,
        margin=LD_MARGIN,
        census=True,
    )
    return ranking.finding


@pytest.mark.claim("ladder-tail-percentile", section="4.6, 5.2", models=[MEDIUM])
@on_facts
def test_tail_ladder(authors, model, make_trial, family, climb):
    """From the trio's place in Figure 3 to tail-percentile. The estimate is the trio's gain."""
    own, theirs = make_trial(model, families=[family]), rungs.on_authors_rows(authors, [family])
    alone = theirs.pop(PUBLISHED_PROCEDURE)
    simulated = {PUBLISHED_PROCEDURE: authors.all_tasks(), f"{family} alone": alone}
    simulated |= theirs | {OWN_PROBES: own}
    real = rungs.on_own_probes(own, "rivals are real triples")
    ladder = {choice: among_simulated_pairs(trial) for choice, trial in simulated.items()}
    ladder |= judged(test_tail.test_the_suppressors_lie_in_the_tail, real)
    climb(ladder, round(np.mean(list(TABLE_1_GAINS.values())), 4), LD)


@pytest.mark.claim("ladder-mediation-67", section="6", models=[MEDIUM])
@on_facts
def test_mediation_ladder(authors, model, make_trial, family, climb):
    """From the 67% in Figure 6 to mediation-67. Where the lead head has no clear gain to share
    out, a rung's estimate is that gain."""
    put_back = rungs.on_authors_rows(authors, [family], MEDIATION_ROWS)
    held = {
        "block 11 held, not a head put back": put_back[REAL_LAST_TOKEN],
        DISTINCT_PROMPTS: put_back.pop(DISTINCT_PROMPTS),
    }
    held |= rungs.on_own_probes(make_trial(model, families=[family]))
    ladder = judged(test_mediation.test_the_lead_head_carries_two_thirds, put_back)
    ladder |= judged(test_mediation.test_two_thirds_of_the_effect_pass_through_layer_11, held)
    climb(ladder, look_up(MEDIUM, "figure-6-mediation", "share")[family], SHARE)


@pytest.mark.claim("ladder-entropy-sign", section="5.1", models=[MEDIUM])
@on_facts_unless_full
def test_entropy_ladder(authors, model, make_trial, family, climb):
    """From the published change in entropy to entropy-sign."""
    trials = rungs.on_authors_rows(authors, [family], GEOMETRY_ROWS)
    trials |= rungs.on_own_probes(make_trial(model, families=[family]))
    ladder = judged(test_entropy.test_ablation_lowers_output_entropy, trials)
    climb(ladder, look_up(MEDIUM, "output-entropy", "change")[family], NATS)


@pytest.mark.claim("ladder-calibration-gain", section="7", models=[MEDIUM])
def test_calibration_ladder(authors, model, make_trial, climb):
    """From the fall in the Brier score in Figure 7 to calibration-gain."""
    rows = authors.but(read=row_by_row(unpadded)).raw(*FAMILIES)
    before, after = (brier(self_labelled(side.logit_diff)) for side in rows.outcomes(TRIO))
    trials = {"true labels": rows, DISTINCT_PROMPTS: authors.but(read=unpadded).raw(*FAMILIES)}
    trials |= rungs.on_own_probes(make_trial(model))
    ladder = {PUBLISHED_PROCEDURE: mean(before - after, rows.items).above(BRIER_MARGIN)}
    ladder |= judged(test_calibration.test_ablation_improves_calibration, trials)
    high, low = (
        look_up(MEDIUM, "figure-7-calibration", f"Brier {s}") for s in ("intact", "ablated")
    )
    climb(ladder, round(high - low, 3), CALIBRATION)


@pytest.mark.claim("ladder-scale-persistence", section="5.5", models=[SMALL])
def test_scale_ladder(authors, model, make_trial, climb):
    """From head 0:2's gain on GPT-2 Small to scale-persistence. A rung shows its deciding part."""
    theirs = rungs.on_authors_rows(authors, FAMILIES)
    trials = {choice: rungs.TaskMeans.of(trial) for choice, trial in theirs.items()}
    trials |= rungs.on_own_probes(make_trial(model))
    ladder = judged(test_gain.test_the_same_heads_act_alike_at_other_sizes, trials)
    published = look_up(SMALL, "single-heads", str(LEAD))
    climb(ladder, published, LD, start=ladder[PUBLISHED_PROCEDURE].parts[str(LEAD)])
