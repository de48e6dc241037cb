"""What a claim reports, and what it was measured on."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields, replace
from itertools import chain
from numbers import Integral, Real

import pytest

from harness.arguments import check_finite, explaining_arguments, wrong_kind
from harness.engine.interventions import Intact
from harness.errors import InputError
from harness.heads import HeadsLike, parse_heads
from harness.probes import Probes, Source
from harness.probes.check import check_tokens
from harness.reporting.plots import AnyPlot, Plot
from harness.reporting.result import RESULT, GridCell, Number, Result, Rung, turns
from harness.stats import Estimate, Finding, Verdict, beats_chance
from harness.stats.wording import count
lazy from harness.engine.model import Model

EXPECTATION: pytest.StashKey[Expectation] = pytest.StashKey()

Beside = Mapping[str, object] | Iterable[Estimate] | Estimate


class Expectation:
    """What the `expect` fixture gives. Call it once, with the finding that decides the claim."""

    def __init__(self, pending: Result) -> None:
        self._pending = pending
        self._judged: Result | None = None
        self._beside: dict[str, Number | str] = {}
        self._heads: tuple[str, ...] = ()
        self._models: list[Model] = []
        self._largest: dict[tuple[Model, tuple[Source, ...]], Probes] = {}

    @explaining_arguments
    def __call__(
        self,
        finding: Finding,
        *,
        beside: Beside = (),
        plots: Sequence[Plot] = (),
        published: float | None = None,
        ladder: Mapping[str, Finding] | None = None,
        grid: Mapping[str, Mapping[str, Finding]] | None = None,
    ) -> None:
        """Give the claim its verdict. The keywords do not affect it, but the ledger guards them.

        Args:
            finding: Such as `mean(change).above(0.05)`.
            beside: Other values to show: named estimates, or a mapping from names to values.
            plots: A list of plots from `harness.reporting.plots`, for the HTML report.
            published: The paper's number.
            ladder: Findings by the choice that each changes from the one before.
            grid: Findings by row and then by column, for every combination of some choices.
        """
        if self._judged or not isinstance(finding, Finding):
            raise InputError(
                "A claim calls expect once, with a finding such as mean(...).above(0.05); "
                "join several with all_of."
            )
        if finding.verdict == Verdict.NOT_RUN:
            pytest.skip(finding.reason)
        if finding.verdict == Verdict.ERROR:
            raise InputError(finding.reason)
        if published is not None:
            check_finite(published=published)
        rungs, cells, drawn = _rungs(ladder or {}), _cells(grid or {}), _plots(plots)
        self.note(() if beside is None else beside)
        self._judged = replace(
            self._pending,
            **{field.name: getattr(finding, field.name) for field in fields(Finding)},
            published=None if published is None else float(published),
            plots=drawn,
            ladder=rungs,
            turns_at=turns(rungs),
            grid=cells,
        )

    @explaining_arguments
    def note(self, beside: Beside) -> None:
        """Show values beside the verdict ahead of time, as from a fixture.

        Args:
            beside: Named estimates, or a mapping from names to values.
        """
        beside = [beside] if isinstance(beside, Estimate) else beside
        named = beside.items() if isinstance(beside, Mapping) else map(_by_own_name, beside)
        self._beside.update({str(name): _shown(value) for name, value in named})

    @explaining_arguments
    def on_heads(self, heads: HeadsLike) -> None:
        """Say which heads the claim is about. They are shown, recorded and given to a baseline.

        Args:
            heads: Such as "0:2,0:4", ["0:2", "0:4"] or [(0, 2), (0, 4)].
        """
        self._heads = tuple(map(str, parse_heads(heads)))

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

    def result(self, code: Mapping[str, str]) -> Result:
        """The claim's result, with the fingerprints of its `code` among the inputs."""
        if self._judged is None:
            raise InputError("The claim ended without calling expect.")
        sources = sorted({s for _, group in self._largest for s in group}, key=repr)
        warnings = [f"{source.name}: {text}" for source in sources for text in source.warnings]
        result = replace(
            self._judged,
            heads=self._heads,
            beside=self._beside,
            warnings=tuple(dict.fromkeys([*warnings, *self._about_tokens(), *self._at_chance()])),
            inputs=self._measured_on(sources) | dict(code),
        )
        # What cannot be reported is this claim's error, not the whole run's.
        return RESULT.validate_json(RESULT.dump_json(result))

    def _about_tokens(self) -> list[str]:
        return [
            f"{' + '.join(source.name for source in sources)}: {warning}"
            for (model, sources), probes in self._largest.items()
            for warning in check_tokens(probes.rows, model)
        ]

    def _at_chance(self) -> list[str]:
        warnings = []
        for (model, sources), probes in list(self._largest.items()):
            if len(sources) == 1 and len(self._models) == 1:
                (intact,) = model.measure(probes, [Intact()], metrics=["logit_diff"])
                if not beats_chance(intact.logit_diff):
                    warnings.append(
                        f"{sources[0].name}: {self._pending.model} is not shown to beat chance "
                        f"on the {count(len(set(probes.items)), 'item')} measured."
                    )
        return warnings

    def _measured_on(self, sources: list[Source]) -> dict[str, str]:
        inputs = {"probes": " + ".join(f"{source.name}@{source.digest}" for source in sources)}
        for name in self._models[0].provenance() if self._models else ():
            values = (model.provenance()[name] for model in self._models)
            inputs[name] = " + ".join(dict.fromkeys(values))
        return inputs


