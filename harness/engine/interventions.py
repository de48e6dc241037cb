"""Interventions: frozen values that the engine can batch, share and cache."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Protocol

from numpy.typing import ArrayLike

from harness.arguments import explaining_arguments
from harness.engine.edits import CorruptPrompt, Edit, Edits, SamePrompt, Vector
from harness.engine.positions import Positions, PositionsLike, parse_positions
from harness.engine.references import Reference
from harness.engine.sites import Shape, Site, parse_sites
from harness.errors import InputError
from harness.probes import Probes


class Binding(Protocol):
    """What an intervention needs from the call that it is part of."""

    shape: Shape

    def reference(self, own: Probes | None, positions: Positions, by: str | None) -> Reference:
        """An intervention's own reference, or the call's where it has none."""


class Intervention(ABC):
    """``a + b`` applies both, in that order."""

    @abstractmethod
    def edits(self, binding: Binding) -> Edits: ...

    def __add__(self, other: Intervention) -> Intervention:
        return Both(self, require_intervention(other))


def require_intervention(given: object) -> Intervention:
    if not isinstance(given, Intervention):
        raise InputError(
            f'{given!r:.60} is not an intervention, as Intact(), Ablate("0:2") and Patch(site) are.'
        )
    return given


@explaining_arguments
@dataclass(frozen=True)
class Intact(Intervention):
    """The model as it is."""

    def edits(self, binding: Binding) -> Edits:
        return ()


@dataclass(frozen=True)
class Both(Intervention):
    first: Intervention
    second: Intervention

    def edits(self, binding: Binding) -> Edits:
        return self.first.edits(binding) + self.second.edits(binding)


@explaining_arguments
@dataclass(frozen=True, init=False)
class Steer(Intervention):
    """Add a vector to a site.

    Args:
        site: The `Site` to add to.
        vector: As many numbers as the site is wide.
        positions: Where in the prompt: "all", "last", a name, or a list of indices and names.
    """

    site: Site
    vector: Vector
    positions: Positions

    def __init__(self, site: Site, vector: ArrayLike, *, positions: PositionsLike = "all") -> None:
        (site,) = parse_sites([site])
        vars(self).update(site=site, vector=Vector.of(vector), positions=parse_positions(positions))

    def edits(self, binding: Binding) -> Edits:
        return (Edit(self.site, self.positions, self.vector, keep=1.0),)


@explaining_arguments
@dataclass(frozen=True, init=False)
class Patch(Intervention):
    """Copy sites from another run.

    Args:
        sites: A `Site`, or a list of them.
        source: The intervention under which the same prompt gives the values. Without one, the
            probe's corrupt prompt gives them.
        positions: Where in the prompt: "all", "last", a name, or a list of indices and names.
    """

    sites: tuple[Site, ...]
    source: Intervention | None
    positions: Positions

    def __init__(
        self,
        sites: Site | Iterable[Site],
        source: Intervention | None = None,
        *,
        positions: PositionsLike = "all",
    ) -> None:
        vars(self).update(
            sites=parse_sites(sites),
            source=None if source is None else require_intervention(source),
            positions=parse_positions(positions),
        )

    def edits(self, binding: Binding) -> Edits:
        donor = CorruptPrompt() if self.source is None else SamePrompt(self.source.edits(binding))
        return tuple(Edit(site, self.positions, donor) for site in self.sites)


@explaining_arguments
@dataclass(frozen=True, init=False)
class Hold(Intervention):
    """Hold a block's attention and MLP outputs at their intact values.

    Args:
        layer: The block's number, from 0.
    """

    layer: int

    def __init__(self, layer: int) -> None:
        vars(self).update(layer=Site("attn_out", layer).layer)

    def edits(self, binding: Binding) -> Edits:
        outputs = [Site(name, self.layer) for name in ("attn_out", "mlp_out")]
        return Patch(outputs, Intact()).edits(binding)
