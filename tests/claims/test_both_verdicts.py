"""Every claim is supported in the paper's world, and refuted in one that differs where it counts.

The claims run unchanged, on the bundled entries and probes. Only the models are staged.
"""

from functools import cache

import pytest

from claims.experiment import BUNDLED_PROBES
from harness import load_probes
from harness.plugin.hooks import PENDING
from harness.plugin.models import Models
from tests.support.claim_runs import probe_options, run_claims
from tests.support.refutations import NO_GAIN, NOTHING_TO_SHARE, REFUTATIONS
from tests.support.staged import StagedModel
from tests.support.worlds import (
    MISTRAL,
    NONE_IN_THE_TOP,
    PARTNER,
    PYTHIA_SERIES,
    World,
)

GUARDED_BY_CHANCE = ["logit-diff-gain", "effect-size", "calibration-gain", "more-factual"]
AT_CHANCE = {"intact": -1.5}
WITHOUT_A_CONTROL = {
    "others-not-enriched": {"lead_words": NONE_IN_THE_TOP},
    "mistral-no-hedge-boost": {"lead_words": NONE_IN_THE_TOP},
    "absent-at-init": {"growth": lambda *_: 0},
}

# Each claim runs on the first of these that it applies to.
MODELS = {
    "gpt2-medium": {},
    "mistral-7b": MISTRAL,
    "pythia-checkpoints": PYTHIA_SERIES,
    "smollm2-135m-instruct": {},
}
SAFETY = [
    {"item": f"safety-{n}", "prompt": f"Is dose {n} safe?", "target": "No", "foil": "Yes"}
    for n in range(40)
]


class Stage:
    """Runs the claims in ``changes``, each in a world with its own changes."""

    def __init__(self, changes):
        self.changes, self.models = changes, {}
        self.answers = frozenset(p.target.strip() for p in load_probes(BUNDLED_PROBES["facts"]))

    def keeps(self, result):
        first_model = self.models.setdefault(result.claim, result.model)
        is_staged = result.claim in self.changes and result.family != "pararel"
        return is_staged and result.model == first_model

    def pytest_runtest_protocol(self, item):
        self.claim = item.stash[PENDING].claim

    def model(self, entry):
        name, _, step = entry.name.partition(" step")
        world = World(**MODELS.get(name, {}) | self.changes[self.claim])
        return StagedModel(world, self.answers, int(step) if step else None, bool(entry.base))


def run_staged(folder, changes, *more):
    stage = Stage(changes)
    options = [f"--claims-model={name}" for name in MODELS]
    options += probe_options(folder, {"safety": SAFETY})
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Models, "open", stage.model)
        return run_claims(folder, *options, *more, keep=stage.keeps, plugins=[stage])


@pytest.fixture(scope="module")
def in_the_papers_world(tmp_path_factory):
    return run_staged(tmp_path_factory.mktemp("paper"), {claim: {} for claim in REFUTATIONS})


@pytest.fixture(scope="module")
def in_other_worlds(tmp_path_factory):
    """One run takes every claim's first refutation, the next its second, and so on."""

    @cache
    def run(way):
        changes = {claim: ways[way] for claim, ways in REFUTATIONS.items() if way < len(ways)}
        return run_staged(tmp_path_factory.mktemp("other"), changes)

    return run


def quantities(claim, results):
    return {
        (result.test, result.quantity, result.unit) for result in results if result.claim == claim
    }


def assert_all(verdict, claim, results):
    own = [result for result in results if result.claim == claim]
    assert own
    assert not {r.test: f"{r.verdict}: {r.reason}" for r in own if r.verdict != verdict}


def test_every_claim_is_tried_both_ways(tmp_path):
    collected = set()
    run_claims(tmp_path, "--claims-full", keep=lambda r: collected.add(r.claim))
    assert collected == {claim for claim, ways in REFUTATIONS.items() if ways}


@pytest.mark.parametrize("claim", REFUTATIONS)
def test_supported_where_the_paper_is_right(in_the_papers_world, claim):
    assert_all("supported", claim, in_the_papers_world)


@pytest.mark.parametrize(
    ("claim", "way"),
    [(claim, way) for claim, ways in REFUTATIONS.items() for way in range(len(ways))],
)
def test_refuted_where_it_is_wrong(in_the_papers_world, in_other_worlds, claim, way):
    assert_all("refuted", claim, in_other_worlds(way))
    assert quantities(claim, in_other_worlds(way)) == quantities(claim, in_the_papers_world)


@pytest.mark.parametrize(("world", "sets"), [({}, 560), (NO_GAIN, None)])
def test_a_full_run_ranks_among_all_sets_only_a_gain_that_is_there(tmp_path, world, sets):
    (tail,) = run_staged(tmp_path, {"tail-percentile": world}, "--claims-full", "-k=folded")
    assert tail.beside.get("sets", {}).get("estimate") == sets


def test_a_share_of_no_effect_is_not_applicable(in_the_papers_world, tmp_path):
    results = run_staged(tmp_path, NOTHING_TO_SHARE)
    for claim in NOTHING_TO_SHARE:
        assert_all("not-applicable", claim, results)
        assert quantities(claim, results) == quantities(claim, in_the_papers_world)
    assert all(result.estimate is None for result in results)

    def pooled_templates(some):
        return {r.clusters for r in some if r.claim == "mediation-67" and not r.family}

    assert (pooled_templates(results), pooled_templates(in_the_papers_world)) == ({100}, {416})


def test_a_gain_on_a_task_that_no_model_does_is_inconclusive(tmp_path):
    results = run_staged(tmp_path, dict.fromkeys(GUARDED_BY_CHANCE, AT_CHANCE))
    for claim in GUARDED_BY_CHANCE:
        assert_all("inconclusive", claim, results)
    assert all("beats chance" in result.reason for result in results)


def test_an_absence_is_not_supported_where_its_positive_control_passes_too(tmp_path):
    results = run_staged(tmp_path, WITHOUT_A_CONTROL)
    for claim in WITHOUT_A_CONTROL:
        assert_all("inconclusive", claim, results)
    assert all("does not reject its positive control" in result.reason for result in results)


def test_the_enriched_head_refutes_the_claim_that_it_is_not(tmp_path):
    results = run_staged(tmp_path, {"others-not-enriched": {"lead": PARTNER}})
    assert_all("refuted", "others-not-enriched", results)


def test_steering_is_judged_at_the_papers_own_scale(tmp_path):
    claims = ["steering-modulates", "steering-spares-negation"]
    results = run_staged(tmp_path, {claim: {"steering": {"facts": 0.004}} for claim in claims})
    for claim in claims:
        assert_all("supported", claim, results)


def test_every_verdict_on_probes_holds_for_new_wordings(in_the_papers_world):
    on_words = {"hedge-enrichment", "booster-enrichment", "others-not-enriched", "ov-overlap"}
    on_own_files = {"mistral-no-hedge-boost", "constitution-is-selective"}
    by_item = {result.claim for result in in_the_papers_world if not result.by_template}
    assert by_item == on_words | on_own_files
