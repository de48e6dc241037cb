from dataclasses import replace

import pytest
from bs4 import BeautifulSoup

from harness.paper import ClaimNotes, Paper
from harness.reporting import terminal
from harness.reporting.html_report import render_html
from harness.reporting.markdown_report import render_markdown
from harness.reporting.overview import Overview
from harness.reporting.result import Run
from tests.support.sample_results import finding, result

PAPER = Paper(
    title="On Toys",
    author="A. Writer",
    thesis="Toys\ngain.",
    probes="new probes",
    own_column="zero",
    claims={
        "gain": ClaimNotes("+0.8 logits", reproduced_by="table-1"),
        "cause": ClaimNotes(if_supported="the heads cause it", if_refuted="chance causes it"),
    },
    glossary={"probe": "A prompt.", "ladder": "Not used here."},
)
SMALLER = {"refuted_as": "smaller-than-claimed", "reason": "it is too small; as are others"}


def gain(verdict="supported", estimate=0.3, **fields):
    usual = {"group": "headline", "ablation": "zero", "quantity": "gain", "unit": "logits"}
    return result(verdict, estimate, **usual | {"section": "5", "heads": ("0:2", "0:4")} | fields)


def number(verdict="supported", **fields):
    return result(verdict, claim="table-1", group="replication", **fields)


def overview(*results, recorded=()):
    return Overview(Run(list(results), PAPER, recorded=recorded))


def test_a_row_sets_the_papers_claim_beside_what_was_found():
    (row,) = overview(
        gain("inconclusive", ablation="mean"), gain("refuted", **SMALLER), number()
    ).rows
    assert (row.name, row.verdict) == ("gain on medium, section 5", "REFUTED, smaller than claimed")
    assert row.facts == {
        "The paper": "It gains.",
        "Published": "+0.8 logits",
        "Reproduces": "yes, 1 of 1 numbers",
        "Measured": "gain: +0.300 [+0.200, +0.400] logits",
        "Why": "It is too small.",
        "Otherwise": "mean ablation: INCONCLUSIVE",
    }


def test_before_the_rows_come_the_paper_the_method_and_the_conclusion():
    found = overview(gain(), number(), number("refuted", family="b"))
    assert found.paragraphs + found.conclusions == [
        'The paper is "On Toys", by A. Writer. Its thesis: Toys gain.',
        "The heads in question are 0:2 and 0:4 (layer:head). Each claim below is judged on new "
        "probes, and with zero ablation, the paper's own.",
        "By the authors' own procedure, these reproduce: 1 of 2 published numbers.",
        "Judged here, the headline claims stand at 1 supported, 0 refuted, 0 inconclusive.",
    ]
    assert found.terms == {"probe": "A prompt."}


@pytest.mark.parametrize(
    ("now", "recorded", "answer"),
    [
        ([], [], "not known, since table-1 has no result here"),
        ([], [number()], "yes, 1 of 1 numbers (as recorded)"),
        ([number("not-run")], [number("refuted")], "no, 0 of 1 numbers (as recorded)"),
        ([number(), number("refuted", family="b")], [], "in part, 1 of 2 numbers"),
        ([number(model="small")], [], "not known, since table-1 has no result here"),
    ],
)
def test_whether_a_number_reproduces_says_where_it_comes_from(now, recorded, answer):
    assert overview(gain(), *now, recorded=tuple(recorded)).rows[0].reproduces == answer


def test_several_cases_give_a_range_and_a_joint_verdict():
    (row,) = overview(gain(family="a"), gain("refuted", -0.3, family="b")).rows
    assert row.value == "gain: -0.300 to +0.300 logits, over a and b"
    assert (row.verdict, row.reason) == ("REFUTED", "It holds for a, but fails for b.")


def test_a_finding_without_a_number_shows_its_parts_as_parts():
    parts = {"the whole effect": finding(quantity="gain")}
    share = replace(gain(quantity="share", parts=parts), estimate=None, interval=None)
    assert overview(share).rows[0].value == "no estimate (the whole effect +0.300 [+0.200, +0.400])"


def test_extensions_never_count_against_the_paper():
    other = gain("refuted", model="small", extension=True)
    assert [row.first.model for row in overview(gain(), other).rows] == ["medium"]
    assert "1 supported, 0 refuted" in overview(gain(), other).conclusions[0]
    assert overview(other).conclusions[0].startswith("The paper makes no claim for these models")
    assert not overview(other).rows[0].facts.keys() & {"Published", "Reproduces"}


@pytest.mark.parametrize(
    ("verdicts", "said"),
    [
        (["supported"], "the heads cause it"),
        (["refuted", "refuted"], "chance causes it"),
        (["refuted", "supported"], None),
        (["inconclusive"], None),
    ],
)
def test_a_declared_sentence_stands_only_where_every_case_bears_it_out(verdicts, said):
    causes = [
        gain(verdict, claim="cause", group="rival", family=str(case))
        for case, verdict in enumerate(verdicts)
    ]
    conclusion = " ".join(overview(gain(), *causes).conclusions)
    assert f"On medium, {said} (gain: +0.300" in conclusion if said else "cause" not in conclusion


def test_a_users_own_inputs_are_named():
    assert (
        "take the place of the project's: heads=0:1."
        in overview(gain(overrides="heads=0:1")).method
    )


def test_every_report_leads_with_the_same_summary():
    run = Run([gain("refuted", **SMALLER), number()], PAPER)
    (row,) = (found := Overview(run)).rows
    summary = (*found.paragraphs, *found.conclusions, *row.facts.values())
    reports = (
        " ".join(terminal.closing_lines(run)),
        render_markdown(run),
        BeautifulSoup(render_html(run), "html.parser").body.text,
    )
    for report in (" ".join(text.split()) for text in reports):
        start = report[: report.index("Results:" if "Results:" in report else "Claims, on the")]
        assert [text for text in summary if text not in start] == []
