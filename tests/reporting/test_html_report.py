from dataclasses import replace

import pytest
from bs4 import BeautifulSoup

from harness.reporting.html_report import render_html
from harness.reporting.plots import HeatMap
from harness.reporting.result import Result, Run, Rung
from tests.support.sample_results import HOSTILE, finding, plots, result, run_saying, whole_run


def page(*results):
    return BeautifulSoup(render_html(Run(results)), "html.parser")


def texts(soup, selector):
    return [" ".join(node.text.split()) for node in soup.select(selector)]


def test_the_papers_own_models_come_first_and_extensions_apart():
    soup = page(
        result("refuted", model="small", ablation="mean", extension=True),
        result("supported", ablation="zero"),
        result("supported", ablation="mean", family="facts"),
        result("refuted", ablation="mean", family="logic"),
    )
    assert texts(soup, ".own thead th") == ["Claim", "zero", "mean"]
    assert texts(soup, ".own td") == ["zero SUPPORTED", "mean REFUTED (1/2)"]
    assert texts(soup, ".extended td") == ["small mean REFUTED"]
    assert soup.select_one("#extensions").find_previous("table")["class"][-1] == "own"


def test_a_claim_shows_all_that_is_needed_to_judge_and_rerun_it():
    fields = {"section": "5.3", "family": "facts", "beside": {"intact": "+2.6"}}
    (card,) = texts(page(result(**fields, warnings=("few items",))), "article")
    for shown in ("It gains.", "section 5.3", "facts", "+0.300 [+0.200, +0.400]", "n=40"):
        assert shown in card
    for shown in ("rule: above 0.05", "its reason", "intact +2.6", "few items", "pytest -k a"):
        assert shown in card


def test_the_number_line_places_estimate_interval_and_threshold_on_one_shared_scale():
    soup = page(result(estimate=0.3, family="a"), result(estimate=-0.5, family="b"))

    def places(selector, name):
        return [float(node[name].rstrip("%")) for node in soup.select(selector)]

    (low, _), (high, _) = places(".interval", "x1"), places(".interval", "x2")
    per_unit, (zero, same_zero) = (high - low) / 0.2, places(".zero", "x1")
    assert zero == same_zero
    drawn = [*places("circle", "cx"), *places(".threshold", "x1")]
    assert [(x - zero) / per_unit for x in drawn] == pytest.approx(
        [0.3, -0.5, 0.05, 0.05], abs=0.01
    )


@pytest.mark.parametrize(
    ("fields", "dots"),
    [({"estimate": None, "interval": None}, 0), ({"interval": None, "thresholds": ()}, 1)],
)
def test_a_finding_may_lack_numbers(fields, dots):
    assert len(page(replace(result(), **fields)).select("circle")) == dots


def test_changes_come_before_the_table_and_include_claims_that_are_gone():
    gone = Result.without_verdict(claim="old", model="medium", ledger="gone", change="it is gone")
    soup = page(result(ledger="changed", change="was REFUTED"), gone, result(claim="same"))
    assert soup.main.find(True)["id"] == "changed"
    assert texts(soup, "#changed li") == [
        "gain on medium: was REFUTED",
        "old on medium: it is gone",
    ]
    assert texts(soup, ".own td") == ["SUPPORTED CHANGED", "SUPPORTED"]
    assert not page(result()).select("#changed")


def test_a_model_that_was_not_asked_for_takes_no_column_but_says_how_to_run_it():
    skipped = Result.without_verdict("use -m large", claim="gain", model="large", extension=True)
    soup = page(result(), skipped)
    assert not soup.select(".extended, #extensions")
    assert "NOT RUN: use -m large" in soup.article.text


def test_a_ladder_marks_where_the_verdict_turns():
    ladder = (Rung("theirs", finding()), Rung("ours", finding("refuted", -0.3)))
    first, second = texts(page(result(ladder=ladder, turns_at=("ours",))), ".ladder .finding")
    assert first.startswith("theirs") and "turns" not in first
    assert "REFUTED" in second and "turns here" in second


def test_a_plot_that_cannot_be_drawn_costs_only_itself():
    soup = page(result(plots=(HeatMap("Empty", {}, "gain"), *plots())))
    assert "cannot be drawn: it holds no values" in soup.figure.text
    assert len(soup.select("figure img")) == len(plots())


def test_text_adds_no_markup():
    def tags(text):
        soup = BeautifulSoup(render_html(run_saying(text)), "html.parser")
        return [(tag.name, sorted(tag.attrs)) for tag in soup.find_all(True)]

    assert tags(HOSTILE) == tags("plain")


def test_control_characters_are_spelt_out():
    assert texts(page(result(statement="a\nb\u202e\ud800")), "article h3") == [r"a\nb\u202e\ud800"]


def test_a_whole_run_is_small_and_every_link_has_one_target():
    html = render_html(Run(whole_run()))
    soup = BeautifulSoup(html, "html.parser")
    ids = [node["id"] for node in soup.find_all(id=True)]
    assert len(html.encode()) < 2_000_000
    assert len(ids) == len(set(ids))
    assert {link["href"][1:] for link in soup.find_all("a")} == {*ids} - {"summary", "extensions"}


def test_findings_of_different_quantities_do_not_share_a_scale():
    parts = {"a": finding(quantity="gain"), "b": finding(estimate=99, quantity="percentile")}
    (bar,) = page(result(parts=parts)).select(".steps .interval")[:1]
    assert float(bar["x2"].rstrip("%")) - float(bar["x1"].rstrip("%")) > 30


def test_an_interval_too_narrow_for_the_shared_scale_gets_its_own():
    narrow = result("refuted", 0.002, family="b", interval=(0.001, 0.003), thresholds=(0.4,))
    _, line = page(result(estimate=3.0, family="a"), narrow).select(".number-line")
    bar = line.select_one(".interval")
    assert float(bar["x2"].rstrip("%")) - float(bar["x1"].rstrip("%")) > 20
    assert texts(line, "text") == ["0.4 →", "zoomed"]


def test_the_two_ways_to_miss_a_claim_look_different():
    kinds = ("opposite-sign", "smaller-than-claimed")
    soup = page(*(result("refuted", claim=kind, refuted_as=kind) for kind in kinds))
    assert [texts(soup, f"#summary .{kind}") for kind in kinds] == [
        ["opposite sign"],
        ["smaller than claimed"],
    ]


def test_the_footer_has_the_commit_and_the_date():
    run = Run([result()], commit="1a2b3c4-dirty", date="2030-02-01")
    soup = BeautifulSoup(render_html(run), "html.parser")
    assert texts(soup, "footer dd")[:2] == ["1a2b3c4, with uncommitted changes", "2030-02-01"]


def test_the_page_names_the_paper_and_opens_with_any_failure():
    soup = BeautifulSoup(render_html(run_saying("Words")), "html.parser")
    assert soup.header.find(True)["id"] == "failed"
    assert texts(soup, "#summary p")[0] == 'The paper is "Words", by Words. Its thesis: Words'
    assert texts(soup, "#summary .terms div") == ["Words Words"]
    assert not page(result()).select("#failed")


def test_a_run_without_results_says_so():
    assert "Results: none." in page().header.text
