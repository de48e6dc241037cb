"""Arguments that must be arrays. NumPy alone would make one of anything."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from harness.arguments import refusal, wrong_kind


def as_numbers(parameter: str, values: Any) -> NDArray[Any]:
    """A plain array of any shape, in the values' own type."""
    array = np.asarray(_as_array(parameter, values))
    kind = array.dtype.kind
    if kind in "biuf" or (kind == "O" and all(isinstance(v, Real | np.bool_) for v in array.flat)):
        return array
    # A measurement holds nothing but arrays, so say which could be meant.
    held = getattr(values, "__dict__", {}) if kind == "O" and not array.ndim else {}
    arrays = [name for name, value in held.items() if isinstance(value, np.ndarray)]
    if arrays and len(arrays) == len(held):
        raise wrong_kind(parameter, f"an array of numbers such as its .{arrays[0]}", values)
    raise wrong_kind(parameter, "an array of numbers", values)


def as_labels(parameter: str, items: Any) -> NDArray[Any]:
    """One label for each row. Labels that know their templates keep them."""
    labels = _as_array(parameter, items)
    if labels.ndim != 1:
        raise wrong_kind(parameter, "one label for each row, such as probes.items", items)
    if labels.dtype.kind == "f" and not np.isfinite(labels).all():
        raise refusal(parameter, "holds a label that is NaN or infinite")
    if labels.dtype.kind == "O":
        try:
            sorted([*labels.tolist(), *labels[:1].tolist()])
        except TypeError, ValueError:
            raise wrong_kind(parameter, "labels that are all text or all numbers", items) from None
    return labels


def _as_array(parameter: str, given: object) -> NDArray[Any]:
    if isinstance(given, np.ndarray):
        return given
    if isinstance(given, Mapping):
        raise wrong_kind(parameter, "an array", given)
    try:
        return np.asanyarray(given)
    except (TypeError, ValueError, RuntimeError) as error:  # Ragged, or a tensor on a GPU.
        cause = str(error).partition("\n")[0].rstrip(".")
        raise refusal(parameter, f"cannot be made into an array: {cause}") from None
