"""A few words for what was given, and for what an annotation wants."""

import os
import reprlib
from collections.abc import Callable, Iterable, Mapping
from numbers import Number
from types import NoneType
from typing import Any, Literal, Union, get_args, get_origin

from harness.diagnosis.annotations import is_array_like

_PLAIN_WORDS = {
    float: "a number",
    int: "a whole number",
    bool: "True or False",
    str: "text",
    NoneType: "None",
    Callable: "a function",
    os.PathLike: "a path",
}


def described(value: object) -> str:
    """Never the whole of it: an array or a model would fill the screen."""
    if value is None or isinstance(value, Number):
        return str(value)
    if isinstance(value, str):
        return f"the text {reprlib.repr(value)}"
    if isinstance(value, type):
        return f"the class {value.__name__} itself"
    kind = type(value)
    if isinstance(shape := getattr(value, "shape", None), tuple):
        return f"an array of shape {tuple(shape)} and type {getattr(value, 'dtype', 'object')}"
    if isinstance(value, dict | list | tuple | set) and kind.__module__ == "builtins":
        held = value.values() if isinstance(value, dict) else value
        kinds = list(dict.fromkeys("None" if v is None else type(v).__name__ for v in held))
        contents = " and ".join(kinds[:3])
        return f"a {kind.__name__} of {contents}" if kinds else f"an empty {kind.__name__}"
    if callable(value) and hasattr(value, "__name__"):
        return f"the function {value.__name__}{_parameters(value)}"
    return _with_article(kind.__name__)


def wanted(annotation: Any) -> str:
    origin, inner = get_origin(annotation), get_args(annotation)
    if is_array_like(annotation) or (origin is Union and any(map(is_array_like, inner))):
        return "an array"
    if origin is Union:
        return " or ".join(dict.fromkeys(map(wanted, inner)))
    if origin is Literal:
        return " or ".join(map(repr, inner))
    if origin is Callable and inner and isinstance(inner[0], list):
        return f"a function of {len(inner[0])} argument{'s' * (len(inner[0]) != 1)}"
    kind = origin or annotation
    if kind in _PLAIN_WORDS:
        return _PLAIN_WORDS[kind]
    if origin is tuple and ... not in inner:
        return f"a tuple ({', '.join(map(wanted, inner))})"
    if isinstance(origin, type) and issubclass(origin, Mapping) and inner:
        return f"a dict (from {wanted(inner[0])} to {wanted(inner[1])})"
    if isinstance(origin, type) and issubclass(origin, Iterable) and inner:
        is_known = isinstance(get_origin(inner[0]) or inner[0], type) and inner[0] is not Any
        return f"a list (each {wanted(inner[0])})" if is_known else "a list"
    return _with_article(getattr(kind, "__name__", str(kind)))


def _parameters(function: object) -> str:
    code = getattr(function, "__code__", None)
    return f"({', '.join(code.co_varnames[: code.co_argcount])})" if code else ""


def _with_article(name: str) -> str:
    return f"{'an' if name[:1].lower() in 'aeiou' else 'a'} {name}"
