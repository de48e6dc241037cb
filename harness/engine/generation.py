"""Free generation, as a loop over the one forward pass."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile
from operator import eq
from typing import Any

import numpy as np
import torch
from torch import Tensor

from harness.digest import fingerprint
from harness.engine.attention import Past
from harness.engine.batching import Budget, Job, sharing_order
from harness.engine.failures import quiet_transformers
from harness.engine.forest import Forest
from harness.engine.forward import forward
from harness.engine.reading import Outputs, Reading
from harness.engine.scores import whole_logits
from harness.engine.sites import Site
from harness.engine.source import Source
from harness.errors import InputError
from harness.probes.tokenise import Row, Tokens

# From the tokens so far and the logits, to the scores that the next token is chosen by.
Rule = Callable[[Tensor, Tensor], Tensor]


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

    def tokens_in(self, row: Row) -> int:
        return row.longest_prompt + self.length - 1

    def compute(self, jobs: Sequence[Job], budget: Budget) -> Iterator[tuple[list[int], Outputs]]:
        limit = budget.remembered_nodes(max(len(job.row.prompt) for job in jobs) + self.length)
        pending = sharing_order(jobs, limit)[::-1]
        while pending:
            forest, batch = Forest(every_layer=True), list[int]()
            while pending and budget.size(forest, self.length, len(batch)) < limit:
                batch.append(pending.pop())
                row, edits = jobs[batch[-1]]
                forest.add(row, (), edits, self.output.layer)
            texts = self._continue([jobs[index] for index in batch], forest, budget)
            yield batch, {self.outputs[0]: [np.array(text, dtype=float) for text in texts]}

    def _continue(self, jobs: list[Job], forest: Forest, budget: Budget) -> list[Tokens]:
        past = Past(self.length)
        texts: list[Tokens] = [()] * len(jobs)
        known: dict[int, Tensor] = {}
        rules = _rules(budget.network.model, [job.row.prompt for job in jobs], self.length)
        for _ in range(self.length):
            ends = [
                forest.add(job.row, text, job.edits, self.output.layer)[-1]
                for job, text in zip(jobs, texts, strict=True)
            ]
            # A text can grow into a node that another prompt has already had computed.
            if new := range(len(known), len(forest)):
                resid = forward(budget.network, forest, {self.output: new}, past)[self.output]
                known.update(zip(new, resid, strict=True))
            parts = whole_logits(torch.stack([known[node] for node in ends]), budget)
            logits = (row for _, part in parts for row in part)
            texts = [
                (*text, self._choose(job.row.prompt, text, scores, rule))
                for job, text, scores, rule in zip(jobs, texts, logits, rules, strict=True)
            ]
        return texts

    def _choose(self, prompt: Tokens, text: Tokens, logits: Tensor, rule: Rule | None) -> int:
        if not logits.logsumexp(-1).isfinite():
            raise FloatingPointError("The model gave a non-finite value while generating.")
        if rule:
            so_far = torch.tensor([prompt + text], device=logits.device)
            logits = rule(so_far, logits[None].clone())[0]
        if self.top_p is None:
            return int(logits.argmax())
        draw = int(fingerprint(self.seed, prompt, len(text))[:12], 16) / 16**12
        probabilities = logits.log_softmax(-1).exp().cpu().numpy()
        descending = np.sort(probabilities)[::-1]
        size = int(np.searchsorted(descending.cumsum(dtype=float), self.top_p))
        nucleus = np.flatnonzero(probabilities >= descending[min(size, len(descending) - 1)])
        cumulative = probabilities[nucleus].cumsum(dtype=float)
        return int(nucleus[np.searchsorted(cumulative, draw * cumulative[-1])])


def _rules(model: Any, prompts: list[Tokens], length: int) -> Sequence[Rule | None]:
    """What transformers would do to each prompt's logits before a greedy choice.

    A model's generation config may penalise repetition or ban tokens. Most do nothing.
    """

    if model.generation_config.guidance_scale not in (None, 1):
        raise InputError("generate cannot follow the guidance_scale of this generation config.")

    def rule_for(prompt: Tokens) -> Any:
        tokens = torch.tensor([prompt], device=model.device)
        return model.generate(
            tokens,
            attention_mask=torch.ones_like(tokens),
            max_new_tokens=length,
            do_sample=False,
            num_beams=1,
            num_return_sequences=1,
            stop_strings=None,
            use_cache=False,
            custom_generate=lambda _, __, logits_processor, **___: logits_processor,
        )

    with quiet_transformers():
        return list(map(rule_for, prompts)) if rule_for(prompts[0]) else [None] * len(prompts)


def continuation(source: Source, prompt: Tokens, generated: Iterable[float]) -> str:
    """The text before any stop token, and up to the token that completes any stop string."""

    def text(tokens: list[int]) -> str:
        # Decoded alone, its first word could lose or gain a space.
        before, after = (
            source.tokenizer.decode(ids, clean_up_tokenization_spaces=False)
            for ids in (list(prompt), [*prompt, *tokens])
        )
        shared = sum(takewhile(bool, map(eq, before, after, strict=False)))
        return str(after[shared:])

    kept = list(takewhile(lambda token: token not in source.stop_tokens, map(int, generated)))
    for end in range(1, len(kept)) if source.stop_strings else ():
        if any(ending in text(kept[:end]) for ending in source.stop_strings):
            return text(kept[:end])
    return text(kept)
