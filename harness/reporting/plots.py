"""What a claim wants drawn, as plain data that reports can store and render."""

from collections.abc import Iterable, Mapping
from dataclasses import KW_ONLY
from typing import Annotated, Any, Literal, cast

from pydantic import BeforeValidator, ConfigDict, Field, FiniteFloat
from pydantic.dataclasses import dataclass

from harness.arguments import explaining_arguments
from harness.errors import InputError


def _listed(values: Any) -> Any:
    if hasattr(values, "tolist"):
        return values.tolist()
    # Anything else is left for pydantic to refuse: text would turn into a list of digits.
    is_series = isinstance(values, Iterable) and not isinstance(values, str | bytes | Mapping)
    return list(values) if is_series else values


Numbers = Annotated[list[FiniteFloat], BeforeValidator(_listed)]
NumbersOrGaps = Annotated[list[FiniteFloat | None], BeforeValidator(_listed)]
Interval = Annotated[tuple[FiniteFloat, FiniteFloat], BeforeValidator(_listed)]
_NO_OTHER_KEYWORDS = ConfigDict(extra="forbid")


class _ShownAsFigure:
    def _repr_html_(self) -> str:
        """For a notebook. The SVG alone would lack the title, which is the figure's caption."""
        from harness.reporting.html_report import render_plot  # It imports this module.

        return render_plot(cast("Plot", self))


@explaining_arguments
@dataclass(frozen=True, config=_NO_OTHER_KEYWORDS)
class Null(_ShownAsFigure):
    """A histogram of rivals' effects, with the candidates marked.

    Args:
        title: The caption.
        rivals: One number for each rival.
        candidates: The numbers to mark, by name.
        xlabel: What the numbers are.
        threshold: The number that a candidate has to pass.
        intervals: By name, a candidate's 95% interval.
        estimated: Further rivals, whose numbers are estimates or forecasts. They are hatched.
    """

    title: str
    rivals: Numbers
    candidates: dict[str, FiniteFloat]
    xlabel: str
    kind: Literal["null"] = "null"
    _: KW_ONLY
    threshold: FiniteFloat | None = None
    intervals: dict[str, Interval] = Field(default_factory=dict)
    estimated: Numbers = Field(default_factory=list)

    def __post_init__(self) -> None:
        if not self.intervals.keys() <= self.candidates.keys():
            raise InputError(f"Each interval of {self.title!r} needs a candidate of its name.")


@explaining_arguments
@dataclass(frozen=True, config=_NO_OTHER_KEYWORDS)
class HeatMap(_ShownAsFigure):
    """One value for each head: a row for each label, a column for each head.

    Args:
        title: The caption.
        rows: By the row's label, one number for each head. A head that was not measured is None,
            and is drawn grey.
        label: What the numbers are.
    """

    title: str
    rows: dict[str, NumbersOrGaps]
    label: str
    kind: Literal["heat-map"] = "heat-map"


@explaining_arguments
@dataclass(frozen=True, config=_NO_OTHER_KEYWORDS)
class Curves(_ShownAsFigure):
    """Named series over one axis, such as layers, steering strengths or training steps.

    Args:
        title: The caption.
        x: The numbers along the axis.
        series: By name, one number for each x.
        xlabel: What x is.
        ylabel: What the series' numbers are.
        log_x: Whether the axis is logarithmic. It keeps 0.
        intervals: By a series' name, its 95% interval at each x, drawn as a band.
    """

    title: str
    x: Numbers
    series: dict[str, Numbers]
    xlabel: str
    ylabel: str
    log_x: bool = False
    kind: Literal["curves"] = "curves"
    _: KW_ONLY
    intervals: dict[str, list[Interval]] = Field(default_factory=dict)

    def __post_init__(self) -> None:
        if any(len(values) != len(self.x) for values in self.series.values()):
            raise InputError(f"Each series of {self.title!r} needs one value for each x.")
        if any(n not in self.series or len(i) != len(self.x) for n, i in self.intervals.items()):
            raise InputError(f"The intervals of {self.title!r} need a series, and one for each x.")


@explaining_arguments
@dataclass(frozen=True, config=_NO_OTHER_KEYWORDS)
class Reliability(_ShownAsFigure):
    """For each named model, its bins' mean confidence and their accuracy.

    Args:
        title: The caption.
        series: By name, a pair of lists: each bin's confidence, and each bin's accuracy.
        counts: By a series' name, the number of prompts in each bin, drawn as bars beneath.
    """

    title: str
    series: dict[str, tuple[Numbers, Numbers]]
    kind: Literal["reliability"] = "reliability"
    _: KW_ONLY
    counts: dict[str, Numbers] = Field(default_factory=dict)

    def __post_init__(self) -> None:
        if any(len(confidence) != len(accuracy) for confidence, accuracy in self.series.values()):
            raise InputError(
                f"Each series of {self.title!r} needs an accuracy for each confidence."
            )
        bins = {name: len(confidence) for name, (confidence, _) in self.series.items()}
        if any(len(counts) != bins.get(name) for name, counts in self.counts.items()):
            raise InputError(f"The counts of {self.title!r} need a series, and one for each bin.")


AnyPlot = Null | HeatMap | Curves | Reliability
Plot = Annotated[AnyPlot, Field(discriminator="kind")]
