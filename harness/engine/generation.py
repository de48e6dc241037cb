"""Free generation, as a loop over the one forward pass."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from harness.digest import fingerprint
from harness.engine.attention import Past
from harness.engine.batching import Budget, Job, sharing_order
from harness.engine.forest import Forest
from harness.engine.forward import forward
from harness.engine.reading import Reading, Values
from harness.engine.scores import distributions
from harness.engine.sites import Site
from harness.errors import InputError
from harness.probes.tokenise import Tokens


@dataclass(frozen=True)
class Generation(Reading):
    """Greedy without ``top_p``. A prompt's draws depend only on itself and the seed, so runs
    under different interventions are paired."""

    output: Site
    length: int
    top_p: float | None
    seed: int

    def __post_init__(self) -> None:
        if self.length < 1 or not (self.top_p is None or 0 < self.top_p <= 1):
            raise InputError("Generation needs at least one token, and a top_p in (0, 1].")

    @property
    def outputs(self) -> tuple[str, ...]:
        return (repr(self),)

    def compute(self, jobs: Sequence[Job], budget: Budget) -> Iterator[tuple[list[int], Values]]:
        limit = budget.remembered_nodes(max(len(job.row.prompt) for job in jobs) + self.length)
        pending = sharing_order(jobs, limit)[::-1]
        while pending:
            forest, batch = Forest(every_layer=True), list[int]()
            while pending and len(forest) + len(batch) * self.length < limit:
                batch.append(pending.pop())
                row, edits = jobs[batch[-1]]
                forest.add(row, (), edits, self.output.layer)
            texts = self._continue([jobs[index] for index in batch], forest, budget)
            yield batch, {self.outputs[0]: [np.array(text, dtype=float) for text in texts]}

    def _continue(self, jobs: list[Job], forest: Forest, budget: Budget) -> list[Tokens]:
        past = Past()
        texts: list[Tokens] = [()] * len(jobs)
        known: dict[int, Tensor] = {}
        for _ in range(self.length):
            ends = [
                forest.add(job.row, text, job.edits, self.output.layer)[-1]
                for job, text in zip(jobs, texts, strict=True)
            ]
            # A text can grow into a node that another prompt has already had computed.
            if new := range(past.nodes, len(forest)):
                resid = forward(budget.network, forest, {self.output: new}, past)[self.output]
                known.update(zip(new, resid, strict=True))
            draws = [self._draw(job.row.prompt, len(texts[0])) for job in jobs]
            chosen: list[int] = []
            for part, logprobs in distributions(torch.stack([known[n] for n in ends]), budget):
                chosen += self._choose(logprobs, draws[part])
            texts = [(*text, token) for text, token in zip(texts, chosen, strict=True)]
        return texts

    def _draw(self, prompt: Tokens, step: int) -> float:
        return int(fingerprint(self.seed, prompt, step)[:12], 16) / 16**12

    def _choose(self, logprobs: Tensor, draws: list[float]) -> list[int]:
        if not logprobs.sum().isfinite():
            raise FloatingPointError("The model gave a non-finite value while generating.")
        if self.top_p is None:
            return logprobs.argmax(-1).tolist()
        tokens = []
        for probabilities, draw in zip(logprobs.exp().cpu().numpy(), draws, strict=True):
            descending = np.sort(probabilities)[::-1]
            size = int(np.searchsorted(descending.cumsum(dtype=float), self.top_p))
            nucleus = np.flatnonzero(probabilities >= descending[min(size, len(descending) - 1)])
            cumulative = probabilities[nucleus].cumsum(dtype=float)
            tokens.append(int(nucleus[np.searchsorted(cumulative, draw * cumulative[-1])]))
        return tokens
