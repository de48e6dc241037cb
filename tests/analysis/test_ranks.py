import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.analysis.ranks import spearman


def centred_ranks(values):
    """Each value's wins minus its losses."""
    return np.array([sum(np.sign(value - other) for other in values) for value in values])


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5)), min_size=1, max_size=15))
def test_it_is_the_correlation_of_ranks_with_ties_shared(pairs):
    a, b = np.transpose(pairs)
    x, y = centred_ranks(a), centred_ranks(b)
    spread = np.sqrt((x @ x) * (y @ y))
    assert spearman(a, b) == pytest.approx(x @ y / spread if spread else 0)
