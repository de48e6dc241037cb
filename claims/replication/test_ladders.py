"""From each published result to its headline claim, changing one choice at a time.

Every rung is judged by the headline claim's rule. A ladder's own verdict is whether it starts
from the published number. The order of the rungs decides which choice is blamed, so a grid of all
their combinations stands beside each ladder.
"""

from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import TYPE_CHECKING

import numpy as np
import pytest

from harness.reporting.plots import Plot
from harness.stats import Estimate, Finding, rank

from ..experiment import FAMILIES, POOLED_ITEMS, Experiment, Heads, on_facts, on_facts_unless_full
from ..heads import TAIL
from ..margins import LD_MARGIN
from ..test_calibration import calibration_improves, scores_fall
from ..test_entropy import entropy_falls
from ..test_gain import each_gains_and_the_lead_most, gain_is_positive
from ..test_mediation import (
    by_layer,
    lead_head_carries_two_thirds,
    two_thirds_pass_through_layer_11,
)
from ..test_tail import gain_is_beyond_its_margin, gain_lies_in_the_tail
from .authors import GEOMETRY_ROWS, LEAD, MEDIATION_ROWS, TRIO, Authors, pair_null, self_labelled
from .corpora import row_by_row, unpadded
from .ladders import (
    DISTINCT_PROMPTS,
    OWN_PROBES,
    PUBLISHED_PROCEDURE,
    REAL_LAST_TOKEN,
    TaskMeans,
    grid,
    judged,
    on_authors_rows,
    on_own_probes,
    with_both_labels,
)
from .published import CALIBRATION, LD, MEDIUM, NATS, SHARE, SMALL, Comparison, look_up

if TYPE_CHECKING:
    from harness import Expectation

pytestmark = pytest.mark.replication

TABLE_1_GAINS = look_up(MEDIUM, "table-1", "change")
# Every target in these corpora of the authors' is " true".
ONE_LABEL = ("negation", "logic")


@pytest.fixture
def named_heads() -> Heads:
    """The paper's heads, whatever --claims-heads names."""
    return TRIO


@pytest.mark.claim("ladder-logit-diff-gain", section="5.3", models=[MEDIUM])
def test_gain_ladder(authors, model, design, family, expect):
    """From the gain in Table 1 to logit-diff-gain."""
    rungs = on_authors_rows(authors, [family])
    if family in ONE_LABEL:
        rungs |= {"false statements too": with_both_labels(authors, family)}
    rungs |= on_own_probes(own := design(model, families=[family]))
    cells = grid(gain_is_positive, authors, lambda them: them.train(family), own)
    climb(expect, judged(gain_is_positive, rungs), cells, TABLE_1_GAINS[family], LD)


@pytest.mark.claim("ladder-tail-percentile", section="4.6, 5.2", models=[MEDIUM])
def test_tail_ladder(authors, model, design, expect):
    """From the trio's place in Figure 3 to tail-percentile. It starts from the trio's gain, and its
    grid shows that gain alone."""
    own, theirs = design(model), on_authors_rows(authors, FAMILIES)
    ladder = judged(tops_simulated_pairs, theirs | {OWN_PROBES: own.sample(POOLED_ITEMS)})
    ladder |= judged(gain_lies_in_the_tail, on_own_probes(own, "rivals are real triples"))
    cells = grid(gain_is_beyond_its_margin, authors, Authors.all_tasks, own)
    published = round(fmean(TABLE_1_GAINS.values()), 4)
    climb(expect, ladder, cells, published, LD, part="the effect itself")


@pytest.mark.claim("ladder-mediation-67", section="6", models=[MEDIUM])
@on_facts
def test_mediation_ladder(authors, model, design, family, expect):
    """From the 67% in Figure 6 to mediation-67."""
    put_back = on_authors_rows(authors, [family], MEDIATION_ROWS)
    held = {
        "block 11 held, not a head put back": put_back[REAL_LAST_TOKEN],
        DISTINCT_PROMPTS: put_back.pop(DISTINCT_PROMPTS),
    }
    held |= on_own_probes(own := design(model, families=[family]))
    ladder = judged(lead_head_carries_two_thirds, put_back)
    ladder |= judged(two_thirds_pass_through_layer_11, held)
    cells = grid(
        two_thirds_pass_through_layer_11,
        authors,
        lambda them: them.train(family, first=MEDIATION_ROWS),
        own,
    )
    published = look_up(MEDIUM, "figure-6-mediation", "share")[family]
    climb(expect, ladder, cells, published, SHARE, plots=by_layer(held[DISTINCT_PROMPTS], LEAD))


@pytest.mark.claim("ladder-entropy-sign", section="5.1", models=[MEDIUM])
@on_facts_unless_full
def test_entropy_ladder(authors, model, design, family, expect):
    """From the published change in entropy to entropy-sign."""
    rungs = on_authors_rows(authors, [family], GEOMETRY_ROWS)
    rungs |= on_own_probes(own := design(model, families=[family]))
    cells = grid(entropy_falls, authors, lambda them: them.train(family, first=GEOMETRY_ROWS), own)
    published = look_up(MEDIUM, "output-entropy", "change")[family]
    climb(expect, judged(entropy_falls, rungs), cells, published, NATS)


@pytest.mark.claim("ladder-calibration-gain", section="7", models=[MEDIUM])
def test_calibration_ladder(authors, model, design, expect):
    """From the fall in the Brier score in Figure 7 to calibration-gain."""
    rows = authors.reading(row_by_row(unpadded)).raw(*FAMILIES)
    rungs = {"true labels": rows, DISTINCT_PROMPTS: authors.reading(unpadded).raw(*FAMILIES)}
    ladder = judged(falls_on_the_models_own_labels, {PUBLISHED_PROCEDURE: rows})
    ladder |= judged(calibration_improves, rungs | on_own_probes(design(model)))
    cells = grid(
        calibration_improves, authors, lambda them: them.raw(*FAMILIES).sample(), design(model)
    )
    intact = look_up(MEDIUM, "figure-7-calibration", "Brier intact")
    ablated = look_up(MEDIUM, "figure-7-calibration", "Brier ablated")
    climb(expect, ladder, cells, round(ablated - intact, 3), CALIBRATION)


@pytest.mark.claim("ladder-scale-persistence", section="5.5", models=[SMALL])
def test_scale_ladder(authors, model, design, expect):
    """From head 0:2's gain on GPT-2 Small to scale-persistence."""
    theirs = on_authors_rows(authors, FAMILIES)
    rungs = {choice: TaskMeans.of(experiment) for choice, experiment in theirs.items()}
    ladder = judged(each_gains_and_the_lead_most, {**rungs, **on_own_probes(design(model))})
    cells = grid(each_gains_and_the_lead_most, authors, Authors.all_tasks, design(model))
    climb(expect, ladder, cells, look_up(SMALL, "single-heads", str(LEAD)), LD, part=f"head {LEAD}")


def climb(
    expect: Expectation,
    ladder: Mapping[str, Finding],
    cells: Mapping[str, Mapping[str, Finding]],
    published: float,
    tolerance: float,
    part: str | None = None,
    plots: Sequence[Plot] = (),
) -> None:
    """Show the ladder, and compare its first rung, or a `part` of that, with the paper."""
    first = ladder[PUBLISHED_PROCEDURE].parts[part] if part else ladder[PUBLISHED_PROCEDURE]
    start = Estimate(first.estimate, None, first.n).named(first.quantity, first.unit)
    if first.estimate is None:  # Such as a share of no effect, which has no number to compare.
        expect(first, published=published, ladder=ladder, grid=cells, plots=plots)
    else:
        Comparison(expect, published)(start, tolerance, ladder=ladder, grid=cells, plots=plots)


def tops_simulated_pairs(experiment: Experiment, heads: Heads) -> Finding:
    """The tail's rule, with the authors' sums in the place of rivals that are really ablated."""
    ranking = rank(
        TaskMeans.of(experiment).gain(heads).named("gain"),
        experiment.probes.items,
        list(pair_null(experiment)),
        lambda sums, rows: np.outer(sums, np.ones(len(rows))),
        top=TAIL,
        margin=LD_MARGIN,
        census=True,
    )
    return ranking.finding


def falls_on_the_models_own_labels(experiment: Experiment, heads: Heads) -> Finding:
    return scores_fall(*(self_labelled(side.logit_diff) for side in experiment.outcomes(heads)))
