"""The claims' plots. Each function returns a list, which is empty if there is nothing to draw."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from harness import Head, Values
from harness.reporting.plots import Curves, HeatMap, Null, Plot, Reliability
from harness.stats import Ranking, item_means, mean

from .calibration import reliability
from .experiment import Experiment, Heads
from .heads import Gains, names

GAIN = "change in logit difference"


def among_rivals(
    ranking: Ranking, heads: Heads, quantity: str = GAIN, part: str = ""
) -> list[Plot]:
    """`part` says how much of the heads' effect was ranked, such as "half of "."""
    if ranking.percentile is None or ranking.effect is None:
        return []
    name = part + names(heads)
    effects, is_estimated = ranking.rival_effects, np.array(ranking.is_estimated, dtype=bool)
    return [
        Null(
            f"Among {len(effects)} rivals",
            effects[~is_estimated].tolist(),
            {name: ranking.effect},
            quantity,
            threshold=ranking.threshold,
            intervals={name: ranking.interval} if ranking.interval else {},
            estimated=effects[is_estimated].tolist(),
        )
    ]


def null(
    title: str, draws: Iterable[float], name: str, value: float, quantity: str, *, percentile: float
) -> list[Plot]:
    """The threshold is that percentile of the draws."""
    draws = list(draws)
    threshold = float(np.percentile(draws, percentile))
    return [Null(title, draws, {name: value}, quantity, threshold=threshold)]


def head_map(experiment: Experiment, gains: Gains) -> list[Plot]:
    rows: dict[str, list[float | None]] = {}
    for head in sorted(gains):
        row = rows.setdefault(f"layer {head.layer}", [None] * experiment.model.shape.heads)
        row[head.number] = _mean(gains[head])
    return [HeatMap(f"Ablating each head, on {_items(experiment)} items", rows, GAIN)]


def heads_by_task(gains: Mapping[str, Iterable[float]]) -> list[Plot]:
    rows: dict[str, list[float | None]] = {task: list(of_heads) for task, of_heads in gains.items()}
    return [HeatMap("Layer-0 heads on the authors' rows", rows, GAIN)]


def curve(
    title: str, points: Mapping[Any, Values | float], x: str, y: str, log_x: bool = False
) -> list[Plot]:
    """One series. Points that are given as values are drawn with their intervals."""
    heights = [_mean(point) if isinstance(point, Values) else point for point in points.values()]
    bands = _bands({y: [point for point in points.values() if isinstance(point, Values)]})
    return [Curves(title, list(points), {y: heights}, x, y, log_x, intervals=bands)]


def mediation_by_layer(
    experiment: Experiment, head: Head, rests: Mapping[int, Values], claimed: float
) -> list[Plot]:
    """In logits, since a share of an uncertain gain has no interval."""
    gain = experiment.gain(head)
    lost = [gain - rest for rest in rests.values()]
    series = {
        "gain lost": list(map(_mean, lost)),
        f"{claimed:.0%} of the gain, as claimed": [claimed * _mean(gain)] * len(lost),
    }
    title = (
        f"How much of the gain of {head} passes through each block, on {_items(experiment)} items"
    )
    bands = _bands({"gain lost": lost})
    return [Curves(title, list(rests), series, "block held intact", "logits", intervals=bands)]


def over_training(gains: Mapping[int, Values]) -> list[Plot]:
    return curve("Over training", gains, "step", GAIN, log_x=True)


def confidence_and_accuracy(**logit_diffs: Values) -> list[Plot]:
    bins = {name: reliability(np.asarray(gaps)) for name, gaps in logit_diffs.items()}
    series = {
        name: (list(confidence), list(right)) for name, (confidence, right, _) in bins.items()
    }
    counts = {name: list(rows) for name, (*_, rows) in bins.items()}
    return [Reliability("Confidence against accuracy", series, counts=counts)]


def _bands(series: Mapping[str, Sequence[Values]]) -> dict[str, list[tuple[float, float]]]:
    """The intervals of each series that has one at every point."""
    found = {name: [mean(point).interval for point in points] for name, points in series.items()}
    return {name: list(filter(None, band)) for name, band in found.items() if band and all(band)}


def _mean(values: Values) -> float:
    return float(item_means(values).mean())


def _items(experiment: Experiment) -> int:
    return len(set(experiment.probes.items))
