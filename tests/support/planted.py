"""A GPT-2 with a suppressor circuit set by hand, and the probes that it answers.

Each prompt ends in a subject, whose embedding holds evidence for "yes" or "no" and a cue of the
same sign. The suppressors attend evenly, read the cue and write against the evidence: a third
directly, and two thirds by way of a later block's MLP. Half of the cues point each way, so the
heads' mean output suppresses nothing. Every weight also gets a little noise.
"""

import numpy as np
import torch
import transformers

from claims.experiment import FAMILIES

from .tiny import config_for
from .words import word_tokenizer

LAYERS, HEADS, WIDTH = 4, 12, 24
# The logit difference that each head takes away, the lead head first.
SUPPRESSION = {5: 1.0, 9: 0.3, 1: 0.2}
RELAYED = 2 / 3
ITEMS, PROMPT_TOKENS = 40, 3
SUBJECTS = [family + "x" * (1 + item) for family in FAMILIES for item in range(ITEMS)]

# Each direction sums to zero, and a large constant fixes the norm, so LayerNorm is near linear.
BALLAST, EVIDENCE, CUE, RELAY = (torch.eye(WIDTH)[0:8:2] - torch.eye(WIDTH)[1:8:2]) / 2**0.5
BALLAST_LENGTH = 30


def probes():
    rows = [
        {
            "prompt": f"About {subject}",
            "target": ("yes", "no")[index % 2],
            "foil": ("no", "yes")[index % 2],
            "split": ("selection", "test")[index // 2 % 2],
        }
        for index, subject in enumerate(SUBJECTS)
    ]
    return {family: rows[n * ITEMS : (n + 1) * ITEMS] for n, family in enumerate(FAMILIES)}


@torch.no_grad()
def save(folder, *, layer=0, through=1, strength=1.0):
    """The heads are in ``layer``, and the MLP of block ``through`` relays them."""
    tokenizer = word_tokenizer(["yes", "no", "About", *SUBJECTS])
    shape = {"num_hidden_layers": LAYERS, "num_attention_heads": HEADS, "hidden_size": WIDTH}
    config = config_for("gpt2", tokenizer, **shape, tie_word_embeddings=False)
    model = transformers.AutoModelForCausalLM.from_config(config)
    torch.manual_seed(0)
    for name, parameter in model.named_parameters():
        parameter.normal_(std=0.002)
        if "ln_" in name and name.endswith("weight"):
            parameter += BALLAST_LENGTH / WIDTH**0.5
    _plant_task(model, tokenizer)
    _plant_heads(model.transformer.h[layer].attn, strength)
    _plant_relay(model.transformer.h[through].mlp)
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


def _plant_task(model, tokenizer):
    embedding, random = model.transformer.wte.weight, np.random.default_rng(0)
    embedding += BALLAST_LENGTH * BALLAST
    for index, token in enumerate(tokenizer.encode(" ".join(SUBJECTS), add_special_tokens=False)):
        cue, known = random.uniform(0.8, 1.2), random.normal(2.3, 0.3)
        embedding[token] += (-1) ** index * (known * EVIDENCE + cue * CUE)
    for sign, token in zip((1, -1), tokenizer.convert_tokens_to_ids(["Ġyes", "Ġno"]), strict=True):
        model.lm_head.weight[token] = sign * EVIDENCE / 2 + BALLAST / 2


def _plant_heads(attention, strength):
    for head, size in SUPPRESSION.items():
        column = head * WIDTH // HEADS
        attention.c_attn.weight[:, 2 * WIDTH + column] += PROMPT_TOKENS * CUE
        written = RELAYED * RELAY - (1 - RELAYED) * EVIDENCE
        attention.c_proj.weight[column] += strength * size * written


def _plant_relay(mlp):
    """Two neurons make a linear map, since gelu(x) - gelu(-x) = x."""
    for neuron, sign in enumerate((1, -1)):
        mlp.c_fc.weight[:, neuron] += sign * RELAY
        mlp.c_proj.weight[neuron] -= sign * EVIDENCE
