"""Words: the lexicon, a tokenizer's whole words, and other words as frequent as a given one."""

import json
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
lazy import wordfreq

if TYPE_CHECKING:
    from harness import Model

LEXICON = Path(__file__).parents[1] / "fixtures/lexicon.json"
# How byte-level and SentencePiece tokenizers write a leading space.
_SPACE_MARKS = "Ġ▁"
NEIGHBOURS = 40


@cache
def lexicon(kind: str) -> frozenset[str]:
    """The project's "hedges" or "boosters"."""
    return frozenset(json.loads(LEXICON.read_bytes())[kind])


def word_form(token_text: str) -> str:
    """A token as a lexicon would list it: in lower case, without spaces or punctuation."""
    return re.sub(r"[\W_]+", "", token_text).lower()


def zipf(word: str) -> float:
    """The base-10 log of its English frequency per billion words, from wordfreq."""
    return wordfreq.zipf_frequency(word, "en")


def _frequencies() -> dict[str, float]:
    return wordfreq.get_frequency_dict("en", "small")


def whole_words(vocabulary: Mapping[str, int]) -> dict[str, int]:
    """The tokens that are a space and an English word, by that word."""
    known = _frequencies()
    words = ((token[1:], id_) for token, id_ in vocabulary.items() if token[:1] in _SPACE_MARKS)
    return {w: id_ for w, id_ in sorted(words) if w.isalpha() and w.lower() in known}


def matched_words(words: Sequence[str], pool: Collection[str]) -> list[list[str]]:
    """For each word, the pool's nearest in frequency that are capitalised alike."""
    frequency = _frequencies()
    others = sorted(set(pool) - set(words))
    logs = np.log([frequency[other.lower()] for other in others])
    is_lower = np.array([other.islower() for other in others], dtype=bool)
    by_case = {case: np.flatnonzero(is_lower == case) for case in (False, True)}
    ordered = {case: at[np.argsort(logs[at], kind="stable")] for case, at in by_case.items()}
    by_frequency = {case: logs[at] for case, at in ordered.items()}

    def nearest(word: str) -> list[str]:
        scale, own = by_frequency[word.islower()], np.log(frequency[word.lower()])
        middle = int(np.searchsorted(scale, own) + np.searchsorted(scale, own, "right")) // 2
        start = max(0, min(middle - NEIGHBOURS // 2, len(scale) - NEIGHBOURS))
        return [others[i] for i in ordered[word.islower()][start : start + NEIGHBOURS]]

    return [nearest(word) for word in words]


@lru_cache(maxsize=2)
def words_of(model: Model) -> dict[str, int]:
    """Token ids by word, for the words that are one token after a space."""
    return whole_words(model.tokenizer.get_vocab())


def controls(model: Model, words: Iterable[str]) -> dict[str, list[str]]:
    """For each word that is one token, others as frequent that are not in the lexicon or `words`.

    A word that has no such others is left out.
    """
    return _controls(model, frozenset(words))


@lru_cache(maxsize=8)
def _controls(model: Model, words: frozenset[str]) -> dict[str, list[str]]:
    known = [word for word in sorted(words) if word in words_of(model)]
    pool = words_of(model).keys() - lexicon("hedges") - lexicon("boosters")
    matches = zip(known, matched_words(known, pool), strict=True)
    return {word: others for word, others in matches if others}
