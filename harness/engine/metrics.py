"""What `Model.measure` returns."""

from collections.abc import Sequence

import numpy as np

TWO_COLUMN_METRICS = ("logit_diff", "first_token_diff")
METRICS = (*TWO_COLUMN_METRICS, "target_logprob", "entropy", "top_token", "top_is_target")


class Measurement:
    """One intervention's metrics: NumPy arrays with a value for each probe, in file order."""

    logit_diff: np.ndarray
    """Target logit minus foil logit; for longer answers, the teacher-forced log-probability gap."""
    target_logprob: np.ndarray
    """Log-probability of the whole target."""
    entropy: np.ndarray
    """Entropy in nats of the distribution after the prompt."""
    first_token_diff: np.ndarray
    """The logit difference between the answers' first tokens."""
    top_token: np.ndarray
    """The likeliest token after the prompt."""
    top_is_target: np.ndarray
    """Whether that is the target's first token."""

    def __init__(self, values: dict[str, np.ndarray]) -> None:
        kinds = {"top_token": int, "top_is_target": bool}
        vars(self).update({name: v.astype(kinds.get(name, float)) for name, v in values.items()})

    @classmethod
    def joined(cls, parts: Sequence["Measurement"]) -> "Measurement":
        """The parts' rows, end to end."""
        return cls(
            {name: np.concatenate([vars(p)[name] for p in parts]) for name in vars(parts[0])}
        )

    def __getattr__(self, name: str) -> np.ndarray:
        hint = "; name it in metrics=" if name in METRICS else ""
        raise AttributeError(f"{name} was not measured{hint}")

    def __repr__(self) -> str:
        return f"Measurement({', '.join(vars(self))})"
