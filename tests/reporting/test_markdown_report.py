from dataclasses import replace

from bs4 import BeautifulSoup
from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from harness.errors import printable
from harness.reporting.markdown_report import LEFT_OUT, render_markdown
from harness.reporting.result import Run
from tests.support.sample_results import HOSTILE, result, run_saying, whole_run

GITHUB_LIMIT = 1024 * 1024


def rendered(run):
    parser = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    return BeautifulSoup(parser.render(render_markdown(run)), "html.parser")


def test_it_gives_the_summary_then_changes_then_verdicts_then_evidence():
    changed = result("refuted", claim="moved", ledger="changed", change="was SUPPORTED")
    soup = rendered(Run([result(), changed]))
    assert soup.li.text.startswith("Judged here, the claims stand at 1 supported, 1 refuted")
    overview, verdicts = soup("table")
    assert [row("td")[-1].strong.text for row in overview.tbody("tr")] == [
        "SUPPORTED.",
        "REFUTED, CHANGED.",
    ]
    assert verdicts.find_previous("pre").text == "moved on medium: was SUPPORTED\n"
    rows = [[cell.text for cell in row("td")] for row in verdicts.tbody("tr")]
    assert rows == [["gain", "medium", "SUPPORTED"], ["moved", "medium", "REFUTED CHANGED"]]
    assert "+0.300 [+0.200, +0.400], n=40: its reason" in soup.details.text


@example(HOSTILE)
@example("a\n\n# b\\")
@given(st.text("a`|\\*_~<>&#![]()-\n").filter(str.strip))
def test_text_stays_text(text):
    def shape(soup):
        return [tag.name for tag in soup.find_all(True) if tag.name != "code"]

    soup = rendered(run_saying(text))
    assert shape(soup) == shape(rendered(run_saying("plain")))
    assert [cell.text for cell in soup("tbody")[1].tr("td")[:2]] == [printable(text)] * 2


def test_what_github_would_turn_into_links_emoji_or_formulas_is_code():
    soup = rendered(run_saying("@someone :smile: $x$ www.example.com #1"))
    assert {text.parent.name for text in soup.find_all(string=lambda s: "@" in s)} == {"code"}


def test_a_whole_run_fits_a_job_summary():
    assert LEFT_OUT not in render_markdown(Run(whole_run()))


def test_beyond_the_limit_evidence_gives_way_and_the_verdicts_stay():
    text = render_markdown(Run([replace(one, reason="é" * 450) for one in whole_run()]))
    assert len(text.encode()) < GITHUB_LIMIT
    assert "| claim-27 |" in text
    assert text.endswith(f"{LEFT_OUT}\n")