def _plots(plots: Sequence[Plot]) -> tuple[Plot, ...]:
    if not isinstance(plots, Iterable):
        raise wrong_kind("plots", "a list", plots)
    listed = tuple(plots)
    for place, plot in enumerate(listed):
        if not isinstance(plot, AnyPlot):
            raise wrong_kind(f"plots[{place}]", "a Null, HeatMap, Curves or Reliability", plot)
    return listed


def _rungs(ladder: Mapping[str, Finding]) -> tuple[Rung, ...]:
    if not all(isinstance(rung, Finding) for rung in ladder.values()):
        raise InputError("Each rung of a ladder is a finding, such as mean(...).above(0.05).")
    _check_names("ladder", ladder)
    return tuple(Rung(*rung) for rung in ladder.items())


def _check_names(parameter: str, names: Iterable[object]) -> None:
    for name in names:
        if not isinstance(name, str):
            raise wrong_kind(parameter, "keyed by text", name)


def _cells(grid: Mapping[str, Mapping[str, Finding]]) -> tuple[GridCell, ...]:
    for row in grid.values():
        if not (isinstance(row, Mapping) and all(isinstance(f, Finding) for f in row.values())):
            raise InputError(
                'A grid holds findings by row and column: {"row": {"column": finding}}.'
            )
    _check_names("grid", chain(grid, *grid.values()))
    return tuple(GridCell(name, *cell) for name, row in grid.items() for cell in row.items())


def _by_own_name(estimate: Estimate) -> tuple[str, Estimate]:
    if isinstance(estimate, Finding):
        raise wrong_kind("beside", "estimates to which no rule has been applied", estimate)
    if not (name := getattr(estimate, "quantity", None)):
        raise InputError('A value beside a verdict needs a name: use .named("...") or a dict.')
    return name, estimate


def _shown(value: object) -> Number | str:
    if isinstance(value, Estimate):
        known = (value.value, value.interval) if value.is_defined else (None, None)
        return Number(*known, value.unit, value.sampled)
    if getattr(value, "shape", None) == ():  # A NumPy or torch scalar.
        value = value.item()  # type: ignore[attr-defined]
    if isinstance(value, bool) or not (isinstance(value, Real) and math.isfinite(value)):
        return str(value)
    return Number(int(value) if isinstance(value, Integral) else float(value))
