"""Draw a claim's plots as SVG. Lines differ in dash and marker, so none depends on colour."""

import io
import textwrap
import warnings
from collections.abc import Iterator, Sequence
from itertools import chain, cycle, zip_longest
from typing import Any

import numpy as np
from matplotlib import colormaps, style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from harness.errors import printable
from harness.reporting.plots import Curves, HeatMap, Null, Plot, Reliability
from harness.stats.wording import count

INK, MID, FAINT = "#39424e", "#8793a1", "#c3cad3"
# The width of a bar of counts, on a scale of confidence.
BAR = 0.028
COLOURS = ("#1f5fa8", "#c2570c", "#12805c", "#8a4fa3", "#39424e")
DASHES, MARKERS, HATCH = ("-", "--", ":", "-."), "os^DvPX", "////"
STYLE = {
    "figure.figsize": (4.6, 3.1),
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "lines.markersize": 4,
    **dict.fromkeys(("text.color", "axes.labelcolor", "axes.edgecolor"), INK),
    **dict.fromkeys(("xtick.color", "ytick.color"), INK),
    "text.parse_math": False,  # A dollar sign in a label is a dollar sign.
    "svg.fonttype": "none",
    "svg.hashsalt": "claims",  # The same results give the same file.
}


def draw(plot: Plot) -> str:
    # Starting from "default" shuts out the user's matplotlibrc, which may turn on TeX.
    with style.context(["default", STYLE]), warnings.catch_warnings():
        # The browser sets the text in its own fonts, so matplotlib's need not hold every glyph.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = Figure(layout="constrained")
        axes = figure.add_subplot()
        axes.locator_params(nbins=5)
        match plot:
            case Null():
                _null(axes, plot)
            case HeatMap():
                _heat_map(axes, plot)
            case Curves():
                _curves(axes, plot)
            case Reliability():
                _reliability(axes, plot)
        svg = io.StringIO()
        figure.savefig(svg, format="svg", metadata=dict.fromkeys(("Creator", "Date")))
    return svg.getvalue()


def _null(axes: Axes, plot: Null) -> None:
    # Bins span the marks too, so that a distant one does not leave the bars hair-thin.
    every = [*plot.rivals, *plot.estimated]
    marked = [*plot.candidates.values(), *chain(*plot.intervals.values())]
    edges = np.histogram_bin_edges([*every, *marked], bins=30)
    measured, heights = (np.histogram(some, edges)[0] for some in (plot.rivals, every))
    handles: list[Any] = []
    for place, ((name, value), look) in enumerate(
        zip(plot.candidates.items(), _looks(), strict=False)
    ):
        handles.append(axes.axvline(value, ymax=0.96, markevery=[1], **look))
        if name in plot.intervals:
            look.update(marker="|", markersize=8, transform=axes.get_xaxis_transform())
            axes.plot(plot.intervals[name], [0.86 - 0.07 * place] * 2, **look)
    names = [name + ", with its interval" * (name in plot.intervals) for name in plot.candidates]
    handles.append(axes.stairs(measured, edges, fill=True, color=FAINT))
    names.append(count(len(plot.rivals), "rival") + " measured" * bool(plot.estimated))
    if plot.estimated:
        handles.append(
            axes.stairs(
                heights, edges, baseline=measured, fill=True, fc="none", ec=MID, hatch=HATCH
            )
        )
        names.append(f"{len(plot.estimated):,} partly estimated")
    if plot.threshold is not None:
        handles.append(axes.axvline(plot.threshold, color=INK, linestyle="--", linewidth=1))
        names.append("threshold")
    axes.set(xlabel=_label(plot.xlabel), ylabel="rivals", ylim=(0, 1.3 * heights.max(initial=1)))
    axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    _legend(axes, handles, names)


