"""How circuit work is called: what changes no value, what is cached, and what is refused."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import harness
from harness import Ablate, Apply, InputError, Intact, Keep, Patch, PathPatch, Probes, Project, Site
from harness.engine import progress
from harness.probes import ProbeWarning
from tests.engine.test_circuits import PROBES
from tests.support import architectures

SENTENCES = Probes.from_rows({"good": f"The sky is {word}", "bad": "The is"} for word in "ab")
SENDERS = Patch([Site("z", 0, 1), Site("mlp_out", 0), Site("z", 1, 2)], positions=["S2", "last"])
INTERVENTIONS = [
    Ablate(Site("k", 1, 1), by="position"),
    Ablate([Site("mlp_hidden", 2, [3, 9]), Site("q", 0)], by="template", positions="S1+1"),
    Ablate(Site("v", 1), "resample", positions="S2"),
    Keep({"last": "2:1", "S2": "0:2,1:0"}, by="template", reference=PROBES.swapped()),
    PathPatch(SENDERS, [Site("q", 1, 0), Site("v", 2)]),
    PathPatch(SENDERS, [Site("z", 1, 0), Site("z", 2)], through_mlps=True),
    Project(Site("attn_out", 1), np.arange(32)),
    Apply(Site("resid_pre", 2), torch.tanh, positions="last"),
]


@pytest.fixture(scope="module")
def folder(tiny_folder):
    return tiny_folder("llama")


def values(model, probes, interventions):
    return np.array([run.target_logprob for run in model.measure(probes, interventions)])


@pytest.fixture(scope="module", params=["llama", "gpt_neo"])
def by_budget(request, tmp_path_factory):
    """A packed and a padded model, with each row's value under each intervention alone."""
    folder = architectures.save(tmp_path_factory.mktemp("circuit"), request.param)
    models = [harness.load_model(folder, memory_mb=size) for size in (0.001, 0.3, 1024)]
    rows = range(len(PROBES))
    alone = [
        [values(models[0], PROBES[row], [each]).item() for row in rows] for each in INTERVENTIONS
    ]
    return models, np.array(alone)


@settings(max_examples=15)
@given(
    rows=st.lists(st.integers(0, len(PROBES) - 1), min_size=1, max_size=8),
    chosen=st.lists(st.integers(0, len(INTERVENTIONS) - 1), min_size=1, max_size=8),
    budget=st.integers(0, 2),
)
def test_order_duplicates_subsets_and_batch_size_change_nothing(by_budget, rows, chosen, budget):
    models, alone = by_budget
    together = values(models[budget], PROBES[rows], [INTERVENTIONS[index] for index in chosen])
    np.testing.assert_allclose(together, alone[np.ix_(chosen, rows)], atol=1e-4)


def test_generation_under_them_agrees_with_the_likeliest_token(model):
    texts = model.generate(PROBES, INTERVENTIONS, tokens=1)
    runs = model.measure(PROBES, INTERVENTIONS, metrics="top_token")
    decode = model.tokenizer.decode
    assert texts == [[decode([t]).replace("</s>", "") for t in run.top_token] for run in runs]
    longer = model.generate(PROBES[:2], INTERVENTIONS, tokens=3)
    assert longer[3][1] == model.generate(PROBES[1], INTERVENTIONS[3:4], tokens=3)[0][0]


@pytest.mark.parametrize(
    "cut",
    [
        lambda probes: probes[:3][:2],
        lambda probes: probes[:1] + probes[1:2],
        lambda probes: probes.swapped()[:2].swapped(),
    ],
)
def test_a_subsets_reference_is_the_set_that_it_was_cut_from(model, cut):
    whole = values(model, PROBES, [Ablate("0:1")])[:, :2]
    np.testing.assert_allclose(values(model, cut(PROBES), [Ablate("0:1")]), whole, atol=1e-5)
    own = values(model, PROBES[:2], [Ablate("0:1", reference=PROBES[:2])])
    assert np.abs(own - whole).max() > 1e-3


def test_each_is_cached_apart_and_a_second_run_loads_no_weights(folder, model, tmp_path):
    keyed = [*INTERVENTIONS[:-1], Apply(Site("z", 1), torch.tanh, key="tanh")]
    keyed += [Project(Site("attn_out", 1), np.ones(32)), Ablate(Site("k", 1, 1))]
    for each in keyed:
        values(harness.load_model(folder, cache=tmp_path / "new"), PROBES, [each])
    warm = harness.load_model(folder, cache=tmp_path / "new")
    warm.before_loading = lambda: pytest.fail("the weights were loaded")
    cached = [values(warm, PROBES, [each])[0] for each in keyed]
    np.testing.assert_allclose(cached, values(model, PROBES, keyed), atol=1e-4)


