"""Named positions, finer means, circuits, paths and users' functions, against plain hooks.

The tiny Llama has grouped-query attention, rotary positions and a gated MLP.
"""

from itertools import product

import numpy as np
import pytest
import torch

import harness
from harness import Ablate, Apply, Intact, Keep, Patch, PathPatch, Probes, Project, Site
from tests.support.plain import copying

REAL = "openai-community/gpt2"
TEMPLATES = ("The sky is {} and {} and {} is", "{} and {} seems the capital of {} perhaps")
WORDS = (("blue", "green", "Rome"), ("Paris", "grass", "blue"), ("Italy", "Rome", "maybe"))
PROBES = Probes.from_rows(
    {
        "prompt": text.format(a, b, a) if number else text.format(a, b, b),
        "corrupt": text.format(a, b, c),
        "target": b,
        "foil": a,
        "template": f"wording {number}",
        "at_S1": a if number else b,
        "at_S2": f"{a if number else b}#2",
    }
    for (number, text), (a, b, c) in product(enumerate("So " + t for t in TEMPLATES), WORDS)
)


@pytest.fixture(
    scope="module", params=["llama", "gpt2", pytest.param(REAL, marks=pytest.mark.real_weights)]
)
def folder(request, tiny_folder):
    return REAL if request.param == REAL else tiny_folder(request.param)


@pytest.fixture(scope="module")
def seen(plain):
    """The intact activations of every prompt and corrupt prompt."""
    texts = [text for probe in PROBES for text in (probe.prompt, probe.corrupt)]
    return {text: plain.run(plain.encode(text), inner=True)[1] for text in texts}


def at(plain, probe, name):
    tokens = plain.encode(probe.prompt)
    (word,) = plain.answer("So", " " + probe.column("at_S1"))
    first = tokens.index(word)
    return {"S1": first, "S2": tokens.index(word, first + 1), "last": len(tokens) - 1}[name]


def assert_matches(model, plain, intervention, edits_for):
    """One row of each template, taken as a subset so that its reference is the whole set."""
    probes = PROBES[[1, 5]]
    intact, measured = model.measure(probes, [Intact(), intervention])
    expected = [plain.scores(p, lambda _, p=p: edits_for(p)) for p in probes]
    found = np.transpose([measured.logit_diff, measured.target_logprob, measured.entropy])
    np.testing.assert_allclose(found, expected, atol=1e-3)
    assert np.abs(measured.target_logprob - intact.target_logprob).max() > 3e-3


def putting(value, rows=slice(None), columns=slice(None)):
    def edit(activation):
        activation[rows, columns] = value.expand_as(activation)[rows, columns]

    return edit


@pytest.mark.parametrize(
    ("name", "part"), [("q", 3), ("k", 1), ("v", 1), ("mlp_hidden", 7), ("mlp_out", None)]
)
def test_any_site_is_read_and_mean_ablated(model, plain, seen, name, part):
    site, columns = Site(name, 1), slice(None)
    if name == "mlp_hidden":
        site, columns = Site(name, 1, neurons=range(part, 64)), slice(part, 64)
    elif part:
        site, columns = Site(name, 1, [part]), plain.columns(part)
    tokens = torch.cat([seen[probe.prompt][name, 1][1:] for probe in PROBES])
    (read,) = model.activations(PROBES, [site], positions="all")
    np.testing.assert_allclose(np.concatenate([r[1:] for r in read]), tokens[:, columns], atol=1e-3)
    edits = {(name, 1): putting(tokens.mean(0), slice(1, None), columns)}
    assert_matches(model, plain, Ablate(site), lambda _: edits)


def test_patterns_are_read_at_named_positions(model, plain):
    (patterns,) = model.activations(PROBES, [Site("pattern", 2)], positions=["S2", "last"])
    for probe, pattern in zip(PROBES[::3], patterns[::3], strict=True):
        queries = [at(plain, probe, name) for name in ("S2", "last")]
        expected = plain.patterns(plain.encode(probe.prompt))[2][:, queries].transpose(0, 1)
        np.testing.assert_allclose(pattern, expected, atol=1e-3)


