"""Tiny configurations of the architectures that docs/models.md lists as tested."""

import torch
import transformers

from tests.support import tiny

WINDOW = tiny.WINDOW
SLIDING, FULL = "sliding_attention", "full_attention"
MLP = {"intermediate_size": 48}
GROUPED = MLP | {"num_key_value_heads": 2}
# Heads that are wider than the residual stream divided among them.
WIDE = GROUPED | {"head_dim": 16}
MIXED = {"sliding_window": WINDOW, "layer_types": [SLIDING, FULL, SLIDING]}
ROUTED = {"num_experts_per_tok": 2, "moe_intermediate_size": 16}
SCALED = {"residual_multiplier": 0.22, "embedding_multiplier": 3.0, "logits_scaling": 0.4}
LATENT = {
    **{"num_key_value_heads": 4, "n_routed_experts": 4, "n_group": 1, "topk_group": 1},
    **{"kv_lora_rank": 16, "q_lora_rank": 16, "qk_rope_head_dim": 4, "qk_nope_head_dim": 8},
    **{"v_head_dim": 6, "first_k_dense_replace": 1},
}
CHUNKED = {"attention_chunk_size": 5, "no_rope_layers": [1, 0, 1], "intermediate_size_mlp": 48}
YARN = {"rope_type": "yarn", "rope_theta": 1e4, "factor": 16.0}
YARN |= {"original_max_position_embeddings": 8}

# A name is the model type, and after a space whatever sets the case apart.
ARCHITECTURES = {
    "bloom": {"max_position_embeddings": None},
    "codegen": {"rotary_dim": 4},
    "cohere": GROUPED | {"logit_scale": 0.5},
    "cohere2": GROUPED | MIXED | {"logit_scale": 0.5},
    "deepseek_v3": MLP | ROUTED | LATENT,
    "diffllama": GROUPED,
    "exaone4": GROUPED | MIXED,
    "falcon": {},
    "falcon alibi": {"alibi": True, "parallel_attn": False, "multi_query": False, "bias": True},
    "gemma": WIDE,
    "gemma2": WIDE | MIXED | {"attn_logit_softcapping": 0.5, "final_logit_softcapping": 3.0},
    "gemma3_text": WIDE | MIXED | {"query_pre_attn_scalar": 16},
    "glm4": WIDE,
    "gpt2": {"scale_attn_by_inverse_layer_idx": True},
    "gpt_bigcode": {},
    "gpt_neo": {"attention_types": [[["global", "local", "global"], 1]], "window_size": WINDOW},
    "gpt_neox": MLP,
    "gpt_oss": WIDE | MIXED | {"num_local_experts": 4, "num_experts_per_tok": 2},
    "gptj": {"rotary_dim": 4},
    "granite": GROUPED | SCALED | {"attention_multiplier": 0.2},
    "granitemoeshared": GROUPED | SCALED | {"num_local_experts": 4, "shared_intermediate_size": 16},
    "llama": GROUPED | {"attention_bias": True, "rope_parameters": YARN},
    "llama with an unused window": GROUPED | {"sliding_window": WINDOW},
    "llama4_text": WIDE | CHUNKED | {"num_local_experts": 2, "moe_layers": [1]},
    "mistral": GROUPED | {"sliding_window": WINDOW},
    "mixtral": GROUPED | {"num_local_experts": 4, "sliding_window": WINDOW},
    "mpt": {"max_position_embeddings": None},
    "olmo": GROUPED | {"clip_qkv": 1.0},
    "olmo2": GROUPED,
    "olmo3": GROUPED | MIXED,
    "olmoe": MLP | {"num_experts": 4, "num_experts_per_tok": 2},
    "opt": {"ffn_dim": 48, "word_embed_proj_dim": 32},
    "phi": MLP,
    "phi3": GROUPED | {"sliding_window": WINDOW},
    "qwen2": GROUPED
    | {"use_sliding_window": True, "sliding_window": WINDOW, "max_window_layers": 1},
    "qwen2_moe": GROUPED | ROUTED | {"num_experts": 4, "shared_expert_intermediate_size": 16},
    "qwen3": WIDE,
    "qwen3_moe": WIDE | ROUTED | {"num_experts": 4},
    "smollm3": GROUPED | {"no_rope_layers": [1, 0, 1]},
    "stablelm": GROUPED | {"use_qkv_bias": True},
    "starcoder2": GROUPED | {"sliding_window": WINDOW},
    "xglm": {"ffn_dim": 48},
}
# Their attention cannot be replaced, or they take no positions.
UNPACKED = {"bloom", "falcon alibi", "gpt_neo", "mpt", "xglm"}


def save(folder, name, **overrides):
    """Its weights are exact in bfloat16, so one reference serves both ways of storing them."""
    tokenizer = tiny.train_tokenizer()
    tokens = {"vocab_size": len(tokenizer), "bos_token_id": 0, "eos_token_id": 1, "pad_token_id": 1}
    options = tiny.SHARED | tokens | {"max_position_embeddings": 128}
    options |= ARCHITECTURES.get(name, {}) | overrides
    given = {key: value for key, value in options.items() if value is not None}
    model = tiny.build(transformers.AutoConfig.for_model(name.split()[0], **given))
    for weight in model.parameters():
        weight.data = weight.data.to(torch.bfloat16).float()
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder
