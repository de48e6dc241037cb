"""A run's options, checked and resolved."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path

import pytest

from harness.arguments import explaining_arguments
from harness.bundle import BUNDLE, INSTALLED
from harness.entries import Entry, find_entry, path_name, read_entries
from harness.errors import InputError, nearest
from harness.heads import Head, parse_heads
from harness.ledger.folders import DEFAULT_NAME, holds_ledger
from harness.ledger.records import Record
from harness.plugin import options
from harness.plugin.root import absolute, project_folder
from harness.probes import load_probes
from harness.probes.mapping import parse_columns
from harness.reporting.result import Result

DRIFTS = ("any", "verdict")


class NotAskedFor(pytest.skip.Exception):  # type: ignore[name-defined,misc]
    """Skips an opt-in claim. Unlike any other skip, it lets a recorded claim go unjudged."""


class RunSettings:
    """What the `claims_settings` fixture gives.

    Attributes:
        full: Whether --claims-full was given.
        probes: The user's own files, by family.
        entries: Every known model, by name.
        baseline: The model that --claims-baseline names.
        named: What --claims-model called each model, if it chose them.
        listed: The project's own entries, even where --claims-models names others.
        home: The folder that the ledger's file names start from.
        overrides: The user's heads and probes, as they enter a ledger key.
        asked: The inputs that claims have read so far, as flags.
    """

    def __init__(self, config: pytest.Config) -> None:
        self._config, option = config, config.option
        self.paper = options.paper(config)
        self.full: bool = option.claims_full
        self.update: bool = option.claims_update
        self.flips_only = _drift(option.claims_drift or DRIFTS[0]) == "verdict"
        self.memory_mb = _megabytes(option.claims_memory or "1024")
        self.asked: set[str] = set()

        self._find_ledger()
        # The user's folders and files are named from their project. The bundle is not theirs.
        here = config.invocation_params.dir
        is_theirs = here.is_relative_to(self.home) or self.home != BUNDLE
        origin = self.home if is_theirs else here
        self._choose_models(origin)

        self._heads = None if option.claims_heads is None else parse_heads(option.claims_heads)
        self._columns = parse_columns(option.claims_columns) if option.claims_columns else {}
        files = self._probe_files()
        if self._columns and not files:
            raise InputError(
                "--claims-columns maps the files of --claims-probes, and none is given."
            )
        self.probes = _ProbeFiles(files, self.asked)
        overrides = [f"heads={','.join(map(str, self._heads))}"] if self._heads else []
        overrides += [f"{family}={path_name(files[family], origin)}" for family in sorted(files)]
        overrides += [f"{ours}:{theirs}" for ours, theirs in sorted(self._columns.items())]
        self.overrides = " ".join(overrides) or None
        self._given = ["--claims-heads"] * bool(self._heads) + [*map(_probes_flag, files)]
        self._given += ["--claims-columns"] * bool(self._columns)

    @property
    def columns(self) -> dict[str, str]:
        """The mapping that --claims-columns gives, for `load_probes(file, columns=...)`."""
        self.asked.add("--claims-columns")
        return self._columns

    @property
    def heads(self) -> tuple[Head, ...] | None:
        """The heads that --claims-heads names."""
        self.asked.add("--claims-heads")
        return self._heads

    @explaining_arguments
    def require(self, name: str) -> str:
        """The value of one of the paper's data options. Without it the claim is not run.

        Args:
            name: The option's name, as in `--claims-NAME`.
        """
        if name not in self.paper.options:
            raise InputError(
                f"The paper has no option {name!r}{nearest(name, self.paper.options)}."
            )
        if not (value := self._config.getoption(f"--claims-{name}")):
            option = self.paper.options[name]
            raise NotAskedFor(f"it needs --claims-{name}={option.metavar}: {option.help}")
        return str(value)

    @property
    def depth(self) -> str:
        return "full" if self.full else "default"

    @property
    def supported_needs_entry(self) -> bool:
        """Once a project keeps a ledger, only a run that explores may pass without one."""
        keeps_ledger = self._names_ledger or holds_ledger(self.ledger) or os.environ.get("CI")
        return bool(keeps_ledger) and not (self.named or self.overrides)

    def is_of_this_run(self, entry: Record | Result) -> bool:
        return (entry.depth, entry.overrides) == (self.depth, self.overrides)

    def unread(self) -> list[str]:
        """A sentence for each of the user's inputs that no claim has read."""
        return [
            f"No claim of this run reads {flag}{nearest(flag, _same_option(flag, self.asked))}."
            for flag in self._given
            if flag not in self.asked
        ]

    def _find_ledger(self) -> None:
        config, typed = self._config, self._config.option.claims_ledger
        named = options.typed_path(config, typed) if typed else options.ini_path(config, "ledger")
        self._names_ledger = bool(named)
        self.home = config.rootpath if named and config.inipath else project_folder(config, named)
        self.ledger = absolute(config, named or self.home / DEFAULT_NAME)
        if self.update and INSTALLED and self.ledger.is_relative_to(BUNDLE):
            raise InputError("The installed ledger stays as it is; name one with --claims-ledger.")
        if named and not (self.update or self.ledger.is_dir()):
            folders = (f.name for f in self.ledger.parent.glob("*") if holds_ledger(f))
            raise InputError(
                f"There is no ledger folder {self.ledger}{nearest(self.ledger.name, folders)}; "
                "--claims-update would start a new one."
            )

    def _choose_models(self, origin: Path) -> None:
        config, option = self._config, self._config.option
        own_file = options.ini_path(config, "models") or BUNDLE / "fixtures/models.toml"
        entries = self.listed = read_entries(own_file)
        if option.claims_models:
            entries = read_entries(options.typed_path(config, option.claims_models))
        named = {text: find_entry(text, entries, origin) for text in option.claims_model}
        chosen = {entry.name: entry for entry in named.values()}
        self.entries = entries | chosen
        self.named = {entry.name: text for text, entry in named.items()}
        self.selected = list((chosen or entries).values())
        self.baseline: Entry | None = None
        if option.claims_baseline is not None:
            self.baseline = find_entry(option.claims_baseline, self.listed | entries, origin)
            self.selected = [entry.standing_in_for(self.baseline) for entry in self.selected]

    def _probe_files(self) -> dict[str, Path]:
        files, families = {}, self.paper.probe_families
        for text in self._config.option.claims_probes:
            family, _, file = text.partition("=")
            if not (family and file) or family in files:
                raise InputError(f"--claims-probes takes FAMILY=FILE once a family, not {text!r}.")
            files[family] = options.typed_path(self._config, file)
            if families and family not in families:
                raise InputError(f"{family!r} is not a probe family{nearest(family, families)}.")
            if families:
                # A bad file is refused before anything is measured.
                load_probes(files[family], columns=self._columns)
        return files


