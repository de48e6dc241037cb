"""What a test's `claim` marker, docstring and parameters say about it."""

import inspect
import os
from collections.abc import Container, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

import pytest

from harness.entries import PYTESTS_MARKERS, Entry
from harness.errors import InputError
from harness.plugin.settings import RunSettings
from harness.reporting.result import Result


@dataclass
class Claim:
    """The marker's arguments. A claim tied to one model is made for that model."""

    id: str
    section: str | None = None
    models: Sequence[str] = ()
    paper_model: str | None = None

    def __post_init__(self) -> None:
        if not self.id:
            raise TypeError("A claim needs an id.")
        self.models = [self.models] if isinstance(self.models, str) else list(self.models or ())
        if len(self.models) == 1:
            self.paper_model = self.paper_model or self.models[0]

    @classmethod
    def of(cls, item: pytest.Function) -> Claim:
        mark = next(item.iter_markers("claim"))
        try:
            return cls(*mark.args, **mark.kwargs)
        except TypeError:
            usage = "a claim marker takes an id, then section, models and paper_model"
            raise InputError(f"{item.name}: {usage}.") from None


def is_claim(item: pytest.Item) -> bool:
    models = hasattr(item, "callspec") and "model_entry" in item.callspec.params
    return models and bool(item.get_closest_marker("claim"))


def entry_of(item: pytest.Function) -> Entry:
    return cast(Entry, item.callspec.params["model_entry"])


def applies(test: pytest.Function, entry: Entry, inherited: Container[str]) -> bool:
    """The claims that are `inherited` from a baseline apply whichever models they are tied to."""
    claim = Claim.of(test)
    return (
        (not claim.models or any(map(entry.answers_to, claim.models)) or str(claim.id) in inherited)
        and bool(entry.checkpoints) == ("checkpoints" in test.fixturenames)
        and (entry.base is not None or "base_model" not in test.fixturenames)
    )


def describe(item: pytest.Function, order: int, settings: RunSettings) -> Result:
    # The model's own entry, since one that stands in for a baseline is still another model.
    claim, entry = Claim.of(item), settings.entries[entry_of(item).name]
    labels = {name: _label(item, name) for name in item.callspec.params if name != "model_entry"}
    paper_model = claim.paper_model or item.config.getini("claims_paper_model")
    first_paragraph = (inspect.getdoc(item.function) or "").partition("\n\n")[0]
    markers = {mark.name for mark in item.iter_markers()}.difference(PYTESTS_MARKERS, ["claim"])
    return Result.without_verdict(
        claim=str(claim.id),
        model=entry.name,
        ablation=labels.pop("ablation", None),
        family=labels.pop("family", None),
        variant=",".join(labels.values()) or None,
        parameters=labels,
        depth=settings.depth,
        overrides=settings.overrides,
        statement=" ".join(first_paragraph.split()),
        section=None if claim.section is None else str(claim.section),
        group=settings.paper.group_of(markers),
        extension=bool(paper_model) and not entry.answers_to(paper_model),
        markers=tuple(sorted(markers)),
        file=relative(item.path, settings.home),
        test=item.nodeid,
        order=order,
    )


def relative(path: Path, start: Path) -> str:
    return Path(os.path.relpath(path, start)).as_posix()


def _label(item: pytest.Function, name: str) -> str:
    """A parameter as text that is the same in every run."""
    value: Any = item.callspec.params[name]
    text = ",".join(map(str, value)) if type(value) in (list, tuple) else str(value)
    return f"{name}{item.callspec.indices[name]}" if " at 0x" in text else text