def test_the_same_rows_with_other_positions_are_measured_apart(folder, tmp_path):
    model, row = harness.load_model(folder, cache=tmp_path), {"prompt": "The sky is", "foil": "a"}
    one, other = (
        values(
            model,
            Probes.from_rows([row | {"target": "b", "at_X": word}]),
            [Ablate("0:1", "zero", positions="X")],
        )
        for word in ("sky", "is")
    )
    assert abs(one - other) > 1e-3


@pytest.mark.parametrize("key", [None, "version 1"])
def test_the_users_functions_are_cached_only_with_a_key(folder, tmp_path, key):
    model, state = harness.load_model(folder, cache=tmp_path), {}
    applied = Apply(Site("z", 0), lambda rows: rows * state["size"], key=key)
    results = []
    for state["size"] in (1, 2):
        metrics = {"own size": lambda logits, probe: state["size"]}
        (run,) = model.measure(PROBES, [Intact()], metrics=metrics, key=key)
        held = Patch(Site("z", 1), applied)
        results.append([run["own size"][0], *values(model, PROBES[0], [applied, held]).ravel()])
    assert list(np.isclose(*results)) == [key is not None] * 3


@pytest.mark.parametrize(
    ("cell", "token"),
    [("sky", 2), ("sky#2", 6), ("sky is#2", 7), ("3", 3), (3.0, 3), ("-1", -1), ("#1", 1)],
)
def test_a_position_is_a_words_last_token_or_an_index(model, cell, token):
    row = {"prompt": "The sky is blue and sky is skyblue", "target": "a", "foil": "b", "At X": cell}
    probes, site = Probes.from_rows([row]), [Site("resid_pre", 1)]
    expected = model.activations(probes, site, positions=[token])
    np.testing.assert_allclose(model.activations(probes, site, positions="x"), expected, atol=1e-5)


def test_a_word_of_several_tokens_is_at_its_last_and_token_ids_take_indices(model):
    row = {"prompt": "The zebra is", "target": "a", "foil": "b", "at_X": "zebra"}
    text, site = Probes.from_rows([row]), [Site("resid_pre", 1)]
    ids = Probes.from_tokens([model.tokenise(text)[0].prompt], [5], [6], positions={"X": [-2]})
    found = [model.activations(p, site, positions="X") for p in (text, ids)]
    expected = model.activations(text, site, positions="last-1")
    np.testing.assert_allclose(found, [expected, expected], atol=1e-5)


def placed(cell):
    return Probes.from_rows([{"prompt": "The 3 skies", "target": "a", "foil": "b", "at_X": cell}])


@pytest.mark.parametrize(
    ("probes", "intervention", "message"),
    [
        (placed("sk"), lambda: Ablate("0:1", positions="X"), "'sk', which is neither a word"),
        (placed("The#2"), lambda: Ablate("0:1", positions="X"), "neither a word"),
        (placed("1"), lambda: Ablate("0:1", positions="X+90"), r"X\+90 is outside"),
        (placed(""), lambda: Ablate("0:1", positions="X"), "at_X is empty"),
        (placed("The"), lambda: Ablate("0:1", positions="Y"), r"at_Y is missing \(.*: x\)"),
        (placed("The"), lambda: Ablate("0:1", by="template"), "needs a template column"),
        (PROBES, lambda: Keep("0:1", by="template", reference=PROBES[:3]), "no prompt of the tem"),
        (PROBES[0], lambda: Keep([], by="template", reference=PROBES[0]), "its own mean"),
        (SENTENCES, lambda: Ablate("0:1", positions="last"), "whole sentences have no prompt"),
        ((placed("The") + placed("no"))[0], lambda: Ablate("0:1", positions="X"), "were cut from"),
        (PROBES, lambda: Ablate(Site("mlp_hidden", 0, [])), "No head or neuron is named"),
        (PROBES, lambda: Apply(Site("z", 0), lambda z, hook: z), "a function of one tensor"),
        (PROBES, lambda: Apply(Site("z", 0), torch.log), "not finite"),
        (
            PROBES,
            lambda: Apply(Site("z", 0), torch.sin, key="a") + Apply(Site("z", 0), abs, key="a"),
            "have one key",
        ),
        (PROBES, lambda: Ablate("0:1", "zero", by="position"), "for a mean"),
        (PROBES, lambda: Keep({"last": "3:0"}), "Head 3:0 is out of range"),
        (PROBES, lambda: Ablate(Site("k", 0, 2), "zero"), "k has heads 0 to 1 in block 0, not 2"),
        (PROBES, lambda: Ablate(Site("mlp_hidden", 0, 64)), "has neurons 0 to 63"),
        (PROBES, lambda: Ablate(Site("pattern", 0), "zero"), "read, but not changed"),
        (PROBES, lambda: Ablate(Site("mlp_out", 0), "folded-zero"), "Only z"),
        (PROBES, lambda: Project(Site("z", 0, 1), np.ones(32)), "directions of 8 numbers"),
        (PROBES, lambda: Project(Site("z", 0), np.zeros(32)), "none of length 0"),
        (PROBES, lambda: Apply(Site("z", 0), lambda rows: None), "must return a tensor"),
        (PROBES, lambda: Apply(Site("z", 0), lambda rows: rows - rows.mean(0)), "neither mix rows"),
    ],
)
def test_what_could_not_take_effect_is_refused_with_its_cause(model, probes, intervention, message):
    with pytest.raises(InputError, match=message):
        model.measure(probes, [intervention()])


