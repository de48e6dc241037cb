"""Ways to narrow the ablations and families that a claim runs with."""

import pytest

from .trial import FAMILIES, PAPERS_ABLATION


def on(*families):
    return pytest.mark.parametrize("family", families)


on_facts = on("facts")
on_facts_unless_full = pytest.mark.parametrize(
    "family", ["facts", *(pytest.param(name, marks=pytest.mark.full) for name in FAMILIES[1:])]
)
papers_ablation = pytest.mark.parametrize("ablation", [PAPERS_ABLATION])
