import math

import pytest
import wordfreq
from hypothesis import given
from hypothesis import strategies as st

from claims.words import NEIGHBOURS, matched_words, whole_words, zipf

COMMON = [word for word in wordfreq.top_n_list("en", 3000) if word.isalpha()]
POOL = {*COMMON, *(word.title() for word in COMMON[::3])}


def test_zipf_is_the_log_of_the_frequency_per_billion():
    per_billion = 1e9 * wordfreq.word_frequency("perhaps", "en")
    assert zipf(" Perhaps") == pytest.approx(math.log10(per_billion), abs=0.01)
    assert zipf("qzxqzx") == pytest.approx(0)


def test_whole_words_begin_with_a_space_and_are_english():
    tokens = ["Ġcat", "▁Paris", "cat", "Ġ", "", "Ġ12", "Ġqzxqzx", "Ġcat,", "ĠĠdog"]
    assert whole_words({token: id_ for id_, token in enumerate(tokens)}) == {"cat": 0, "Paris": 1}


@given(st.lists(st.sampled_from(sorted(POOL)), min_size=1, max_size=4, unique=True))
def test_matches_are_the_neighbours_in_frequency_among_words_of_that_case(words):
    frequency = wordfreq.get_frequency_dict("en", "small")
    for word, matched in zip(words, matched_words(words, POOL), strict=True):
        alike = {w: frequency[w.lower()] for w in POOL - {*words} if w.islower() == word.islower()}
        assert len({*matched} & {*alike}) == NEIGHBOURS
        own, chosen = frequency[word.lower()], [alike.pop(other) for other in matched]
        assert not any(min(chosen) < passed_over < max(chosen) for passed_over in alike.values())
        # Half lie on each side, unless the pool runs out on the other.
        if max(alike.values()) > max(chosen):
            assert sum(value < own for value in chosen) <= NEIGHBOURS / 2
        if min(alike.values()) < min(chosen):
            assert sum(value > own for value in chosen) <= NEIGHBOURS / 2


def test_a_small_pool_gives_what_it_has():
    assert matched_words(["cat", "Paris"], ["the", "cat", "dog"]) == [["dog", "the"], []]
    assert matched_words(["cat"], []) == [[]]
