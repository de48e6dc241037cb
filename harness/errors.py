"""The one exception for mistakes that a user can fix, and how messages quote the user."""

from collections.abc import Iterable
lazy from difflib import get_close_matches

lazy from pydantic import ValidationError


class InputError(ValueError):
    """A file, name or option is wrong. The message is one sentence that names the cause."""

    def __init__(self, message: str) -> None:
        super().__init__(printable(message))


def printable(text: str) -> str:
    """One line, with control characters spelt out so that they cannot act on a terminal."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def invalid_key(error: ValidationError) -> str:
    """The first thing that pydantic refused in a file, and where."""
    problem = error.errors()[0]
    cause = problem["msg"].removeprefix("Value error, ").lower()
    if problem["type"] == "unexpected_keyword_argument":
        cause = "there is no such key"
    key = ".".join(map(str, problem["loc"]))
    return f"key {key}: {cause}" if key else cause


def nearest(name: str, known: Iterable[str]) -> str:
    """The end of a message about a name that matches nothing."""
    closest = get_close_matches(name, sorted(set(known)), n=1, cutoff=0)
    return f"; the nearest is {closest[0]!r}" if closest else ""
