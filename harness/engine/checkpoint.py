"""A model's files, on the Hugging Face hub or in a folder."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from huggingface_hub import hf_hub_download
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

_MODEL_FILES = ("*.json", "*.safetensors", "pytorch_model*.bin", "*.model", "merges.txt")
_CAUSES = {
    GatedRepoError: "it is gated, so accept its terms on the hub and run `hf auth login`",
    RevisionNotFoundError: "the hub has no such revision of it",
    RepositoryNotFoundError: "it is neither a folder nor a model that the hub shows you",
    HFValidationError: "it is neither a folder nor a hub id",
    LocalEntryNotFoundError: "it is no folder, is not downloaded, and the hub does not serve it",
}


class Checkpoint:
    """Opens the config and tokenizer. ``fingerprint`` changes whenever the weights may have."""

    def __init__(self, name: str | os.PathLike[str], revision: str | None) -> None:
        self.name = os.fspath(name)
        folder = Path(name).expanduser()
        if folder.is_dir() and revision is not None:
            raise InputError(f"{self.name} is a folder, which has no revision {revision!r}.")
        # Remote code is never run.
        self._options: dict[str, Any] = {"trust_remote_code": False}
        with self._explaining_failure():
            if folder.is_dir():
                self._location = str(folder.resolve())
                files = [file for pattern in _MODEL_FILES for file in folder.glob(pattern)]
                self.fingerprint = digest_files(files)
            else:
                self._location = self.name
                config = hf_hub_download(self.name, "config.json", revision=revision)
                self.fingerprint = self._options["revision"] = Path(config).parent.name
            self.shape = _shape(AutoConfig.from_pretrained(self._location, **self._options))
            self.tokenizer = AutoTokenizer.from_pretrained(self._location, **self._options)
            if len(self.tokenizer) <= len(self.tokenizer.all_special_ids):
                raise ValueError("it has no tokenizer files")

    def load(self, **options: Any) -> Any:
        with self._explaining_failure():
            model, report = AutoModelForCausalLM.from_pretrained(
                self._location, output_loading_info=True, **self._options, **options
            )
            # transformers would fill them with random numbers.
            if missing := sorted(report["missing_keys"]):
                raise ValueError(f"its files lack {len(missing)} weights, such as {missing[0]}")
        return model.eval().requires_grad_(False)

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
