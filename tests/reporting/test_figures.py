from xml.etree import ElementTree

import matplotlib
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.errors import InputError, printable
from harness.reporting.figures import draw
from harness.reporting.plots import Curves, HeatMap, Null, Reliability
from harness.stats.wording import count
from tests.support.sample_results import plots

pytestmark = pytest.mark.filterwarnings("error")
KINDS = range(len(plots()))


def texts(plot):
    svg = ElementTree.fromstring(draw(plot))
    return [node.text for node in svg.iter("{http://www.w3.org/2000/svg}text")]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("label", [r"$\frac$ or $5", "</svg>&", "_hidden", "巴黎 \x1b\n"])
def test_labels_stay_text(kind, label):
    assert printable(label) in texts(plots(label)[kind])


@pytest.mark.parametrize("kind", KINDS)
def test_a_long_label_is_cut_and_leaves_room_for_the_plot(kind):
    assert any(text.endswith("…") for text in texts(plots("word " * 100)[kind]))


@settings(max_examples=10)
@given(st.lists(st.floats(-1e6, 1e6, width=32), max_size=20), st.floats(-1e6, 1e6, width=32))
def test_a_null_names_its_candidate_and_counts_its_rivals(rivals, candidate):
    assert {"0:2", count(len(rivals), "rival")} <= set(
        texts(Null("", rivals, {"0:2": candidate}, "x"))
    )


def test_a_null_shows_its_threshold_its_doubt_and_what_was_estimated():
    doubts = {"threshold": 0.2, "intervals": {"0:2": (0.1, 0.4)}, "estimated": [0.05, 0.1]}
    assert {
        "0:2, with its interval",
        "3 rivals measured",
        "2 partly estimated",
        "threshold",
    } <= set(texts(Null("", [0, 0.1, 0.2], {"0:2": 0.3}, "x", **doubts)))


def test_a_reliability_diagram_prints_each_bins_count():
    plot = Reliability("", {"a": ([0.6, 0.9], [0.5, 0.8])}, counts={"a": [37, 412]})
    assert {"37", "412", "prompts"} <= set(texts(plot))


def test_a_curve_has_a_band_where_it_has_intervals():
    plain = ("", [1, 2], {"a": [0, 1]}, "x", "y")
    banded = Curves(*plain, intervals={"a": [(-1, 1), (0, 2)]})
    assert "PolyCollection" in draw(banded) and "PolyCollection" not in draw(Curves(*plain))


@pytest.mark.parametrize(
    "make",
    [
        lambda: Null("t", [0], {"a": 1}, "x", intervals={"b": (0, 1)}),
        lambda: Curves("t", [1, 2], {"a": [0, 1]}, "x", "y", intervals={"a": [(0, 1)]}),
        lambda: Reliability("t", {"a": ([0.6], [0.5])}, counts={"a": [1, 2]}),
    ],
)
def test_doubt_that_fits_no_series_is_refused(make):
    with pytest.raises(InputError, match="of 't' need"):
        make()


def test_a_heat_map_gives_the_sign_of_its_strong_cells_without_colour():
    found = texts(HeatMap("", {"a": [1.0, 0.01, 0.8], "b": [-0.5]}, "gain"))
    assert (found.count("+"), found.count("\N{MINUS SIGN}")) == (2, 1)


def test_a_heat_map_of_zeros_has_no_strong_cell():
    assert "+" not in texts(HeatMap("", {"a": [0, 0]}, "gain"))


def test_a_logarithmic_axis_keeps_step_zero():
    curves = Curves("", [0, 256, 128000], {"gain": [5, 6, 7]}, "step", "y", log_x=True)
    assert {"0", "1,000", "100,000"} <= set(texts(curves))


def test_series_differ_in_more_than_colour():
    one = {"a": ([0.6, 0.9], [0.5, 0.8])}
    assert "dasharray" not in draw(Reliability("", one))
    assert "dasharray" in draw(Reliability("", one | {"b": one["a"]}))


@pytest.mark.parametrize("kind", KINDS)
def test_the_drawing_depends_on_the_plot_alone(kind):
    plain = draw(plots()[kind])
    with matplotlib.rc_context({"text.usetex": True, "axes.facecolor": "black"}):
        assert draw(plots()[kind]) == plain
        assert matplotlib.rcParams["text.usetex"]
