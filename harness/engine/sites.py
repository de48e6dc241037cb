"""Where in a network something is read or edited."""

import operator
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from harness.arguments import as_whole_numbers, explaining_arguments
from harness.errors import InputError, nearest

# Every block has these, and the last is the sum of the first, third and fourth.
MAIN_SITES = ("resid_pre", "z", "attn_out", "mlp_out", "resid_post")
PROJECTIONS = ("q", "k", "v")
ATTENTION_SITES = (*PROJECTIONS, "pattern", "z", "attn_out")
MLP_SITES = ("mlp_hidden", "mlp_out")
SITE_NAMES = ("resid_pre", *ATTENTION_SITES, *MLP_SITES, "resid_post")
_DIVISIBLE = (*PROJECTIONS, "pattern", "z", "mlp_hidden")


class Shape(NamedTuple):
    """What is known of a model before its weights load."""

    layers: int
    heads: int
    head_width: int
    width: int
    context: int
    vocabulary: int


@explaining_arguments
@dataclass(frozen=True, init=False)
class Site:
    """An activation of one block.

    Args:
        name: One of resid_pre, q, k, v, pattern, z, attn_out, mlp_hidden, mlp_out, resid_post.
            q and k are taken before any norm or RoPE.
        layer: The block's number, from 0.
        heads: Numbers of heads, laid side by side in this order; by default all of them.
            For k and v they count the key-value heads, and for mlp_hidden its neurons.
        neurons: Another name for `heads`.
    """

    name: str
    layer: int
    heads: tuple[int, ...]

    def __init__(
        self,
        name: str,
        layer: int,
        heads: int | Iterable[int] | None = None,
        *,
        neurons: int | Iterable[int] | None = None,
    ) -> None:
        if name not in SITE_NAMES:
            raise InputError(
                f"{name!r} is not a site{nearest(str(name), SITE_NAMES)}, "
                f"of {', '.join(SITE_NAMES)}."
            )
        given = neurons if heads is None else heads
        parts = () if given is None else tuple(as_whole_numbers(heads=given))
        if given is not None and not parts:
            raise InputError(f"No head or neuron is named; Site({name!r}, {layer}) is all of them.")
        if parts and name not in _DIVISIBLE:
            raise InputError(f"Only {', '.join(_DIVISIBLE)} have heads or neurons, not {name}.")
        vars(self).update(name=name, layer=operator.index(layer), heads=parts)

    @property
    def whole(self) -> Site:
        return Site(self.name, self.layer) if self.heads else self

    @property
    def place_in_pass(self) -> tuple[int, int]:
        """Orders sites as the forward pass meets them. Queries, keys and values come together."""
        return self.layer, SITE_NAMES.index("q" if self.name in PROJECTIONS else self.name)

    def part_width(self, shape: Shape) -> int:
        return 1 if self.name == "mlp_hidden" else shape.head_width

    def columns(self, shape: Shape) -> list[int]:
        """The places of the named heads or neurons in the whole site."""
        size = self.part_width(shape)
        return [part * size + i for part in self.heads for i in range(size)]

    def check(self, shape: Shape) -> None:
        limits = f"the model has layers 0 to {shape.layers - 1} and heads 0 to {shape.heads - 1}"
        known_layer = 0 <= self.layer < shape.layers
        for head in self.heads if self.name != "mlp_hidden" else ():
            if not (known_layer and 0 <= head < shape.heads):
                raise InputError(f"Head {self.layer}:{head} is out of range: {limits}.")
        if not known_layer:
            raise InputError(f"Layer {self.layer} is out of range: {limits}.")


def parse_sites(sites: Site | Iterable[Site]) -> tuple[Site, ...]:
    listed = (
        tuple(sites) if isinstance(sites, Iterable) and not isinstance(sites, str) else (sites,)
    )
    for site in listed:
        if not isinstance(site, Site):
            raise InputError(f'{site!r:.60} is not a site; write one as Site("mlp_out", 9).')
    return listed
