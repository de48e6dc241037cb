"""The authors' procedure: their heads, their ablation and their rows, on one model."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from harness import Ablate
from harness.analysis.calibration import expected_calibration_error
from harness.heads import parse_heads

from ..trial import FAMILIES, PAPERS_ABLATION, Family, Trial
from .corpora import BALANCED, corpus, padded, row_by_row, train

TRIO = parse_heads("0:2,0:4,0:7")
LEAD = TRIO[0]
# Section 5.1 takes the first rows of each train split, and so does Figure 6.
GEOMETRY_ROWS = 64
MEDIATION_ROWS = 80
SEEDS = 3
SIMULATED_PAIRS = 1000
AS_PUBLISHED = row_by_row(padded)


@dataclass(frozen=True)
class Authors:
    """``read`` turns text rows into token rows; ``version`` picks the model's own corpora."""

    model: object
    folder: Path
    version: str = BALANCED
    read: object = AS_PUBLISHED

    def but(self, **choices):
        return replace(self, **choices)

    def train(self, *families, first=None):
        """A trial on the train splits, as in Table 1."""
        return self.trial({f: train(self.folder, f, self.version)[:first] for f in families})

    def raw(self, *families, first=None):
        """A trial on the corpora as they were before balancing and splitting."""
        return self.trial({f: corpus(self.folder, f)[:first] for f in families})

    def trial(self, texts):
        rows = {name: self.read(part, self.model.tokenizer) for name, part in texts.items()}
        families = tuple(Family(name, part, part) for name, part in rows.items())
        return Trial(self.model, PAPERS_ABLATION, families, full=False)

    def table_1(self, family, heads):
        """The baseline is the intact model. The authors' is the mean over every head's ablation,
        which takes hundreds of times as long and is within 0.007 of it on GPT-2 Medium."""
        intact, ablated = (side.logit_diff for side in self.train(family).outcomes(heads))
        return {"baseline": intact, "ablated": ablated, "change": ablated - intact}

    def all_tasks(self):
        return self.train(*FAMILIES)


def ablate(heads):
    return Ablate(heads, PAPERS_ABLATION)


def heads_named(label):
    """The heads that begin a number's name, such as ``0:2+0:4 percentile``."""
    return parse_heads(label.split()[0].split("+"))


def task_gains(trial, head_sets):
    """``[task, set]``: the mean gain over each task's rows."""
    return np.array([task.gains(head_sets).mean(axis=1) for task in trial.by_family.values()])


def single_null(trial):
    """The gain of every other layer-0 head on every task, once for each seed.

    Nothing is random, so the seeds only repeat each value; that moves the interpolated quantiles.
    """
    gains = task_gains(trial, [head for head in trial.layer_0 if head not in TRIO])
    return np.tile(gains, SEEDS).ravel()


def pair_null(trial):
    """Sums of two single gains, from any two tasks. No pair is ablated."""
    singles, rng = single_null(trial), np.random.default_rng(0)
    return np.array([rng.choice(singles, 2, replace=False).sum() for _ in range(SIMULATED_PAIRS)])


def self_labelled(logit_diff):
    """Logit differences toward the authors' label, which is the answer that the model prefers."""
    return np.abs(logit_diff)


def calibration_error(logit_diff):
    """The authors' ECE. Their bins split p(target) at one half, so none holds both labels."""
    return expected_calibration_error(self_labelled(logit_diff))
