"""A trial: one model, one kind of ablation, and the probes that a claim is judged on."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from harness import Ablate, Head, InputError, Intact, Probes
from harness.engine.metrics import METRICS, Measurement
from harness.stats import beats_chance

FAMILIES = ("facts", "negation", "counterfactual", "logic")
PAPERS_ABLATION = "folded-zero"
# Items of a family on which every head is measured in turn. --claims-full takes them all.
SWEEP_ITEMS = 48


@dataclass(frozen=True)
class Family:
    """``judged`` decides claims; ``selection`` chooses heads, fits and serves as the reference."""

    name: str
    judged: Probes
    selection: Probes

    @classmethod
    def of(cls, name, probes, holding_out):
        """A file without splits is judged whole, unless something has to be selected or fitted."""
        if not (probes.has_split or holding_out):
            return cls(name, probes, probes)
        if not probes.test or (holding_out and not probes.selection):
            lacking = "selection" if probes.test else "test"
            raise InputError(f"{probes.sources[0].name} has no {lacking} items for this claim.")
        return cls(name, probes.test, probes.selection or probes.test)


@dataclass(frozen=True)
class Trial:
    """Arrays have one value for each row of ``probes``: the families' rows, end to end."""

    model: object
    kind: str
    families: tuple[Family, ...]
    full: bool

    @cached_property
    def probes(self):
        judged = [family.judged for family in self.families]
        return judged[0] if len(judged) == 1 else Probes.pool(judged)

    @property
    def items(self):
        return self.probes.items

    @property
    def layer_0(self):
        return [Head(0, head) for head in range(self.model.shape.heads)]

    @property
    def by_family(self):
        return {family.name: replace(self, families=(family,)) for family in self.families}

    def on(self, *names):
        return replace(self, families=tuple(f for f in self.families if f.name in names))

    def using(self, kind):
        return replace(self, kind=kind)

    def judging(self, choose):
        """The same trial on ``choose(family)``."""
        return replace(self, families=tuple(replace(f, judged=choose(f)) for f in self.families))

    def on_selection(self):
        return self.judging(lambda family: family.selection)

    def sample(self, items=SWEEP_ITEMS):
        """A seeded subset of each family, unless the run is a full one."""
        return self if self.full else self.judging(lambda family: family.judged.sample(items))

    def rows(self, indices):
        """Only these rows, given in ascending order."""
        ends = np.cumsum([len(family.judged) for family in self.families])
        parts = np.split(indices, np.searchsorted(indices, ends[:-1]))
        own = {
            f.name: part - end + len(f.judged)
            for f, part, end in zip(self.families, parts, ends, strict=True)
        }
        return self.judging(lambda family: family.judged[own[family.name]])

    def ablate(self, heads, **options):
        """An ablation for one family, whose selection split is its reference."""
        (family,) = self.families
        return Ablate(heads, self.kind, reference=family.selection, **options)

    def each(self, measure, axis=0):
        """``measure(trial)`` for one family at a time, joined along the axis of the rows."""
        return np.concatenate([measure(trial) for trial in self.by_family.values()], axis)

    def outcomes(self, heads):
        """Every metric, intact and with the heads ablated."""
        pairs = [
            self.model.measure(one.probes, [Intact(), one.ablate(heads)], metrics=METRICS)
            for one in self.by_family.values()
        ]
        return [Measurement.joined(side) for side in zip(*pairs, strict=True)]

    def changes(self, interventions):
        """``[intervention, row]``: the gain in logit difference under ``interventions(trial)``."""
        return self.each(lambda one: one.model.logit_diff_change(one.probes, interventions(one)), 1)

    def gains(self, head_sets):
        """``[set, row]``: the gain in logit difference from ablating each set of heads."""
        return self.changes(lambda one: [one.ablate(heads) for heads in head_sets])

    def gain(self, heads):
        return self.gains([heads])[0]

    def path(self, site, heads=None):
        """For each row, a site's ``[position, width]`` activations after BOS."""
        paths = []
        for one in self.by_family.values():
            change = one.ablate(heads) if heads else Intact()
            (arrays,) = self.model.activations(one.probes, [site], change, positions="all")
            rows = self.model.tokenise(one.probes)
            paths += [array[int(row.has_bos) :] for array, row in zip(arrays, rows, strict=True)]
        return paths

    def unless_at_chance(self, finding, *outcomes):
        """Where no model does the task, a change in its score says nothing about facts."""
        if any(beats_chance(outcome.logit_diff, self.items) for outcome in outcomes):
            return finding
        return finding.inconclusive("neither the intact nor the ablated model beats chance")