class _ProbeFiles(dict[str, Path]):
    """Files by family. It notes the families that claims look for, to catch a misspelt one."""

    def __init__(self, files: dict[str, Path], asked: set[str]) -> None:
        super().__init__(files)
        self._asked = asked

    def __contains__(self, family: object) -> bool:
        self._asked.add(_probes_flag(family))
        return super().__contains__(family)

    def __getitem__(self, family: str) -> Path:
        self._asked.add(_probes_flag(family))
        return super().__getitem__(family)

    def __iter__(self) -> Iterator[str]:
        return filter(self.__contains__, super().__iter__())

    # dict's own would not go through the methods above.
    get, items, values = Mapping.get, Mapping.items, Mapping.values  # type: ignore[assignment]


def _probes_flag(family: object) -> str:
    return f"--claims-probes {family}"


def _same_option(flag: str, others: set[str]) -> list[str]:
    return [other for other in others if other.split()[0] == flag.split()[0]]


def _drift(text: str) -> str:
    if text not in DRIFTS:
        raise InputError(f"--claims-drift takes {' or '.join(DRIFTS)}, not {text!r}.")
    return text


def _megabytes(text: str) -> float:
    if not text.replace(".", "", 1).isdecimal() or not float(text):
        raise InputError(f"--claims-memory takes a number of megabytes, not {text!r}.")
    return float(text)
