import pytest

from harness.paper import Group, Paper
from harness.reporting import summary
from harness.reporting.result import Run, Rung
from tests.support.sample_results import finding, result


@pytest.mark.parametrize(
    ("verdicts", "text", "letter"),
    [
        (["supported", "supported"], "SUPPORTED", "S"),
        (["supported", "refuted", "inconclusive"], "REFUTED (1/3)", "R"),
        (["supported", "inconclusive"], "INCONCLUSIVE (1/2)", "I"),
        (["refuted", "error"], "ERROR", "E"),
        (["not-applicable", "supported"], "SUPPORTED (1/2)", "S"),
        (["not-applicable", "not-applicable"], "NOT APPLICABLE", "N"),
        (["not-run", "not-run"], "NOT RUN", "-"),
    ],
)
def test_a_cell_is_supported_only_if_every_family_is(verdicts, text, letter):
    cell = summary.Cell([result(verdict, family=str(n)) for n, verdict in enumerate(verdicts)])
    assert (str(cell), cell.letter) == (text, letter)


def test_a_family_that_did_not_run_is_no_support():
    cell = summary.Cell([result(family="a"), result("not-run", family="b")])
    assert cell.verdict != "supported"


def test_a_change_shows_in_its_cell():
    cell = summary.Cell([result(change="was REFUTED")])
    assert (str(cell), cell.letter) == ("SUPPORTED CHANGED", "S!")


def test_reading_order_is_by_group_and_then_by_section():
    expected = [
        result(group="headline", section="5.2"),
        result(group="headline", section="5.10", order=1),
        result(group="headline", section="5.10", order=2),
        result(group="other", section="1"),
        result(group="replication"),
    ]
    assert [(r.group, r.section, r.order) for r in Run(expected[::-1]).results] == [
        (r.group, r.section, r.order) for r in expected
    ]


def test_tables_keep_claims_numbers_and_extensions_apart():
    claims, numbers, by_model = summary.tables(
        Run(
            [
                result(ablation="zero"),
                result("refuted", ablation="mean"),
                result("inconclusive", ablation="zero", model="small", extension=True),
                result("not-run", ablation="zero", model="large", extension=True),
                result(claim="table-1", group="replication"),
                result("not-run", claim="old", ledger="gone"),
            ]
        )
    )
    assert claims.header == ["claim", "model", "zero", "mean"]
    assert claims.rows == [["gain", "medium", "SUPPORTED", "REFUTED"]]
    assert numbers.rows == [["table-1", "medium", "SUPPORTED"]]
    assert by_model.header == ["claim", "ablation", "medium", "small"]
    assert by_model.rows == [["gain", "zero mean", "S R *", "I -"]]


def test_a_run_on_another_model_alone_is_shown_as_an_extension():
    (table,) = summary.tables(Run([result(model="mine", extension=True)]))
    assert table.title == "Extensions to another model"


def test_a_paper_chooses_its_own_groups_and_columns():
    paper = Paper(columns="method", groups=(Group("tables", "Its tables", replicates=True),))
    results = [
        result(claim="table-1", group="tables"),
        result(parameters={"method": "patch"}, ablation="zero"),
        result("refuted", parameters={"method": "erase"}, ablation="zero"),
    ]
    claims, numbers = summary.tables(Run(results, paper))
    assert claims.header == ["claim", "model", "patch", "erase"]
    assert numbers.rows == [["table-1", "medium", "SUPPORTED"]]


def test_flips_are_listed_first_and_tolerated_drift_apart():
    results = [
        result(claim="drifted", ledger="drifted", change="a"),
        result(claim="moved", ledger="changed", change="b"),
        result(claim="flipped", ledger="changed", change="c", flipped=True),
    ]
    assert list(summary.change_lines(results).values()) == [
        ["flipped on medium: c", "moved on medium: b"],
        ["drifted on medium: a"],
    ]


def test_notes_name_each_cause_once():
    results = [result("error", family=name, reason="broken", warnings=("few",)) for name in "xyz"]
    assert summary.notes(Run(results)) == {
        "Probe check": ["few"],
        "Errors, which are no verdicts": ["gain x on medium and 2 more: broken"],
    }


def test_counts_keep_verdicts_apart_from_the_ledger():
    results = [
        result(claim="a", ledger="changed"),
        result("refuted", claim="b", ledger="as recorded"),
        result("error", claim="c"),
        result("not-run", claim="d", ledger="gone", change="it is gone"),
    ]
    claims, standing = summary.counts(Run(results))
    assert claims == "Claims: 1 supported, 1 refuted, 0 inconclusive, 1 error."
    assert standing.startswith("Results: 1 changed, 1 as recorded, 1 in error, 1 gone.")


def test_counts_are_of_claims_under_the_papers_own_procedure_with_extensions_apart():
    results = [
        result("refuted", ablation="mean"),
        *(result(ablation="zero", family=family) for family in "abc"),
        *(result("refuted", ablation="zero", model=name, extension=True) for name in "xy"),
        result("refuted", claim="table-1", group="replication"),
    ]
    assert summary.counts(Run(results, Paper(own_column="zero")))[:2] == [
        "Claims on the paper's own models, with zero ablation: "
        "1 supported, 0 refuted, 0 inconclusive.",
        "Extensions to other models, with zero ablation: 0 supported, 2 refuted, 0 inconclusive.",
    ]


def test_counts_say_which_inconclusive_results_are_ties():
    kinds = {"a": "tie", "b": "short-of-data", "c": "short-of-data"}
    results = [result("inconclusive", claim=name, undecided=kind) for name, kind in kinds.items()]
    assert summary.counts(Run(results))[0].endswith("3 inconclusive (1 tie, 2 short of data).")


def test_a_case_on_its_own_has_a_row_and_no_part_in_the_joint_verdict():
    results = [
        result(family="facts"),
        result("refuted", family="human", markers=("on_its_own",)),
        result("not-run", family="unasked", markers=("on_its_own",)),
    ]
    (table,) = summary.tables(Run(results))
    assert table.rows == [["gain", "medium", "SUPPORTED"], ["gain (human)", "medium", "REFUTED"]]


def test_each_group_of_numbers_is_counted_apart_and_without_its_ladders():
    groups = (Group("printed", "Printed", True), Group("filed", "In files", True))
    results = [
        result(group="printed"),
        result("refuted", group="printed"),
        result(group="printed", ladder=(Rung("first", finding()),)),
        result(group="filed"),
    ]
    assert summary.notes(Run(results, Paper(groups=groups))) == {
        "Numbers that reproduce": ["Printed: 1 of 2", "In files: 1 of 1"]
    }
