"""Circuit work on GPT-2 Small, for the engine and for TransformerLens as its tutorials do it.

Both sides start from the prompts, and so compute their own means and corrupt activations.
"""

from functools import cache, partial
from timeit import default_timer

import numpy as np
import pytest
import torch
from transformer_lens.model_bridge import TransformerBridge

import harness
from examples.test_ioi_circuit import CIRCUIT, NAME_MOVERS, PROBES, sites
from harness import Keep, Patch, PathPatch, Site, parse_heads
from tests.benchmarks import peers
from tests.benchmarks.workloads import SMALL

TITLE = "Seconds for circuit work"
SWEPT = PROBES[::8]
# Two heads of each layer before the name movers, so that no depth is favoured.
SENDERS = [(layer, head) for layer in range(9) for head in (3, 9)]
Batch = partial(peers.Batch, device="cpu")


@cache
def engine():
    model = harness.load_model(SMALL, device="cpu", progress=False)
    model.activations(PROBES[:1], [Site("q", 0)])
    return model


@cache
def bridge():
    booted = TransformerBridge.boot_transformers(SMALL, device="cpu", dtype=torch.float32)
    booted(torch.tensor([[1, 2]]))
    return booted


def gaps(probes, interventions):
    runs = engine().measure(probes, interventions, metrics=["logit_diff"])
    return np.array([run.logit_diff for run in runs])


def our_keep():
    return gaps(PROBES, [Keep(CIRCUIT, by="template", reference=PROBES.swapped())])


def our_paths(positions):
    senders = (Patch(Site("z", *head), positions=positions) for head in SENDERS)
    return gaps(SWEPT, [PathPatch(s, sites("q", NAME_MOVERS), through_mlps=True) for s in senders])


def cached(batch, site, layers=range(12), **options):
    """Stopping after the last layer that is read spares the rest and the unembedding."""
    names = [f"blocks.{layer}.attn.hook_{site}" for layer in layers]
    _, found = bridge().run_with_cache(
        batch.tokens, names_filter=names, stop_at_layer=max(layers) + 1, **options
    )
    return {layer: found[name] for layer, name in zip(layers, names, strict=True)}


def scored(batch, hooks):
    return batch.gap(
        bridge().run_with_hooks(batch.tokens, fwd_hooks=hooks)[batch.index, batch.last]
    )


def their_keep():
    rows = engine().tokenise(PROBES)
    batch, means = Batch(rows), cached(Batch(engine().tokenise(PROBES.swapped())), "z")
    kept = torch.zeros(12, *batch.tokens.shape, 12, 1, dtype=torch.bool)
    kept[:, :, 0] = True
    for index, row in enumerate(rows):
        first, second = (i for i, token in enumerate(row.prompt) if token == row.foil[0])
        for name, position in {
            "last": len(row.prompt) - 1,
            "S2": second,
            "S1+1": first + 1,
        }.items():
            for layer, head in parse_heads(CIRCUIT[name]):
                kept[layer, index, position, head] = True
    templates, corrupt = PROBES.column("template"), PROBES.column("corrupt")
    is_distinct = np.isin(np.arange(len(rows)), np.unique(corrupt, return_index=True)[1])

    def ablate(layer, z, hook):
        mean = torch.empty_like(z)
        for template in set(templates):
            own = templates == template
            mean[own] = means[layer][own & is_distinct].mean(0)
        return torch.where(kept[layer], z, mean)

    hooks = [(f"blocks.{layer}.attn.hook_z", partial(ablate, layer)) for layer in range(12)]
    return scored(batch, hooks)[None]


def their_paths(positions):
    batch, movers = Batch(engine().tokenise(SWEPT)), parse_heads(NAME_MOVERS)
    clean = cached(batch, "z", range(10))
    corrupt = cached(Batch(engine().tokenise(SWEPT.swapped())), "z", range(9))
    at = (batch.index, batch.last) if positions == "last" else (slice(None), slice(None))

    def hold(layer, sender, z, hook):
        z = clean[layer].clone()
        if layer == sender[0]:
            z[(*at, sender[1])] = corrupt[layer][(*at, sender[1])]
        return z

    def receive(layer, queries, q, hook):
        heads = [head.number for head in movers if head.layer == layer]
        q[:, :, heads] = queries[layer][:, :, heads]
        return q

    results = []
    for sender in SENDERS:
        held = [(f"blocks.{n}.attn.hook_z", partial(hold, n, sender)) for n in range(10)]
        with bridge().hooks(fwd_hooks=held):
            queries = cached(batch, "q", (9, 10))
        hooks = [(f"blocks.{n}.attn.hook_q", partial(receive, n, queries)) for n in (9, 10)]
        results.append(scored(batch, hooks))
    return torch.stack(results)


WORK = {
    "Keep, the 26-head circuit on 192 prompts": (our_keep, their_keep, ()),
    "18 paths to the name movers' queries, 24 prompts": (our_paths, their_paths, ("all",)),
    "the same from the last token": (our_paths, their_paths, ("last",)),
}


@pytest.mark.parametrize("work", WORK)
def test_circuit_work(work, timed, tables):
    (ours, theirs, arguments), row = WORK[work], tables[TITLE][work]
    engine(), bridge()
    found, row["ours"] = timed(lambda: ours(*arguments))
    started = default_timer()
    with torch.inference_mode():
        expected = theirs(*arguments)
    row["TransformerLens"] = default_timer() - started
    np.testing.assert_allclose(found, expected, atol=1e-3)
    row["lead"] = row["TransformerLens"] / row["ours"]
