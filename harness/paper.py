"""What a suite says about its paper, once, in the file that the ini key `claims_paper` names."""

import re
import tomllib
from collections.abc import Container
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

lazy from pydantic import TypeAdapter, ValidationError

from harness.errors import InputError, invalid_key

# The group of the claims that have no group's marker.
OTHER = "other"


class _Declared:
    __pydantic_config__: ClassVar[Any] = {"extra": "forbid"}


@dataclass(frozen=True)
class Group(_Declared):
    """A part of the reports. A claim joins it by its `marker`.

    In a group that `replicates`, SUPPORTED means that a published number comes out again.
    """

    marker: str
    title: str
    replicates: bool = False


@dataclass(frozen=True)
class ClaimNotes(_Declared):
    """What the summary says of a claim besides its results."""

    published: str | None = None
    reproduced_by: str | None = None
    if_supported: str | None = None
    if_refuted: str | None = None

    @property
    def explains(self) -> bool:
        return bool(self.if_supported or self.if_refuted)


@dataclass(frozen=True)
class DataOption(_Declared):
    """A command-line option, `--claims-NAME`, through which the user supplies data."""

    help: str
    metavar: str = "PATH"


DEFAULT_GROUPS = (
    Group("headline", "Headline claims"),
    Group("rival", "Rival explanations"),
    Group("replication", "Published numbers", replicates=True),
)


@dataclass(frozen=True)
class Paper(_Declared):
    """docs/writing-claims.md explains the keys. Every one is optional."""

    title: str | None = None
    author: str | None = None
    link: str | None = None
    thesis: str | None = None
    probes: str | None = None
    glossary: dict[str, str] = field(default_factory=dict)
    groups: tuple[Group, ...] = DEFAULT_GROUPS
    columns: str = "ablation"
    own_column: str | None = None
    claims: dict[str, ClaimNotes] = field(default_factory=dict)
    models: tuple[str, ...] = ()
    probe_families: tuple[str, ...] = ()
    options: dict[str, DataOption] = field(default_factory=dict)
    redefined_since_format_1: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.link and not re.match(r"https?://", self.link):
            raise ValueError("the link must begin with https:// or http://")
        markers = [group.marker for group in self.groups]
        for marker in markers:
            if not re.fullmatch(r"[^\W\d_]\w*", marker) or [OTHER, *markers].count(marker) > 1:
                raise ValueError(f"a group's marker must be a word of its own, unlike {marker!r}")
        for name in self.options:
            if not re.fullmatch(r"[a-z][a-z0-9-]*", name):
                raise ValueError(f"an option is named in lower case with hyphens, unlike {name!r}")

    @classmethod
    def read(cls, path: Path) -> Paper:
        try:
            table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
            return TypeAdapter(cls).validate_python(table)
        except ValidationError as error:
            raise InputError(f"{path}, {invalid_key(error)}.") from error
        except (OSError, ValueError) as error:
            raise InputError(f"Cannot read the paper's declaration {path}: {error}.") from error

    def group_of(self, markers: Container[str]) -> str:
        """With several groups' markers, the last of those groups."""
        return next((g.marker for g in reversed(self.groups) if g.marker in markers), OTHER)

    @property
    def reading_order(self) -> dict[str, Group]:
        """Groups by marker: those of claims, the unmarked claims, and then the replications."""
        groups = (*self.groups, Group(OTHER, "Other claims"))
        return {group.marker: group for group in sorted(groups, key=lambda g: g.replicates)}
