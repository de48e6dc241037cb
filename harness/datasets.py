"""Other people's files, pinned to a commit and checked against their hashes."""

import os
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

lazy import pooch

from harness.arguments import check_dict, check_text, explaining_arguments
from harness.errors import InputError

CACHE_NAME = "suppressor-claims"


@explaining_arguments
@dataclass(frozen=True)
class Dataset:
    """Files as they were at one commit.

    Attributes:
        repository: Where they come from, for messages.
        commit: The commit's hash.
        url: Where the files' paths start. It may hold `{commit}`.
        sha256: Each file's hash, by its path.
    """

    repository: str
    commit: str
    url: str
    sha256: Mapping[str, str]

    def __post_init__(self) -> None:
        check_text(repository=self.repository, commit=self.commit, url=self.url)
        check_dict(sha256=self.sha256)
        check_text(**{f"sha256[{name!r}]": digest for name, digest in self.sha256.items()})

    @classmethod
    @explaining_arguments
    def read(cls, path: str | os.PathLike[str]) -> Dataset:
        """The dataset that a file describes.

        Args:
            path: A TOML file with the keys repository, commit, url and sha256.
        """
        try:
            return cls(**tomllib.loads(Path(path).read_text(encoding="utf-8")))
        except (OSError, ValueError) as error:
            cause = str(error).rstrip(".")
            raise InputError(f"Cannot read the dataset in {path}: {cause}.") from None

    @explaining_arguments
    def check(self, folder: str | os.PathLike[str]) -> Path:
        """The folder, if it holds every file as it was at the commit.

        Args:
            folder: Where the files' paths start.
        """
        folder = Path(folder)
        for name, expected in self.sha256.items():
            try:
                found = pooch.file_hash(folder / name)
            except OSError as error:
                raise self._refusal(f"Cannot read {folder / name} ({error.strerror})") from None
            if found != expected:
                raise self._refusal(f"{folder / name} has the wrong hash")
        return folder

    @explaining_arguments
    def download(self, cache: str | os.PathLike[str] | None = None) -> Path:
        """The commit's folder in the user's cache, after fetching the files that it lacks.

        Args:
            cache: A folder to use in place of the user's cache.
        """
        folder = Path(cache or pooch.os_cache(CACHE_NAME)) / self.commit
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
