"""The HTML report in a real Chromium."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from harness.reporting.html_report import render_html
from harness.reporting.result import Run
from harness.stats import Verdict
from tests.support.sample_results import HOSTILE, plots, result, run_saying, whole_run

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser"))), None)
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="chromium is not on PATH")

PHONE, TABLET, DESKTOP = 360, 1024, 1280
UNFOLD = "document.querySelectorAll('details').forEach(details => details.open = true)"


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def show(browser, tmp_path):
    """Open a report. The page's `seen` holds its requests, dialogs and console messages."""
    page = browser.new_page()
    page.seen = []
    page.on("request", lambda request: page.seen.append(request.url))
    page.on("dialog", lambda dialog: (page.seen.append(dialog.message), dialog.dismiss()))
    page.on("console", lambda message: page.seen.append(message.text))

    def show(results, width=DESKTOP):
        run = results if isinstance(results, Run) else Run(results)
        (file := tmp_path / "report.html").write_text(render_html(run), encoding="utf-8")
        page.set_viewport_size({"width": width, "height": 800})
        page.goto(file.as_uri())
        return page

    yield show
    page.close()


def test_the_page_asks_for_nothing_and_its_plots_appear(show):
    page = show([result(plots=plots(HOSTILE))])
    assert [seen for seen in page.seen if not seen.startswith("data:")] == [page.url]
    widths = page.eval_on_selector_all("img", "images => images.map(image => image.naturalWidth)")
    assert len(widths) == len(plots()) and all(widths)


def test_hostile_names_stay_text(show):
    page = show(run_saying(HOSTILE))
    page.evaluate(UNFOLD)
    assert page.locator("#planted, script").count() == 0
    assert [seen for seen in page.seen if not seen.startswith("data:")] == [page.url]
    for place in ("th.model", "tbody th a", "h3", "figcaption", ".reason", ".rerun code", "dd"):
        assert HOSTILE in page.locator(place).all_inner_texts()


@pytest.mark.parametrize("width", [PHONE, TABLET])
@pytest.mark.parametrize("results", [whole_run()[:96], run_saying("x" * 300)], ids=["wide", "long"])
def test_the_page_never_scrolls_sideways(show, results, width):
    page = show(results, width)
    page.evaluate(UNFOLD)
    assert page.evaluate("document.documentElement.scrollWidth") <= width


@pytest.mark.parametrize("width", [PHONE, DESKTOP])
def test_a_verdict_in_the_table_leads_to_its_folded_evidence_and_back(show, width):
    page = show(whole_run(), width)
    link = page.locator("tr", has_text="claim-20").get_by_title("pythia-160m, mean")
    evidence = page.locator(link.get_attribute("href"))
    expect(evidence).to_be_hidden()
    link.click()
    expect(evidence.locator("h4")).to_be_in_viewport()
    expect(evidence.locator("h4")).to_have_text("ablation: mean")
    heading = evidence.locator("xpath=../summary")
    expect(heading).to_contain_text("pythia-160m extension claim-20")
    expect(heading).to_be_in_viewport()
    expect(page.locator(".up")).to_be_in_viewport()
    page.locator(".up").click()
    expect(page.locator("h1")).to_be_in_viewport()


@pytest.mark.parametrize("width", [PHONE, DESKTOP])
def test_verdicts_are_told_apart_without_colour(show, width):
    page = show([result(verdict, claim=verdict.name) for verdict in Verdict], width)
    assert len(set(page.locator("td .verdict").all_inner_texts())) == len(Verdict)
