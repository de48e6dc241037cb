"""Where in a network, and where in a prompt, something is read or edited."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from harness.errors import InputError

SITE_NAMES = ("resid_pre", "z", "attn_out", "mlp_out", "resid_post")
POSITION_NAMES = ("all", "last", "first-half", "second-half")

Positions = str | tuple[int, ...]


class Shape(NamedTuple):
    """What is known of a model before its weights load."""

    layers: int
    heads: int
    head_width: int
    width: int
    context: int
    vocabulary: int


@dataclass(frozen=True, init=False)
class Site:
    """An activation of one block. ``z`` can be narrowed to some heads, laid side by side."""

    name: str
    layer: int
    heads: tuple[int, ...]

    def __init__(self, name: str, layer: int, heads: Sequence[int] = ()) -> None:
        if name not in SITE_NAMES:
            raise InputError(f"{name!r} is not a site; choose from {', '.join(SITE_NAMES)}.")
        if len(heads) and name != "z":
            raise InputError(f"Only the site z has heads, not {name}.")
        vars(self).update(name=name, layer=int(layer), heads=tuple(map(int, heads)))

    @property
    def place_in_pass(self) -> tuple[int, int]:
        """Orders sites as the forward pass meets them."""
        return self.layer, SITE_NAMES.index(self.name)

    def width(self, shape: Shape) -> int:
        if self.name == "z":
            return shape.head_width * (len(self.heads) or shape.heads)
        return shape.width

    def columns(self, shape: Shape) -> list[int]:
        """The named heads' places in their layer's z."""
        return [h * shape.head_width + i for h in self.heads for i in range(shape.head_width)]

    def check(self, shape: Shape) -> None:
        limits = f"the model has layers 0 to {shape.layers - 1} and heads 0 to {shape.heads - 1}"
        known_layer = 0 <= self.layer < shape.layers
        for head in self.heads:
            if not (known_layer and 0 <= head < shape.heads):
                raise InputError(f"Head {self.layer}:{head} is out of range: {limits}.")
        if not known_layer:
            raise InputError(f"Layer {self.layer} is out of range: {limits}.")


def parse_positions(positions: str | Sequence[int]) -> Positions:
    if isinstance(positions, str):
        if positions in POSITION_NAMES:
            return positions
    elif len(positions):
        return tuple(map(int, positions))
    raise InputError(
        f"{positions!r} names no positions; give indices or one of {', '.join(POSITION_NAMES)}."
    )


def resolve_positions(positions: Positions, prompt: int, total: int) -> Sequence[int]:
    """Indices among ``total`` tokens. BOS counts, and only ``all`` reaches past the prompt."""
    half = (prompt + 1) // 2
    match positions:
        case "all":
            return range(total)
        case "last":
            return range(prompt - 1, prompt)
        case "first-half":
            return range(half)
        case "second-half":
            return range(half, prompt)
    indices = [int(index) for index in positions]
    for index in indices:
        if not -prompt <= index < prompt:
            raise InputError(f"Position {index} is outside a prompt of {prompt} tokens.")
    return [index % prompt for index in indices]
