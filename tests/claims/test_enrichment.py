import numpy as np
import pytest
import scipy
from hypothesis import given
from hypothesis import strategies as st

from claims.vocabulary import log_odds
from claims.words import word_form


@pytest.mark.parametrize(
    ("text", "form"),
    [
        (" Perhaps", "perhaps"),
        ("MAYBE,", "maybe"),
        ("▁seems_", "seems"),
        (" Café", "café"),
        ("…", ""),
    ],
)
def test_a_token_is_listed_as_its_word(text, form):
    assert word_form(text) == form


@given(st.lists(st.integers(0, 200), min_size=4, max_size=4))
def test_log_odds_are_those_of_the_table_with_a_half_added(counts):
    hits, misses, other_hits, other_misses = counts
    doubled = 2 * np.reshape(counts, (2, 2)) + 1
    expected = np.log(scipy.stats.contingency.odds_ratio(doubled, kind="sample").statistic)
    found = log_odds(hits, hits + misses, other_hits, other_hits + other_misses)
    assert found == pytest.approx(expected)


def test_many_counts_are_taken_at_once():
    each = [log_odds(hits, 150, other, 900) for hits, other in ((0, 7), (9, 0))]
    assert log_odds([0, 9], 150, [7, 0], 900) == pytest.approx(np.array(each))
