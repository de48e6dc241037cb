"""Turn a wrong argument into an `InputError` that names it and says what is wanted."""

import inspect
import math
import operator
import re
from annotationlib import Format
from collections.abc import Callable, Iterable, Mapping
from functools import wraps
from numbers import Integral, Real
from typing import Any, cast

from harness.errors import InputError

# typeguard is slow to import, and only a failed call needs it.
lazy from harness.diagnosis.calls import FailedCall
lazy from harness.diagnosis.wording import described


class WrongArgument(InputError):
    """`parameter` is set until a public function has added its name and its documentation."""

    parameter: str | None = None


def explaining_arguments[Public: Callable[..., Any]](public: Public) -> Public:
    """Decorate a function, a method, or a class for its constructor, such as a dataclass.

    Arguments are examined only after a call has failed, so one that succeeds pays for nothing but
    the wrapper. An error for which no argument is to blame passes unchanged.
    """
    target: Any = public
    if isinstance(target, classmethod | staticmethod):
        return cast(Public, type(target)(_explaining(target.__func__)))
    if not isinstance(target, type):
        return cast(Public, _explaining(target))
    if "__new__" in vars(target):
        name, constructor = "__new__", cast(Any, staticmethod(_explaining(target.__new__)))
    else:
        name, constructor = "__init__", _explaining(cast(Any, target).__init__)
    setattr(target, name, constructor)
    return public


def _explaining(function: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(function)
    def explaining(*arguments: Any, **keywords: Any) -> Any:
        __tracebackhide__ = True  # pytest then leaves this frame out.
        try:
            return function(*arguments, **keywords)
        except (TypeError, AttributeError, LookupError, ValueError) as error:
            if isinstance(error, InputError) and not isinstance(error, WrongArgument):
                raise
            call = FailedCall(explaining, arguments, keywords, error)
            refused = error.parameter if isinstance(error, WrongArgument) else None
            if explanation := call.explanation(refused):
                raise WrongArgument(explanation) from None
            raise

    return explaining


def refusal(parameter: str, problem: str) -> WrongArgument:
    """For a check inside a decorated function. `problem` follows the name: "must be above 0"."""
    error = WrongArgument(f"{parameter} {problem}.")
    error.parameter = re.split(r"\W", parameter)[0]  # As in parts["a"], or measure(rows).
    return error


def wrong_kind(parameter: str, wanted: str, given: object) -> WrongArgument:
    return refusal(parameter, f"must be {wanted}, not {described(given)}")


def is_number(value: Any) -> bool:
    """Python's and NumPy's numbers count, and so does an array or tensor without axes."""
    if isinstance(value, (float, int, Real)):
        return True
    return getattr(value, "shape", None) == () and isinstance(value.item(), Real)


def check_finite(**named: Any) -> None:
    for parameter, value in named.items():
        if not is_number(value):
            raise wrong_kind(parameter, "a number", value)
        if not math.isfinite(value):
            raise refusal(parameter, "cannot be NaN or infinite")


def check_share(**named: Any) -> None:
    check_finite(**named)
    for parameter, value in named.items():
        if not 0 < value <= 1:
            raise wrong_kind(parameter, "above 0 and at most 1", value)


def check_count(least: int = 0, /, **named: Any) -> None:
    for parameter, value in named.items():
        if not isinstance(value, (int, Integral)) or value < least:
            raise wrong_kind(parameter, f"a whole number from {least} up", value)


def check_flag(**named: Any) -> None:
    """The text "False" would otherwise count as true."""
    for parameter, value in named.items():
        if not (is_number(value) and value in (0, 1)):
            raise wrong_kind(parameter, "True or False", value)


def check_text(**named: Any) -> None:
    for parameter, value in named.items():
        if not isinstance(value, str):
            raise wrong_kind(parameter, "text", value)


def check_optional_text(**named: Any) -> None:
    for parameter, value in named.items():
        if not (value is None or isinstance(value, str)):
            raise wrong_kind(parameter, "text or None", value)


def check_function(**named: Any) -> None:
    for parameter, value in named.items():
        if not callable(value):
            raise wrong_kind(parameter, "a function", value)


def takes(function: Any, count: int) -> bool:
    """Whether it can be called with that many arguments, as far as it says."""
    try:
        inspect.signature(function, annotation_format=Format.FORWARDREF).bind(*range(count))
    except TypeError:
        return False
    except ValueError:  # Written in C.
        pass
    return True


def check_dict(**named: Any) -> None:
    for parameter, value in named.items():
        if not isinstance(value, Mapping):
            raise wrong_kind(parameter, "a dict", value)


def as_list_of[Kind](kind: type[Kind], wanted: str, /, **named: Any) -> list[Kind]:
    """The one argument as a list, if it holds only things of that kind."""
    ((parameter, given),) = named.items()
    is_several = isinstance(given, Iterable) and not isinstance(given, str | Mapping)
    listed = list(given) if is_several else [None]
    if not all(isinstance(each, kind) for each in listed):
        raise wrong_kind(parameter, wanted, listed if is_several else given)
    return listed  # type: ignore[return-value]


def as_whole_numbers(**named: Any) -> list[int]:
    """One or several, from Python, NumPy or torch."""
    ((parameter, given),) = named.items()
    plain = given.tolist() if hasattr(given, "tolist") else given
    try:
        return list(map(operator.index, plain if isinstance(plain, Iterable) else [plain]))
    except TypeError:
        raise wrong_kind(parameter, "whole numbers", given) from None


def check_interval(**named: Any) -> None:
    for parameter, value in named.items():
        try:
            low, high = (0, 0) if value is None else value
        except TypeError, ValueError:
            low = high = None
        if not (is_number(low) and is_number(high)):
            raise wrong_kind(parameter, "two numbers or None", value)
