"""A loaded model, seen through the few parts that every architecture has."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

import torch
import transformers
from accelerate.utils import align_module_device
from torch import Tensor, nn

from harness.engine.anatomy import find_anatomy
from harness.engine.attention import packed_attention, packed_mask
from harness.engine.calls import Call, StandIn, replaced
from harness.engine.failures import quiet_transformers
from harness.engine.kernels import ONTO_THE_VOCABULARY, speed_up
from harness.engine.layouts import Route
from harness.engine.projections import find_projections
from harness.engine.sites import PROJECTIONS, Shape, Site
from harness.errors import InputError

transformers.AttentionInterface.register("packed", packed_attention)
transformers.AttentionMaskInterface.register("packed", packed_mask)


class _ReachedLastBlock(Exception):
    pass


class Network:
    """Takes over a transformers model. All that comes before and after the blocks is the model's
    own forward pass, run with stand-ins for them."""

    def __init__(self, model: Any, shape: Shape) -> None:
        self.model, self.shape = model, shape
        self._anatomy = anatomy = find_anatomy(model, shape)
        self.blocks = anatomy.blocks
        self.widest = max(block.widest for block in self.blocks)
        self.dtype: torch.dtype = model.dtype
        self.device: torch.device = model.device
        self.route = Route.PADDED
        self.unembedding: nn.Module = model.get_output_embeddings()
        self._rows: tuple[Tensor, Tensor | None] | None = None
        self._answer: Callable[[int, Call], Tensor] = lambda _, call: call.resid
        self._stand_ins = nn.ModuleList(
            StandIn(block.whole, partial(self._stand_in, layer))
            for layer, block in enumerate(self.blocks)
        )

    def speed_up(self, keeps_half_precision: bool) -> None:
        """A model in half precision is short of memory, and gets no packed copies of matrices."""
        if type(self.unembedding) is nn.Linear:
            with align_module_device(self.unembedding):  # A device map may have offloaded it.
                bias = self.unembedding.bias
                self._rows = self.unembedding.weight.data, None if bias is None else bias.data
        for block in self.blocks:
            speed_up(block.whole)
        if not keeps_half_precision:
            speed_up(self.unembedding, ONTO_THE_VOCABULARY)

    def take(self, route: Route) -> None:
        self.route = route
        # A model that cannot swap its attention only says so in the log, and then fails the check.
        with quiet_transformers():
            self.model.set_attn_implementation("packed" if route is Route.PACKED else "eager")

    def width(self, site: Site) -> int:
        """Of a whole site. Raises if this model has no such site."""
        block, shape = self.blocks[site.layer], self.shape
        if site.name in PROJECTIONS:
            if not any(each.projections for each in self.blocks):
                self._find_projections()
            if not block.projections:
                raise InputError(
                    f"Block {site.layer} has no site {site.name}: its heads do not each take "
                    "queries, keys and values straight from linear layers."
                )
            return len(block.projections[site.name].indices)
        if site.name == "mlp_hidden":
            if not block.neurons:
                raise InputError(f"Block {site.layer} has several MLPs, and so no mlp_hidden.")
            return block.neurons.width
        return shape.heads * shape.head_width if site.name in ("z", "pattern") else shape.width

    def columns(self, site: Site) -> list[int] | slice:
        """A site's place in the whole one. Raises if this model has no such heads or neurons."""
        count = self.width(site) // site.part_width(self.shape)
        for part in site.heads:
            if not 0 <= part < count:
                kind = "neurons" if site.name == "mlp_hidden" else "heads"
                raise InputError(
                    f"{site.name} has {kind} 0 to {count - 1} in block {site.layer}, not {part}."
                )
        return site.columns(self.shape) or slice(None)

    def run(self, inputs: Mapping[str, Tensor]) -> Tensor:
        """The logits of the model's own forward pass."""
        inputs = {name: tensor.to(self.device) for name, tensor in inputs.items()}
        mask = torch.ones_like(inputs["input_ids"])
        logits: Tensor = self.model(**inputs, attention_mask=mask, use_cache=False).logits
        return logits

    def block_calls(self, inputs: Mapping[str, Tensor]) -> list[Call]:
        """What the model would pass to each block. The first call holds the embedded tokens."""
        calls = []

        def note(_: int, call: Call) -> Tensor:
            calls.append(call)
            if len(calls) == len(self.blocks):
                raise _ReachedLastBlock
            return call.resid

        with self._without_blocks(note), suppress(_ReachedLastBlock):
            self.run(inputs)
        return calls

    @torch.inference_mode()
    def logits(self, resid: Tensor) -> Tensor:
        """The whole vocabulary's logits, through the final norm and any scale or cap."""
        with self._without_blocks(lambda *_: resid[:, None]):
            return self.run({"input_ids": torch.zeros(len(resid), 1, dtype=torch.long)})[:, 0]

    @torch.inference_mode()
    def logit_gap(self, resid: Tensor, targets: list[int], foils: list[int]) -> Tensor:
        """Target logit minus foil logit, from those two rows of a plain unembedding."""
        pairs = torch.tensor([targets, foils]).T
        if self._rows is None:
            parts = zip(resid.split(64), pairs.split(64), strict=True)
            logits = torch.cat([self.logits(r).cpu().gather(1, pair) for r, pair in parts])
        else:
            stand_in = StandIn(self.unembedding, partial(_two_logits, *self._rows, pairs))
            with replaced(self.model, self._anatomy.unembedding_path, stand_in):
                logits = self.logits(resid)
        return logits[:, 0] - logits[:, 1]

    @torch.inference_mode()
    def project(self, vectors: Tensor) -> Tensor:
        """Residual directions as centred vocabulary scores, with the final norm's gain."""
        norm, vectors = nn.Sequential(*self._anatomy.final), vectors.to(self.device, self.dtype)
        # Large inputs make the norm's epsilon nothing.
        ramp = torch.linspace(-1000, 1000, self.shape.width).to(vectors)[None]
        if not _is_near(norm(2 * ramp), norm(ramp)):
            raise InputError("This model ends in no norm, so a direction has no projection.")
        if _is_near(norm(ramp + 1000), norm(ramp)):
            vectors = vectors - vectors.mean(-1, keepdim=True)
        size = vectors.square().mean(-1, keepdim=True).sqrt()
        large = (100 * vectors / size).nan_to_num()
        scores = self.unembedding(norm(torch.cat([large, torch.zeros_like(ramp)])))
        scores = (scores[:-1] - scores[-1]) * size.to(scores.device)
        centred: Tensor = scores - scores.mean(-1, keepdim=True)
        return centred

    def _find_projections(self) -> None:
        route = self.route
        self.take(Route.PADDED)
        try:
            for block, found in zip(self.blocks, find_projections(self), strict=True):
                block.projections.update(found)
        finally:
            self.take(route)

    @contextmanager
    def _without_blocks(self, answer: Callable[[int, Call], Tensor]) -> Iterator[None]:
        idle, self._answer = self._answer, answer
        try:
            with replaced(self.model, self._anatomy.blocks_path, self._stand_ins):
                yield
        finally:
            self._answer = idle

    def _stand_in(self, layer: int, call: Call) -> Any:
        return self.blocks[layer].returning(self._answer(layer, call))


def _two_logits(weight: Tensor, bias: Tensor | None, pairs: Tensor, call: Call) -> Tensor:
    logits = (call.resid.to(weight.device) * weight[pairs]).sum(-1)
    return (logits if bias is None else logits + bias[pairs])[:, None]


def _is_near(a: Tensor, b: Tensor) -> bool:
    return bool((a - b).norm() < 1e-3 * b.norm())
