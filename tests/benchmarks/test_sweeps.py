"""Seconds per ablation, for the engine and for each peer, on the same rows in float32.

A peer takes as long for one head as for any other, so it is timed on the first and the last.
Its results must equal ours before its time counts.
"""

import time
from functools import lru_cache
from itertools import combinations

import numpy as np
import pytest
import torch

import harness
from claims.experiment import Experiment, Family
from claims.heads import rank_in_the_tail
from harness import Ablate, Head, Probes
from harness.engine.batching import CPU_BATCH_NODES, GPU_BATCH_NODES
from harness.engine.kernels import speed_up
from tests.benchmarks.peers import DEVICE, Hooks, HooksOnOurKernels, TransformerLens
from tests.benchmarks.workloads import MEDIUM, SWEEPS, own_probes

TITLE = "Seconds per ablation"
PEERS = {"TransformerLens": TransformerLens, "hooks": Hooks}
CONTROL = "hooks on our kernels"
CONTENDERS = ["ours", *PEERS, CONTROL]
TAIL_WORK = "the tail verdict, 286 rivals on 104 facts items, Medium"


@lru_cache(maxsize=1)
def engine(name):
    model = harness.load_model(name, device=DEVICE, progress=False)
    model.measure(Probes.from_tokens([[0, 1]], [2], [3]), [Ablate("0:0", "zero")])
    return model


def our_sweep(model, probes, head_sets):
    ablations = [Ablate(heads, "zero") for heads in head_sets]
    return [m.logit_diff for m in model.measure(probes, ablations, metrics=["logit_diff"])]


def time_peer(who, name, corpora, expected, timed, rounds=1):
    peer = {**PEERS, CONTROL: HooksOnOurKernels}[who](name)
    rows = [engine(name).tokenise(probes) for probes in corpora]
    peer.sweep([rows[0][:2]], [[(0, 0)]])
    gaps, seconds = timed(lambda: peer.sweep(rows, list(expected)), rounds)
    # Pythia's float32 logits move with the batch shape, in plain transformers too.
    np.testing.assert_allclose(
        gaps, list(expected.values()), atol=2e-2 if "pythia" in name else 1e-3
    )
    return seconds / len(expected)


def add_lead(row):
    if {"ours", *PEERS} <= row.keys():
        row["lead over TransformerLens"] = row["TransformerLens"] / row["ours"]
        row["lead over the faster peer"] = min(row[peer] for peer in PEERS) / row["ours"]


def floor_seconds(shape, prefixes):
    """GPT-2's matrix products alone, for each distinct prefix, on the fastest kernel at hand."""
    sizes = [(1, 3), (1, 1), (1, 4), (4, 1)]
    count = CPU_BATCH_NODES if DEVICE == "cpu" else GPU_BATCH_NODES
    with torch.device(DEVICE):
        layers = [speed_up(torch.nn.Linear(a * shape.width, b * shape.width)) for a, b in sizes]
        inputs, times = [torch.randn(count, a * shape.width) for a, _ in sizes], []
    for _ in range(10):
        started = time.perf_counter()
        for layer, rows in zip(layers, inputs, strict=True):
            layer(rows)[0, 0].item()  # A GPU has finished only once it has answered.
        times.append(time.perf_counter() - started)
    return min(times) / count * shape.layers * prefixes


@pytest.mark.parametrize("who", CONTENDERS)
@pytest.mark.parametrize("work", SWEEPS)
def test_sweep(work, who, timed, tables, pytestconfig):
    sweep, row = SWEEPS[work], tables[TITLE][work]
    model = engine(sweep.model)
    corpora = sweep.corpora(model.tokenizer, pytestconfig.getoption("claims_paper_data"))
    probes = Probes.pool(corpora)
    head_sets = [(head,) for head in np.ndindex(sweep.layers, sweep.heads or model.shape.heads)]
    if who != "ours":
        ends = list(dict.fromkeys([head_sets[0], head_sets[-1]]))
        expected = dict(zip(ends, our_sweep(model, probes, ends), strict=True))
        row[who] = time_peer(who, sweep.model, corpora, expected, timed, sweep.rounds)
        add_lead(row)
        return
    row[who] = timed(lambda: our_sweep(model, probes, head_sets), sweep.rounds)[1] / len(head_sets)
    if sweep.model == MEDIUM:
        prompts = [row.prompt for row in model.tokenise(probes)]
        prefixes = {prompt[: end + 1] for prompt in prompts for end in range(len(prompt))}
        row["floor"] = floor_seconds(model.shape, len(prefixes))


@pytest.mark.parametrize("who", ["ours", *PEERS])
def test_tail_verdict(who, timed, tables):
    """Ours is the whole verdict, per rival. A hook loop measures each rival on every item."""
    model, row = engine(MEDIUM), tables[TITLE][TAIL_WORK]
    probes, trio = own_probes(104)()[0], [Head(0, 2), Head(0, 4), Head(0, 7)]
    rivals = list(combinations([Head(0, h) for h in range(16) if (0, h) not in trio], 3))
    if who != "ours":
        expected = dict(zip(rivals[:2], our_sweep(model, probes, rivals[:2]), strict=True))
        row[who] = time_peer(who, MEDIUM, [probes], expected, timed)
        add_lead(row)
        return
    experiment = Experiment(model, "folded-zero", (Family("facts", probes, probes),), full=False)
    ranking, seconds = timed(lambda: rank_in_the_tail(experiment, trio, excluding=trio))
    row[who], row["verdict"] = seconds / len(rivals), ranking.finding.verdict
