"""Every intervention and reading on many architectures, against plain transformers with hooks."""

import re
from pathlib import Path

import numpy as np
import pytest
import torch

import harness
from harness import Ablate, Hold, InputError, Intact, Patch, PathPatch, Site, Steer
from harness.engine.layouts import Route
from harness.engine.references import Reference
from harness.engine.sites import MAIN_SITES
from harness.probes.tokenise import Row
from tests.support import architectures
from tests.support.architectures import ARCHITECTURES, UNPACKED, WINDOW
from tests.support.plain import copying

HEADS = [(0, 1), (0, 2)]
ZERO = Ablate(HEADS, "zero")
VECTOR = torch.linspace(-1, 2, 32)


def assert_close(measured, expected, name=""):
    np.testing.assert_allclose(measured, expected, atol=1e-3, err_msg=name)


@pytest.fixture(scope="module")
def probes(probes):
    """A shared prefix, answers of several tokens, and a prompt of over twice the window."""
    return harness.Probes(probes[[0, 3, 5]])


@pytest.fixture(scope="module", params=ARCHITECTURES)
def name(request):
    return request.param


@pytest.fixture(scope="module")
def folder(name, tmp_path_factory):
    return architectures.save(tmp_path_factory.mktemp("architecture"), name)


@pytest.fixture(scope="module")
def zero(plain):
    return plain.ablation(HEADS, "zero")(None)


@pytest.fixture(scope="module")
def runs(plain, probes, zero):
    return [plain.run(plain.encode(probe.prompt), zero) for probe in probes]


def conditions(model, plain, probes, zero):
    """Each intervention, with a function from a probe and a run's tokens to the plain edits."""
    donors = Reference(model.tokenise(probes))
    folded = plain.ablation([(0, 1), (2, 3)], "folded-zero")
    mean = plain.ablation([(1, 0)], "mean", [probe.prompt for probe in probes])
    outputs = [("attn_out", 1), ("mlp_out", 1)]

    def resampled(probe, tokens):
        donor = list(donors.donor_for(Row(tuple(plain.encode(probe.prompt))), 0).prompt)
        return plain.ablation([(1, 2)], "resample", donor=donor)(tokens)

    def patched(probe, tokens):
        corrupt = plain.encode(probe.corrupt)
        seen = plain.run(corrupt + tokens[len(corrupt) :])[1]
        return copying(seen, [("attn_out", 1), ("mlp_out", 2)])

    def path(_, tokens):
        frozen = copying(plain.run(tokens)[1], [("mlp_out", 0), *outputs])
        return plain.setting([(2, 1)], {2: plain.run(tokens, zero | frozen)[1]["z", 2]})

    def steered(probe, _):
        last = len(plain.encode(probe.prompt)) - 1
        return {("resid_pre", 2): lambda resid: resid[last].add_(VECTOR)}

    return {
        Intact(): lambda *_: None,
        ZERO: lambda *_: zero,
        Ablate("0:1,2:3", "folded-zero"): lambda _, tokens: folded(tokens),
        Ablate("1:0", "mean"): lambda _, tokens: mean(tokens),
        Ablate("1:2", "resample"): resampled,
        ZERO + Hold(1): lambda _, tokens: zero | copying(plain.run(tokens)[1], outputs),
        Patch([Site("attn_out", 1), Site("mlp_out", 2)]): patched,
        PathPatch(ZERO, Site("z", 2, [1])): path,
        Steer(Site("resid_pre", 2), VECTOR, positions="last"): steered,
    }


def test_interventions_in_float32_and_from_half_precision(name, folder, model, plain, probes, zero):
    assert len(model.tokenise(probes)[-1].prompt) > 2 * WINDOW
    cases = conditions(model, plain, probes, zero)
    expected = np.array(
        [
            [plain.scores(p, lambda tokens, p=p, edits=edits: edits(p, tokens)) for p in probes]
            for edits in cases.values()
        ]
    )
    # An intervention that did nothing would pass for nothing.
    assert np.abs(expected[1:] - expected[0]).max(axis=(1, 2)).min() > 2e-3
    for stored in (model, harness.load_model(folder, dtype="bfloat16")):
        for case, found, table in zip(cases, stored.measure(probes, cases), expected, strict=True):
            metrics = [found.logit_diff, found.target_logprob, found.entropy]
            assert_close(np.transpose(metrics), table, repr(case))
        assert (stored._load().network.route is Route.PADDED) == (name in UNPACKED)


def test_activations_match_and_add_up(model, probes, runs):
    sites = [Site(name, layer) for layer in (0, 2) for name in MAIN_SITES]
    measured = map(np.concatenate, model.activations(probes, sites, ZERO, positions="all"))
    by_site = dict(zip(sites, measured, strict=True))
    for site, values in by_site.items():
        expected = torch.cat([seen[site.name, site.layer] for _, seen in runs])
        assert_close(values, expected, repr(site))
    parts = (by_site[Site(name, 2)] for name in ("resid_pre", "attn_out", "mlp_out"))
    assert_close(sum(parts), by_site[Site("resid_post", 2)])