def _heat_map(axes: Axes, plot: HeatMap) -> None:
    values = np.array(list(zip_longest(*plot.rows.values(), fillvalue=None)), dtype=float).T
    if np.isnan(values).all():
        raise ValueError("it holds no values")
    reach = np.nanmax(np.abs(values)) or 1
    # Grey, since a blank cell would look like the scale's 0.
    colours = colormaps["RdBu"].with_extremes(bad="0.6")
    image = axes.imshow(
        values, cmap=colours, vmin=-reach, vmax=reach, aspect="auto", interpolation="none"
    )
    # Without colour, the two ends of the scale look alike.
    for row, head in np.argwhere(np.abs(values) > reach / 4).tolist():
        value = values[row, head]
        ink = "white" if abs(value) > 0.6 * reach else INK
        axes.text(
            head, row, "+" if value > 0 else "\N{MINUS SIGN}", c=ink, ha="center", va="center"
        )
    every = 1 + (len(values) - 1) // 16
    axes.set_yticks(range(len(values))[::every], [_label(row, 20) for row in plot.rows][::every])
    axes.xaxis.set_major_locator(MaxNLocator(16, integer=True))
    axes.set_xlabel("head")
    axes.figure.colorbar(image, label=_label(plot.label, 36), ticks=MaxNLocator(5, symmetric=True))


def _curves(axes: Axes, plot: Curves) -> None:
    lines = [
        axes.plot(plot.x, values, **look)[0]
        for values, look in zip(plot.series.values(), _looks(), strict=False)
    ]
    for name, line in zip(plot.series, lines, strict=True):
        if band := plot.intervals.get(name):
            axes.fill_between(plot.x, *np.transpose(band), color=line.get_color(), alpha=0.15, lw=0)
    if plot.log_x:
        # Training starts at step 0, which a plain logarithmic axis would drop.
        smallest = min((abs(x) for x in plot.x if x), default=1)
        axes.set_xscale("symlog", linthresh=10 ** np.floor(np.log10(smallest)), linscale=0.5)
        axes.xaxis.set_major_formatter("{x:,g}")
    elif all(float(x).is_integer() for x in plot.x):
        axes.xaxis.set_major_locator(MaxNLocator(8, integer=True))
    axes.set(xlabel=_label(plot.xlabel), ylabel=_label(plot.ylabel, 36))
    axes.grid(axis="y", color=FAINT, linewidth=0.5)
    _legend(
        axes, lines, [n + ", with its 95% interval" * (n in plot.intervals) for n in plot.series]
    )


def _reliability(axes: Axes, plot: Reliability) -> None:
    lines = [
        axes.plot(confidence, accuracy, **look)[0]
        for (confidence, accuracy), look in zip(plot.series.values(), _looks(), strict=False)
    ]
    lowest = min([0.5, *(x for confidence, _ in plot.series.values() for x in confidence)])
    (ideal,) = axes.plot([lowest, 1], [lowest, 1], color=FAINT, zorder=0)
    axes.set_ylabel("accuracy")
    (_counts_beneath(axes, plot) if plot.counts else axes).set_xlabel("confidence")
    _legend(axes, [*lines, ideal], [*plot.series, "calibrated"])


def _counts_beneath(axes: Axes, plot: Reliability) -> Axes:
    grid = axes.figure.add_gridspec(2, height_ratios=(5, 2))
    axes.set_subplotspec(grid[0])
    axes.tick_params(labelbottom=False)
    beneath = axes.figure.add_subplot(grid[1], sharex=axes)
    for place, ((name, (confidence, _)), look) in enumerate(
        zip(plot.series.items(), _looks(), strict=False)
    ):
        if name in plot.counts:
            # Side by side, since the series' bins have nearly the same confidence.
            at = np.add(confidence, BAR * (place - (len(plot.series) - 1) / 2))
            bars = beneath.bar(
                at, plot.counts[name], BAR, fc=look["color"], ec="white", lw=0, hatch=HATCH * place
            )
            beneath.bar_label(bars, fmt="%g", fontsize=7)
    beneath.set(ylabel="prompts", yticks=[], ymargin=0.35)
    return beneath


def _looks() -> Iterator[dict[str, Any]]:
    for colour, dash, marker in zip(cycle(COLOURS), cycle(DASHES), cycle(MARKERS)):
        yield {"color": colour, "linestyle": dash, "marker": marker}


def _legend(axes: Axes, handles: Sequence[Any], names: Sequence[str]) -> None:
    labels = [_label(name) for name in names]
    columns = max(1, 64 // (8 + max(map(len, labels), default=0)))
    axes.figure.legend(handles, labels, loc="outside upper right", ncols=columns, frameon=False)


def _label(text: str, width: int = 52) -> str:
    return textwrap.fill(printable(text), width, max_lines=2, placeholder="…")
