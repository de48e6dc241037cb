"""A run's options, checked and resolved."""

from dataclasses import dataclass
from pathlib import Path

import pytest

from harness.bundle import BUNDLE, INSTALLED
from harness.entries import Entry, find_entry, path_name, read_entries
from harness.errors import InputError
from harness.heads import Head, parse_heads


@dataclass(frozen=True)
class RunSettings:
    entries: dict[str, Entry]
    """Every known model, by name."""
    selected: list[Entry]
    """The models that claims are collected for."""
    named: dict[str, str]
    """What --claims-model called each of them, if it chose them."""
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
        option, home = config.option, _home(config)
        entries = read_entries(_path(config, "models", BUNDLE / "fixtures/models.toml"))
        named = {text: find_entry(text, entries, home) for text in option.claims_model}
        chosen = {entry.name: entry for entry in named.values()}
        heads = None if option.claims_heads is None else parse_heads(option.claims_heads)
        probes = _probe_files(config)
        overrides = [f"heads={','.join(map(str, heads))}"] if heads else []
        overrides += [f"{family}={path_name(probes[family], home)}" for family in sorted(probes)]
        ledger = _path(config, "ledger", config.rootpath / "ledger")
        if option.claims_update and INSTALLED and ledger.is_relative_to(BUNDLE):
            raise InputError("The installed ledger stays as it is; name one with --claims-ledger.")
        return cls(
            entries=entries | chosen,
            selected=list((chosen or entries).values()),
            named={entry.name: text for text, entry in named.items()},
            ledger=ledger,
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
    if not text.replace(".", "", 1).isdecimal() or not float(text):
        raise InputError(f"--claims-memory takes a number of megabytes, not {text!r}.")
    return float(text)
