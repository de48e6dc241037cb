"""Interventions: frozen values that the engine can batch, share and cache."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby

from numpy.typing import ArrayLike

from harness.engine.edits import (
    CorruptPrompt,
    DrawnPrompt,
    Edit,
    Edits,
    Folded,
    Mean,
    Reference,
    SamePrompt,
    Vector,
)
from harness.engine.sites import Positions, Site, parse_positions
from harness.errors import InputError
from harness.heads import Head, HeadsLike, parse_heads
from harness.probes import Probes

ABLATION_KINDS = ("zero", "folded-zero", "mean", "resample")

# Tokenises an intervention's own reference, or the call's where it has none.
BindReference = Callable[[Probes | None], Reference]


class Intervention(ABC):
    """``a + b`` applies both, in that order."""

    @abstractmethod
    def edits(self, bind: BindReference) -> Edits: ...

    def __add__(self, other: "Intervention") -> "Intervention":
        return Both(self, other)


@dataclass(frozen=True)
class Intact(Intervention):
    """The model as it is."""

    def edits(self, bind: BindReference) -> Edits:
        return ()


@dataclass(frozen=True)
class Both(Intervention):
    first: Intervention
    second: Intervention

    def edits(self, bind: BindReference) -> Edits:
        return self.first.edits(bind) + self.second.edits(bind)


@dataclass(frozen=True, init=False)
class Ablate(Intervention):
    """Replace each head's z with the baseline that ``kind`` names.

    ``factor`` is how much of z's departure from that baseline remains: 0 removes it, 2 doubles it.
    """

    heads: tuple[Head, ...]
    kind: str
    reference: Probes | None
    positions: Positions
    factor: float
    seed: int

    def __init__(
        self,
        heads: HeadsLike,
        kind: str = "mean",
        *,
        reference: Probes | None = None,
        positions: str | Sequence[int] = "all",
        factor: float = 0.0,
        seed: int = 0,
    ) -> None:
        if kind not in ABLATION_KINDS:
            raise InputError(
                f"{kind!r} is not an ablation kind; choose from {', '.join(ABLATION_KINDS)}."
            )
        vars(self).update(
            heads=tuple(sorted(parse_heads(heads))),
            kind=str(kind),
            reference=reference,
            positions=parse_positions(positions),
            factor=float(factor),
            seed=int(seed),
        )

    def edits(self, bind: BindReference) -> Edits:
        sites = [
            Site("z", layer, [head.number for head in heads])
            for layer, heads in groupby(self.heads, lambda head: head.layer)
        ]
        baseline, spare_bos = self._baseline(bind), self.kind == "mean"
        return tuple(
            Edit(site, self.positions, baseline, self.factor, 1 - self.factor, spare_bos)
            for site in sites
        )

    def _baseline(self, bind: BindReference) -> Folded | Mean | DrawnPrompt | None:
        match self.kind:
            case "folded-zero":
                return Folded()
            case "mean":
                return Mean(bind(self.reference))
            case "resample":
                return DrawnPrompt(bind(self.reference), self.seed)
        return None


@dataclass(frozen=True, init=False)
class Steer(Intervention):
    """Add a vector to a site."""

    site: Site
    vector: Vector
    positions: Positions

    def __init__(
        self, site: Site, vector: ArrayLike, *, positions: str | Sequence[int] = "all"
    ) -> None:
        vars(self).update(site=site, vector=Vector.of(vector), positions=parse_positions(positions))

    def edits(self, bind: BindReference) -> Edits:
        return (Edit(self.site, self.positions, self.vector, keep=1.0),)


@dataclass(frozen=True, init=False)
class Patch(Intervention):
    """Copy sites from the corrupt prompt, or from the same prompt under ``source``."""

    sites: tuple[Site, ...]
    source: Intervention | None
    positions: Positions

    def __init__(
        self,
        sites: Site | Iterable[Site],
        source: Intervention | None = None,
        *,
        positions: str | Sequence[int] = "all",
    ) -> None:
        sites = (sites,) if isinstance(sites, Site) else tuple(sites)
        vars(self).update(sites=sites, source=source, positions=parse_positions(positions))

    def edits(self, bind: BindReference) -> Edits:
        donor = CorruptPrompt() if self.source is None else SamePrompt(self.source.edits(bind))
        return tuple(Edit(site, self.positions, donor) for site in self.sites)


@dataclass(frozen=True)
class Hold(Intervention):
    """Hold a block's attention and MLP outputs at their intact values."""

    layer: int

    def edits(self, bind: BindReference) -> Edits:
        return Patch(_block_outputs([self.layer]), Intact()).edits(bind)


@dataclass(frozen=True)
class PathPatch(Intervention):
    """Let a change to one layer's heads reach only ``receiver``, with all between them frozen."""

    sender: Intervention
    receiver: Site

    def edits(self, bind: BindReference) -> Edits:
        sent = {Site(edit.site.name, edit.site.layer) for edit in self.sender.edits(bind)}
        if len(sent) != 1 or (origin := sent.pop()).name != "z":
            raise InputError("A path's sender must change heads of one layer, and nothing else.")
        if self.receiver.place_in_pass <= Site("attn_out", origin.layer).place_in_pass:
            raise InputError("A path's receiver must come after its sender.")
        downstream = _block_outputs(range(origin.layer, self.receiver.layer + 1))[1:]
        between = [site for site in downstream if site.place_in_pass < self.receiver.place_in_pass]
        return Patch(self.receiver, self.sender + Patch(between, Intact())).edits(bind)


def _block_outputs(layers: Iterable[int]) -> list[Site]:
    return [Site(name, layer) for layer in layers for name in ("attn_out", "mlp_out")]
