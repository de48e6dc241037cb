"""The work on which the engine and its peers are timed."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pytest

from claims.experiment import FAMILIES
from claims.replication.corpora import table_1
from harness import Probes, load_probes
from harness.bundle import BUNDLE

SMALL, MEDIUM = "openai-community/gpt2", "openai-community/gpt2-medium"


@dataclass(frozen=True)
class Sweep:
    """Each head of the first ``layers`` zeroed in turn, on ``corpora(tokenizer, data folder)``."""

    model: str
    corpora: Callable
    layers: int = 1
    heads: int | None = None
    rounds: int = 1


def papers_rows(tokenizer, data):
    if not data:
        pytest.skip("Table 1's rows need --claims-paper-data DIR")
    # The peers score one token, and other tokenizers split a few of the answers.
    return [
        Probes(replace(row, target=row.target[:1], foil=row.foil[:1]) for row in rows)
        for rows in table_1(data, tokenizer).values()
    ]


def own_probes(items):
    files = [BUNDLE / f"fixtures/probes/{family}.csv" for family in FAMILIES]
    return lambda *_: [load_probes(file).test.sample(items) for file in files]


def unrelated(count, shortest, longest, answer=1):
    """Random tokens after one BOS, so that prompts share nothing else."""
    random = np.random.default_rng(0)
    lengths = random.integers(shortest, longest + 1, count)
    prompts, corrupts = (
        [[50256, *random.integers(100, 40000, length - 1).tolist()] for length in lengths]
        for _ in range(2)
    )
    targets, foils = random.integers(100, 40000, (2, count, answer)).tolist()
    return Probes.from_tokens(prompts, targets, foils, corrupts=corrupts)


def random_rows(*shape):
    return lambda *_: [unrelated(*shape)]


SWEEPS = {
    "layer 0, Table 1, Medium": Sweep(MEDIUM, papers_rows),
    "layer 0, 64 unrelated prompts of 3 to 13 tokens, Medium": Sweep(
        MEDIUM, random_rows(64, 3, 13)
    ),
    "every head, 48 of the project's items, Small": Sweep(SMALL, own_probes(12), layers=12),
    "one head, one prompt of 8 tokens, Small": Sweep(
        SMALL, random_rows(1, 8, 8), heads=1, rounds=20
    ),
    "two heads, 64 unrelated prompts of 12 tokens, Small": Sweep(
        SMALL, random_rows(64, 12, 12), heads=2, rounds=3
    ),
    "two heads, 4 unrelated prompts of 500 tokens, Small": Sweep(
        SMALL, random_rows(4, 500, 500), heads=2
    ),
    "layer 0, Table 1, Pythia-160M": Sweep("EleutherAI/pythia-160m", papers_rows),
    "layer 0, Table 1, SmolLM2-135M": Sweep("HuggingFaceTB/SmolLM2-135M", papers_rows),
}
