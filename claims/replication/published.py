"""The published numbers, and how near a measurement has to come."""

import tomllib
from collections import ChainMap
from pathlib import Path

import pytest

FIXTURES = Path(__file__).parents[2] / "fixtures"
PUBLISHED = tomllib.loads((FIXTURES / "published.toml").read_text(encoding="utf-8"))
MEDIUM, SMALL = "gpt2-medium", "gpt2-small"

# The authors mostly ran in float16, and print two or three decimals.
LD = 0.02
NATS = 0.05
CALIBRATION = 0.002
SHARE = 0.02
ONE_DECIMAL = 0.05
TWO_DECIMALS = 0.005
GEOMETRY_SHARE = 0.01
TOKENS_MISSED = 1
PERCENTILE = 0.25
EXACT = 0
# They ran Figure 4 in float32, and its whole effect is smaller than the tolerance for LD.
STEERING = 0.0001


def look_up(model, claim, number):
    """A number's value, or its values by family, whichever part of the claim holds it."""
    parts = (part for name, part in PUBLISHED[model][claim].items() if name != "section")
    return ChainMap(*parts)[number]


def replicates(model, claim, part, costly=()):
    """Run a test on each ``number`` of a part of published.toml, and each ``family`` that it has.

    The ``costly`` families wait for --claims-full.
    """
    numbers = PUBLISHED[model][claim][part]
    marks = [
        pytest.mark.replication,
        pytest.mark.claim(claim, section=PUBLISHED[model][claim]["section"], models=[model]),
        pytest.mark.parametrize("number", list(numbers)),
    ]
    if isinstance(first := next(iter(numbers.values())), dict):
        families = [pytest.param(f, marks=[pytest.mark.full] * (f in costly)) for f in first]
        marks.append(pytest.mark.parametrize("family", families))

    def decorate(test):
        for mark in marks:
            test = mark(test)
        return test

    return decorate