def test_template_means_follow_the_wording_and_not_clusters_or_other_files(model):
    def rows(part, **labels):
        return Probes.from_rows(
            {"prompt": p.prompt, "target": p.target, "foil": p.foil, "template": p.template}
            | labels
            for p in part
        )

    keep = [Keep("0:0", by="template")]
    expected = values(model, PROBES, keep)
    pooled = rows(PROBES[:3], template="1") + rows(PROBES[3:], template="1")
    for probes in (rows(PROBES, cluster="one"), pooled):
        np.testing.assert_allclose(values(model, probes, keep), expected, atol=1e-4)
    elsewhere = [Keep("0:0", by="template", reference=rows(PROBES, item="x"))]
    np.testing.assert_allclose(values(model, PROBES, elsewhere), expected, atol=1e-4)
    with pytest.warns(ProbeWarning, match="differ in their number of tokens"):
        values(model, rows(PROBES, template="both"), keep)


@pytest.mark.parametrize("positions", ["last", "S2", [-2]])
def test_a_donor_gives_its_own_last_and_named_tokens(model, positions):
    drawn, mean = (
        Ablate(Site("resid_pre", 1), kind, positions=positions, reference=PROBES[4])
        for kind in ("resample", "mean")
    )
    np.testing.assert_allclose(*values(model, PROBES[:2], [drawn, mean]), atol=1e-4)


def test_a_sentence_is_never_its_own_donor(model):
    pairs = [{"good": f"{word} is blue", "bad": "The is"} for word in ("The sky", "The grass")]
    runs = [Intact(), Ablate(Site("resid_pre", 0), "resample")]
    intact, drawn = values(model, Probes.from_rows(pairs), runs)
    assert np.abs(drawn - intact).min() > 1e-3


def test_an_edit_may_first_apply_to_a_generated_token(model):
    prompt_only = Keep({"first-half": "0:0,0:1", "second-half": "0:0,0:1"}, "resample")
    longer, first = (model.generate(PROBES, [prompt_only], tokens=n)[0] for n in (4, 1))
    assert all(map(str.startswith, longer, (text.rstrip("\ufffd") for text in first), strict=True))


def test_a_number_that_is_both_a_word_and_an_index_is_refused(model):
    row = {"prompt": "The sky is 2", "target": "a", "foil": "b", "at_X": 2}
    with pytest.raises(InputError, match="write 2#1 for the word, or #2 for the index"):
        model.measure(Probes.from_rows([row]), [Ablate("0:1", positions="X")])


def test_a_metric_must_give_one_number(model):
    with pytest.raises(
        InputError, match=r"row 1: the metric <lambda> gave tensor.* not one finite"
    ):
        model.measure(PROBES[0], [Intact()], metrics=[lambda logits, probe: logits])


def test_measurements_become_a_data_frame(model):
    runs = model.measure(PROBES[:2], [Intact(), Ablate("0:1")], metrics=["logit_diff", "top_token"])
    frame = runs.to_frame()
    assert list(frame["row"]) == [0, 1, 0, 1]
    assert list(frame["prompt"][2:]) == list(PROBES[:2].column("prompt"))
    assert frame["intervention"][0] == "Intact()"
    np.testing.assert_allclose(frame["logit_diff"][2:], runs[1].logit_diff)


@pytest.mark.parametrize(("seconds", "shown"), [(0, True), (0, False), (60, True)])
def test_only_a_long_call_shows_progress(folder, capsys, monkeypatch, seconds, shown):
    monkeypatch.setattr(progress, "SILENT_SECONDS", seconds)
    harness.load_model(folder, progress=shown).measure(PROBES, [Intact()])
    assert ("measurements" in capsys.readouterr().err) == (shown and not seconds)
