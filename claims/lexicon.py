"""The project's hedges and boosters, among a model's own words."""

import json
from functools import cache, lru_cache
from pathlib import Path

LEXICON = Path(__file__).parents[1] / "fixtures/lexicon.json"


@cache
def lexicon(kind):
    return frozenset(json.loads(LEXICON.read_bytes())[kind])


@lru_cache(maxsize=2)
def words_of(model):
    """Token ids by word, for the words that are one token after a space."""
    from harness.analysis.words import whole_words  # Slow to import, so not during collection.

    return whole_words(model.tokenizer.get_vocab())


def lexicon_words(model, kind):
    """The lexicon's words that are one token and can be matched in frequency."""
    return matchable(model, sorted(lexicon(kind)))


def matchable(model, words):
    known = [word for word in words if word in words_of(model)]
    return [word for word, found in zip(known, matches(model, known), strict=True) if found]


def matches(model, words):
    """For each word, others as frequent that are in neither the lexicon nor ``words``."""
    from harness.analysis.words import matched_words

    return matched_words(words, words_of(model).keys() - lexicon("hedges") - lexicon("boosters"))
