"""The ledger's files: one for each model, with one line for each entry."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import SoftFileLock, Timeout
from pydantic import BaseModel, ValidationError

from harness.digest import fingerprint
from harness.errors import InputError, invalid_key
from harness.ledger.changes import NUMBER, compared
from harness.ledger.folders import ledger_files
from harness.ledger.records import EXPLANATIONS, Record
from harness.paper import Paper
from harness.reporting.files import write_whole
from harness.reporting.result import JUDGED, Key, Result

FORMAT = 2
LOCK_SECONDS = 60


class _Contents(BaseModel):
    model: str = ""
    listed: bool | None = None
    entries: list[Record] = []


class Ledger:
    """One model's records.

    Attributes:
        listed: Whether the project's own entries named the model when it was recorded.
    """

    records: dict[Key, Record]
    listed: bool

    def __init__(self, folder: Path, model: str) -> None:
        self.model = model
        self.path = folder / f"{_file_name(model)}.json"
        self._load()

    def update(self, results: Iterable[Result], listed: bool) -> None:
        """Record verdicts and forget claims that are gone. Every other entry is kept."""
        with self._locked():
            self._load()  # Another run may have written since this one read.
            before = (dict(self.records), self.listed)
            for result in results:
                if result.ledger == "gone":
                    self.records.pop(result.key, None)
                elif result.verdict in JUDGED:
                    self._record(result)
            self.listed = listed
            if (self.records, self.listed) != before:
                write_whole(self.path, self._text())

    def results(self, paper: Paper) -> list[Result]:
        """The entries as results, with the paper's own column first and its families in order."""
        families = {family: place for place, family in enumerate((None, *paper.probe_families))}

        def place(result: Result) -> tuple[str, bool, int]:
            is_own = result.labels.get(paper.columns) == paper.own_column
            return result.claim, not is_own, families.get(result.family, len(families))

        whole = (record for record in self.records.values() if record.is_whole)
        results = (r.as_result(self.model, group=paper.group_of(r.markers)) for r in whole)
        return sorted(results, key=place)

    def _record(self, result: Result) -> None:
        old, new = self.records.get(result.key), Record.of(result)
        # Rounding alone is no reason to touch a file that is under version control.
        if not (
            old and _setting(old) == _setting(new) and compared(result, old).ledger != "changed"
        ):
            self.records[result.key] = new

    @contextmanager
    def _locked(self) -> Iterator[None]:
        # A file that is created exclusively, beside the ledger, shuts out other machines too.
        lock = self.path.with_name(f".{self.path.stem}.lock")
        try:
            with SoftFileLock(lock, timeout=LOCK_SECONDS):
                yield
        except Timeout:
            raise InputError(f"Another run holds {lock}; if none is running, delete it.") from None

    def _load(self) -> None:
        contents = _read(self.path)
        self.records = {record.key: record for record in contents.entries}
        for record in contents.entries:
            if self.records[record.key] != record:
                raise InputError(f"The ledger {self.path} has two entries for {record.key}.")
        # Format 1 does not say. There, a hub id or a folder has a slash in its name.
        self.listed = "/" not in self.model if contents.listed is None else contents.listed

    def _text(self) -> str:
        keys = sorted(self.records, key=lambda key: [part or "" for part in key])
        lines = ",\n".join(f"  {json.dumps(self.records[key].as_json())}" for key in keys)
        header = json.dumps({"format": FORMAT, "model": self.model, "listed": self.listed})
        return f'{header.removesuffix("}")}, "entries": [\n{lines}\n]}}\n'


def other_models(folder: Path, known: Iterable[str]) -> list[str]:
    """The models that have a file in the folder, but for the `known` ones."""
    own_files = {f"{_file_name(model)}.json" for model in known}
    return [_read(file).model for file in ledger_files(folder) if file.name not in own_files]


def _setting(record: Record) -> tuple[object, ...]:
    """What an update renews although it is no change. Rounding can move a reason's numbers."""
    told = {name: getattr(record, name) for name in EXPLANATIONS}
    told |= {"reason": NUMBER.sub("", record.reason), "needed": None}
    return record.is_whole, record.inputs, record.file, record.test, record.markers, told


def _read(path: Path) -> _Contents:
    try:
        contents = json.loads(path.read_bytes())
        if (found := contents["format"]) not in (1, FORMAT):
            raise InputError(
                f"The ledger {path} has format {found!r}, and this release reads formats up to "
                f"{FORMAT}; upgrade suppressor-claims to read a newer one."
            )
        if "entries" not in contents:
            raise ValueError("it has no entries")
        return _Contents.model_validate(contents)
    except FileNotFoundError:
        return _Contents()
    except InputError:
        raise
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"Cannot read the ledger {path}: {_cause(error)}.") from error


def _file_name(model: str) -> str:
    """An entry's name or a hub id as it is; any other name made safe, and still its own."""
    if re.fullmatch(r"\w[\w.-]{0,99}(/[\w.-]{1,99})?", model, re.ASCII) and "--" not in model:
        return model.replace("/", "--")
    last_part = re.sub(r"\W+", "-", Path(model).name, flags=re.ASCII).strip("-")
    return f"{last_part[:60] or 'model'}-{fingerprint(model)[:8]}"


def _cause(error: Exception) -> str:
    if isinstance(error, ValidationError):
        return invalid_key(error)
    if isinstance(error, json.JSONDecodeError) and re.search(r"(?m)^<{7}", error.doc):
        return "it holds an unresolved merge conflict"
    return "it states no format" if isinstance(error, KeyError | TypeError) else str(error)
