"""What `Model.measure` returns."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from harness.arguments import explaining_arguments
from harness.errors import InputError, nearest
from harness.optional import import_pandas
from harness.probes import Probes
from harness.values import Values

# Each metric's name in a report, its unit and its type.
_MEANINGS = {
    "logit_diff": ("logit difference", "logits", float),
    "first_token_diff": ("first-token logit difference", "logits", float),
    "target_logprob": ("log-probability of the target", "nats", float),
    "entropy": ("output entropy", "nats", float),
    "top_token": ("likeliest token", None, int),
    "top_is_target": ("top-1 accuracy", None, bool),
    "prob_diff": ("probability difference", None, float),
}
METRICS = tuple(_MEANINGS)
TWO_COLUMN_METRICS = METRICS[:2]


@explaining_arguments
class Measurement:
    """One intervention's metrics: NumPy arrays with a value for each probe, in file order.

    Args:
        values: An array for each metric.
        items: Each row's item label.
        intact: Whether nothing was changed, so that the values are named "intact ...".
    """

    logit_diff: Values
    """Target logit minus foil logit; for longer answers, the teacher-forced log-probability gap."""
    target_logprob: Values
    """Log-probability of the whole target."""
    entropy: Values
    """Entropy in nats of the distribution after the prompt."""
    first_token_diff: Values
    """The logit difference between the answers' first tokens."""
    top_token: Values
    """The likeliest token after the prompt."""
    top_is_target: Values
    """Whether that is the target's first token."""
    prob_diff: Values
    """The probability of the target minus that of the foil."""

    def __init__(
        self, values: Mapping[str, ArrayLike], items: ArrayLike, intact: bool = False
    ) -> None:
        for metric, array in values.items():
            name, unit, kind = _MEANINGS.get(metric, (metric, None, float))
            name = f"intact {name}" if intact else name
            setattr(self, metric, Values(np.array(array, dtype=kind), items, name, unit))

    @classmethod
    @explaining_arguments
    def joined(cls, parts: Sequence[Measurement], items: ArrayLike) -> Measurement:
        """The parts' rows end to end, as one measurement.

        Args:
            parts: Measurements of the same metrics.
            items: The item label of each row of them all.
        """
        if not parts:
            raise InputError("There are no measurements to join.")
        whole = cls({}, items)
        for metric, first in vars(parts[0]).items():
            rows = np.concatenate([getattr(part, metric) for part in parts])
            setattr(whole, metric, Values(rows, items, first.name, first.unit))
        return whole

    def __getitem__(self, name: str) -> Values:
        """A metric by name, for one of your own whose name is no identifier."""
        if name not in vars(self):
            raise InputError(f"{name!r} was not measured{nearest(str(name), vars(self))}.")
        values: Values = vars(self)[name]
        return values

    def __getattr__(self, name: str) -> Values:
        hint = "; name it in metrics=" if name in METRICS else ""
        raise AttributeError(f"{name} was not measured{hint}")

    def __repr__(self) -> str:
        return f"Measurement({', '.join(vars(self))})"


class Measurements(list[Measurement]):
    """One measurement for each intervention of a call."""

    def __init__(
        self, measurements: Iterable[Measurement], probes: Probes, interventions: Sequence[object]
    ) -> None:
        super().__init__(measurements)
        self._probes, self._interventions = probes, interventions

    def to_frame(self) -> Any:
        """A pandas DataFrame with a row for each intervention and probe."""
        about = ("item", "template", "prompt", "target", "foil")
        rows = [
            {"intervention": repr(intervention), "row": row}
            | {name: getattr(probe, name) for name in about}
            | {metric: values[row].item() for metric, values in vars(measurement).items()}
            for intervention, measurement in zip(self._interventions, self, strict=True)
            for row, probe in enumerate(self._probes)
        ]
        return import_pandas().DataFrame(rows)
