"""Write a file so that it is whole, old or new, whatever happens meanwhile."""

import os
import shutil
import uuid
from pathlib import Path

from harness.errors import InputError


def write_whole(path: Path, text: str) -> None:
    try:
        if path.exists() and not path.is_file():  # Such as /dev/stdout, which must stay itself.
            path.write_text(text, encoding="utf-8")
        else:
            _replace(path.resolve(), text)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from error


def _replace(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("x", encoding="utf-8", newline="\n") as file:
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
