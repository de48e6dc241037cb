import ast
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from claims.rules import spearman, widened
from harness import Items
from harness.stats import mean

CLAIMS = Path(__file__).parents[2] / "claims"


def centred_ranks(values):
    """Each value's wins minus its losses."""
    return np.array([sum(np.sign(value - other) for other in values) for value in values])


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5)), min_size=1, max_size=15))
def test_it_is_the_correlation_of_ranks_with_ties_shared(pairs):
    a, b = np.transpose(pairs)
    x, y = centred_ranks(a), centred_ranks(b)
    spread = np.sqrt((x @ x) * (y @ y))
    assert spearman(a, b) == pytest.approx(x @ y / spread if spread else 0)


@pytest.mark.parametrize("file", sorted(CLAIMS.rglob("*.py")), ids=lambda file: file.name)
def test_every_helper_beside_the_claims_has_annotations(file):
    """mypy cannot ask this of a file that also holds tests."""
    functions = (n for n in ast.walk(ast.parse(file.read_bytes())) if type(n) is ast.FunctionDef)
    assert [f.name for f in functions if not (f.returns or f.name.startswith("test_"))] == []


def test_a_widened_estimate_is_that_of_values_spread_so_much_wider():
    noise, items = np.random.default_rng(0).exponential(size=40), Items(range(40), range(40))
    noise -= noise.mean()
    narrow, expected = (mean(0.3 + factor * noise, items) for factor in (1, 1.5))
    found = widened(narrow, 1.5, within=(-9, 9))
    assert found.interval == pytest.approx(expected.interval)
    assert found.p_value(0.9) == pytest.approx(expected.p_value(0.9))
    assert found.above(0.5).needed == expected.above(0.5).needed
    assert widened(narrow, 50, within=(-1, 1)).interval == pytest.approx((-1, 1))
