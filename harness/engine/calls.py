"""The calls that a model's own forward pass makes to its blocks, and stand-ins that take them."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from torch import Tensor, nn

_RESIDUAL_KEYWORD = "hidden_states"


class Call(NamedTuple):
    """One block's arguments: the residual stream, and its own mask, RoPE and the like."""

    args: tuple[Any, ...]
    kwargs: dict[str, Any]

    @property
    def resid(self) -> Tensor:
        resid: Tensor = self.args[0] if self.args else self.kwargs[_RESIDUAL_KEYWORD]
        return resid

    def on(self, resid: Tensor) -> Call:
        if self.args:
            return Call((resid, *self.args[1:]), self.kwargs)
        return Call((), self.kwargs | {_RESIDUAL_KEYWORD: resid})

    def to(self, block: nn.Module) -> Any:
        return block(*self.args, **self.kwargs)


class StandIn(nn.Module):
    """Has a module's attributes, but answers its calls with a function."""

    def __init__(self, module: nn.Module, answer: Callable[[Call], Any]) -> None:
        super().__init__()
        vars(self).update(_module=module, _answer=answer)

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        return self._answer(Call(args, kwargs))

    def __getattr__(self, name: str) -> Any:
        return getattr(self._module, name)


@contextmanager
def replaced(model: nn.Module, path: str, stand_in: nn.Module) -> Iterator[None]:
    owner_path, _, name = path.rpartition(".")
    owner = model.get_submodule(owner_path)
    original = getattr(owner, name)
    setattr(owner, name, stand_in)
    try:
        yield
    finally:
        setattr(owner, name, original)


def stacks_of(model: nn.Module, layers: int) -> list[nn.ModuleList]:
    """The lists that are long enough to be the model's blocks."""
    return [m for m in model.modules() if isinstance(m, nn.ModuleList) and len(m) == layers]


def main_output(output: Any) -> Any:
    """A module may return its attention weights or router scores beside its result."""
    return output[0] if isinstance(output, tuple | list) and output else output


def with_main_output(output: Any, result: Tensor) -> Any:
    return type(output)((result, *output[1:])) if isinstance(output, tuple | list) else result


def sent_to(activation: Tensor, rows: Tensor) -> Tensor:
    """The rows on the activation's device. A plain copy would wait for a GPU to finish its work."""
    return rows.to(activation.device, non_blocking=activation.is_cuda)
