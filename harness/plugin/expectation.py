"""What a claim reports, and what it was measured on."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pytest

import harness.stats
from harness.digest import digest, digest_files
from harness.engine.interventions import Intact
from harness.errors import InputError
from harness.probes import Probes, Source
from harness.reporting import wording
from harness.reporting.plots import Plot
from harness.reporting.result import RESULT, Result, Rung
from harness.stats import Estimate, Finding, Verdict, beats_chance

if TYPE_CHECKING:
    from harness.engine.model import Model


class Expectation:
    """Call it once, with the finding that decides the claim."""

    def __init__(self, pending: Result, file: Path) -> None:
        self._pending, self._file = pending, file
        self._judged: Result | None = None
        self._beside: dict[str, str] = {}
        self._models: list[Model] = []
        self._largest: dict[tuple[Model, tuple[Source, ...]], Probes] = {}

    def __call__(
        self,
        finding: Finding,
        *,
        beside: Mapping[str, object] | None = None,
        plots: Sequence[Plot] = (),
        published: float | None = None,
        ladder: Mapping[str, Finding] | None = None,
    ) -> None:
        if self._judged or not isinstance(finding, Finding):
            raise InputError(
                "A claim calls expect once, with a finding such as mean(...).above(0.05); "
                "join several with all_of."
            )
        if finding.verdict == Verdict.NOT_RUN:
            pytest.skip(finding.reason)
        if finding.verdict == Verdict.ERROR:
            raise InputError(finding.reason)
        self.note(beside or {})
        rungs = tuple(Rung(*rung) for rung in (ladder or {}).items())
        turns = (b.choice for a, b in pairwise(rungs) if a.finding.verdict != b.finding.verdict)
        self._judged = replace(
            self._pending,
            **{field.name: getattr(finding, field.name) for field in fields(Finding)},
            published=None if published is None else float(published),
            plots=tuple(plots),
            ladder=rungs,
            turns_at=tuple(turns),
        )

    def note(self, beside: Mapping[str, object]) -> None:
        """Show values beside the verdict. They do not decide it."""
        self._beside.update({str(name): _text(value) for name, value in beside.items()})

    def watch(self, model: Model) -> Model:
        """Keep track of what the claim measures on this model."""

        def seen(probes: Probes) -> None:
            if len(probes) > len(self._largest.get((model, probes.sources), ())):
                self._largest[model, probes.sources] = probes

        self._models.append(model)
        model.on_probes = seen
        return model

    def begin(self) -> None:
        """Forget what fixtures measured: shared ones run for whichever claim comes first."""
        self._largest.clear()

    def result(self) -> Result:
        if self._judged is None:
            raise InputError("The claim ended without calling expect.")
        sources = sorted({s for _, group in self._largest for s in group}, key=repr)
        warnings = [f"{source.name}: {text}" for source in sources for text in source.warnings]
        result = replace(
            self._judged,
            beside=self._beside,
            warnings=(*warnings, *self._at_chance()),
            inputs=self._inputs(sources),
        )
        # What cannot be reported is this claim's error, not the whole run's.
        return RESULT.validate_json(RESULT.dump_json(result))

    def _at_chance(self) -> list[str]:
        warnings = []
        for (model, sources), probes in list(self._largest.items()):
            if len(sources) == 1 and len(self._models) == 1:
                (intact,) = model.measure(probes, [Intact()], metrics=["logit_diff"])
                if not beats_chance(intact.logit_diff, probes.items):
                    warnings.append(
                        f"{sources[0].name}: {self._pending.model} is not shown to beat chance "
                        f"on the {len(set(probes.items))} items measured."
                    )
        return warnings

    def _inputs(self, sources: list[Source]) -> dict[str, str]:
        inputs = {
            "probes": " + ".join(f"{source.name}@{source.digest}" for source in sources),
            "rules": _code_digest(Path(harness.stats.__file__).parent),
            "claim": digest(self._file.read_text(encoding="utf-8")),
        }
        for name in self._models[0].provenance() if self._models else ():
            values = (model.provenance()[name] for model in self._models)
            inputs[name] = " + ".join(dict.fromkeys(values))
        return inputs | {name: self._beside[name] for name in {"heads"} & set(self._beside)}


@cache
def _code_digest(folder: Path) -> str:
    return digest_files(folder.glob("*.py"))


def _text(value: object) -> str:
    if isinstance(value, Estimate):
        return wording.estimate(value.value, value.interval)
    return wording.estimate(float(value)) if isinstance(value, float | np.floating) else str(value)
