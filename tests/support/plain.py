"""The slow way: plain transformers, one prompt at a time. Shares no code with the harness."""

from contextlib import ExitStack

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

# Blocks, then within a block: first norm, output projection; then the final norm.
LLAMA = ("model.layers", "input_layernorm", "self_attn.o_proj", "model.norm")
PARTS = {
    "gpt2": ("transformer.h", "ln_1", "attn.c_proj", "transformer.ln_f"),
    "gpt_neox": (
        "gpt_neox.layers",
        "input_layernorm",
        "attention.dense",
        "gpt_neox.final_layer_norm",
    ),
    "llama": LLAMA,
    "mistral": LLAMA,
}


class Plain:
    """Edits map (site, layer) to a function that changes a [position, width] tensor in place."""

    def __init__(self, name, dtype=torch.float32):
        self.model = AutoModelForCausalLM.from_pretrained(
            name, dtype=dtype, attn_implementation="eager"
        ).requires_grad_(False)
        self.tokenizer = AutoTokenizer.from_pretrained(name)
        self.config = self.model.config
        blocks, self.norm_name, self.projection_name, final = PARTS[self.config.model_type]
        self.blocks = self.model.get_submodule(blocks)
        self.final_norm = self.model.get_submodule(final)
        self.head_width = self.config.hidden_size // self.config.num_attention_heads

    def encode(self, text):
        return [self.tokenizer.bos_token_id, *self.tokenizer.encode(text, add_special_tokens=False)]

    def answer(self, prompt, answer):
        return self.encode(prompt + answer)[len(self.encode(prompt)) :]

    def columns(self, head):
        return slice(head * self.head_width, (head + 1) * self.head_width)

    def run(self, tokens, edits=None):
        """Log-probabilities at every position, and every site's activations."""
        seen = {}

        def visit(key, tensor):
            tensor = tensor.clone()
            if edits and key in edits:
                edits[key](tensor[0])
            seen[key] = tensor[0]
            return tensor

        with ExitStack() as hooks:
            for layer, block in enumerate(self.blocks):
                projection = block.get_submodule(self.projection_name)
                hooks.enter_context(
                    projection.register_forward_pre_hook(
                        lambda _, args, key=("z", layer): visit(key, args[0])
                    )
                )
                outputs = {"attn_out": projection, "mlp_out": block.mlp, "resid_post": block}
                for name, module in outputs.items():
                    hooks.enter_context(
                        module.register_forward_hook(
                            lambda _, __, out, key=(name, layer): visit(key, out)
                        )
                    )
            logits = self.model(torch.tensor([tokens])).logits[0]
        return logits.double().log_softmax(-1), seen

    def scores(self, probe, edits_for=lambda tokens: None):
        """Logit difference, target log-probability and entropy."""
        prompt, totals = self.encode(probe.prompt), []
        for text in (probe.target, probe.foil):
            answer = self.answer(probe.prompt, text)
            tokens = prompt + answer[:-1]
            logprobs = self.run(tokens, edits_for(tokens))[0][len(prompt) - 1 :]
            totals.append(sum(logprobs[i, token].item() for i, token in enumerate(answer)))
        entropy = -(logprobs[0].exp() * logprobs[0]).sum().item()
        return totals[0] - totals[1], totals[0], entropy

    def folded_constant(self, layer):
        """b_V + ln_bias @ W_V, from the weights."""
        block, width = self.blocks[layer], self.config.hidden_size
        if self.config.model_type == "gpt2":
            fused = block.attn.c_attn
            return (fused.bias + block.ln_1.bias @ fused.weight)[2 * width :]
        if self.config.model_type == "gpt_neox":
            fused = block.attention.query_key_value
            qkv = fused.bias + fused.weight @ block.input_layernorm.bias
            return qkv.view(-1, 3, self.head_width)[:, 2].flatten()
        return torch.zeros(width, dtype=self.model.dtype)

    def mean_z(self, prompts, layer):
        runs = [self.run(self.encode(prompt))[1] for prompt in set(prompts)]
        return torch.cat([seen["z", layer][1:] for seen in runs]).mean(0)

    def setting(self, heads, values, positions=slice(None)):
        """Edits that set heads to values[layer]: a whole z, or one for each position."""

        def edit(layer):
            def apply(z):
                for at, head in heads:
                    if at == layer:
                        value = values[layer].expand_as(z)
                        z[positions, self.columns(head)] = value[positions, self.columns(head)]

            return apply

        return {("z", layer): edit(layer) for layer, _ in heads}

    def ablation(self, heads, kind, reference=(), donor=None):
        """A function from a run's tokens to its edits."""
        layers = {layer for layer, _ in heads}
        if kind == "resample":
            seen = self.run(donor)[1]

            def aligned(tokens):
                at = [min(position, len(donor) - 1) for position in range(len(tokens))]
                return self.setting(heads, {layer: seen["z", layer][at] for layer in layers})

            return aligned
        baseline = {
            "zero": lambda layer: torch.zeros(1),
            "folded-zero": self.folded_constant,
            "mean": lambda layer: self.mean_z(reference, layer),
        }[kind]
        values = {layer: baseline(layer) for layer in layers}
        return lambda tokens: self.setting(heads, values, slice(int(kind == "mean"), None))


def copying(seen, keys, positions=slice(None)):
    """Edits that copy sites from another run."""

    def edit(key):
        def apply(activation):
            activation[positions] = seen[key][positions]

        return apply

    return {key: edit(key) for key in keys}
