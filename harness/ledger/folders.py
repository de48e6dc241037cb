"""Find a project's ledger folder. Every pytest run asks, so this imports nothing heavy."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from harness.errors import InputError

DEFAULT_NAME = "ledger"
LEVELS_DOWN = 3


def ledger_files(folder: Path) -> Iterator[Path]:
    """The files that begin as a ledger does. Another project's `ledger` may hold accounts."""
    for file in sorted(folder.glob("*.json")):
        with suppress(OSError), file.open("rb") as opened:
            start = opened.read(4096).replace(b"\0", b"")
            if all(key in start for key in (b'"entries"', b'"claim"', b'"ablation"')):
                yield file


def holds_ledger(folder: Path) -> bool:
    return any(ledger_files(folder))


def ledger_above(start: Path) -> Path | None:
    """The nearest ledger in `start` or above it, within the same repository."""
    for folder in (start, *start.parents):
        if holds_ledger(folder / DEFAULT_NAME):
            return folder / DEFAULT_NAME
        if (folder / ".git").exists():
            break
    return None


def ledger_below(starts: Iterable[Path]) -> Path | None:
    """The one ledger that a run in a subfolder of these has recorded."""
    patterns = ["[!.]*/" * level + DEFAULT_NAME for level in range(LEVELS_DOWN + 1)]
    folders = {path for start in starts for pattern in patterns for path in start.glob(pattern)}
    found = sorted(filter(holds_ledger, folders))
    if len(found) > 1:
        raise InputError(
            f"Both {found[0]} and {found[1]} are ledgers; run the claims of one folder at a time, "
            "or name one with --claims-ledger."
        )
    return found[0] if found else None
