"""Measure interventions on language models, and judge claims about them."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from harness.engine.interventions import Ablate, Hold, Intact, Patch, PathPatch, Steer
    from harness.engine.model import Model, load_model
    from harness.engine.sites import Site
    from harness.errors import InputError
    from harness.heads import Head
    from harness.probes import Probes, load_probes

__all__ = [
    "Ablate",
    "Head",
    "Hold",
    "InputError",
    "Intact",
    "Model",
    "Patch",
    "PathPatch",
    "Probes",
    "Site",
    "Steer",
    "load_model",
    "load_probes",
]

# pytest imports this package in every project, so nothing is imported until it is used.
_LIGHTEST_FIRST = ("heads", "probes", "engine.interventions", "engine.model")


def __getattr__(name: str) -> Any:
    if name in __all__:
        for module in _LIGHTEST_FIRST:
            if found := getattr(import_module(f"harness.{module}"), name, None):
                return found
    raise AttributeError(f"module 'harness' has no attribute {name!r}")
