"""The peers: what a careful researcher would write without this engine.

Each takes right-padded token rows and one set of heads to zero, and returns logit differences.
"""

from functools import partial

import torch
from transformer_lens.model_bridge import TransformerBridge

from harness.engine.kernels import speed_up
from harness.engine.settings import parse_device
from tests.support.plain import Plain

# Padded tokens in one forward pass: enough for a whole family of Table 1.
BATCH_TOKENS = 8192
DEVICE = parse_device(None)


class Batch:
    def __init__(self, rows, device=DEVICE):
        width = max(len(row.prompt) for row in rows)
        tensor = partial(torch.tensor, device=device)
        self.tokens = tensor([[*row.prompt, *[0] * (width - len(row.prompt))] for row in rows])
        self.index = tensor(range(len(rows)))
        self.last = tensor([len(row.prompt) - 1 for row in rows])
        self.targets = tensor([row.target[0] for row in rows])
        self.foils = tensor([row.foil[0] for row in rows])

    def gap(self, logits):
        return logits[self.index, self.targets] - logits[self.index, self.foils]


class Peer:
    @torch.inference_mode()
    def sweep(self, corpora, head_sets):
        """``[set, row]``, over the corpora's rows end to end."""
        batches = []
        for rows in corpora:
            size = max(1, BATCH_TOKENS // max(len(row.prompt) for row in rows))
            batches += [Batch(rows[start : start + size]) for start in range(0, len(rows), size)]
        gaps = [torch.cat([self.run(batch, heads) for batch in batches]) for heads in head_sets]
        return torch.stack(gaps).cpu().numpy()


class TransformerLens(Peer):
    """`run_with_hooks` on the bridge."""

    def __init__(self, name):
        self.bridge = TransformerBridge.boot_transformers(name, device=DEVICE, dtype=torch.float32)

    def run(self, batch, heads):
        def zero(z, hook):
            z[:, :, [head for layer, head in heads if layer == hook.layer()]] = 0
            return z

        hooks = [(f"blocks.{layer}.attn.hook_z", zero) for layer in {layer for layer, _ in heads}]
        logits = self.bridge.run_with_hooks(batch.tokens, fwd_hooks=hooks)
        return batch.gap(logits[batch.index, batch.last])


class Hooks(Peer):
    """transformers with hand-placed hooks and fused attention, projecting only the last token."""

    def __init__(self, name):
        self.plain = Plain(name)
        self.plain.model.to(DEVICE).set_attn_implementation("sdpa")

    def run(self, batch, heads):
        def zeroing(head):
            def zero(_, args):
                args[0][..., self.plain.columns(head)] = 0

            return zero

        blocks, model = self.plain.blocks, self.plain.model
        hooks = [
            blocks[layer]
            .get_submodule(self.plain.projection_name)
            .register_forward_pre_hook(zeroing(head))
            for layer, head in heads
        ]
        hidden = model.base_model(batch.tokens, use_cache=False).last_hidden_state
        for hook in hooks:
            hook.remove()
        return batch.gap(model.lm_head(hidden[batch.index, batch.last]))


class HooksOnOurKernels(Hooks):
    """No peer, but a control: what is left of our lead without the faster matrix products."""

    def __init__(self, name):
        super().__init__(name)
        speed_up(self.plain.model)
