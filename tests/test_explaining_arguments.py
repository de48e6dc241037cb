"""The decorator itself, on each kind of callable, with annotations that cannot be evaluated."""

import pickle
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import pytest
from numpy.typing import ArrayLike

from harness.arguments import check_count, explaining_arguments, takes
from harness.errors import InputError

if TYPE_CHECKING:
    from decimal import Decimal


@explaining_arguments
def following(unknown: Decimal | None, layer: int):
    """The next layer.

    Args:
        layer: A block,
            counted from 0.
    """
    return layer + 1


class Stack:
    """Blocks.

    Args:
        layer: A block, counted from 0.
    """

    @explaining_arguments
    def __init__(self, layer: int = 0) -> None:
        self.next = layer + 1

    @explaining_arguments
    def method(self, layer: int):
        return layer + 1

    @classmethod
    @explaining_arguments
    def inside(cls, layer: int):
        return layer + 1

    @explaining_arguments
    @classmethod
    def outside(cls, layer: int):
        return layer + 1


@explaining_arguments
@dataclass(frozen=True)
class Frozen:
    """A block.

    Attributes:
        layer: A block, counted from 0.
    """

    layer: int

    def __post_init__(self) -> None:
        check_count(layer=self.layer + 0)


DOCUMENTED = " layer: A block, counted from 0."


@pytest.mark.parametrize(
    ("call", "name", "manual"),
    [
        (lambda layer: following(None, layer), "following", DOCUMENTED),
        (Stack, "Stack", DOCUMENTED),
        (Frozen, "Frozen", DOCUMENTED),
        (Stack().method, "Stack.method", ""),
        (Stack.inside, "Stack.inside", ""),
        (Stack.outside, "Stack.outside", ""),
    ],
)
def test_the_wrong_argument_is_named_with_its_documentation(call, name, manual):
    assert call(1)
    with pytest.raises(InputError) as raised:
        call("1")
    assert str(raised.value) == f"{name}(): layer must be a whole number, not the text '1'.{manual}"


def test_a_check_gets_the_name_of_the_call_and_the_documentation():
    with pytest.raises(InputError, match=rf"^Frozen\(\): layer must .* not -1\.{DOCUMENTED}$"):
        Frozen(-1)


def test_an_argument_given_twice_is_named():
    with pytest.raises(InputError, match="layer is given twice"):
        Stack(1, layer=1)


def test_a_decorated_dataclass_is_still_one():
    assert pickle.loads(pickle.dumps(replace(Frozen(1), layer=2))) == Frozen(2)


@pytest.mark.parametrize("error", [TypeError("a bug"), IndexError("a bug"), InputError("its own")])
def test_an_error_passes_unchanged_if_no_argument_is_to_blame(error):
    @explaining_arguments
    def broken(a: float, b: Sequence[int], c: ArrayLike | None, d: Mapping[str, tuple[int, bool]]):
        raise error

    with pytest.raises(type(error)) as raised:
        broken(np.float32(1), np.arange(2), range(3), {"a": [1, np.True_]})
    assert raised.value is error


def test_the_decorator_imports_nothing_heavy():
    heavy = "{'numpy', 'pydantic', 'typeguard'}"
    code = f"import sys, harness.arguments; assert not {heavy} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_users_function_may_name_what_only_a_type_checker_imports():
    def halved(value: Decimal) -> Decimal:
        return value / 2

    assert takes(halved, 1) and not takes(halved, 2)
