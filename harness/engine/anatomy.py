"""Find a model's parts by watching it run, so that no architecture needs code of its own."""

from collections import Counter
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from harness.engine.blocks import Block, Neurons, Writer
from harness.engine.calls import Call, main_output, stacks_of, with_main_output
from harness.engine.failures import Unsupported
from harness.engine.sites import Shape

_TRACED_TOKENS = 12
# Far above the rounding of a sum, and far below any multiplier in use.
_EXACT = 1e-4


@dataclass(frozen=True)
class Anatomy:
    """``final`` holds the modules between the last block and the unembedding: the final norm."""

    blocks_path: str
    blocks: list[Block]
    final: list[nn.Module]
    unembedding_path: str


class _Event(NamedTuple):
    """A finished call. ``result`` is the shape of its main output, if that is a tensor."""

    module: nn.Module
    call: Call
    output: Any

    @property
    def result(self) -> tuple[int, ...]:
        return tuple(getattr(main_output(self.output), "shape", ()))


@torch.inference_mode()
def find_anatomy(model: Any, shape: Shape) -> Anatomy:
    """Raises `Unsupported` for a model that is not a stack of attention blocks with a head."""
    paths = {module: path for path, module in model.named_modules()}
    length = min(_TRACED_TOKENS, shape.context)
    tokens = torch.arange(length, device=model.device)[None] % shape.vocabulary
    events = _traced(model, tokens)
    order = [event.module for event in events]
    stack = _stack_of_blocks(model, Counter(order), shape.layers)
    blocks = []
    for layer, block in enumerate(stack):
        inside = set(block.modules())
        start = order.index(stack[layer - 1]) + 1 if layer else 0
        own = [event for event in events[start : order.index(block) + 1] if event.module in inside]
        try:
            blocks.append(_block(own, shape))
        except Unsupported as cause:
            raise Unsupported(f"its block {layer} {cause}") from None

    unembedding = model.get_output_embeddings()
    if unembedding not in order:
        raise Unsupported("it has no unembedding module")
    between = order[order.index(stack[-1]) + 1 : order.index(unembedding)]
    inside = set(unembedding.modules())
    final = [m for m in between if m not in inside and stack[-1] not in set(m.modules())]
    return Anatomy(paths[stack], blocks, _outermost(final), paths[unembedding])


def _traced(model: Any, tokens: Tensor) -> list[_Event]:
    events = []

    def note(module: nn.Module, args: tuple[Any, ...], kwargs: dict[str, Any], output: Any) -> None:
        events.append(_Event(module, Call(args, kwargs), output))

    with ExitStack() as hooks:
        for module in model.modules():
            hooks.enter_context(module.register_forward_hook(note, with_kwargs=True))
        model(input_ids=tokens, attention_mask=torch.ones_like(tokens), use_cache=False)
    return events


def _stack_of_blocks(model: nn.Module, calls: Counter[nn.Module], layers: int) -> nn.ModuleList:
    stacks = [s for s in stacks_of(model, layers) if all(calls[block] == 1 for block in s)]
    if not stacks:
        raise Unsupported(f"it is not one stack of {layers} blocks that each run once")
    return max(stacks, key=lambda stack: sum(p.numel() for p in stack.parameters()))


def _block(events: list[_Event], shape: Shape) -> Block:
    """``events`` are the calls inside a block in the order that they finish, its own last."""
    *inner, whole = events
    calls = Counter(event.module for event in inner)
    once = [event for event in inner if calls[event.module] == 1]
    attention_module, (*inputs, projection) = _attention(once, shape)
    after = once[[event.module for event in once].index(projection) :]

    scales = _scales(whole, [e.module for e in once if _is_like(e.result, whole.call.resid)])
    writers = [Writer(e.module, scales[e.module]) for e in once if e.module in scales]
    later = {event.module for event in after}
    attention = next((writer for writer in writers if writer.module in later), None)
    if attention is None or len(writers) < 2:
        raise Unsupported("does not add the outputs of both attention and an MLP")
    parts = set(whole.module.children())
    tail = [
        event.module
        for event in after
        if event.module is projection
        or (event.module in parts and projection not in set(event.module.modules()))
        if _maps_positions(event)
    ]
    # Fused experts have activations that no module shows.
    sizes = [*(e.result[-1] for e in inner if e.result), *_expert_widths(whole.module)]
    return Block(
        whole.module,
        attention_module,
        inputs,
        projection,
        _neurons(after[1:], whole.module, shape) if len(writers) == 2 else None,
        {"attn_out": [attention], "mlp_out": [w for w in writers if w is not attention]},
        tail,
        max(sizes),
        len(whole.output) - 1 if isinstance(whole.output, tuple | list) else None,
    )


