"""A run's options, checked and resolved."""

import math
import os
from dataclasses import dataclass
from pathlib import Path

import pytest

from harness.bundle import BUNDLE
from harness.entries import Entry, find_entry, read_entries
from harness.errors import InputError
from harness.heads import Head, parse_heads


@dataclass(frozen=True)
class RunSettings:
    entries: dict[str, Entry]
    """Every known model, by name."""
    selected: list[Entry]
    """The models that claims are collected for."""
    named: bool
    """Whether --claims-model chose them."""
    ledger: Path
    heads: tuple[Head, ...] | None
    probes: dict[str, Path]
    full: bool
    update: bool
    memory_mb: float
    overrides: str | None
    """The user's heads and probes, as they enter a ledger key."""

    @classmethod
    def of(cls, config: pytest.Config) -> "RunSettings":
        option = config.option
        entries = read_entries(_path(config, "models", BUNDLE / "fixtures/models.toml"))
        named = {e.name: e for e in (find_entry(name, entries) for name in option.claims_model)}
        heads = None if option.claims_heads is None else parse_heads(option.claims_heads)
        probes = _probe_files(config)
        overrides = [f"heads={','.join(map(str, heads))}"] if heads else []
        for family, path in sorted(probes.items()):
            overrides.append(f"{family}={Path(os.path.relpath(path, _home(config))).as_posix()}")
        return cls(
            entries=entries | named,
            selected=list((named or entries).values()),
            named=bool(named),
            ledger=_path(config, "ledger", config.rootpath / "ledger"),
            heads=heads,
            probes=probes,
            full=option.claims_full,
            update=option.claims_update,
            memory_mb=_megabytes(option.claims_memory or "1024"),
            overrides=" ".join(overrides) or None,
        )

    @property
    def depth(self) -> str:
        return "full" if self.full else "default"


def typed_path(config: pytest.Config, text: str) -> Path:
    return config.invocation_params.dir / Path(text).expanduser()


def _home(config: pytest.Config) -> Path:
    """What the user's files are named relative to: their project, or else where they stand."""
    here = config.invocation_params.dir
    return config.rootpath if here.is_relative_to(config.rootpath) else here


def _path(config: pytest.Config, name: str, default: Path) -> Path:
    if typed := config.getoption(f"claims_{name}"):
        return typed_path(config, typed)
    if configured := config.getini(f"claims_{name}"):
        return (config.inipath.parent if config.inipath else config.rootpath) / str(configured)
    return default


def _probe_files(config: pytest.Config) -> dict[str, Path]:
    files = {}
    for text in config.option.claims_probes:
        family, _, file = text.partition("=")
        if not (family and file) or family in files:
            raise InputError(f"--claims-probes takes FAMILY=FILE once for a family, not {text!r}.")
        files[family] = typed_path(config, file)
    return files


def _megabytes(text: str) -> float:
    if not text.replace(".", "", 1).isdecimal() or not 0 < float(text) < math.inf:
        raise InputError(f"--claims-memory takes a number of megabytes, not {text!r}.")
    return float(text)
