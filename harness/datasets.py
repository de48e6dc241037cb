"""Other people's files, pinned to a commit and checked against their hashes."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from harness.errors import InputError

CACHE_NAME = "suppressor-claims"


@dataclass(frozen=True)
class Dataset:
    """``url`` is where the files' paths start, and may hold ``{commit}``."""

    repository: str
    commit: str
    url: str
    sha256: Mapping[str, str]

    @classmethod
    def read(cls, path: Path) -> "Dataset":
        return cls(**tomllib.loads(path.read_text(encoding="utf-8")))

    def check(self, folder: Path) -> Path:
        """The folder, if it holds every file as it was at the commit."""
        import pooch

        for name, expected in self.sha256.items():
            try:
                found = pooch.file_hash(folder / name)
            except OSError as error:
                raise self._refusal(f"Cannot read {folder / name} ({error.strerror})") from None
            if found != expected:
                raise self._refusal(f"{folder / name} has the wrong hash")
        return folder

    def download(self, cache: Path | None = None) -> Path:
        """The commit's folder in the user's cache, after fetching the files that it lacks."""
        import pooch

        folder = (cache or Path(pooch.os_cache(CACHE_NAME))) / self.commit
        for name, expected in self.sha256.items():
            url, file = self.url.format(commit=self.commit) + name, folder / name
            try:
                pooch.retrieve(url, expected, file.name, file.parent)
            except ValueError as error:
                raise self._refusal(f"The download of {url} has the wrong hash") from error
            except OSError as error:
                cause = type(error).__name__
                raise self._refusal(f"Cannot download {url} into {folder} ({cause})") from error
        return folder

    def _refusal(self, problem: str) -> InputError:
        return InputError(
            f"{problem}; it is needed as it was at commit {self.commit} of {self.repository}."
        )
