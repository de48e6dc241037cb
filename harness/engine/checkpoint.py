"""A model that is stored as files: full weights, an adapter, or both."""

import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from pickle import UnpicklingError
from typing import Any

import transformers
from huggingface_hub import errors as hub
from safetensors import SafetensorError

from harness.digest import fingerprint
from harness.engine.adapters import apply_adapter, grown_vocabulary, require_plain_adapter
from harness.engine.failures import first_sentence, is_out_of_memory
from harness.engine.model_files import ADAPTER_CONFIG, CONFIG, GENERATION_CONFIG, ModelFiles
from harness.engine.precision import restore_constants
from harness.engine.settings import Settings
from harness.engine.source import Source
from harness.errors import InputError, printable

# Otherwise transformers may fetch and run compiled kernels from the hub, which is remote code.
os.environ.setdefault("USE_HUB_KERNELS", "NO")

_CAUSES = {
    hub.GatedRepoError: "it is gated, so accept its terms on the hub and run `hf auth login`",
    hub.RevisionNotFoundError: "the hub has no such revision of it",
    hub.RepositoryNotFoundError: "it is neither a folder nor a model that the hub shows you",
    hub.HFValidationError: "it is neither a folder nor a hub id",
    hub.LocalEntryNotFoundError: (
        "it is not downloaded, and the hub is offline or does not serve it"
    ),
}
_FAILURES = (
    *(ImportError, LookupError, OSError, RuntimeError, TypeError, ValueError),
    *(SafetensorError, UnpicklingError, hub.StrictDataclassError),
)


class Checkpoint(Source):
    """Opens the config and tokenizer of a hub id or a folder, and of an adapter's base."""

    def __init__(
        self, name: str | os.PathLike[str], revision: str | None, tokenizer: Any = None
    ) -> None:
        self.name = os.fspath(name)
        if Path(name).expanduser().is_dir() and revision is not None:
            raise InputError(f"{self.name} is a folder, which has no revision {revision!r}.")
        with explaining_failure(f"the model {self.name}"):
            self._own = self._base = own = ModelFiles(self.name, revision)
            self.place, self.fingerprint = str(own.folder), own.fingerprint
            adapter = own.fetch_adapter()
            if own.has(ADAPTER_CONFIG):
                if not adapter:
                    raise ValueError(f"it has an {ADAPTER_CONFIG}, but no adapter_model file")
                self._open_adapter(own.read(ADAPTER_CONFIG))
            if not self._base.has(CONFIG):
                raise ValueError("it has no config.json")
            folder = self._base.folder
            config = transformers.AutoConfig.from_pretrained(folder, trust_remote_code=False)
            self.describe(
                config,
                transformers.GenerationConfig.from_pretrained(folder)
                if self._base.has(GENERATION_CONFIG)
                else transformers.GenerationConfig.from_model_config(config),
            )
            files = own if own.has_tokenizer else self._base
            self.tokenizer = open_tokenizer(files) if tokenizer is None else tokenizer
            size = grown_vocabulary(adapter, self.shape.vocabulary, len(self.tokenizer))
            self.shape = self.shape._replace(vocabulary=size)

    def load(self, settings: Settings) -> Any:
        with explaining_failure(f"the model {self.name}"):
            self._base.fetch_weights()
            model, report = transformers.AutoModelForCausalLM.from_pretrained(
                self._base.folder,
                attn_implementation="eager",
                output_loading_info=True,
                ignore_mismatched_sizes=True,
                trust_remote_code=False,
                # Look for an adapter where there is none: transformers loses part of a DoRA.
                adapter_kwargs={"subfolder": CONFIG},
                **settings.loading_options(),
            )
            _require_complete(report)
            restore_constants(model)
            if self._own.has(ADAPTER_CONFIG):
                apply_adapter(model, self._own.folder, self.shape.vocabulary)
        self.require_unchanged()
        return model.eval().requires_grad_(False)

    def require_unchanged(self) -> None:
        if not (self._own.are_unchanged() and self._base.are_unchanged()):
            raise InputError(
                f"Cannot load the model {self.name}: its files changed after it was opened."
            )

    def _open_adapter(self, config: dict[str, Any]) -> None:
        if not find_spec("peft"):
            raise ValueError("it has an adapter, which needs the extra peft: `pip install peft`")
        require_plain_adapter(config)
        base = config.get("base_model_name_or_path")
        if self._own.has_full_weights():
            if base and Path(base).expanduser().resolve() != self._own.folder:
                warnings.warn(
                    printable(
                        f"The adapter in {self.name} is applied to the weights beside it, not to "
                        f"{base}; if it is merged into them already, remove {ADAPTER_CONFIG}."
                    ),
                    stacklevel=4,
                )
            return
        if not base:
            raise ValueError(f"its {ADAPTER_CONFIG} names no base_model_name_or_path")
        with explaining_failure(f"{base}, the base of the adapter {self.name}"):
            self._base = ModelFiles(base, config.get("revision"))
        self.fingerprint = fingerprint(self._own.fingerprint, self._base.fingerprint)


def open_tokenizer(files: ModelFiles) -> Any:
    missing = ValueError("it has no tokenizer files; save its tokenizer there, or pass tokenizer=")
    if not files.has_tokenizer:
        raise missing
    tokenizer = transformers.AutoTokenizer.from_pretrained(files.folder, trust_remote_code=False)
    if len(tokenizer) <= len(tokenizer.all_special_ids):
        raise missing
    return tokenizer


@contextmanager
def explaining_failure(subject: str) -> Iterator[None]:
    try:
        yield
    except _FAILURES as error:
        if isinstance(error, InputError) or is_out_of_memory(error):
            raise
        causes = (
            cause
            for kind, cause in _CAUSES.items()
            if isinstance(error, kind) or isinstance(error.__cause__, kind)
        )
        cause = next(causes, first_sentence(error))
        if "trust_remote_code" in str(error):
            cause = "it needs code of its own, which is never run"
        raise InputError(f"Cannot load {subject}: {cause}.") from error


def _require_complete(report: dict[str, Any]) -> None:
    """transformers would fill the gaps with random numbers."""
    if missing := sorted(report["missing_keys"]):
        raise ValueError(f"its files lack {len(missing)} weights, such as {missing[0]}")
    for name, stored, expected in sorted(report["mismatched_keys"]):
        raise ValueError(
            f"its files hold {name} as {list(stored)}, where the config needs {list(expected)}"
        )
