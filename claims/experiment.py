"""An experiment: one model, one kind of ablation, and the probes that a claim is judged on."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pytest
from numpy.typing import ArrayLike

from harness import (
    METRICS,
    Ablate,
    Head,
    Hold,
    InputError,
    Intact,
    Intervention,
    Measurement,
    Probes,
    Site,
    Values,
)
from harness.stats import MIN_TEMPLATES, Estimate, Finding, beats_chance

from .rules import is_beyond_doubt, share, withdrawn

if TYPE_CHECKING:
    from harness import Model

FAMILIES = ("facts", "negation", "counterfactual", "logic")
FIXTURES = Path(__file__).parents[1] / "fixtures"
BUNDLED_PROBES = {
    name: FIXTURES / f"probes/{name}.csv"
    for name in (*FAMILIES, "copying", "hedging", *(f"{family}-spans" for family in FAMILIES))
}
# Nothing is selected on these.
JUDGED_WHOLE = ("copying", "hedging", "pararel")
PAPERS_ABLATION = "folded-zero"
ABLATIONS = (PAPERS_ABLATION, "zero", "mean")
PAPERS_MODEL, PAPERS_LAYERS = "gpt2-medium", 24
# Items of a family on which every head is measured in turn. --claims-full takes them all.
SWEEP_ITEMS = 40
# The fewest of each family that pooled claims are judged on, so 100 templates in all.
POOLED_ITEMS = 25

Heads = Sequence[Head]


def on(*families: str) -> pytest.MarkDecorator:
    """Run a claim on these families, and not on all four."""
    return pytest.mark.parametrize("family", families)


def also_on(*extra: str) -> pytest.MarkDecorator:
    """Run a claim on all four families and, outside their joint verdict, on these."""
    apart = (pytest.param(name, marks=pytest.mark.on_its_own) for name in extra)
    return pytest.mark.parametrize("family", [*FAMILIES, *apart])


on_facts = on("facts")
on_facts_unless_full = pytest.mark.parametrize(
    "family", ["facts", *(pytest.param(name, marks=pytest.mark.full) for name in FAMILIES[1:])]
)


@dataclass(frozen=True)
class Family:
    """`judged` decides claims; `selection` chooses heads, fits and serves as the reference."""

    name: str
    judged: Probes
    selection: Probes

    @classmethod
    def of(cls, name: str, probes: Probes, holding_out: bool) -> Family:
        """A file without splits is judged whole, unless something has to be selected or fitted."""
        if not (probes.has_split or holding_out):
            return cls(name, probes, probes)
        if not probes.test or (holding_out and not probes.selection):
            lacking = "selection" if probes.test else "test"
            raise InputError(f"{probes.sources[0].name} has no {lacking} items for this claim.")
        return cls(name, probes.test, probes.selection or probes.test)


@dataclass(frozen=True)
class Experiment:
    """It measures named values, with one for each row of `probes`: the families', end to end."""

    model: Model
    kind: str
    families: tuple[Family, ...]
    full: bool

    @cached_property
    def probes(self) -> Probes:
        judged = [family.judged for family in self.families]
        return judged[0] if len(judged) == 1 else Probes.pool(judged)

    @property
    def layer_0(self) -> list[Head]:
        return [Head(0, number) for number in range(self.model.shape.heads)]

    def layer_like(self, papers_layer: int) -> int:
        """The paper names layers of GPT-2 Medium. This is the one at the same relative depth."""
        return papers_layer * self.model.shape.layers // PAPERS_LAYERS

    # The same experiment, with one thing changed.

    @property
    def by_family(self) -> dict[str, Self]:
        return {family.name: replace(self, families=(family,)) for family in self.families}

    def on(self, *names: str) -> Self:
        return replace(self, families=tuple(f for f in self.families if f.name in names))

    def using(self, kind: str) -> Self:
        return replace(self, kind=kind)

    def judging(self, choose: Callable[[Family], Probes]) -> Self:
        return replace(self, families=tuple(replace(f, judged=choose(f)) for f in self.families))

    def on_selection(self) -> Self:
        return self.judging(lambda family: family.selection)

    def sample(self, items: int = SWEEP_ITEMS, min_templates: int = MIN_TEMPLATES) -> Self:
        """A seeded subset of each family in whole templates, unless the run is a full one."""
        if self.full:
            return self
        return self.judging(lambda family: family.judged.sample(items, min_templates=min_templates))

    def rows(self, indices: np.ndarray) -> Self:
        """Only these rows, given in ascending order."""
        ends = np.cumsum([len(family.judged) for family in self.families])
        parts = np.split(indices, np.searchsorted(indices, ends[:-1]))
        own = {
            family.name: part - end + len(family.judged)
            for family, part, end in zip(self.families, parts, ends, strict=True)
        }
        some = self.on(*(name for name, rows in own.items() if len(rows)))
        return some.judging(lambda family: family.judged[own[family.name]])

    # Interventions.

    def ablate(self, heads: Head | Heads, **options: Any) -> Ablate:
        """Means and donors come from the selection split of the family that is measured."""
        reference = self.families[0].selection if len(self.families) == 1 else None
        return Ablate(heads, self.kind, reference=reference, **options)

    def block(self, papers_layer: int) -> Hold:
        """Holds the block at that relative depth intact. It is never the suppressors' block 0."""
        return Hold(max(1, self.layer_like(papers_layer)))

    # Measurements.

    def measure(
        self, interventions: Sequence[Intervention], metrics: Sequence[str] = ("logit_diff",)
    ) -> list[Measurement]:
        by_family = [
            self.model.measure(f.judged, interventions, metrics=metrics, reference=f.selection)
            for f in self.families
        ]
        return [Measurement.joined(p, self.probes.items) for p in zip(*by_family, strict=True)]

    def outcomes(self, heads: Head | Heads) -> list[Measurement]:
        """Every metric: `intact, ablated = experiment.outcomes(heads)`."""
        return self.measure([Intact(), self.ablate(heads)], METRICS)

    def changes(
        self, interventions: Iterable[Intervention], metric: str = "logit_diff"
    ) -> list[Values]:
        """For each intervention, the metric minus the intact model's."""
        measured = self.measure([Intact(), *interventions], [metric])
        intact, *others = (getattr(measurement, metric) for measurement in measured)
        return [other - intact for other in others]

    def change(self, intervention: Intervention) -> Values:
        return self.changes([intervention])[0]

    def gains(self, head_sets: Iterable[Head | Heads]) -> list[Values]:
        return self.changes(map(self.ablate, head_sets))

    def gain(self, heads: Head | Heads, holding: Hold | None = None) -> Values:
        """The change in logit difference when the heads are ablated."""
        return self.change(self.ablate(heads) + holding if holding else self.ablate(heads))

    def share_from(self, intervention: Intervention, *, of: Values) -> Estimate:
        """The share of a gain that the intervention gives. Without a gain, it is not measured."""
        return share(lambda: self.change(intervention), of=of)

    def by_rows(
        self, measure: Callable[[Self], ArrayLike], name: str | None = None, unit: str | None = None
    ) -> Values:
        """Any other values: `measure(one_family)`, joined along the last axis."""
        parts = [measure(one) for one in self.by_family.values()]
        return Values(np.concatenate(parts, axis=-1), self.probes.items, name, unit)

    def paths(self, site: Site, ablating: Heads = ()) -> list[np.ndarray]:
        """For each row, a site's `[position, width]` activations after BOS."""
        paths = []
        for one in self.by_family.values():
            change = one.ablate(ablating) if ablating else Intact()
            (arrays,) = self.model.activations(one.probes, [site], change, positions="all")
            rows = self.model.tokenise(one.probes)
            paths += [array[int(row.has_bos) :] for array, row in zip(arrays, rows, strict=True)]
        return paths

    def in_two_looks(self, judge: Callable[[Self], Finding]) -> Finding:
        """The finding on a subset if it is beyond doubt there, and else on all of the probes."""
        early = judge(self.sample(POOLED_ITEMS))
        return early if is_beyond_doubt(early) else judge(self)

    def unless_at_chance(self, finding: Finding, heads: Heads) -> Finding:
        """Where no model does the task, a change in its score says nothing about facts."""
        if any(beats_chance(m.logit_diff) for m in self.measure([Intact(), self.ablate(heads)])):
            return finding
        return withdrawn(finding, "neither the intact nor the ablated model beats chance")


@dataclass(frozen=True)
class Design:
    """Makes a run's experiments from its probes."""

    probe_sets: Mapping[str, Probes]
    selects_heads: bool
    full: bool

    def __call__(
        self,
        model: Model,
        kind: str = PAPERS_ABLATION,
        families: Sequence[str] = FAMILIES,
        holding_out: bool = False,
    ) -> Experiment:
        """Ask for `holding_out` to select or fit something on the selection split."""
        holding_out = holding_out or self.selects_heads
        parts = tuple(
            Family.of(name, self.probe_sets[name], holding_out and name not in JUDGED_WHOLE)
            for name in families
        )
        return Experiment(model, kind, parts, self.full)
