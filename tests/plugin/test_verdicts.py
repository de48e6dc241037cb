"""From what a claim finds, and what the ledger says, to an outcome and an exit status."""

import pytest

from harness.stats.wording import signed
from tests.plugin.project import INCONCLUSIVE, REFUTED, SUPPORTED, assert_one_sentence


@pytest.mark.parametrize(
    ("recorded", "found", "word", "outcome", "status"),
    [
        (None, SUPPORTED, "SUPPORTED", "passed", 0),
        (SUPPORTED, SUPPORTED, "SUPPORTED", "passed", 0),
        (REFUTED, REFUTED, "REFUTED", "xfailed", 0),
        (INCONCLUSIVE, INCONCLUSIVE, "INCONCLUSIVE", "xfailed", 0),
        (None, REFUTED, "REFUTED", "failed", 1),
        (None, INCONCLUSIVE, "INCONCLUSIVE", "failed", 1),
        (SUPPORTED, REFUTED, "CHANGED", "failed", 1),
        (REFUTED, SUPPORTED, "CHANGED", "failed", 1),
        (INCONCLUSIVE, REFUTED, "CHANGED", "failed", 1),
        (SUPPORTED, SUPPORTED + 0.1, "CHANGED", "failed", 1),
        (SUPPORTED, SUPPORTED + 1e-4, "SUPPORTED", "passed", 0),
    ],
)
def test_outcome(project, recorded, found, word, outcome, status):
    if recorded is not None:
        project.finding(a=recorded)
        project.run("--claims-update")
    project.finding(a=found)
    run = project.run()
    run.stdout.fnmatch_lines([f"{word:<14} a on toy: {signed(found)} [[]*], n=40: *"])
    run.assert_outcomes(**{outcome: 1})
    assert run.ret == status


@pytest.mark.parametrize(("check", "recorded"), [(True, ["a", "b"]), (False, ["b"])])
def test_a_claim_may_hold_subtests(project, check, recorded):
    project.finding(b=SUPPORTED)
    source = f"""
        @pytest.mark.claim("a")
        def test_a(subtests, expect):
            with subtests.test("its data"):
                assert {check}
            expect(around(1))
    """
    project.claims(source, "test_subtests.py")
    assert (project.run("--claims-update").ret == 0) == check
    assert list(project.recorded()) == recorded


def test_runxfail_fails_what_is_not_supported(project):
    project.finding(a=SUPPORTED, b=REFUTED, c=INCONCLUSIVE)
    project.run("--claims-update")
    project.run("--runxfail").assert_outcomes(passed=1, failed=2)


def test_a_change_shows_old_new_and_the_input_that_differs(project):
    source = '@pytest.mark.claim("a")\ndef test_a(expect):\n    expect(around({}))'
    project.claims(source.format(SUPPORTED))
    project.run("--claims-update")
    project.claims(source.format(REFUTED))
    change = "was SUPPORTED +1 [[]*], is REFUTED -1 [[]*]; inputs that differ: claim"
    project.run().stdout.fnmatch_lines(["CHANGED against the ledger", f"  a on toy: {change}"])


@pytest.mark.parametrize("marker", ["", "@pytest.mark.xfail"])
@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("assert 1 == 2", "AssertionError: assert 1 == 2"),
        ("1 / 0", "ZeroDivisionError: *"),
        ("expect(around(float('nan')))", "*finite*"),
        ("expect(Finding('refuted', float('nan'), None, 1, '', ''))", "*cannot hold nan."),
        ("pass", "The claim ended without calling expect."),
        ("expect(True)", "A claim calls expect once, with a finding *"),
        ("expect(around(1)); expect(around(1))", "A claim calls expect once, *"),
        ("expect(around(-1)); 1 / 0", "ZeroDivisionError: *"),
        ("expect(around(1), plots=[object()])", "*must be a Null, HeatMap, *"),
        ("expect(Finding('error', None, None, 0, 'it broke', ''))", "it broke"),
        ("expect(around(1), ladder={'a': 1})", "Each rung of a ladder is a finding*"),
        ("expect(around(1), beside=[1])", "A value beside a verdict needs a name*"),
        ("pytest.xfail('known')", "*known"),
    ],
)
def test_a_crash_is_an_error_and_is_never_recorded(project, marker, body, reason):
    project.finding(a=REFUTED)
    project.run("--claims-update")
    project.claims(f'{marker}\n@pytest.mark.claim("a")\ndef test_a(expect):\n    {body}')
    run = project.run("--claims-update")
    run.stdout.fnmatch_lines([f"ERROR * a on toy: {reason}", "Claims: 0 supported, *1 error."])
    assert run.ret == 1
    assert project.recorded() == {"a": "refuted"}


@pytest.mark.parametrize("strict", [False, True])
@pytest.mark.parametrize(("found", "outcome"), [(SUPPORTED, "passed"), (REFUTED, "failed")])
def test_an_xfail_marker_changes_no_outcome(project, strict, found, outcome):
    project.finding(a=SUPPORTED)
    project.run("--claims-update")
    project.claims(f"""
        @pytest.mark.xfail(strict={strict})
        @pytest.mark.claim("a")
        def test_a(expect):
            expect(around({found}))
    """)
    project.run().assert_outcomes(**{outcome: 1})


@pytest.mark.parametrize(
    "body",
    [
        "pytest.skip('give it --claims-paper-data')",
        "expect(Finding('not-run', None, None, 0, 'give it --claims-paper-data', ''))",
    ],
)
def test_a_skipped_claim_is_not_run_and_says_why(project, body):
    project.claims(f'@pytest.mark.claim("a")\ndef test_a(expect):\n    {body}')
    run = project.run()
    run.stdout.fnmatch_lines(["NOT RUN", "  a on toy: give it --claims-paper-data"])
    run.assert_outcomes(skipped=1)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ('@pytest.mark.claim("a")\ndef test_a(): pass', "test_a is a claim, so it needs expect."),
        ("@pytest.mark.claim\ndef test_a(expect): pass", "test_a: a claim marker takes an id*"),
        ('@pytest.mark.claim("")\ndef test_a(expect): pass', "test_a: a claim marker takes an id*"),
        ("def test_a(expect): pass", "fixture 'expect' not found; only a test marked *"),
        (
            'pytestmark = pytest.mark.claim("a")\ndef test_a(expect): 0\ndef test_b(expect): 0',
            "*test_a[[]toy] and *test_b[[]toy] make the same claim.",
        ),
    ],
)
def test_a_malformed_claim_is_explained(project, source, message):
    project.claims(source)
    run = project.run()
    run.stdout.fnmatch_lines([f"*{message}"])
    assert run.ret != 0


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("--claims-heads=0-2", "'0-2' is not a head*"),
        ("--claims-probes=facts", "--claims-probes takes FAMILY=FILE *"),
        ("--claims-drift=flips", "--claims-drift takes any or verdict, not 'flips'."),
        ("--claims-memory=0", "--claims-memory takes a number of megabytes, not '0'."),
        ("--claims-memory=2GB", "--claims-memory takes a number of megabytes, not '2GB'."),
        ("--claims-models=absent.toml", "Cannot read the model entries in *absent.toml*"),
    ],
)
def test_a_wrong_option_is_explained(project, option, message):
    assert_one_sentence(project.run(option), f"ERROR: {message}")
