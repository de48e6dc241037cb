"""Where in a prompt something is read or edited. BOS counts as position 0."""

import operator
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from harness.errors import InputError

if TYPE_CHECKING:
    from harness.probes.tokenise import Row

SPANS = ("all", "first-half", "second-half")

_NAME_AND_OFFSET = re.compile(r"\s*([^\W\d][\w ]*?)\s*([+-]\s*\d+)?\s*")


class Named(NamedTuple):
    """The token that a probe's column ``at_NAME`` gives, or one some way from it."""

    name: str
    offset: int


@dataclass(frozen=True)
class Except:
    """Every position but these."""

    spared: tuple[Positions, ...]


@dataclass(frozen=True)
class Onward:
    """From the first of these positions to the end: all that a change there can reach."""

    starts: tuple[Positions, ...]


Positions = str | tuple[int | Named, ...] | Except | Onward
PositionsLike = str | int | Iterable[str | int]


def parse_positions(positions: PositionsLike) -> Positions:
    if isinstance(positions, str) and positions in (*SPANS, "last"):
        return positions
    several = isinstance(positions, Iterable) and not isinstance(positions, str)
    if parsed := tuple(map(_parse_one, positions if several else [positions])):  # type: ignore[arg-type]
        return parsed
    raise _no_positions(positions)


def is_listed(positions: Positions) -> bool:
    """Whether they are single tokens, which line up between prompts of any length."""
    return positions == "last" or isinstance(positions, tuple)


def are_everywhere(positions: Positions) -> bool:
    if isinstance(positions, Onward):
        return all(map(are_everywhere, positions.starts))
    return positions == "all"


def names_in(positions: Positions) -> set[str]:
    match positions:
        case Except(parts) | Onward(parts):
            return set().union(*map(names_in, parts))
    return {each.name for each in positions if isinstance(each, Named)}


def resolve_positions(
    positions: Positions, row: Row, total: int, length: int | None = None
) -> Sequence[int]:
    """Indices among ``total`` tokens, of which ``length`` are the prompt: by default the row's."""
    length = len(row.prompt) if length is None else length
    half = (length + 1) // 2
    match positions:
        case "all":
            return range(total)
        case "last":
            return range(length - 1, length)
        case "first-half":
            return range(half)
        case "second-half":
            return range(half, length)
        case Except(parts):
            spared = {index for part in parts for index in resolve_positions(part, row, total)}
            return [index for index in range(total) if index not in spared]
        case Onward(parts):
            starts = (index for part in parts for index in resolve_positions(part, row, total))
            return range(min(starts, default=total), total)
    assert isinstance(positions, tuple)
    return [_index(each, row, length) for each in positions]


def _index(position: int | Named, row: Row, length: int) -> int:
    if isinstance(position, Named):
        index = dict(row.places)[position.name] + position.offset
        if 0 <= index < length:
            return index
        label = f"{position.name}{position.offset:+}".removesuffix("+0")
    elif -length <= position < length:
        return position % length
    else:
        label = str(position)
    raise InputError(f"Position {label} is outside a prompt of {length} tokens.")


def _parse_one(position: object) -> int | Named:
    if hasattr(position, "__index__"):
        return operator.index(position)
    if not (match := isinstance(position, str) and _NAME_AND_OFFSET.fullmatch(position)):
        raise _no_positions(position)
    name, offset = match[1], int("".join((match[2] or "0").split()))
    if name == "all" or (name == "last" and offset > 0):
        raise _no_positions(position)
    return offset - 1 if name == "last" else Named(name, offset)


def _no_positions(given: object) -> InputError:
    return InputError(
        f"{given!r:.60} names no positions; give one of {', '.join(SPANS)} alone, or any of: last, "
        "indices, and names such as S2 or S2+1 for a column at_S2."
    )
