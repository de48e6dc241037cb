"""The recorded verdicts: one JSON file for each model, one line for each entry."""

import json
import re
import tempfile
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Literal

from filelock import FileLock
from pydantic import BaseModel, FiniteFloat, ValidationError

from harness.digest import digest
from harness.errors import InputError
from harness.reporting import wording
from harness.reporting.files import write_whole
from harness.reporting.result import JUDGED, Key, Result, verdict_word
from harness.stats.finding import Verdict

FORMAT = 1
# Float32 differs between processors by far less than either, in any unit that claims use.
DRIFT_FLOOR, DRIFT_SHARE_OF_INTERVAL = 1e-3, 0.02


class Record(BaseModel, frozen=True, extra="allow"):
    claim: str
    ablation: str | None = None
    family: str | None = None
    variant: str | None = None
    depth: Literal["default", "full"] = "default"
    overrides: str | None = None
    verdict: Verdict
    estimate: FiniteFloat | None = None
    interval: tuple[FiniteFloat, FiniteFloat] | None = None
    n: int = 0
    file: str = ""
    inputs: dict[str, str] = {}

    @classmethod
    def of(cls, result: Result) -> "Record":
        interval = result.interval
        return cls(
            **result.key._asdict(),
            verdict=result.verdict,
            estimate=None if result.estimate is None else round(result.estimate, 4),
            interval=interval and (round(interval[0], 4), round(interval[1], 4)),
            n=result.n,
            file=result.test.partition("::")[0],
            inputs={name: digest(value)[:6] for name, value in result.inputs.items()},
        )

    @property
    def key(self) -> Key:
        return Key(*(getattr(self, name) for name in Key._fields))

    def __str__(self) -> str:
        return f"{verdict_word(self.verdict)} {wording.estimate(self.estimate)}"


class _Contents(BaseModel):
    entries: list[Record]


class Ledger:
    def __init__(self, folder: Path, model: str) -> None:
        self.model = model
        self.path = folder / f"{_file_name(model)}.json"
        self.records = self._read()

    def compare(self, result: Result) -> Result:
        """The result, marked with how it stands against its record."""
        old, new = self.records.get(result.key), Record.of(result)
        if old is None or result.verdict not in JUDGED:
            return result
        if old.verdict == new.verdict and (result.sampled or not _drifted(old, new)):
            return replace(result, ledger="as recorded")
        differing = [name for name in new.inputs if new.inputs[name] != old.inputs.get(name)]
        cause = f"inputs that differ: {', '.join(differing)}" if differing else "no input differs"
        return replace(result, ledger="changed", change=f"was {old}, is {new}; {cause}")

    def update(self, results: Iterable[Result]) -> None:
        """Record verdicts and forget claims that are gone. Every other entry is kept."""
        lock = Path(tempfile.gettempdir()) / f"claims-{digest(str(self.path.resolve()))}.lock"
        with FileLock(lock, mode=0o666):
            # Another run may have written since this one read.
            before = self._read()
            self.records = dict(before)
            for result in results:
                if result.ledger == "gone":
                    self.records.pop(result.key, None)
                elif result.verdict in JUDGED:
                    self._record(result)
            if self.records != before:
                write_whole(self.path, self._text())

    def _record(self, result: Result) -> None:
        old, new = self.records.get(result.key), Record.of(result)
        # Rounding noise alone is no reason to touch a file that is under version control.
        if old and self.compare(result).change is None:
            same_setting = (old.inputs, old.file, old.n) == (new.inputs, new.file, new.n)
            new = old if same_setting else new
        self.records[result.key] = new

    def _read(self) -> dict[Key, Record]:
        try:
            contents = json.loads(self.path.read_bytes())
            if (found := contents["format"]) != FORMAT:
                raise InputError(
                    f"The ledger {self.path} has format {found!r}, and this release reads format "
                    f"{FORMAT}; upgrade suppressor-claims to read a newer one."
                )
            entries = _Contents.model_validate(contents).entries
        except FileNotFoundError:
            return {}
        except InputError:
            raise
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise InputError(f"Cannot read the ledger {self.path}: {_cause(error)}.") from error
        records = {record.key: record for record in entries}
        for record in entries:
            if records[record.key] != record:
                raise InputError(f"The ledger {self.path} has two entries for {record.key}.")
        return records

    def _text(self) -> str:
        keys = sorted(self.records, key=lambda key: [part or "" for part in key])
        lines = ",\n".join(f"  {json.dumps(self.records[k].model_dump(mode='json'))}" for k in keys)
        return (
            f'{{"format": {FORMAT}, "model": {json.dumps(self.model)}, "entries": [\n{lines}\n]}}\n'
        )


def _file_name(model: str) -> str:
    """An entry's name or a hub id as it is; any other name made safe, and still its own."""
    if re.fullmatch(r"\w[\w.-]{0,99}(/[\w.-]{1,99})?", model, re.ASCII) and "--" not in model:
        return model.replace("/", "--")
    last_part = re.sub(r"\W+", "-", Path(model).name, flags=re.ASCII).strip("-")
    return f"{last_part[:60] or 'model'}-{digest(model)[:8]}"


def _drifted(old: Record, new: Record) -> bool:
    if old.estimate is None or new.estimate is None:
        return old.estimate != new.estimate
    width = old.interval[1] - old.interval[0] if old.interval else abs(old.estimate) / 10
    return abs(new.estimate - old.estimate) > max(DRIFT_FLOOR, DRIFT_SHARE_OF_INTERVAL * width)


def _cause(error: Exception) -> str:
    if isinstance(error, ValidationError):
        problem = error.errors()[0]
        return f"{'.'.join(map(str, problem['loc']))}: {problem['msg'].lower()}"
    if isinstance(error, json.JSONDecodeError) and re.search(r"(?m)^<{7}", error.doc):
        return "it holds an unresolved merge conflict"
    return "it states no format" if isinstance(error, KeyError | TypeError) else str(error)
