"""Each feature on inputs of each size. As a claim file, it runs them through the plugin."""

import json
import time
from functools import cache

import numpy as np
import pytest

from claims.geometry import Cloud, step_lengths
from harness import Ablate, Intact, Patch, PathPatch, Site
from harness.stats import bootstrap, mean, ratio
from tests.benchmarks.workloads import unrelated

MODEL = "distilbert/distilgpt2"
SIZES = {
    "1 prompt": (1, 5, 5),
    "1,000 prompts": (1000, 3, 7),
    "10,000 prompts": (10000, 3, 7),
    "8 prompts of 500 tokens": (8, 500, 500),
}
ABLATION = Ablate("0:1", "folded-zero")


@cache
def probes_for(feature, size):
    return unrelated(*SIZES[size], answer=2 if feature == "spans" else 1)


def ov(model, probes):
    intact, ablated = (
        model.activations(probes, [Site("attn_out", 0)], i) for i in (Intact(), ABLATION)
    )
    return model.project((np.array(intact) - ablated).mean(axis=(0, 1)))


def geometry(model, probes):
    (paths,) = model.activations(probes, [Site("resid_post", 0)], ABLATION, positions="all")
    entropy = Cloud(np.concatenate([path[-2:] for path in paths])).gaussian_entropy()
    return entropy, [step_lengths(path) for path in paths]


def statistics(_, probes):
    values = np.random.default_rng(0).normal(1, 1, (2, len(probes)))
    return ratio(*values, probes.items, 0.05), bootstrap(lambda r: values[0, r].std(), probes.items)


FEATURES = {
    "measure": lambda model, probes: model.measure(probes, [ABLATION]),
    "spans": lambda model, probes: model.measure(probes, [ABLATION]),
    "patching": lambda model, probes: model.measure(
        probes, [Patch(Site("resid_post", 2), positions="last")], metrics=["logit_diff"]
    ),
    "path patching": lambda model, probes: model.measure(
        probes, [PathPatch(ABLATION, Site("z", 2, [0]))], metrics=["logit_diff"]
    ),
    "generation of 3 tokens": lambda model, probes: model.generate(probes, [ABLATION], tokens=3),
    "OV": ov,
    "geometry": geometry,
    "bootstrap": statistics,
}


@pytest.mark.claim("load")
def test_load(model, expect):
    """So that the first feature does not pay for loading the weights."""
    FEATURES["measure"](model, unrelated(1, 2, 2))
    expect(mean([], []).above(0))


@pytest.mark.claim("feature")
@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("feature", FEATURES)
def test_feature(model, feature, size, expect, record_property):
    probes = probes_for(feature, size)
    started = time.perf_counter()
    FEATURES[feature](model, probes)
    record_property("timing", json.dumps([feature, size, time.perf_counter() - started]))
    expect(mean([], []).above(0))
