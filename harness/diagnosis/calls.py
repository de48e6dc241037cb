"""Find the argument that is to blame for a failed call."""

import inspect
import sys
from annotationlib import Format
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from traceback import walk_tb
from typing import Any

from pydantic import ValidationError

from harness.diagnosis.annotations import fits, resolved
from harness.diagnosis.docstrings import documented_arguments
from harness.diagnosis.wording import described, wanted
from harness.errors import nearest

_Parameter = inspect.Parameter
# An annotation may name what only a type checker imports.
_signature = partial(inspect.signature, annotation_format=Format.FORWARDREF)
_BY_PLACE = (_Parameter.POSITIONAL_ONLY, _Parameter.POSITIONAL_OR_KEYWORD)
_BY_NAME = (_Parameter.POSITIONAL_OR_KEYWORD, _Parameter.KEYWORD_ONLY)

# The parameter whose documentation helps, if one does, and a sentence about the mistake.
_Fault = tuple[str | None, str]


class FailedCall:
    """A call as its user wrote it: without `self`, and with a constructor named for its class."""

    def __init__(
        self,
        function: Callable[..., Any],
        arguments: tuple[Any, ...],
        keywords: Mapping[str, Any],
        error: Exception,
    ) -> None:
        owner = _constructed_class(function, arguments)
        public = owner or function
        signature = _signature(function)
        parameters = list(signature.parameters.values())
        if owner or (parameters and parameters[0].name in ("self", "cls")):
            parameters, arguments = parameters[1:], arguments[1:]
        self._is_pydantic = hasattr(owner, "__pydantic_validator__")
        if self._is_pydantic:  # Its __init__ takes anything.
            parameters = list(_signature(public).parameters.values())

        self._name = public.__qualname__.rpartition("<locals>.")[2].removesuffix(".__call__")
        self._parameters = {parameter.name: parameter for parameter in parameters}
        self._by_place = [p.name for p in parameters if p.kind in _BY_PLACE]
        self._documented = documented_arguments(public) | documented_arguments(function)
        self._namespace = getattr(sys.modules.get(public.__module__), "__dict__", {})
        self._arguments, self._keywords, self._error = arguments, keywords, error

    def explanation(self, refused: str | None) -> str | None:
        """None if no argument is at fault. `refused` is a parameter that a check has named."""
        if self._failed_in_a_callback():
            return None
        if refused in self._parameters:
            fault: _Fault | None = refused, str(self._error)
        else:
            fault = next(self._binding_faults(), None) or next(self._value_faults(), None)
        if fault is None:
            return None
        parameter, problem = fault
        manual = self._documented.get(parameter or "")
        return f"{self._name}(): {problem}" + (f" {parameter}: {manual}" if manual else "")

    def _failed_in_a_callback(self) -> bool:
        given = (*self._arguments, *self._keywords.values())
        functions = (value.func if isinstance(value, partial) else value for value in given)
        callbacks = {f.__code__ for f in functions if inspect.isfunction(f) or inspect.ismethod(f)}
        return any(frame.f_code in callbacks for frame, _ in walk_tb(self._error.__traceback__))

    def _binding_faults(self) -> Iterator[_Fault]:
        kinds = {parameter.kind for parameter in self._parameters.values()}
        by_name = [name for name, p in self._parameters.items() if p.kind in _BY_NAME]
        placed = self._by_place[: len(self._arguments)]
        for keyword in self._keywords:
            if keyword not in by_name and _Parameter.VAR_KEYWORD not in kinds:
                yield None, f"there is no argument {keyword!r}{nearest(keyword, by_name)}."
            elif keyword in by_name and keyword in placed:
                yield keyword, f"{keyword} is given twice, by position and by name."
        if len(self._arguments) > len(placed) and _Parameter.VAR_POSITIONAL not in kinds:
            takes = f"only {', '.join(placed)}" if placed else "nothing"
            others = ", ".join(f"{name}=" for name in by_name if name not in placed)
            advice = f"; give the others by name: {others}" if others else ""
            yield None, f"too many arguments. It takes {takes} by position{advice}."
        for name, parameter in self._parameters.items():
            is_required = parameter.default is _Parameter.empty
            is_given = name in placed or name in self._keywords
            if is_required and not is_given and parameter.kind in (*_BY_PLACE, *_BY_NAME):
                yield name, f"{name} is missing."

    def _value_faults(self) -> Iterator[_Fault]:
        if self._is_pydantic and isinstance(self._error, ValidationError):
            yield self._refused_by_pydantic(self._error)
        for name, value in self._given():
            annotation = resolved(self._parameters[name].annotation, self._namespace)
            if not fits(value, annotation):
                yield name, f"{name} must be {wanted(annotation)}, not {described(value)}."

    def _given(self) -> Iterator[tuple[str, Any]]:
        signature = inspect.Signature(list(self._parameters.values()))
        for name, value in signature.bind(*self._arguments, **self._keywords).arguments.items():
            if self._parameters[name].kind is _Parameter.VAR_POSITIONAL:
                yield from ((name, each) for each in value)
            elif self._parameters[name].kind is _Parameter.VAR_KEYWORD:
                yield from ((name, each) for each in value.values())
            else:
                yield name, value

    def _refused_by_pydantic(self, error: ValidationError) -> _Fault:
        problem = error.errors()[0]
        cause = problem["msg"].removeprefix("Value error, ").rstrip(".")
        if not problem["loc"]:
            return None, f"{cause}."
        first, *inside = problem["loc"]
        name = self._by_place[first] if isinstance(first, int) else first
        place = name + "".join(f"[{key!r}]" for key in inside if key != "[key]")
        place = f"the key of {place}" if "[key]" in inside else place
        cause = cause.replace("Input should", "it should")
        return name, f"{place} cannot be {described(problem['input'])}: {cause}."


def _constructed_class(function: Callable[..., Any], arguments: tuple[Any, ...]) -> type | None:
    """The class whose constructor this is. A subclass may take other arguments."""
    if function.__name__ not in ("__init__", "__new__") or not arguments:
        return None
    made = arguments[0] if function.__name__ == "__new__" else type(arguments[0])
    lineage = reversed(getattr(made, "__mro__", ()))
    return next((cls for cls in lineage if getattr(cls, function.__name__) is function), None)
