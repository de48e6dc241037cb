"""One valid call of everything public.

An entry takes pytest's `request`, through which it can get any fixture. It returns the callable
and keywords that it accepts, afresh each time. Parameters that it leaves out are tried too.
"""

import json
from pathlib import Path
from types import SimpleNamespace

import numpy as np

import harness
from harness import Expectation, Head, Items, Probes, Site, Values, datasets, probes, stats
from harness.datasets import Dataset
from harness.reporting import plots
from harness.reporting.json_report import render_json
from harness.reporting.result import Result, Run

# Each public name, and the module that users take it from.
PUBLIC = {
    **dict.fromkeys(harness.__all__, harness),
    **dict.fromkeys(stats.__all__, stats),
    **{plot.__name__: plots for plot in plots.AnyPlot.__args__},
    "Dataset": datasets,
    "check_probes": probes,
}

# What only the harness calls, an exception, and enumerations.
NOT_FOR_USERS = {
    *("Estimate.on", "Estimate.p_value", "Estimate.unjudged", "Finding.scoped"),
    *("Expectation", "Expectation.begin", "Expectation.result", "Expectation.watch"),
    *("InputError", "RefutedAs", "Undecided", "Verdict"),
    *("Intervention", "Model", "Probes.checked", "RunSettings"),
    *(f"{name}.edits" for name in ("Ablate", "Apply", "Hold", "Intact", "Intervention")),
    *(f"{name}.edits" for name in ("Keep", "Patch", "PathPatch", "Steer")),
    *("Site.check", "Site.columns", "Site.part_width"),
    *("Entry", "Entry.answers_to", "Entry.standing_in_for", "Entry.steps"),
    *("RunSettings.is_of_this_run", "RunSettings.unread"),
}

ROWS = np.random.default_rng(0).normal(1, size=12)
ITEMS = [f"item {number}" for number in range(len(ROWS))]
VALUES = Values(ROWS, ITEMS, "gain", "logits")
ESTIMATE = stats.mean(VALUES)
FINDING = ESTIMATE.above(0)
# With no files, nothing is ever downloaded.
NO_FILES = {"repository": "a/b", "commit": "c", "url": "", "sha256": {}}
ROW = {"prompt": "The sky is", "target": "blue", "foil": "green", "corrupt": "The grass is"}
PROBES = Probes.from_rows([ROW])
SITE = Site("z", 1)
RUNS = {"probes": PROBES, "interventions": [harness.Intact()]}
MEASUREMENT = harness.Measurement({"logit_diff": ROWS}, ITEMS)


def expectation():
    return Expectation(Result.without_verdict(claim="gain", model="toy"))


def rival_effects(some, rows):
    return np.outer(some, np.ones(len(rows)))


def call(function, /, **valid):
    return lambda request: (function, valid)


def on_model(method, /, **valid):
    return lambda request: (getattr(request.getfixturevalue("tiny_model"), method), valid)


def _mean_of(rows):
    return ROWS[rows].mean()


def _settings():
    """As far as `require` reads them."""
    settings = object.__new__(harness.RunSettings)
    settings.paper = SimpleNamespace(options={"data": None})
    settings._config = SimpleNamespace(getoption=lambda flag: "given")
    return settings


def _file(request, text):
    path: Path = request.getfixturevalue("tmp_path") / "file"
    path.write_text(text)
    return path


