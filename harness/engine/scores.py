"""How a model scores the answers of a probe."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from harness.engine import answers
from harness.engine.answers import FIRST_OF_FOIL, FIRST_OF_TARGET, FOIL, TARGET
from harness.engine.batching import Budget
from harness.engine.metrics import TWO_COLUMN_METRICS
from harness.engine.own_metrics import OwnMetrics
from harness.engine.reading import OnePassReading, Outputs, Tap, split, to_numpy
from harness.engine.sites import Site
from harness.probes.tokenise import Row, Tokens


@dataclass(frozen=True)
class Scores(OnePassReading):
    output: Site
    metrics: tuple[str, ...]
    own: OwnMetrics

    @property
    def outputs(self) -> tuple[str, ...]:
        return (*self.metrics, *self.own.outputs)

    @property
    def is_cacheable(self) -> bool:
        return self.own.is_cacheable

    def taps(self, row: Row) -> list[Tap]:
        return [stem_tap(self.output, row, stem) for stem in answers.plan_for(row).stems]

    def values(self, rows: list[Row], tapped: dict[Site, Tensor], budget: Budget) -> Outputs:
        resid, plans = tapped[self.output], list(map(answers.plan_for, rows))
        lengths = [plan.positions for plan in plans]
        starts, gap = answers.starts_of(lengths), np.zeros(len(rows))
        wants_distribution = not set(self.outputs) <= set(TWO_COLUMN_METRICS)

        # Project the whole vocabulary only where a metric, a span or a set needs it.
        is_pair = np.array(list(map(answers.is_one_pair, rows)))
        if is_pair.any():
            pairs = [row for row in rows if answers.is_one_pair(row)]
            gap[is_pair] = first_token_gap(resid[starts[is_pair]], pairs, budget)
        needed = np.flatnonzero(np.repeat(~is_pair | wants_distribution, lengths))
        read_at = np.concatenate([p.read_at + at for p, at in zip(plans, starts, strict=True)])
        tokens = np.concatenate([plan.read_token for plan in plans])
        reads, (entropy, top) = np.zeros(len(tokens)), np.zeros((2, len(resid)))
        own: list[list[float]] = []
        for part, logits in whole_logits(resid[needed.tolist()], budget):
            at, logprobs = needed[part], logits.log_softmax(-1)
            here = np.flatnonzero(np.isin(read_at, at))
            reads[here] = to_numpy(logprobs[np.searchsorted(at, read_at[here]), tokens[here]])
            if wants_distribution:
                entropy[at] = to_numpy(-(logprobs.exp().mul_(logprobs)).sum(-1))
                top[at] = logprobs.argmax(-1).cpu().numpy()
            for row in np.flatnonzero(np.isin(starts, at)) if self.own.outputs else ():
                own.append(self.own.compute(logits[starts[row] - at[0]], rows[row]))

        mass = answers.log_masses(plans, reads).T
        values = {
            "logit_diff": np.where(is_pair, gap, mass[TARGET] - mass[FOIL]),
            "first_token_diff": np.where(is_pair, gap, mass[FIRST_OF_TARGET] - mass[FIRST_OF_FOIL]),
        }
        if wants_distribution:
            likeliest = zip(rows, top[starts], strict=True)
            values |= {
                "target_logprob": mass[TARGET],
                "prob_diff": np.exp(mass[TARGET]) - np.exp(mass[FOIL]),
                "entropy": entropy[starts],
                "top_token": top[starts],
                "top_is_target": np.array(
                    [t in answers.first_tokens(r.targets) for r, t in likeliest]
                ),
                **dict(zip(self.own.outputs, np.transpose(own), strict=True)),
            }
        return {name: list(value.astype(float)[:, None]) for name, value in values.items()}


@dataclass(frozen=True)
class Divergence(OnePassReading):
    """KL from the intact distribution, averaged over the target's tokens; at a set's first."""

    output: Site
    outputs = ("divergence",)

    def taps(self, row: Row) -> list[Tap]:
        tap = stem_tap(self.output, row, _stem_of_target(row))
        return [tap._replace(intact=True), tap]

    def values(self, rows: list[Row], tapped: dict[Site, Tensor], budget: Budget) -> Outputs:
        lengths = [len(_stem_of_target(row)) + 1 for row in rows]
        is_intact = np.concatenate([np.arange(2 * n) < n for n in lengths])
        intact, changed = (
            distributions(tapped[self.output][torch.from_numpy(side)], budget)
            for side in (is_intact, ~is_intact)
        )
        pairs = zip(intact, changed, strict=True)
        kl = to_numpy(torch.cat([(p.exp() * (p - q)).sum(-1) for (_, p), (_, q) in pairs]))
        return {"divergence": [span.mean(keepdims=True) for span in split(kl, lengths)]}


@dataclass(frozen=True)
class TokenMass(OnePassReading):
    """Log of the probability that each group of tokens has after the prompt."""

    output: Site
    groups: tuple[Tokens, ...]

    @property
    def outputs(self) -> tuple[str, ...]:
        return (repr(self),)

    def taps(self, row: Row) -> list[Tap]:
        return [Tap([self.output], [len(row.prompt) - 1])]

    def values(self, rows: list[Row], tapped: dict[Site, Tensor], budget: Budget) -> Outputs:
        masses = [
            torch.stack([logprobs[:, list(group)].logsumexp(-1) for group in self.groups], -1)
            for _, logprobs in distributions(tapped[self.output], budget)
        ]
        return {self.outputs[0]: list(to_numpy(torch.cat(masses)))}


def stem_tap(site: Site, row: Row, stem: Tokens) -> Tap:
    """The positions that predict each token of an answer, whose last is not part of the run."""
    end = len(row.prompt) - 1
    return Tap([site], range(end, end + len(stem) + 1), stem)


def first_token_gap(resid: Tensor, rows: Sequence[Row], budget: Budget) -> np.ndarray:
    if not any(map(answers.has_sets, rows)):
        targets, foils = [row.target[0] for row in rows], [row.foil[0] for row in rows]
        return to_numpy(budget.network.logit_gap(resid, targets, foils))

    def mass(logits: Tensor, side: tuple[Tokens, ...]) -> float:
        return float(logits[answers.first_tokens(side)].logsumexp(0))

    each = zip((r for _, part in whole_logits(resid, budget) for r in part), rows, strict=True)
    return np.array([mass(logits, row.targets) - mass(logits, row.foils) for logits, row in each])


def whole_logits(resid: Tensor, budget: Budget) -> Iterator[tuple[slice, Tensor]]:
    """Logits over the vocabulary, a few positions at a time."""
    size = budget.distributions()
    for start in range(0, len(resid), size):
        part = slice(start, start + size)
        yield part, budget.network.logits(resid[part])


def distributions(resid: Tensor, budget: Budget) -> Iterator[tuple[slice, Tensor]]:
    return ((part, logits.log_softmax(-1)) for part, logits in whole_logits(resid, budget))


def _stem_of_target(row: Row) -> Tokens:
    return () if row.other_targets else row.target[:-1]
