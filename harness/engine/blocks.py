"""One block of a network, and the hooks that reach the sites inside it."""

from collections.abc import Callable, Collection
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

from torch import Tensor, nn

from harness.engine.calls import main_output, sent_to, with_main_output
from harness.errors import InputError

# Given a site's name and its activations, returns what the block goes on with.
Visit = Callable[[str, Tensor], Tensor]


class Writer(NamedTuple):
    """A module whose output, times ``scale``, the block adds to the residual stream."""

    module: nn.Module
    scale: float


class Columns(NamedTuple):
    """Where a site lies in a module's output."""

    module: nn.Module
    indices: Tensor


class Neurons(NamedTuple):
    """The linear layer that ends an MLP, and the width of its input."""

    module: nn.Module
    width: int


@dataclass(frozen=True)
class Block:
    """``writers`` make up attn_out and mlp_out. ``tail`` holds the projection, and the modules
    after it that map each position alone. ``widest`` is the widest activation inside.
    ``projections`` holds q, k and v once they have been looked for."""

    whole: nn.Module
    attention: nn.Module
    input_projections: list[nn.Module]
    output_projection: nn.Module
    neurons: Neurons | None
    writers: dict[str, list[Writer]]
    tail: list[nn.Module]
    widest: int
    extra_outputs: int | None
    projections: dict[str, Columns] = field(default_factory=dict)

    def returning(self, resid: Tensor) -> Any:
        """The residual stream, wrapped as this block returns it."""
        return resid if self.extra_outputs is None else (resid, *[None] * self.extra_outputs)

    def visiting(self, names: Collection[str], visit: Visit) -> ExitStack:
        """Hooks that visit the named sites inside the block."""

        def before(name: str, _: nn.Module, args: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
            return (visit(name, args[0]), *args[1:])

        def among(name: str, columns: Tensor, _: nn.Module, __: Any, output: Tensor) -> Tensor:
            return output.index_copy(-1, columns, visit(name, output.index_select(-1, columns)))

        def pattern(_: nn.Module, __: Any, outputs: tuple[Any, ...]) -> None:
            weights = [each for each in outputs if getattr(each, "ndim", 0) == 4]
            if not weights:
                raise InputError("This model's attention does not give its pattern.")
            visit("pattern", weights[0].transpose(1, 2).flatten(2))

        hooks = ExitStack()
        inputs = {"z": self.output_projection, "mlp_hidden": self.neurons and self.neurons.module}
        for name, module in inputs.items():
            if module and name in names:
                hooks.enter_context(module.register_forward_pre_hook(partial(before, name)))
        for name in self.projections.keys() & names:
            module, columns = self.projections[name]
            hooks.enter_context(module.register_forward_hook(partial(among, name, columns)))
        if "pattern" in names:
            hooks.enter_context(self.attention.register_forward_hook(pattern))
        for name in self.writers.keys() & names:
            site = _SummedSite(partial(visit, name), len(self.writers[name]))
            for module, scale in self.writers[name]:
                hooks.enter_context(module.register_forward_hook(partial(site.add, scale)))
        return hooks

    def finishing_only(self, rows: Tensor, total: int) -> ExitStack:
        """Hooks that spare the tail's work on every other row, and leave zeros there."""

        def narrow(_: nn.Module, args: tuple[Tensor, ...]) -> Tensor:
            return args[0][sent_to(args[0], rows)]

        def widen(_: nn.Module, __: Any, output: Tensor) -> Tensor:
            whole = output.new_zeros(total, *output.shape[1:])
            return whole.index_copy_(0, sent_to(whole, rows), output)

        hooks = ExitStack()
        for module in self.tail:
            hooks.enter_context(module.register_forward_pre_hook(narrow))
            hooks.enter_context(module.register_forward_hook(widen, prepend=True))
        return hooks


class _SummedSite:
    """A site that several writers add up to. The last of them carries any edit."""

    def __init__(self, visit: Callable[[Tensor], Tensor], writers: int) -> None:
        self._visit, self._to_come = visit, writers
        self._earlier: Tensor | float = 0.0

    def add(self, scale: float, _: nn.Module, __: Any, output: Any) -> Any:
        own = main_output(output)
        total = self._earlier + scale * own.flatten(0, -2)
        self._to_come -= 1
        if self._to_come:
            self._earlier = total
            return output
        edited = (self._visit(total) - self._earlier) / scale
        return with_main_output(output, edited.view_as(own))
