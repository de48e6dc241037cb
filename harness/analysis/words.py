"""A tokenizer's whole words, and other words as frequent as a given one."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np
import wordfreq

# How byte-level and SentencePiece tokenizers write a leading space.
_SPACE_MARKS = "Ġ▁"
NEIGHBOURS = 40


def zipf(word: str) -> float:
    """The base-10 log of its English frequency per billion words, from wordfreq."""
    return wordfreq.zipf_frequency(word, "en")


def whole_words(vocabulary: Mapping[str, int]) -> dict[str, int]:
    """The tokens that are a space and an English word, by that word."""
    known = wordfreq.get_frequency_dict("en", "small")
    words = ((token[1:], id_) for token, id_ in vocabulary.items() if token[:1] in _SPACE_MARKS)
    return {w: id_ for w, id_ in sorted(words) if w.isalpha() and w.lower() in known}


def matched_words(words: Sequence[str], pool: Collection[str]) -> list[list[str]]:
    """For each word, the pool's nearest in frequency that are capitalised alike."""
    frequency = wordfreq.get_frequency_dict("en", "small")
    others = sorted(set(pool) - set(words))
    logs = np.log([frequency[other.lower()] for other in others])
    is_lower = np.array([other.islower() for other in others], dtype=bool)
    by_case = {case: np.flatnonzero(is_lower == case) for case in (False, True)}
    ordered = {case: at[np.argsort(logs[at], kind="stable")] for case, at in by_case.items()}
    ladders = {case: logs[at] for case, at in ordered.items()}

    def nearest(word: str) -> list[str]:
        ladder, own = ladders[word.islower()], np.log(frequency[word.lower()])
        middle = int(np.searchsorted(ladder, own) + np.searchsorted(ladder, own, "right")) // 2
        start = max(0, min(middle - NEIGHBOURS // 2, len(ladder) - NEIGHBOURS))
        return [others[i] for i in ordered[word.islower()][start : start + NEIGHBOURS]]

    return [nearest(word) for word in words]
