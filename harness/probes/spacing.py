"""Decide whether a space stands between a prompt and its answer."""

import re

SPACES = " \t\u00a0\u200b\u202f\ufeff"

_ENDS_OPEN = re.compile(
    r"""(?:
        [\n(\[{\u201c\u2018\u201e\u00ab\u00bf\u00a1]  # a line break, opening bracket or quote
      | (?:^|[\s(\[{=:])["'`$\u00a3\u20ac\#@]+        # a straight quote or sign that starts a word
      | \S[-/_=\u2013\u2014]                          # well-, and/, x=
      | [\u0e00-\u0eff\u3000-\u9fff\uff00-\uff9f]     # a script written without spaces
    )\Z""",
    re.VERBOSE,
)
_STARTS_CLOSED = re.compile(
    r"""\n
      | [.,;:!?%)\]}"'\u2019\u201d\u00bb\u2026]+(?!\S)  # closing punctuation
      | (?:['\u2019](?:s|t|d|m|re|ve|ll)|n['\u2019]t)\b   # the end of a contraction
    """,
    re.VERBOSE,
)
_LONGEST_ENDING = 4


def spaced_answer(prompt: str, answer: str, *, continuation: bool) -> str:
    """The answer with the space, if any, that joins it to the prompt less its trailing spaces.

    A space is added where prose needs one. Elsewhere there is one only if it was typed.
    """
    word = answer.lstrip(SPACES).rstrip(SPACES + "\n")
    if not word:
        return ""
    stem = prompt.rstrip(SPACES)
    typed = prompt[len(stem) :] + answer[: answer.index(word)]
    if stem.endswith("\n"):
        return typed + word  # indentation counts
    if typed:
        return " " + word
    ends_open = _ENDS_OPEN.search(stem, len(stem) - _LONGEST_ENDING)
    return word if continuation or ends_open or _STARTS_CLOSED.match(word) else " " + word