def _attention(events: list[_Event], shape: Shape) -> tuple[nn.Module, list[nn.Module]]:
    """The attention module and its linear maps. The last one's input is z."""
    attention = [e.module for e in events if "attention" in type(e.module).__name__.lower()]
    inside = set(attention[-1].modules()) if attention else set()
    linear = [e for e in events if e.module in inside and _is_linear(e.module) and e.call.args]
    if not linear:
        raise Unsupported("has no attention heads")
    if len(_outermost(attention)) > 1:
        raise Unsupported("has several attention layers")
    if (width := linear[-1].call.resid.shape[-1]) != shape.heads * shape.head_width:
        raise Unsupported(
            f"has a z of width {width}, not the {shape.heads} heads of width "
            f"{shape.head_width} that the config gives"
        )
    return attention[-1], _outermost([event.module for event in linear])


def _neurons(after: list[_Event], block: nn.Module, shape: Shape) -> Neurons | None:
    """A mixture of experts has no one set of them."""
    has_experts = _expert_widths(block) or any(
        isinstance(m, nn.ModuleList) for m in block.modules()
    )
    ends = [e for e in after if _is_linear(e.module) and e.result[-1:] == (shape.width,)]
    return (
        Neurons(ends[-1].module, ends[-1].call.resid.shape[-1])
        if ends and not has_experts
        else None
    )


def _scales(whole: _Event, candidates: list[nn.Module]) -> dict[nn.Module, float]:
    """The candidates whose outputs the block adds to the residual stream, with their factors.

    Each candidate's output is replaced with noise, and the block's result is regressed on those
    and on its input. Weights play no part in that, so a dead or huge layer cannot mislead it.
    """
    resid, random = whole.call.resid, torch.Generator().manual_seed(0)
    while candidates:
        noise = torch.randn(len(candidates) + 1, *resid.shape, generator=random).to(resid)
        result = _with_outputs(whole, noise[0], dict(zip(candidates, noise[1:], strict=True)))
        terms, result = noise.flatten(1).T.cpu().double(), result.flatten().cpu().double()
        fit = torch.linalg.lstsq(terms, result[:, None]).solution[:, 0]
        if not (terms @ fit - result).norm() < _EXACT * result.norm():
            break
        kept, *factors = (round(factor, 7) for factor in fit.tolist())
        scales = {m: f for m, f in zip(candidates, factors, strict=True) if abs(f) > _EXACT}
        if abs(kept - 1) < _EXACT:
            return scales
        if abs(kept) > _EXACT or not scales:
            break
        # This one is handed the residual stream and adds to it itself, so look inside it.
        candidates.remove(next(iter(scales)))
    raise Unsupported(
        "does more than add attention and an MLP to the residual stream (it may normalise or "
        "scale the sum), so resid_pre + attn_out + mlp_out is not resid_post"
    )


def _with_outputs(whole: _Event, resid: Tensor, outputs: dict[nn.Module, Tensor]) -> Tensor:
    def substitute(module: nn.Module, _: Any, output: Any) -> Any:
        own = main_output(output)
        return with_main_output(output, outputs[module].to(own).reshape(own.shape).clone())

    with ExitStack() as hooks:
        for module in outputs:
            hooks.enter_context(module.register_forward_hook(substitute))
        result: Tensor = main_output(whole.call.on(resid.clone()).to(whole.module))
    return result


def _is_like(shape: tuple[int, ...], resid: Tensor) -> bool:
    return shape in (resid.shape, resid.flatten(0, -2).shape)


def _is_linear(module: nn.Module) -> bool:
    return getattr(getattr(module, "weight", None), "ndim", 0) == 2


def _maps_positions(event: _Event) -> bool:
    """Whether it takes one tensor through some matrix to another, position by position."""
    takes_one = len(event.call.args) == 1 and not event.call.kwargs
    if not (takes_one and isinstance(event.output, Tensor) and len(event.result) == 3):
        return False
    has_matrix = any(parameter.ndim > 1 for parameter in event.module.parameters())
    return has_matrix and event.call.resid.shape[:-1] == event.result[:-1]


def _expert_widths(block: nn.Module) -> list[int]:
    return [max(p.shape[1:]) * min(len(p), 8) for p in block.parameters() if p.ndim == 3]


def _outermost(modules: list[nn.Module]) -> list[nn.Module]:
    inner = {part for module in modules for part in module.modules() if part is not module}
    return [module for module in modules if module not in inner]
