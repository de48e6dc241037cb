"""Model entries, as models.toml holds them."""

import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from harness.errors import InputError, invalid_key
from harness.heads import parse_heads
from harness.paper import DEFAULT_GROUPS

PYTESTS_MARKERS = ("filterwarnings", "parametrize", "skip", "skipif", "usefixtures", "xfail")
# On a model, one of these markers would change what happens to its claims.
_TAKEN_MARKERS = {"claim", "full", *PYTESTS_MARKERS, *(group.marker for group in DEFAULT_GROUPS)}


class Entry(BaseModel):
    """One table of models.toml. docs/models.md explains the keys."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True)

    name: str
    id: str = Field(min_length=1)
    revision: str | None = None
    markers: list[str] = []
    heads: list[str] | str | None = None
    opt_in: bool = False
    dtype: str = "float32"
    device: str | None = None
    device_map: str | None = None
    bos: bool = True
    base: str | None = None
    checkpoints: list[str] = []

    @property
    def all_markers(self) -> list[str]:
        """Its own first, unless it is named by a path. Odd characters become underscores."""
        own = [] if self.name.startswith("./") or Path(self.name).is_absolute() else [self.name]
        names = (re.sub(r"\W+", "_", name).strip("_") for name in (*own, *self.markers))
        return [name for name in dict.fromkeys(names) if name and name not in _TAKEN_MARKERS]

    def answers_to(self, name: str) -> bool:
        """Whether `name` is the entry's own, or one of its markers."""
        return name in (self.name, *self.markers, *self.all_markers)

    def standing_in_for(self, baseline: Entry) -> Entry:
        """This model in another's place: it answers to that one's names, and takes its heads."""
        markers = [*self.markers, baseline.name, *baseline.markers]
        taken = {"markers": markers, "heads": baseline.heads, "base": self.base or baseline.base}
        return self.model_copy(update=taken)

    def steps(self) -> dict[int, Entry]:
        """One entry for each checkpoint, by the training step that ends its name."""
        steps = {}
        for checkpoint in self.checkpoints:
            digits = re.search(r"(\d+)\W*$", checkpoint)
            if not digits or int(digits[1]) in steps:
                raise InputError(
                    f"The checkpoint {checkpoint!r} of {self.name} must end in a step of its own."
                )
            folder = Path(self.id).expanduser()
            source = (
                {"id": str(folder / checkpoint)} if folder.is_dir() else {"revision": checkpoint}
            )
            update = {"name": f"{self.name} {checkpoint}", "checkpoints": [], **source}
            steps[int(digits[1])] = self.model_copy(update=update)
        return dict(sorted(steps.items()))


def read_entries(path: Path) -> dict[str, Entry]:
    try:
        tables = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read the model entries in {path}: {error}.") from error
    entries = {name: _entry(name, table, path) for name, table in tables.items()}
    if not entries:
        raise InputError(f"{path} has no model entry.")
    for entry in entries.values():
        if entry.base is not None and entry.base not in entries.keys() - {entry.name}:
            raise InputError(
                f"{path}: the base of {entry.name}, {entry.base!r}, must be another entry's name."
            )
    return entries


def find_entry(wanted: str, entries: Mapping[str, Entry], home: Path) -> Entry:
    """The entry with that name or id, or else a new one for a hub id or a folder."""
    if wanted in entries:
        return entries[wanted]
    if not wanted:
        raise InputError("A model is named by an entry, a hub id or a folder, not by ''.")
    name = wanted
    if (folder := Path(wanted).expanduser()).is_dir():
        name, wanted = path_name(folder, home), str(folder.resolve())
    same = (entry for entry in entries.values() if entry.id == wanted and not entry.checkpoints)
    return next(same, Entry(name=name, id=wanted))


def path_name(path: Path, home: Path) -> str:
    """The same name however the path was typed, and wherever the project `home` lies."""
    path, home = path.resolve(), home.resolve()
    return f"./{path.relative_to(home).as_posix()}" if path.is_relative_to(home) else str(path)


def _entry(name: str, table: Any, path: Path) -> Entry:
    if not isinstance(table, dict):
        raise InputError(f"{path}: {name} stands outside any entry; begin one with [its-name].")
    where = f"{path}, entry {name}"
    keys = [key for key in Entry.model_fields if key != "name"]
    for key, value in table.items():
        if isinstance(value, dict) and key not in keys:
            raise InputError(f'{where}: quote a name that holds a dot, as in ["{name}.{key}"].')
        if key not in keys:
            raise InputError(f"{where}: unknown key {key!r}; the keys are {', '.join(keys)}.")
    try:
        entry = Entry(name=name, **table)
        if entry.heads is not None:
            parse_heads(entry.heads)
        if entry.steps() and entry.revision:
            raise InputError("a series takes no revision, since each checkpoint is one.")
        for marker in _TAKEN_MARKERS.intersection(entry.markers):
            raise InputError(f"the marker {marker!r} already has a meaning; choose another.")
    except ValidationError as error:
        raise InputError(f"{where}, {invalid_key(error)}.") from error
    except InputError as error:
        raise InputError(f"{where}: {error}") from error
    folder = path.parent / Path(entry.id).expanduser()
    return entry.model_copy(update={"id": str(folder.resolve())}) if folder.is_dir() else entry
