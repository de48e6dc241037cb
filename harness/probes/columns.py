"""Recognise the names of columns."""

from collections.abc import Iterable
from difflib import get_close_matches

from harness.errors import InputError

REQUIRED = ("prompt", "target", "foil")
OPTIONAL = ("corrupt", "item", "split", "continuation")

_ALIASES = {
    "clean": "prompt",
    "clean prompt": "prompt",
    "corrupted": "corrupt",
    "corrupt prompt": "corrupt",
    "corrupted prompt": "corrupt",
}
_LIKELY_TYPO = 0.85


def column_name(heading: object) -> str:
    """Our name for a heading, which may differ in case and spacing or be an alias."""
    name = " ".join(str(heading).replace("_", " ").replace("-", " ").casefold().split())
    return _ALIASES.get(name, name)


def locate_columns(headings: Iterable[object], where: str) -> dict[str, int]:
    """The position of each column that we read. Others are ignored unless they look misspelt."""
    found: dict[str, int] = {}
    others: dict[str, object] = {}
    for position, heading in enumerate(headings):
        name = column_name(heading)
        if name in found:
            raise InputError(f"{where}: two columns give the {name}; remove or rename one.")
        if name in REQUIRED + OPTIONAL:
            found[name] = position
        else:
            others[name] = heading
    for name in REQUIRED + OPTIONAL:
        if name in found:
            continue
        if typos := _misspellings(name, list(others)):
            raise InputError(
                f"{where}: the column {others[typos[0]]!r} looks like a misspelling of {name!r}; "
                "correct it or give it another name."
            )
        if name in REQUIRED:
            raise InputError(
                f"{where}: there is no {name!r} column; probes need prompt, target and foil."
            )
    return found


def _misspellings(name: str, others: list[str]) -> list[str]:
    transposed = [other for other in others if other[:1] == name[0] and set(other) == set(name)]
    return transposed + get_close_matches(name, others, cutoff=_LIKELY_TYPO)
