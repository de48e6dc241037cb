from harness.reporting import terminal
from harness.reporting.result import Number, Run, Rung
from tests.support.sample_results import finding, result, run_saying


def test_a_verdict_line_says_what_was_measured_and_lists_the_parts():
    measured = result(
        ablation="zero",
        quantity="gain",
        unit="logits",
        parts={"x": finding("refuted", -0.3, quantity="lead")},
        heads=("0:2", "0:4"),
        beside={"layer": Number(11), "entropy": Number(2.0, (1.0, 3.0), "nats"), "by": "hand"},
    )
    assert terminal.verdict_lines(measured) == [
        "SUPPORTED      gain zero on medium: gain = +0.300 [+0.200, +0.400] logits, n=40: "
        "its reason",
        "               - x: REFUTED, lead = -0.300 [-0.400, -0.200]",
        "               heads: 0:2+0:4; layer: 11; entropy: +2.000 [+1.000, +3.000] nats; by: hand",
    ]


def test_of_many_parts_those_that_decide_are_listed():
    parts = {f"part {n}": finding("refuted" if n == 30 else "supported") for n in range(40)}
    _, first, *_, last = terminal.verdict_lines(result("refuted", parts=parts))
    assert "part 30: REFUTED" in first
    assert "and 34 more parts" in last


def test_a_ladder_points_at_the_choice_that_turns_the_verdict():
    ladder = (Rung("as published", finding()), Rung("true zero", finding("refuted")))
    lines = terminal.closing_lines(Run([result(ladder=ladder, turns_at=("true zero",))]))
    (turn,) = [line for line in lines if "REFUTED <-" in line]
    assert turn.startswith("true zero")


def test_a_name_that_looks_like_a_number_stays_as_typed():
    assert "1.50     007      SUPPORTED" in terminal.closing_lines(
        Run([result(claim="1.50", model="007")])
    )


def test_users_text_cannot_act_on_the_terminal():
    run = run_saying("\x1b[2J\r\n巴黎")
    lines = [*terminal.closing_lines(run), *terminal.verdict_lines(run.results[0])]
    assert all(line.isprintable() for line in lines)
    assert r"\x1b[2J\r\n巴黎" in lines[-1]
