"""What a notebook shows, through IPython's protocols and without IPython."""

import sys
from base64 import b64decode
from types import SimpleNamespace

import numpy as np
import pytest
from bs4 import BeautifulSoup

from harness import InputError, read_results, stats
from harness.reporting import wording
from harness.reporting.figures import draw
from harness.reporting.json_report import render_json
from harness.reporting.plots import HeatMap
from harness.reporting.result import Result, Run
from tests.support.public_calls import ESTIMATE, FINDING, ITEMS, ROWS, VALUES, rival_effects
from tests.support.sample_results import HOSTILE, finding, plots, result, run_saying


def html(shown):
    return BeautifulSoup(shown._repr_html_(), "html.parser")


def table(shown):
    return {row.th.text: row.td.text for row in html(shown).select("tr")}


def text(shown):
    printed = []
    # IPython takes a class's own __repr__ before a method that the class inherits.
    vars(type(shown))["_repr_pretty_"](shown, SimpleNamespace(text=printed.append), False)
    return "".join(printed)


def test_a_finding_shows_its_evidence_in_the_words_of_the_reports():
    assert table(FINDING) == {
        "verdict": "SUPPORTED",
        "gain": wording.number(FINDING),
        "items": "n=12",
        "rule": "above 0",
        "reason": FINDING.reason,
    }


def test_a_finding_lists_its_parts():
    both = stats.all_of({"a": finding(), "b": finding("refuted", -0.3)})
    assert table(both)["part: b"] == "REFUTED -0.300 [-0.400, -0.200]: its reason"


def test_an_estimate_shows_no_share_of_an_effect_that_is_not_there():
    assert table(ESTIMATE) == {"gain": wording.number(FINDING), "items": "n=12"}
    shown = table(stats.ratio(ROWS, -VALUES))
    assert shown["estimate"] == "no estimate"
    assert shown["the whole effect"].startswith("REFUTED")


@pytest.mark.parametrize(
    ("shift", "rivals"), [(5, "3 rivals, with effects from 0.000 to +2.000"), (-5, "0 rivals")]
)
def test_a_ranking_shows_its_rivals(shift, rivals):
    ranking = stats.rank(ROWS + shift, ITEMS, range(3), rival_effects, top=0.5, margin=0)
    assert table(ranking)["measured"] == rivals


TABLES = {
    "finding": lambda said: finding(reason=said, rule=said, unit=said, parts={said: finding()}),
    "estimate": lambda said: ESTIMATE.named(said, said),
    "ranking": lambda said: stats.Ranking(finding(quantity=said), 1.0),
    "result": lambda said: run_saying(said).results[0],
    "run": run_saying,
}


@pytest.mark.parametrize("kind", TABLES)
def test_a_users_text_stays_text(kind):
    soup = html(TABLES[kind](HOSTILE))
    assert {tag.name for tag in soup.find_all()} == {"table", "tr", "th", "td"}
    assert HOSTILE in soup.text
    assert "mathjax_ignore" in soup.table["class"]


@pytest.mark.parametrize("kind", TABLES)
def test_a_terminal_gets_the_same_rows_without_control_characters(kind):
    shown = TABLES[kind]("a\x1b[2J\nb")
    rows = [f"{row.th.text} {row.td.text}".split() for row in html(shown).select("tr")]
    assert [line.split() for line in text(shown).splitlines()] == rows
    assert "\x1b" not in text(shown)


@pytest.mark.parametrize("plot", plots(HOSTILE), ids=lambda plot: plot.kind)
def test_a_plot_is_the_figure_of_the_report(plot):
    soup = html(plot)
    assert [tag.name for tag in soup.find_all()] == ["div", "figure", "figcaption", "img"]
    assert soup.figcaption.text == HOSTILE
    assert b64decode(soup.img["src"].partition(",")[2]).decode() == draw(plot)


def test_a_plot_that_cannot_be_drawn_says_why():
    assert "it holds no values" in html(HeatMap("Empty", {}, "gain")).text


def test_a_frame_has_a_row_for_each_result(tmp_path):
    skipped = Result.without_verdict(claim="other", model="small")
    (file := tmp_path / "results.json").write_text(render_json(Run([result(), skipped])))
    frame = read_results(file).to_frame()
    assert frame[["claim", "model", "verdict"]].to_numpy().tolist() == [
        ["gain", "medium", "supported"],
        ["other", "small", "not-run"],
    ]
    numbers = frame[["estimate", "low", "high", "published"]].to_numpy()
    np.testing.assert_allclose(numbers, [[0.3, 0.2, 0.4, np.nan], [np.nan] * 4])
    assert list(Run([]).to_frame()) == list(frame)


def test_a_frame_without_pandas_says_how_to_get_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "pandas", None)
    with pytest.raises(InputError, match="pip install pandas"):
        Run([result()]).to_frame()
