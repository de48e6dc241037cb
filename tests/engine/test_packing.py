"""A prompt's values do not depend on what it is packed with."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import harness
from harness import Ablate, Hold, Intact, Patch, PathPatch, Probes, Site
from harness.engine.edits import Edit
from harness.engine.forest import Forest
from harness.probes.tokenise import Row

REFERENCE = Probes.from_tokens([[0, 5, 6, 7], [0, 6], [0, 7, 7, 5, 5]], [8] * 3, [9] * 3)
INTERVENTIONS = [
    Intact(),
    Ablate("0:1", "folded-zero"),
    Ablate("1:0,2:3", "mean", reference=REFERENCE),
    Ablate("1:2", "resample", reference=REFERENCE),
    Ablate("1:1", "zero", positions="last"),
    Ablate("0:3", "zero", positions="first-half") + Hold(1),
    Patch(Site("resid_post", 1), positions="last"),
    PathPatch(Ablate("0:0", "mean", reference=REFERENCE), Site("z", 2, [1])),
]
# Few distinct tokens, so that prompts often share a prefix or repeat.
prompts = st.lists(st.integers(5, 7), min_size=1, max_size=9).map(lambda tokens: [0, *tokens])


def probes_of(batch):
    corrupts = [[0, *prompt[:0:-1]] for prompt in batch]
    targets = [[8, 9][: 1 + sum(prompt) % 2] for prompt in batch]
    return Probes.from_tokens(batch, targets, [10] * len(batch), corrupts=corrupts)


def values(model, batch, interventions):
    results = model.measure(probes_of(batch), interventions)
    return np.array([[r.logit_diff, r.target_logprob, r.entropy] for r in results])


@pytest.fixture(scope="session")
def by_budget(folder):
    return [harness.load_model(folder, memory_mb=size) for size in (0.001, 0.1, 1024)]


@settings(max_examples=25)
@given(
    batch=st.lists(prompts, min_size=1, max_size=8),
    interventions=st.lists(st.sampled_from(INTERVENTIONS), min_size=1, max_size=4),
    budget=st.integers(0, 2),
)
def test_order_duplicates_batch_size_and_neighbours_change_nothing(
    model, by_budget, batch, interventions, budget
):
    alone = [np.dstack([values(model, [p], [each]) for p in batch])[0] for each in interventions]
    together = values(by_budget[budget], batch + batch[::-1], interventions)
    np.testing.assert_allclose(together, np.dstack([alone, np.flip(alone, 2)]), atol=1e-4)


def test_short_and_long_prompts_score_the_same_together_and_alone(model, plain):
    random = np.random.default_rng(0)
    lengths = [3, 9, 200, 4, 130, *[5] * 30]
    batch = [[0, *random.integers(5, 99, length - 1).tolist()] for length in lengths]
    (together,) = model.measure(Probes.from_tokens(batch, [8] * 35, [9] * 35), [Intact()])
    alone = [plain.run(prompt)[0][-1, 8] for prompt in batch]
    np.testing.assert_allclose(together.target_logprob, alone, atol=1e-3)


@given(st.lists(prompts, min_size=1, max_size=10))
def test_each_distinct_prefix_is_one_node(batch):
    forest = Forest()
    for prompt in batch:
        forest.add(Row(tuple(prompt)), (), (), through=2)
    assert len(forest) == len({tuple(p[: end + 1]) for p in batch for end in range(len(p))})


def test_a_run_starts_at_its_first_edited_layer_and_position():
    forest, row = Forest(), Row((0, 5, 6))
    path = forest.add(row, (), (Edit(Site("z", 2), "last", None),), through=3)
    assert [(forest.first[node], forest.last[node]) for node in path] == [(0, 3), (0, 3), (2, 3)]
    assert forest.last[forest.twin[path[-1]]] == 1
    assert len(forest) == 4


def test_no_probes_or_no_interventions_give_empty_results(model, probes):
    assert model.measure(probes[:0], [Intact()])[0].logit_diff.shape == (0,)
    assert model.measure(probes, []) == []
