"""Interventions that map a site's activations through a function."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
lazy from scipy.linalg import orth

from harness.arguments import explaining_arguments, takes
from harness.engine.edits import Edit, Edits, Transform, Vector
from harness.engine.interventions import Binding, Intervention
from harness.engine.positions import Positions, PositionsLike, parse_positions
from harness.engine.sites import Site, parse_sites
from harness.errors import InputError


@explaining_arguments
@dataclass(frozen=True, init=False)
class Apply(Intervention):
    """Replace a site's activations with a function of them.

    Args:
        site: The `Site` to change.
        function: From a `[token, width]` tensor to one of the same shape. The tokens come from
            many prompts in no order, so it must treat each row alone.
        positions: Where in the prompt: "all", "last", a name, or a list of indices and names.
        key: Text that says all that the function depends on. Results are cached only with one.
    """

    site: Site
    transform: Transform
    positions: Positions

    def __init__(
        self,
        site: Site,
        function: Callable[[Any], Any],
        *,
        positions: PositionsLike = "all",
        key: str | None = None,
    ) -> None:
        if not takes(function, 1):
            raise InputError(f"Apply takes a function of one tensor, not {function!r:.60}.")
        (site,), transform = parse_sites([site]), Transform(function, require_key(key))
        vars(self).update(site=site, transform=transform, positions=parse_positions(positions))

    def edits(self, binding: Binding) -> Edits:
        return (Edit(self.site, self.positions, self.transform),)


@explaining_arguments
class Project(Apply):
    """Remove a subspace from a site's activations.

    Args:
        site: The `Site` to change.
        directions: One vector as wide as the site, or several as rows. They need not be
            orthogonal, independent or of length 1.
        positions: Where in the prompt: "all", "last", a name, or a list of indices and names.
    """

    def __init__(
        self, site: Site, directions: ArrayLike, *, positions: PositionsLike = "all"
    ) -> None:
        rows = np.atleast_2d(Vector.numbers(directions))
        lengths = np.linalg.norm(rows, axis=-1, keepdims=True)
        if rows.ndim > 2 or not rows.size or not lengths.all():
            raise InputError("Project takes one vector or a table of them, none of length 0.")
        # Directions often come from float32, whose rounding must not count as a dimension.
        basis = orth((rows / lengths).T, rcond=1e-5).T
        key = f"without {rows.shape} {Vector.of(rows)!r}"
        super().__init__(
            site, _Without(Vector.of(basis), rows.shape[1]), positions=positions, key=key
        )


def require_key(key: object) -> str | None:
    if not isinstance(key, str | None):
        raise InputError(f"key= takes text that names the function's version, not {key!r:.60}.")
    return key


@dataclass(frozen=True)
class _Without:
    basis: Vector
    width: int

    def __call__(self, rows: Any) -> Any:
        if self.width != rows.shape[1]:
            raise InputError(
                f"This site takes directions of {rows.shape[1]} numbers, not {self.width}."
            )
        axes = rows.new_tensor(self.basis.array).view(-1, self.width)
        return rows - rows @ axes.T @ axes
