"""`load_model`: from whatever names or holds a model to one that can be measured."""

import os
from pathlib import Path
from typing import Any

import torch

from harness.arguments import explaining_arguments
from harness.bundle import BUNDLE
from harness.engine.cache import Cache
from harness.engine.checkpoint import Checkpoint
from harness.engine.model import Model
from harness.engine.progress import ProgressBar
from harness.engine.settings import Settings, parse_device, parse_dtype
from harness.engine.source import Source
from harness.entries import Entry, read_entries
from harness.errors import InputError
lazy from harness.engine.in_memory import InMemory


@explaining_arguments
def load_model(
    name: str | os.PathLike[str] | Entry | torch.nn.Module,
    *,
    tokenizer: Any = None,
    revision: str | None = None,
    dtype: str | torch.dtype | None = None,
    device: str | torch.device | None = None,
    device_map: Any = None,
    bos: bool | None = None,
    memory_mb: float = 1024,
    entries: str | os.PathLike[str] | None = None,
    cache: str | os.PathLike[str] | Cache | None = None,
    progress: bool = True,
) -> Model:
    """Open a model. Stored weights load when something first has to be computed.

    Args:
        name: A folder, an entry or its name, or a hub id; any may hold a PEFT adapter. Or a
            transformers model, a PEFT model or a TransformerLens bridge, which is copied.
        tokenizer: One to use in place of the model's own. A transformers or PEFT model in
            memory has none, and needs it.
        revision: A branch, tag or commit on the hub.
        dtype: How weights are stored; float32 by default. Arithmetic is float32 or better.
        device: Where to compute; CUDA if present, else the CPU.
        device_map: Spreads a large model over devices, as in transformers.
        bos: Whether one BOS goes before each text prompt, as by default.
        memory_mb: The working memory of a batch, beside the weights.
        entries: A models.toml to look `name` up in, in place of the bundled one. An entry's keys
            serve where the keywords above are not given.
        cache: A folder in which measurements are kept between runs.
        progress: Whether a call that takes over a few seconds shows a progress bar.
    """
    if not isinstance(name, torch.nn.Module):
        entry = _entry(name, entries)
    elif revision is None and device_map is None:
        entry = Entry(name="in memory", id="in memory")
    else:
        raise InputError("A model in memory takes no revision and no device_map.")
    if not (tokenizer is None or hasattr(tokenizer, "added_tokens_decoder")):
        raise InputError("tokenizer= takes a transformers tokenizer, as AutoTokenizer gives.")

    device_map = entry.device_map if device_map is None else device_map
    settings = Settings(
        parse_dtype(entry.dtype if dtype is None else dtype),
        parse_device(entry.device if device is None else device, device_map),
        device_map,
        entry.bos if bos is None else bos,
        memory_mb,
    )
    source: Source
    if isinstance(name, torch.nn.Module):
        source = InMemory(name, tokenizer, settings.dtype)
    else:
        source = Checkpoint(entry.id, revision or entry.revision, tokenizer)
    model = Model(source, settings, cache if isinstance(cache, Cache | None) else _cache_in(cache))
    model.runner.progress = ProgressBar() if progress else None
    return model


def _cache_in(folder: str | os.PathLike[str]) -> Cache:
    path = Path(folder).expanduser().absolute()
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot keep a cache in {path}: {error.strerror}.") from error
    return Cache(lambda: path)


def _entry(name: object, entries: str | os.PathLike[str] | None) -> Entry:
    if not isinstance(name, str | os.PathLike | Entry) or name == "":
        raise InputError(
            f"A model is an entry's name, a hub id, a folder or a torch module, not {name!r:.60}."
        )
    if not isinstance(name, Entry):
        text = os.fspath(name)
        is_folder = Path(text).expanduser().is_dir()
        known = {} if is_folder else read_entries(Path(entries or BUNDLE / "fixtures/models.toml"))
        name = known.get(text, Entry(name=text, id=text))
    if name.checkpoints:
        raise InputError(f"{name.name} is a series; load its id with a checkpoint as revision=.")
    return name