def test_a_list_of_sites_is_ablated_at_a_named_position_and_the_next(model, plain):
    def edits(probe):
        rows = [at(plain, probe, "S2"), at(plain, probe, "S1") + 1]
        return {key: putting(torch.zeros(1), rows) for key in [("mlp_out", 0), ("v", 1)]}

    sites = [Site("mlp_out", 0), Site("v", 1)]
    assert_matches(model, plain, Ablate(sites, "zero", positions=["S2", "S1+1"]), edits)


def test_a_named_position_applies_to_the_corrupt_prompt_by_index(model, plain, seen):
    def edits(probe):
        return copying(seen[probe.corrupt], [("resid_pre", 1)], at(plain, probe, "S2"))

    assert_matches(model, plain, Patch(Site("resid_pre", 1), positions="S2"), edits)


@pytest.mark.parametrize("by", [None, "position", "template"])
@pytest.mark.parametrize("name", ["S2", "last"])
def test_a_mean_is_taken_at_the_positions_given(model, plain, seen, by, name):
    def edits(probe):
        peers = [p for p in PROBES if by != "template" or p.template == probe.template]
        mean = torch.stack([seen[p.prompt]["z", 1][at(plain, p, name)] for p in peers]).mean(0)
        return {("z", 1): putting(mean, at(plain, probe, name))}

    assert_matches(model, plain, Ablate(Site("z", 1), by=by, positions=name), edits)


def test_a_mean_by_position_takes_the_prompts_that_are_long_enough(model, plain, seen):
    def edits(probe):
        every = [seen[p.prompt]["mlp_out", 0] for p in PROBES]
        length = len(plain.encode(probe.prompt))
        means = [torch.stack([a[i] for a in every if len(a) > i]).mean(0) for i in range(length)]
        return {("mlp_out", 0): putting(torch.stack(means))}

    assert_matches(model, plain, Ablate(Site("mlp_out", 0), by="position"), edits)


def test_keep_ablates_every_other_head_and_position(model, plain, seen):
    circuit = {"last": [(2, 1), (1, 0)], "S2": [(0, 2), (1, 0)], "all": [(0, 3)]}

    def edits(probe):
        def edit(layer):
            peers = [seen[p.corrupt]["z", layer] for p in PROBES if p.template == probe.template]

            def apply(z):
                kept = z.clone()
                z[1:] = torch.stack(peers).mean(0)[1:]
                for name, heads in circuit.items():
                    rows = slice(None) if name == "all" else at(plain, probe, name)
                    for head in (head for its_layer, head in heads if its_layer == layer):
                        z[rows, plain.columns(head)] = kept[rows, plain.columns(head)]

            return apply

        return {("z", layer): edit(layer) for layer in range(model.shape.layers)}

    assert_matches(model, plain, Keep(circuit, by="template", reference=PROBES.swapped()), edits)


@pytest.mark.parametrize("through_mlps", [False, True])
@pytest.mark.parametrize("name", ["q", "k", "v", "z"])
def test_paths_from_heads_and_an_mlp_to_receivers_in_two_layers(
    model, plain, seen, name, through_mlps
):
    head = plain.columns(1)
    senders = [Site("z", 0, 1), Site("mlp_out", 0), Site("z", 1, 2)]

    def edits(probe):
        clean, corrupt, tokens = seen[probe.prompt], seen[probe.corrupt], plain.encode(probe.prompt)

        def received(layer):
            """Every head before the receiver is held, and then the senders speak."""
            held = [("z", 0), ("z", 1)][:layer] + [("mlp_out", 1)] * (not through_mlps)
            values = {key: clean[key].clone() for key in held}
            values["z", 0][:, head] = corrupt["z", 0][:, head]
            values["mlp_out", 0] = corrupt["mlp_out", 0]
            if layer > 1:
                values["z", 1][:, plain.columns(2)] = corrupt["z", 1][:, plain.columns(2)]
            return plain.run(tokens, copying(values, values), inner=True)[1][name, layer]

        return {(name, layer): putting(received(layer), columns=head) for layer in (1, 2)}

    receivers = [Site(name, 1, 1), Site(name, 2, 1)]
    path = PathPatch(Patch(senders), receivers, through_mlps=through_mlps)
    assert_matches(model, plain, path, edits)


