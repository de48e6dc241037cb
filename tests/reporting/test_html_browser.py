"""The HTML report in a real Chromium."""

import shlex
import shutil
import sys
from dataclasses import replace

import pytest
from playwright.sync_api import expect, sync_playwright

from harness.reporting.html_report import render_html
from harness.reporting.result import Result, Run, Rung
from harness.stats import Verdict
from tests.plugin.project import REFUTED, SUPPORTED, Project, spawn
from tests.support.sample_results import HOSTILE, finding, plots, result, run_saying, whole_run

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser"))), None)
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="chromium is not on PATH")

PHONE, TABLET, DESKTOP = 360, 1024, 1280
UNFOLD = "document.querySelectorAll('details').forEach(details => details.open = true)"
LADDER = (Rung("as published", finding()), Rung("true zero", finding("refuted", -0.3)))
# What a clean run lacks, and the words that must be seen for it without a click.
STATES = {
    "changed": ([result(ledger="changed", change="was REFUTED")], ["CHANGED", "was REFUTED"]),
    "error": ([result("error", reason="it crashed")], ["ERROR", "it crashed"]),
    "not run": ([Result.without_verdict("no data", claim="a", model="m")], ["NOT RUN", "No data"]),
    "cut short": (Run([result()], problems=("It was cut short.",)), ["run failed", "cut short"]),
    "ladder": ([result(ladder=LADDER, turns_at=("true zero",))], ["true zero", "turns here"]),
    "many models": (
        [result(model=f"model-{n}", extension=True) for n in range(12)],
        [f"model-{n}" for n in range(12)],
    ),
}
# The least contrast between any text and what lies behind it, as WCAG defines it.
LEAST_CONTRAST = """() => {
  const channels = colour => colour.match(/[\\d.]+/g).map(Number);
  const linear = c => (c /= 255) <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4;
  const light = ([r, g, b]) => 0.2126 * linear(r) + 0.7152 * linear(g) + 0.0722 * linear(b) + 0.05;
  const behind = node => {
    const colour = channels(getComputedStyle(node).backgroundColor);
    if (colour[3] !== 0) return colour;
    return node.parentElement ? behind(node.parentElement) : [255, 255, 255];
  };
  const texts = [...document.querySelectorAll("body *")].filter(node => node instanceof HTMLElement
    && [...node.childNodes].some(child => child.nodeType === 3 && child.data.trim()));
  const ink = node => channels(getComputedStyle(node).color);
  const ratios = texts.map(node => light(ink(node)) / light(behind(node)));
  return Math.min(...ratios.map(ratio => Math.max(ratio, 1 / ratio)));
}"""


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
    for place in ("h1", "tbody th a", "h3", "figcaption", ".reason", ".rerun code", "dd"):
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
    page.locator("#extensions ~ .verdicts", has_text="Other claims").locator("summary").click()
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
    assert len(set(page.locator(".own .verdict").all_inner_texts())) == len(Verdict)


@pytest.mark.parametrize("width", [PHONE, DESKTOP])
@pytest.mark.parametrize("state", STATES)
def test_each_state_shows_without_a_click(show, state, width):
    results, words = STATES[state]
    page = show(results, width)
    seen = page.locator("body").inner_text()
    assert [word for word in words if word not in seen] == []
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def words_of(page):
    return set(page.locator("body").inner_text().split())


def test_a_phone_drops_no_word(show):
    run = replace(run_saying("Words"), results=[*run_saying("Words").results, *whole_run()[:96]])
    page = show(run)
    page.evaluate(UNFOLD)
    wide = words_of(page)
    page.set_viewport_size({"width": PHONE, "height": 800})
    # Only the headings of a table's columns give way to its rows.
    assert wide - words_of(page) <= {"Claim", "Verdict", "verdict"}


def test_print_holds_all_that_is_folded(show):
    page = show([replace(one, reason=f"reason-{n}") for n, one in enumerate(whole_run()[:96])])
    folded = words_of(page)
    page.emulate_media(media="print")
    printed = words_of(page)
    page.evaluate(UNFOLD)
    assert printed == words_of(page) >= {f"reason-{n}" for n in range(96)}
    assert "reason-95" not in folded


@pytest.mark.parametrize("scheme", ["light", "dark"])
@pytest.mark.parametrize("media", ["screen", "print"])
def test_all_text_can_be_read_in_either_scheme(show, scheme, media):
    every = [result(verdict, claim=verdict.name) for verdict in Verdict]
    page = show(replace(run_saying("Words"), results=[*run_saying("Words").results, *every]))
    page.emulate_media(color_scheme=scheme, media=media)
    assert page.evaluate(LEAST_CONTRAST) >= 4.5
    is_dark = page.evaluate("getComputedStyle(document.body).color") == "rgb(228, 232, 238)"
    assert is_dark == ((scheme, media) == ("dark", "screen"))


def test_the_keyboard_leads_from_the_summary_to_a_rerun_command(show):
    page = show([result(claim=f"claim-{n}", command=f"pytest -k {n}") for n in range(13)])
    for key in ("Tab", "Tab"):
        page.keyboard.press(key)
    expect(page.locator(":focus")).to_have_text("claim-1 on medium")
    expect(page.locator(":focus")).to_have_css("outline-style", "solid")
    for key in ("Enter", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.get_by_text("pytest -k 1", exact=True)).to_be_in_viewport()


def test_a_rerun_command_runs_as_it_is_copied_from_the_page(browser, tmp_path):
    project = Project(tmp_path, None)
    project.write("pytest.ini", "[pytest]\nclaims_models = models.toml")
    project.write("models.toml", '[toy]\nid = "nobody/toy"')
    project.finding("it's here/test_two.py", a=SUPPORTED, b=REFUTED)
    project.spawn("--claims-update", "--claims-html=report.html", cwd=tmp_path)
    with browser.new_page() as page:
        page.goto((tmp_path / "report.html").as_uri())
        rerun = page.locator(".rerun").last
        rerun.locator("summary").click()
        rerun.locator("code").click()
        copied = page.evaluate("getSelection().toString()")
    again = spawn(sys.executable, "-m", *shlex.split(copied), cwd=tmp_path)
    again.stdout.fnmatch_lines(["REFUTED * b on toy: *", "Results: 1 as recorded.*"])
