"""A model's files, on the Hugging Face hub or in a folder."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from huggingface_hub import snapshot_download
from huggingface_hub.errors import (
    GatedRepoError,
    HFValidationError,
    LocalEntryNotFoundError,
    RepositoryNotFoundError,
    RevisionNotFoundError,
)
from safetensors import SafetensorError
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer

from harness.digest import digest_files
from harness.engine.sites import Shape
from harness.errors import InputError

_TOKENIZER_FILES = ["tokenizer*", "vocab.*", "merges.txt", "*_tokens.json", "*_tokens_map.json"]
_SMALL_FILES = ["config.json", *_TOKENIZER_FILES]
# In order of preference. transformers reads the older format with torch's weights_only loader.
_WEIGHT_FORMATS = ["model*.safetensors*", "pytorch_model*.bin*"]
_CAUSES = {
    GatedRepoError: "it is gated, so accept its terms on the hub and run `hf auth login`",
    RevisionNotFoundError: "the hub has no such revision of it",
    RepositoryNotFoundError: "it is neither a folder nor a model that the hub shows you",
    HFValidationError: "it is neither a folder nor a hub id",
    LocalEntryNotFoundError: "it is not downloaded, and the hub is offline or does not serve it",
}


class Checkpoint:
    """Opens the config and tokenizer. ``fingerprint`` changes whenever the weights may have."""

    def __init__(self, name: str | os.PathLike[str], revision: str | None) -> None:
        self.name = os.fspath(name)
        folder = Path(name).expanduser()
        if folder.is_dir() and revision is not None:
            raise InputError(f"{self.name} is a folder, which has no revision {revision!r}.")
        self._on_hub = not folder.is_dir()
        with self._explaining_failure():
            self._folder = self._fetch(_SMALL_FILES, revision) if self._on_hub else folder.resolve()
            if not (self._folder / "config.json").is_file():
                raise ValueError("it has no config.json")
            patterns = [] if self._on_hub else _SMALL_FILES + _WEIGHT_FORMATS
            self._own_files = [f for p in patterns for f in self._folder.glob(p) if f.is_file()]
            self._opened_at = self._times()
            # A snapshot's folder is named after its commit.
            self.fingerprint = self._folder.name if self._on_hub else digest_files(self._own_files)
            self.shape = _shape(AutoConfig.from_pretrained(self._folder, trust_remote_code=False))
            self.tokenizer = AutoTokenizer.from_pretrained(self._folder, trust_remote_code=False)
            if len(self.tokenizer) <= len(self.tokenizer.all_special_ids):
                raise ValueError("it has no tokenizer files")

    def load(self, **options: Any) -> Any:
        with self._explaining_failure():
            for pattern in _WEIGHT_FORMATS if self._on_hub else ():
                if any(self._fetch([pattern], self.fingerprint).glob(pattern)):
                    break
            model, report = AutoModelForCausalLM.from_pretrained(
                self._folder, output_loading_info=True, trust_remote_code=False, **options
            )
            # Values from new weights must not be filed under the old fingerprint.
            if self._times() != self._opened_at:
                raise ValueError("its files changed after it was opened")
            # transformers would fill them with random numbers.
            if missing := sorted(report["missing_keys"]):
                raise ValueError(f"its files lack {len(missing)} weights, such as {missing[0]}")
        return model.eval().requires_grad_(False)

    def weights_digest(self) -> bytes:
        state = hashlib.sha256()
        for weight in self.load().parameters():
            state.update(weight.float().contiguous().numpy())
        return state.digest()

    def _fetch(self, patterns: list[str], revision: str | None) -> Path:
        """Given a hub id, transformers would retry for minutes when offline; this does not."""
        return Path(snapshot_download(self.name, revision=revision, allow_patterns=patterns))

    def _times(self) -> list[int]:
        return [file.stat().st_mtime_ns for file in self._own_files]

    @contextmanager
    def _explaining_failure(self) -> Iterator[None]:
        try:
            yield
        except (OSError, ValueError, SafetensorError) as error:
            causes = (
                cause
                for kind, cause in _CAUSES.items()
                if isinstance(error, kind) or isinstance(error.__cause__, kind)
            )
            cause = next(causes, str(error).strip().partition("\n")[0].partition(". ")[0])
            if "trust_remote_code" in str(error):
                cause = "it needs code of its own, which is never run"
            raise InputError(f"Cannot load the model {self.name}: {cause.rstrip('.')}.") from error


def _shape(config: Any) -> Shape:
    try:
        heads, width = config.num_attention_heads, config.hidden_size
        return Shape(
            layers=config.num_hidden_layers,
            heads=heads,
            head_width=getattr(config, "head_dim", None) or width // heads,
            width=width,
            context=config.max_position_embeddings,
            vocabulary=config.vocab_size,
        )
    except AttributeError as error:
        raise ValueError(
            f"the engine cannot pack the {config.model_type} architecture exactly"
        ) from error
