"""The claims' shortcuts measure less, and reach the verdict that all measurements would."""

import pytest

from claims.experiment import BUNDLED_PROBES, FAMILIES, Design
from claims.heads import above_the_rest_or_beaten, each_above_the_rest, sweep_layer_0
from harness import Head, load_probes
from harness.stats import mean
from tests.support.staged import StagedModel
from tests.support.worlds import TRIO, World

PROBES = {family: load_probes(BUNDLED_PROBES[family]) for family in FAMILIES}


def staged(full=False, **world):
    return Design(PROBES, selects_heads=False, full=full)(StagedModel(World(**world), frozenset()))


@pytest.mark.parametrize(
    ("gain", "full", "items"), [(1, False, 100), (-1, False, 100), (0, False, 416), (1, True, 416)]
)
def test_only_a_verdict_beyond_doubt_stops_at_the_first_look(gain, full, items):
    head = Head(0, 0)
    experiment = staged(full, gains={head: gain})
    assert experiment.in_two_looks(lambda e: mean(e.gain(head)).above(0)).n == items


@pytest.mark.parametrize(
    ("rivals_gain", "verdict", "heads"), [(0, "supported", 16), (0.3, "refuted", 4)]
)
def test_a_sweep_stops_only_once_a_head_has_won(rivals_gain, verdict, heads):
    experiment = staged(gains=TRIO | {Head(0, 9): rivals_gain}).on("facts").sample()
    finding, gains = above_the_rest_or_beaten(experiment, list(TRIO))
    whole = each_above_the_rest(sweep_layer_0(experiment, list(TRIO)), list(TRIO))
    assert (finding.verdict, whole.verdict, len(gains)) == (verdict, verdict, heads)
    assert all(name.endswith("measured") == (heads < 16) for name in finding.parts)
    assert finding.p_against >= whole.p_against * (1 - 1e-9)
