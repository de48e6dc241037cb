"""Per-row values that know their items, their name and their unit."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from harness.arguments import check_optional_text, explaining_arguments
from harness.arrays import as_labels, as_numbers
from harness.errors import InputError

_WITH_A_NUMBER = {np.add: "shifted", np.subtract: "shifted"} | dict.fromkeys(
    (np.multiply, np.divide), "scaled"
)
_UNARY = {np.negative: "minus {}", np.absolute: "size of {}", np.positive: "{}"}


class Values(np.ndarray):
    """A NumPy array whose last axis holds one value for each row of some probes.

    Arithmetic and indexing keep the rows' items, so `mean(ablated - intact)` needs no more.
    They keep the name and unit for as long as those stay true: a sum or a multiple has them, and a
    square has neither until it is `named`. Anything that may move values between rows forgets all
    three.

    Args:
        values: The numbers, as `[..., row]`.
        items: Each row's item label, such as `probes.items`.
        name: What one value is, such as "logit difference".
        unit: Its unit, such as "nats"; None for a pure number.
    """

    name: str | None = None
    unit: str | None = None
    _labels: NDArray[Any] | None = None
    # Indices into the labels: a resample picks thousands of subsets, and labels are long.
    _rows: NDArray[np.intp]

    @explaining_arguments
    def __new__(
        cls, values: ArrayLike, items: ArrayLike, name: str | None = None, unit: str | None = None
    ) -> Values:
        made, labels = as_numbers("values", values).view(cls), as_labels("items", items)
        check_optional_text(name=name, unit=unit)
        if made.shape[-1:] != labels.shape:
            raise InputError(
                f"Values of shape {made.shape} need one item label for each place of their last "
                f"axis, not labels of shape {labels.shape}."
            )
        made._labels, made._rows, made.name, made.unit = labels, np.arange(len(labels)), name, unit
        return made

    @property
    def items(self) -> NDArray[Any]:
        """Each row's item label."""
        if self._labels is None:
            raise AttributeError("These values have been moved, and no longer know their items.")
        labels: NDArray[Any] = self._labels[self._rows]
        return labels

    @explaining_arguments
    def named(self, name: str | None, unit: str | None = None) -> Values:
        """The same values under another name.

        Args:
            name: What one value is, such as "logit difference".
            unit: Its unit, such as "nats". Without one, they keep theirs.
        """
        check_optional_text(name=name, unit=unit)
        return self._carried_by(np.asarray(self), name, unit or self.unit)

    def __getitem__(self, key: Any) -> Any:
        picked = np.asarray(self)[key]
        if self._labels is None or not isinstance(picked, np.ndarray) or not picked.ndim:
            return picked
        rows = np.broadcast_to(self._rows, self.shape)[key]
        if rows.ndim > 1:
            first = rows[(0,) * (rows.ndim - 1)] if rows.size else None
            if first is None or not (rows == first).all():
                return picked
            rows = first
        made = self._carried_by(picked, self.name, self.unit)
        made._rows = rows
        return made

    def __array_ufunc__(self, ufunc: np.ufunc, method: Any, *inputs: Any, **options: Any) -> Any:  # type: ignore[override]
        outputs = options.get("out", ())
        options = {name: _plain(value) for name, value in options.items()}
        result = getattr(ufunc, method)(*map(_plain, inputs), **options)
        if method != "__call__" or ufunc.nout > 1 or ufunc.signature:
            return outputs[0] if len(outputs) == 1 else result
        known = [v for v in inputs if isinstance(v, Values) and v._labels is not None]
        # Such as a pandas Series or a masked array, which must stay what it is.
        aligned = (
            type(result) is np.ndarray
            and known
            and all(v._has_rows_of(known[0], result) for v in known)
        )
        made = known[0]._carried_by(result, *_meaning(ufunc, inputs)) if aligned else result
        if not outputs:
            return made
        if isinstance(outputs[0], Values):
            outputs[0].__dict__ = dict(getattr(made, "__dict__", {}))
        return outputs[0]

    if TYPE_CHECKING:
        # NumPy's own annotations would lose the class.
        def __add__(self, other: ArrayLike) -> Values: ...  # type: ignore[override]
        def __sub__(self, other: ArrayLike) -> Values: ...  # type: ignore[override]
        def __rsub__(self, other: ArrayLike) -> Values: ...  # type: ignore[override]
        def __mul__(self, other: ArrayLike) -> Values: ...  # type: ignore[override]
        def __truediv__(self, other: ArrayLike) -> Values: ...  # type: ignore[override]
        def __neg__(self) -> Values: ...

    def copy(self, *arguments: Any, **options: Any) -> Any:
        return self._carried_by(np.asarray(self).copy(*arguments, **options), self.name, self.unit)

    __copy__ = copy

    def __deepcopy__(self, memo: Any) -> Any:
        return self.copy()

    def __reduce_ex__(self, protocol: Any) -> Any:
        plain = np.asarray(self)
        if self._labels is None:
            return plain.__reduce_ex__(protocol)
        return Values, (plain, self.items, self.name, self.unit)

    def astype(self, *arguments: Any, **options: Any) -> Any:
        converted = np.asarray(self).astype(*arguments, **options)
        return self._carried_by(converted, self.name, self.unit)

    def sort(self, *arguments: Any, **options: Any) -> None:
        vars(self).clear()
        super().sort(*arguments, **options)

    def partition(self, *arguments: Any, **options: Any) -> None:
        vars(self).clear()
        super().partition(*arguments, **options)

    def _carried_by(self, array: NDArray[Any], name: str | None, unit: str | None) -> Values:
        made = array.view(Values)
        vars(made).update(vars(self), name=name, unit=unit)
        return made

    def _has_rows_of(self, other: Values, result: NDArray[Any]) -> bool:
        if self.shape[-1:] != result.shape[-1:]:
            return False
        if self._labels is other._labels:
            return self._rows is other._rows or np.array_equal(self._rows, other._rows)
        return np.array_equal(self.items, other.items)


def items_of(values: ArrayLike, items: ArrayLike | None = None) -> NDArray[Any]:
    """The items that were given, or else those that the values carry."""
    if items is not None:
        return as_labels("items", items)
    if isinstance(values, Values) and values._labels is not None:
        return values.items
    raise InputError(
        "These values do not know their items; give them, as in mean(x, probes.items)."
    )


def meaning_of(values: object) -> tuple[str | None, str | None]:
    """The name and the unit, neither of which a plain array has."""
    return (values.name, values.unit) if isinstance(values, Values) else (None, None)


def change_name(after: str | None, before: str | None) -> str | None:
    """What `after - before` is."""
    if not (after and before):
        return None
    if before == f"intact {after}":
        return f"change in {after}"
    if before == after:
        return f"difference in {after}"
    return f"{after} minus {_term(before)}"


def _meaning(ufunc: np.ufunc, inputs: Sequence[Any]) -> tuple[str | None, str | None]:
    names, units = zip(*map(meaning_of, inputs), strict=True)
    if ufunc in _UNARY:
        return names[0] and _UNARY[ufunc].format(_term(names[0])), units[0]
    if ufunc in (np.add, np.subtract) and all(names) and units[0] == units[1]:
        is_change = ufunc is np.subtract
        return change_name(*names) if is_change else f"{names[0]} plus {names[1]}", units[0]
    # The number stays out of the name, which is recorded, because it may move with rounding.
    at = int(ufunc in (np.add, np.multiply) and np.isscalar(inputs[0]))
    if ufunc in _WITH_A_NUMBER and names[at] and np.isscalar(inputs[1 - at]):
        return f"{_WITH_A_NUMBER[ufunc]} {_term(names[at])}", units[at]
    return None, None


def _term(name: str) -> str:
    return f"({name})" if " plus " in name or " minus " in name else name


def _plain(value: Any) -> Any:
    if isinstance(value, tuple):
        return tuple(map(_plain, value))
    return np.asarray(value) if isinstance(value, Values) else value
