"""Measure interventions on language models, and judge claims about them."""

# pytest imports this package in every project, so nothing is imported until it is used.
lazy from harness.digest import fingerprint
lazy from harness.engine.ablation import Ablate, Keep
lazy from harness.engine.interventions import Hold, Intact, Intervention, Patch, Steer
lazy from harness.engine.metrics import METRICS, Measurement
lazy from harness.engine.model import Model
lazy from harness.engine.opening import load_model
lazy from harness.engine.paths import PathPatch
lazy from harness.engine.sites import Site
lazy from harness.engine.transforms import Apply, Project
lazy from harness.entries import Entry
lazy from harness.errors import InputError
lazy from harness.grouping import Items
lazy from harness.heads import Head, parse_heads
lazy from harness.plugin.expectation import Expectation
lazy from harness.plugin.settings import RunSettings
lazy from harness.probes import Probes, load_probes
lazy from harness.reporting.json_report import read_results
lazy from harness.values import Values

__all__ = [
    "METRICS",
    "Ablate",
    "Apply",
    "Entry",
    "Expectation",
    "Head",
    "Hold",
    "InputError",
    "Intact",
    "Intervention",
    "Items",
    "Keep",
    "Measurement",
    "Model",
    "Patch",
    "PathPatch",
    "Probes",
    "Project",
    "RunSettings",
    "Site",
    "Steer",
    "Values",
    "fingerprint",
    "load_model",
    "load_probes",
    "parse_heads",
    "read_results",
]
