"""The published numbers, how near a measurement has to come, and the comparison."""

import tomllib
from collections import ChainMap
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, SupportsFloat

import pytest

from harness import Values
from harness.stats import Estimate, mean, reproduces

from ..experiment import FIXTURES

if TYPE_CHECKING:
    from harness import Expectation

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


def look_up(model: str, claim: str, number: str) -> Any:
    """A number's value, or its values by family, whichever part of the claim holds it."""
    parts = (part for part in PUBLISHED[model][claim].values() if isinstance(part, dict))
    return ChainMap(*parts)[number]


def is_from_result_files(model: str, claim: str, number: str, family: str | None) -> bool:
    """Whether the value is the authors' own, but is not printed in the paper."""
    return bool({number, family} & set(PUBLISHED[model][claim].get("from_result_files", ())))


def replicates[Test: Callable[..., None]](
    model: str, claim: str, part: str, costly: Collection[str] = ()
) -> Callable[[Test], Test]:
    """Run a test on each `number` of a part of published.toml, and each `family` that it has.

    The `costly` families wait for --claims-full.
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

    def decorate(test: Test) -> Test:
        for mark in marks:
            test = mark(test)
        return test

    return decorate


def over_rows(values: Values) -> Estimate:
    """The mean as the authors take it, in which a repeated prompt counts each time."""
    return mean(values, range(len(values)))


def computed(quantity: str, value: SupportsFloat, n: int, unit: str | None = None) -> Estimate:
    """Any other number, from `n` rows or draws."""
    return Estimate(float(value), None, n).named(quantity, unit)


@dataclass(frozen=True)
class Comparison:
    """Gives a claim the verdict on whether its published number comes out again."""

    expect: Expectation
    published: float

    def __call__(self, measured: Estimate, tolerance: float, note: str = "", **shown: Any) -> None:
        assert measured.value is not None
        assert measured.quantity
        finding = reproduces(measured.value, self.published, tolerance, measured.n)
        finding = finding.named(measured.quantity, measured.unit)
        self.expect(finding.noting(note) if note else finding, published=self.published, **shown)
