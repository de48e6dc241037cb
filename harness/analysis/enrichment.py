"""Whether some kind of word is over-represented among a head's top tokens."""

import re

import numpy as np
from numpy.typing import ArrayLike

SMOOTHING = 0.5


def word_form(token_text: str) -> str:
    """A token as a lexicon would list it: in lower case, without spaces or punctuation."""
    return re.sub(r"[\W_]+", "", token_text).lower()


def log_odds(
    hits: ArrayLike, total: ArrayLike, other_hits: ArrayLike, other_total: ArrayLike
) -> np.ndarray:
    """The smoothed log odds ratio of a hit, against another pool."""

    def odds(some: ArrayLike, of: ArrayLike) -> np.ndarray:
        return np.asarray(np.add(some, SMOOTHING) / (np.subtract(of, some) + SMOOTHING))

    return np.asarray(np.log(odds(hits, total) / odds(other_hits, other_total)))