def test_queries_keys_values_neurons_and_patterns(name, model, plain, probes):
    probe, tokens = probes[-1], plain.encode(probes.rows[-1].prompt)
    ((pattern,),) = model.activations(probe, [Site("pattern", 0, [3, 1])], positions="all")
    assert_close(pattern, plain.patterns(tokens)[0][[3, 1]].transpose(0, 1))

    seen = plain.run(tokens, inner=True)[1]
    for site in ("q", "k", "v", "mlp_hidden"):
        # DiffLlama subtracts one head from another and normalises the result.
        if (site, 1) not in seen or (name == "diffllama" and site != "mlp_hidden"):
            with pytest.raises(InputError, match=f"has no site {site}|no mlp_hidden"):
                model.activations(probe, [Site(site, 1)])
            continue
        ((values,),) = model.activations(probe, [Site(site, 1)], positions="all")
        assert_close(values, seen[site, 1], site)
        first = slice(1 if site == "mlp_hidden" else plain.head_width)
        edits = {(site, 1): lambda rows, first=first: rows[:, first].zero_()}
        (zeroed,) = model.measure(probe, [Ablate(Site(site, 1, 0), "zero")])
        assert_close(zeroed.logit_diff, plain.scores(probe.rows[0], lambda _, e=edits: e)[0], site)


def test_readings_of_the_output(model, plain, probes, runs, zero):
    rows, last = model.tokenise(probes), [logprobs[-1] for logprobs, _ in runs]
    (measured,) = model.measure(probes, [ZERO], metrics=["top_token", "first_token_diff"])
    assert list(measured.top_token) == [logprobs.argmax() for logprobs in last]
    assert_close(
        model.token_mass(probes, [ZERO], [[3, 9, 27]])[0, :, 0],
        [logprobs[[3, 9, 27]].logsumexp(0) for logprobs in last],
    )

    def lens(row, seen, layer):
        """The model's own head, on a layer's residual in the last one's place."""
        edits = {("resid_post", 2): lambda resid: resid.copy_(seen["resid_post", layer])}
        logprobs = plain.run(row.prompt, edits)[0][-1]
        return logprobs[row.target[0]] - logprobs[row.foil[0]]

    gaps = [[lens(r, run[1], n) for n in range(3)] for r, run in zip(rows, runs, strict=True)]
    assert_close(model.logit_lens(probes, [ZERO])[0], gaps)
    assert_close(measured.first_token_diff, np.array(gaps)[:, -1])

    def divergence(row):
        tokens = row.prompt + row.target[:-1]
        p, q = (plain.run(tokens, edits)[0][len(row.prompt) - 1 :] for edits in (None, zero))
        return (p.exp() * (p - q)).sum(-1).mean()

    assert_close(model.divergence(probes, [ZERO])[0], list(map(divergence, rows)))


def test_readings_of_the_weights(model, plain):
    vectors = torch.stack([VECTOR, VECTOR.square() / 100])
    norm, kind = plain.final_norm, type(plain.final_norm).__name__
    centred = vectors if "RMS" in kind else vectors - vectors.mean(-1, keepdim=True)
    gain = getattr(norm, "weight", 1) + ("Gemma" in kind)
    scores = (centred * gain) @ plain.model.get_output_embeddings().weight.T
    assert_close(model.project(vectors.numpy()), scores - scores.mean(-1, keepdim=True))
    assert_close(model.folded_constant(Site("z", 1)), plain.folded_constant(1))


def test_generation(model, plain, probes, zero):
    def greedy(row):
        tokens = list(row.prompt)
        while len(tokens) < len(row.prompt) + 4 and tokens[-1] != plain.tokenizer.eos_token_id:
            held = copying(plain.run(tokens)[1], [("attn_out", 1), ("mlp_out", 1)])
            tokens.append(plain.run(tokens, zero | held)[0][-1].argmax().item())
        return plain.continuation(row.prompt, tokens[len(row.prompt) :])

    expected = list(map(greedy, model.tokenise(probes)))
    assert model.generate(probes, [ZERO + Hold(1)], tokens=4) == [expected]


def test_the_manual_lists_what_is_tested():
    manual = (Path(__file__).parents[2] / "docs/models.md").read_text()
    listed = {
        route: set(re.findall(r"`(\w+)`", re.search(rf"^\| {route} \|.*", manual, re.M)[0]))
        for route in ("Packed", "Padded")
    }
    types = {name.split()[0] for name in ARCHITECTURES}
    assert listed == {"Packed": types - UNPACKED, "Padded": types & UNPACKED}
