"""Which runs and tokens a row's answers take, and how their log-probabilities add up."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from harness.probes.tokenise import Row, Tokens

# What is scored for each row. Each is a set of token sequences, whose probabilities are summed.
TARGET, FOIL, FIRST_OF_TARGET, FIRST_OF_FOIL = range(SIDES := 4)


class Plan(NamedTuple):
    """``stems`` continue the prompt, and each is read from the prompt's end to its own.

    Those positions lie end to end. A read is one token's log-probability at one of them; the reads
    of a sequence lie together, and so do the sequences of a side.
    """

    stems: tuple[Tokens, ...]
    positions: int
    read_at: np.ndarray
    read_token: np.ndarray
    sequence_lengths: list[int]
    side_sizes: list[int]


def is_one_pair(row: Row) -> bool:
    """Whether one token stands against another, so that two logits give their gap."""
    return len(row.target) == len(row.foil) == 1 and not has_sets(row)


def has_sets(row: Row) -> bool:
    return bool(row.other_targets or row.other_foils)


def first_tokens(side: tuple[Tokens, ...]) -> list[int]:
    return list(dict.fromkeys(answer[0] for answer in side))


def plan_for(row: Row) -> Plan:
    return _plan(row.targets, row.foils)


def log_masses(plans: list[Plan], reads: np.ndarray) -> np.ndarray:
    """``[row, side]``, from the log-probabilities of all the plans' reads."""
    lengths = [length for plan in plans for length in plan.sequence_lengths]
    sizes = [size for plan in plans for size in plan.side_sizes]
    sequences = np.add.reduceat(reads, starts_of(lengths))
    return np.logaddexp.reduceat(sequences, starts_of(sizes)).reshape(-1, SIDES)


def starts_of(lengths: list[int]) -> np.ndarray:
    return np.cumsum([0, *lengths[:-1]])


@lru_cache(maxsize=4096)
def _plan(targets: tuple[Tokens, ...], foils: tuple[Tokens, ...]) -> Plan:
    firsts = (tuple((token,) for token in first_tokens(side)) for side in (targets, foils))
    sides = (targets, foils, *firsts)
    stems = tuple(dict.fromkeys(answer[:-1] for answer in (*targets, *foils)))
    sizes = [len(stem) + 1 for stem in stems]
    start = dict(zip(stems, starts_of(sizes), strict=True))
    sequences = [answer for side in sides for answer in side]
    # Any stem begins at the prompt's end, where a lone token is read.
    read_at = [start.get(a[:-1], 0) + index for a in sequences for index in range(len(a))]
    return Plan(
        stems,
        sum(sizes),
        np.array(read_at),
        np.array([token for answer in sequences for token in answer]),
        list(map(len, sequences)),
        list(map(len, sides)),
    )
