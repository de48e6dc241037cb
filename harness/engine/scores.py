"""How a model scores the answers of a probe."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from harness.engine.batching import Budget
from harness.engine.metrics import METRICS, TWO_COLUMN_METRICS
from harness.engine.reading import OnePassReading, Tap, Values, split, to_numpy
from harness.engine.sites import Site
from harness.errors import InputError
from harness.probes.tokenise import Row, Tokens


@dataclass(frozen=True)
class Scores(OnePassReading):
    output: Site
    metrics: tuple[str, ...]

    def __post_init__(self) -> None:
        for metric in self.metrics or ("",):
            if metric not in METRICS:
                raise InputError(f"{metric!r} is not a metric; choose from {', '.join(METRICS)}.")

    @property
    def outputs(self) -> tuple[str, ...]:
        return self.metrics

    def taps(self, row: Row) -> list[Tap]:
        return [answer_tap(self.output, row, answer) for answer in _forced_answers(row)]

    def values(self, rows: list[Row], tapped: dict[Site, Tensor], budget: Budget) -> Values:
        resid = tapped[self.output]
        lengths = [sum(map(len, _forced_answers(row))) for row in rows]
        starts = np.cumsum([0, *lengths[:-1]])
        first_diff = first_token_gap(resid[starts], rows, budget)
        is_span = np.array(lengths) > 1
        wants_distribution = not set(self.metrics) <= set(TWO_COLUMN_METRICS)

        # Project the whole vocabulary only where a metric or a span needs it.
        tokens = np.array([t for row in rows for answer in _forced_answers(row) for t in answer])
        needed = np.flatnonzero(np.repeat(is_span | wants_distribution, lengths))
        logprob, entropy, top = np.zeros((3, len(tokens)))
        for part, logprobs in distributions(resid[needed], budget):
            at = needed[part]
            logprob[at] = to_numpy(logprobs[np.arange(len(at)), tokens[at]])
            if wants_distribution:
                entropy[at] = to_numpy(-(logprobs.exp().mul_(logprobs)).sum(-1))
                top[at] = logprobs.argmax(-1).cpu().numpy()

        is_target = np.concatenate(
            [np.arange(n) < len(row.target) for row, n in zip(rows, lengths, strict=True)]
        )
        target = np.add.reduceat(logprob * is_target, starts)
        foil = np.add.reduceat(logprob * ~is_target, starts)
        values = {
            "logit_diff": np.where(is_span, target - foil, first_diff),
            "first_token_diff": first_diff,
        }
        if wants_distribution:
            values["target_logprob"] = target
            values["entropy"] = entropy[starts]
            values["top_token"] = top[starts]
            values["top_is_target"] = top[starts] == tokens[starts]
        return {name: list(value.astype(float)[:, None]) for name, value in values.items()}


@dataclass(frozen=True)
class Divergence(OnePassReading):
    """KL from the intact distribution, averaged over the target's tokens."""

    output: Site
    outputs = ("divergence",)

    def taps(self, row: Row) -> list[Tap]:
        tap = answer_tap(self.output, row, row.target)
        return [tap._replace(intact=True), tap]

    def values(self, rows: list[Row], tapped: dict[Site, Tensor], budget: Budget) -> Values:
        lengths = [len(row.target) for row in rows]
        is_intact = np.concatenate([np.arange(2 * n) < n for n in lengths])
        intact, changed = (
            distributions(tapped[self.output][np.flatnonzero(side)], budget)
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

    def values(self, rows: list[Row], tapped: dict[Site, Tensor], budget: Budget) -> Values:
        masses = [
            torch.stack([logprobs[:, list(group)].logsumexp(-1) for group in self.groups], -1)
            for _, logprobs in distributions(tapped[self.output], budget)
        ]
        return {self.outputs[0]: list(to_numpy(torch.cat(masses)))}


def answer_tap(site: Site, row: Row, answer: Tokens) -> Tap:
    """The positions that predict each token of the answer."""
    end = len(row.prompt) - 1
    return Tap([site], range(end, end + len(answer)), answer[:-1])


def first_token_gap(resid: Tensor, rows: Sequence[Row], budget: Budget) -> np.ndarray:
    targets, foils = [row.target[0] for row in rows], [row.foil[0] for row in rows]
    return to_numpy(budget.network.logit_gap(resid, targets, foils))


def distributions(resid: Tensor, budget: Budget) -> Iterator[tuple[slice, Tensor]]:
    """Log-probabilities over the vocabulary, a few positions at a time."""
    size = budget.distributions()
    for start in range(0, len(resid), size):
        part = slice(start, start + size)
        yield part, budget.network.logits(resid[part]).log_softmax(-1)


def _forced_answers(row: Row) -> tuple[Tokens, ...]:
    """One-token answers are both read at the prompt's end; longer ones need a run each."""
    return (row.target,) if len(row.target) == len(row.foil) == 1 else (row.target, row.foil)
