"""Tiny models of each supported family, saved as users' folders are."""

import string

import torch
import transformers
from tokenizers import Tokenizer, decoders, models, normalizers, pre_tokenizers, trainers

SHARED = {"num_hidden_layers": 3, "num_attention_heads": 4, "hidden_size": 32}
WINDOW = 6
FAMILIES = {
    "gpt2": (transformers.GPT2Config, {}),
    "neox": (transformers.GPTNeoXConfig, {"intermediate_size": 64}),
    "llama": (transformers.LlamaConfig, {"intermediate_size": 64, "num_key_value_heads": 2}),
    "mistral": (
        transformers.MistralConfig,
        {"intermediate_size": 64, "num_key_value_heads": 2, "sliding_window": WINDOW},
    ),
}
TEXT = [
    "The capital of France is Paris and the capital of Italy is Rome",
    "The sky is blue and the grass is green perhaps maybe seems",
    " ".join(string.printable[:94]),
]


def train_tokenizer(texts=TEXT, *, sentencepiece=False, size=420):
    """Byte-level like GPT-2's, or with a space marker before every text like Mistral's."""
    tokenizer = Tokenizer(models.BPE())
    if sentencepiece:
        tokenizer.normalizer = normalizers.Prepend("▁")
        tokenizer.pre_tokenizer = pre_tokenizers.Metaspace(prepend_scheme="never")
        tokenizer.decoder = decoders.Metaspace()
        alphabet = list(string.printable[:94])
    else:
        tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
        tokenizer.decoder = decoders.ByteLevel()
        alphabet = pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(
        vocab_size=size,
        special_tokens=["<s>", "</s>"],
        initial_alphabet=alphabet,
        show_progress=False,
    )
    tokenizer.train_from_iterator(texts, trainer)
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=tokenizer, bos_token="<s>", eos_token="</s>"
    )


def build(config, seed=0):
    """Default initialisation hides mistakes with gains and biases, so perturb every parameter."""
    torch.manual_seed(seed)
    model = transformers.AutoModelForCausalLM.from_config(config)
    with torch.no_grad():
        for parameter in model.parameters():
            parameter += 0.2 * torch.randn_like(parameter)
    return model.eval()


def config_for(family, tokenizer, **overrides):
    kind, options = FAMILIES[family]
    tokens = {"vocab_size": len(tokenizer), "bos_token_id": 0, "eos_token_id": 1}
    return kind(**{**SHARED, "max_position_embeddings": 256, **tokens, **options, **overrides})


def save(folder, family, *, seed=0, tokenizer=None, **overrides):
    tokenizer = tokenizer or train_tokenizer(sentencepiece=family == "mistral")
    build(config_for(family, tokenizer, **overrides), seed).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder
