"""Whether a value suits an annotation, as leniently as the code behind it does."""

import inspect
from collections.abc import Mapping, Sequence, Sized
from enum import Enum
from numbers import Integral, Real
from types import SimpleNamespace
from typing import Any, Union, get_args, get_origin, get_type_hints

import numpy as np
from typeguard import CollectionCheckStrategy, ForwardRefPolicy, TypeCheckError, check_type

_LOOK_ALIKES = {float: Real, int: Integral, bool: Integral | np.bool_}


def resolved(annotation: Any, namespace: dict[str, Any]) -> Any:
    """Each is resolved alone, since one may name what only a type checker imports."""
    if annotation is inspect.Parameter.empty:
        return Any
    try:
        holder = SimpleNamespace(__annotations__={"value": annotation})
        return get_type_hints(holder, namespace)["value"]
    except NameError, AttributeError, TypeError:
        return Any


def fits(value: object, annotation: Any) -> bool:
    try:
        check_type(
            value,
            _widened(annotation),
            forward_ref_policy=ForwardRefPolicy.IGNORE,
            collection_check_strategy=CollectionCheckStrategy.ALL_ITEMS,
        )
    except TypeCheckError:
        return False
    return True


def is_array_like(annotation: Any) -> bool:
    """Whether it is NumPy's `ArrayLike`, or one of the protocols that make that up."""
    home = getattr(get_origin(annotation) or annotation, "__module__", "")
    return home.startswith("numpy._typing")


def _widened(annotation: Any) -> Any:
    """NumPy's numbers serve as numbers, and one kind of sequence as another: none is to blame."""
    origin, inner = get_origin(annotation), get_args(annotation)
    if is_array_like(annotation):
        return Sized
    if origin is Union:
        return Union[tuple(map(_widened, inner))]  # noqa: UP007
    if origin in (dict, Mapping) and inner:
        return _of(Mapping, *inner)
    if (origin in (list, Sequence) and inner) or (origin is tuple and ... in inner):
        return _of(Sequence, inner[0]) | np.ndarray
    if origin is tuple:
        return _of(tuple, *inner) | list | np.ndarray
    if origin or not isinstance(annotation, type):
        return annotation
    if issubclass(annotation, Enum):
        return annotation | str
    return _LOOK_ALIKES.get(annotation, annotation)


def _of(container: Any, *inner: Any) -> Any:
    return container[tuple(map(_widened, inner))]
