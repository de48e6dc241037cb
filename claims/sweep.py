"""The gain from each layer-0 head alone, which several claims share."""

from harness.reporting.plots import HeatMap
from harness.stats import all_of, mean

from .rules import nothing_to_judge


def suppressor_gains(trial, suppressors):
    outcomes = {head: trial.outcomes(head) for head in suppressors}
    return {
        head: after.logit_diff - before.logit_diff for head, (before, after) in outcomes.items()
    }


def head_gains(trial, suppressors=()):
    """Per-row gains by head. The suppressors get every metric, which other claims want too."""
    others = [head for head in trial.layer_0 if head not in suppressors]
    return suppressor_gains(trial, suppressors) | dict(
        zip(others, trial.gains(others), strict=True)
    )


def each_above_the_rest(trial, gains, leaders):
    """Whether each of the leaders gains more than every other head."""
    rest = [head for head in gains if head not in leaders]
    leads = {
        f"{leader} over {other}": mean(gains[leader] - gains[other], trial.items).above(0)
        for leader in leaders
        for other in rest
    }
    return all_of(leads) if leads else nothing_to_judge("there is no other head to compare with")


def heat_map(trial, gains):
    rows = {}
    for head in sorted(gains):
        row = rows.setdefault(f"layer {head.layer}", [0.0] * trial.model.shape.heads)
        row[head.number] = mean(gains[head], trial.items).value
    title = f"Ablating each head, on {len(set(trial.items))} items"
    return HeatMap(title, rows, "gain in logit difference")