def test_a_path_from_queries_and_neurons_at_one_position_to_the_logits(model, plain, seen):
    top = model.shape.layers - 1

    def edits(probe):
        clean, last = seen[probe.prompt], at(plain, probe, "last")
        later = [(name, layer) for name in ("attn_out", "mlp_out") for layer in range(2, top + 1)]
        hidden = clean["mlp_hidden", 1].clone()
        hidden[last, :20] = 0
        sent = {("q", 1): putting(torch.zeros(1), last), ("mlp_hidden", 1): putting(hidden)}
        return copying(clean, later) | sent

    sender = Ablate([Site("q", 1), Site("mlp_hidden", 1, range(20))], "zero", positions="last")
    assert_matches(model, plain, PathPatch(sender, Site("resid_post", top)), edits)


def test_project_removes_the_span_of_its_directions(model, plain):
    a, b = torch.randn(2, model.shape.width, generator=torch.Generator().manual_seed(0))
    basis = torch.linalg.qr(torch.stack([a, b], 1))[0]
    edits = {("resid_pre", 2): lambda resid: resid.sub_(resid @ basis @ basis.T)}
    dependent = torch.stack([100 * a, b, a + b]).requires_grad_()
    assert_matches(model, plain, Project(Site("resid_pre", 2), dependent), lambda _: edits)


def test_apply_runs_the_users_function(model, plain):
    def edits(probe):
        return {("mlp_hidden", 2): lambda rows: rows[at(plain, probe, "last")].tanh_().mul_(3)}

    applied = Apply(Site("mlp_hidden", 2), lambda rows: 3 * rows.tanh(), positions="last")
    assert_matches(model, plain, applied, edits)


def test_an_answer_set_has_the_mass_of_its_members(model, plain):
    prompt, targets, foils = "The sky is", ["blue", "green grass", "green sky"], ["Rome", "Paris"]
    rows = [{"prompt": prompt, "target": targets, "foil": foils}]
    rows += [{"prompt": prompt, "target": target, "foil": "Italy"} for target in targets + foils]
    probes = Probes.from_rows(rows)
    each = np.exp([plain.scores(probe)[1] for probe in probes[1:]])
    target, foil = each[:3].sum(), each[3:].sum()
    logprobs = plain.run(plain.encode(prompt))[0][-1]
    firsts = logprobs[[plain.answer(prompt, word)[0] for word in (" blue", " green")]]

    (found,) = model.measure(probes, [Intact()], metrics=harness.METRICS)
    assert found.prob_diff[0] == pytest.approx(target - foil, rel=1e-3)
    assert found.target_logprob[0] == pytest.approx(np.log(target), abs=1e-3)
    assert found.logit_diff[0] == pytest.approx(np.log(target / foil), abs=1e-3)
    first_gap = pytest.approx(float(firsts.logsumexp(0)) - np.log(foil), abs=1e-3)
    assert found.first_token_diff[0] == first_gap
    assert model.logit_lens(probes, [Intact()])[0, 0, -1] == first_gap
    np.testing.assert_allclose(np.exp(found.target_logprob[1:]), each, rtol=1e-3)


def test_a_metric_of_the_users_gets_the_logits_and_the_probe(model, plain):
    def named_word(logits, probe):
        return logits.log_softmax(-1)[plain.answer("So", " " + probe.column("at_S1"))[0]]

    probes = PROBES[[0, 4]] + Probes.from_rows(
        [{"prompt": "So", "target": "blue sky", "foil": "Rome", "at_S1": w} for w in ("is", "sky")]
    )
    (found,) = model.measure(probes, [Intact()], metrics=["entropy", named_word])
    expected = [named_word(plain.run(plain.encode(p.prompt))[0][-1], p) for p in probes]
    np.testing.assert_allclose(found.named_word, expected, atol=1e-3)


def test_whole_sentences_are_scored_from_their_first_token(model, plain):
    def logprob(sentence):
        tokens = plain.encode(sentence)
        return plain.run(tokens)[0][range(len(tokens) - 1), tokens[1:]].sum()

    pairs = [("The sky is blue.", "The sky blue is."), ("Rome is green.", "Is Rome green.")]
    probes = Probes.from_rows({"good": good, "bad": bad} for good, bad in pairs)
    intact, ablated = model.measure(probes, [Intact(), Ablate(Site("z", 0))])
    expected = [logprob(good) - logprob(bad) for good, bad in pairs]
    np.testing.assert_allclose(intact.logit_diff, expected, atol=1e-3)
    assert np.abs(ablated.logit_diff - intact.logit_diff).min() > 1e-3
    assert len(set(probes.items)) == 2
