import pytest

from harness.reporting import terminal, wording
from harness.reporting.result import Rung
from tests.support.sample_results import finding, result, saying


def test_a_verdict_line_has_estimate_interval_and_reason():
    changed = result(ablation="zero", change="was REFUTED", beside={"heads": "0:2", "LD": "+1"})
    assert terminal.verdict_lines(changed) == [
        "CHANGED      gain zero on medium: +0.300 [+0.200, +0.400], n=40: its reason",
        "             was REFUTED",
        "             heads 0:2; LD +1",
    ]


@pytest.mark.parametrize(
    ("numbers", "text"),
    [
        ((None,), "no estimate"),
        ((-1e-9, (-0.2, 0.2)), "+0.000 [-0.200, +0.200]"),
        ((0.0012, (0.0004, 0.002)), "+0.0012 [+0.0004, +0.0020]"),
    ],
)
def test_estimates(numbers, text):
    assert wording.estimate(*numbers) == text


def test_a_ladder_points_at_the_choice_that_turns_the_verdict():
    ladder = (Rung("as published", finding()), Rung("true zero", finding("refuted")))
    lines = terminal.closing_lines([result(ladder=ladder, turns_at=("true zero",))])
    (turn,) = [line for line in lines if line.endswith("<- turns here")]
    assert turn.startswith("true zero")


def test_a_name_that_looks_like_a_number_stays_as_typed():
    assert "1.50     007      SUPPORTED" in terminal.closing_lines(
        [result(claim="1.50", model="007")]
    )


def test_users_text_cannot_act_on_the_terminal():
    results = saying("\x1b[2J\r\n巴黎")
    lines = [*terminal.closing_lines(results), *terminal.verdict_lines(results[0])]
    assert all(line.isprintable() for line in lines)
    assert r"\x1b[2J\r\n巴黎" in lines[-1]