VALID_CALLS = {
    "fingerprint": call(harness.fingerprint),
    "Head": call(Head, layer=0, number=2),
    "parse_heads": call(harness.parse_heads, heads="0:2"),
    "Items": call(Items, labels=ITEMS, templates=ITEMS),
    "Items.apart": call(Items.apart, parts=[ITEMS, ITEMS]),
    "Values": call(Values, values=ROWS, items=ITEMS),
    "Values.named": call(VALUES.named, name="gain"),
    "read_results": lambda request: (
        harness.read_results,
        {"path": _file(request, render_json(Run([])))},
    ),
    "Dataset": call(Dataset, **NO_FILES),
    "Dataset.read": lambda request: (
        Dataset.read,
        {"path": _file(request, "".join(f"{key} = {v!r}\n" for key, v in NO_FILES.items()))},
    ),
    "Dataset.check": call(Dataset(**NO_FILES).check, folder="."),
    "Dataset.download": call(Dataset(**NO_FILES).download, cache="."),
    "Expectation.__call__": lambda _: (expectation().__call__, {"finding": FINDING}),
    "Expectation.note": lambda _: (expectation().note, {"beside": [ESTIMATE]}),
    "Expectation.on_heads": lambda _: (expectation().on_heads, {"heads": "0:2"}),
    # The engine and its probes
    "Ablate": call(harness.Ablate, heads="0:1"),
    "Apply": call(harness.Apply, site=SITE, function=abs),
    "Hold": call(harness.Hold, layer=1),
    "Intact": call(harness.Intact),
    "Keep": call(harness.Keep, circuit={"last": "0:1"}),
    "Patch": call(harness.Patch, sites=SITE),
    "PathPatch": call(harness.PathPatch, sender=harness.Ablate("0:1"), receiver=SITE),
    "Project": call(harness.Project, site=SITE, directions=np.ones(32)),
    "Site": call(Site, name="z", layer=0),
    "Steer": call(harness.Steer, site=SITE, vector=np.ones(32)),
    "Measurement": call(harness.Measurement, values={"logit_diff": ROWS}, items=ITEMS),
    "Measurement.joined": call(harness.Measurement.joined, parts=[MEASUREMENT], items=ITEMS),
    "load_model": lambda request: (
        harness.load_model,
        {"name": request.getfixturevalue("tiny_model").source.name},
    ),
    "Model.measure": on_model("measure", **RUNS),
    "Model.logit_diff_change": on_model("logit_diff_change", **RUNS),
    "Model.divergence": on_model("divergence", **RUNS),
    "Model.token_mass": on_model("token_mass", **RUNS, groups=[[1]]),
    "Model.logit_lens": on_model("logit_lens", **RUNS),
    "Model.activations": on_model("activations", probes=PROBES, sites=[SITE]),
    "Model.generate": on_model("generate", **RUNS, tokens=1),
    "Model.folded_constant": on_model("folded_constant", site=SITE),
    "Model.project": on_model("project", vectors=np.ones(32)),
    "Model.tokenise": on_model("tokenise", probes=PROBES),
    **{f"Model.{name}": on_model(name) for name in ("provenance", "unload", "weights_digest")},
    "RunSettings.require": lambda _: (_settings().require, {"name": "data"}),
    "load_probes": lambda request: (harness.load_probes, {"path": _file(request, json.dumps(ROW))}),
    "check_probes": call(probes.check_probes, probes=PROBES),
    "Probes": call(Probes, rows=PROBES.rows),
    "Probes.from_rows": call(Probes.from_rows, rows=[ROW]),
    "Probes.from_tokens": call(Probes.from_tokens, prompts=[[1]], targets=[2], foils=[3]),
    "Probes.pool": call(Probes.pool, parts=[PROBES]),
    "Probes.column": call(PROBES.column, name="prompt"),
    "Probes.sample": call(PROBES.sample, n_items=1),
    "Probes.swapped": call(PROBES.swapped),
    # harness.stats
    "Estimate": call(stats.Estimate, value=1.0, interval=(0.0, 2.0), n=12),
    "Estimate.named": call(ESTIMATE.named, quantity="gain"),
    "Estimate.positive": call(ESTIMATE.positive, negligible=0.1),
    "Estimate.negative": call(ESTIMATE.negative, negligible=0.1),
    "Estimate.above": call(ESTIMATE.above, margin=0),
    "Estimate.below": call(ESTIMATE.below, margin=0),
    "Estimate.within": call(ESTIMATE.within, low=0, high=2),
    "Finding": call(
        stats.Finding, verdict="inconclusive", estimate=1.0, interval=None, n=9, reason="", rule=""
    ),
    "Finding.named": call(FINDING.named, quantity="gain"),
    "Finding.inconclusive": call(FINDING.inconclusive, reason="at chance"),
    "Finding.noting": call(FINDING.noting, text="a proxy"),
    "Ranking": call(stats.Ranking, finding=FINDING, effect=1.0),
    "all_of": call(stats.all_of, parts={"a": FINDING}),
    "any_of": call(stats.any_of, parts={"a": FINDING}),
    "beats_chance": call(stats.beats_chance, logit_diff=ROWS, items=ITEMS),
    "benjamini_hochberg": call(stats.benjamini_hochberg, effects={"a": VALUES}, candidates=["a"]),
    "bootstrap": call(stats.bootstrap, statistic=_mean_of, items=ITEMS, resamples=20),
    "excess_over_null": call(stats.excess_over_null, value=1.0, null=ROWS, n=12),
    "item_means": call(stats.item_means, values=ROWS, items=ITEMS),
    "jackknife": call(stats.jackknife, statistic=_mean_of, items=ITEMS),
    "least": call(stats.least, estimates=[ESTIMATE]),
    "mean": call(stats.mean, values=ROWS, items=ITEMS),
    "mean_difference": call(stats.mean_difference, a=ROWS, a_items=ITEMS, b=ROWS, b_items=ITEMS),
    "rank": call(
        stats.rank,
        effect=ROWS + 5,
        items=ITEMS,
        rivals=range(3),
        measure=lambda some, rows: np.zeros((len(some), len(rows))),
        top=0.5,
        margin=0,
    ),
    "rate": call(stats.rate, hits=ROWS > 1, items=ITEMS),
    "rate_change": call(stats.rate_change, before=ROWS > 1, after=ROWS > 0, items=ITEMS),
    "ratio": call(stats.ratio, numerator=ROWS, denominator=ROWS + 5, items=ITEMS),
    "reproduces": call(stats.reproduces, measured=0.6, published=0.67, tolerance=0.1, n=12),
    "unexceptional": call(
        stats.unexceptional, statistic=lambda rows: _mean_of(rows) * np.arange(4), items=ITEMS
    ),
    # harness.reporting.plots
    "Null": call(plots.Null, title="t", rivals=ROWS, candidates={"a": 1}, xlabel="x"),
    "HeatMap": call(plots.HeatMap, title="t", rows={"a": ROWS}, label="gain"),
    "Curves": call(plots.Curves, title="t", x=ROWS, series={"a": ROWS}, xlabel="x", ylabel="y"),
    "Reliability": call(plots.Reliability, title="t", series={"a": ([0.6], [0.5])}),
}
