"""A name that matches nothing is a usage error, and users' text stays text on the terminal."""

from pathlib import Path

import pytest

from tests.plugin.project import READS_OPTIONS, SUPPORTED, assert_one_sentence

USAGE_ERROR = pytest.ExitCode.USAGE_ERROR
ESCAPE = "\x1b[2J"


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("--claims-ledger=legder", "There is no ledger folder *legder; the nearest is 'ledger'; *"),
        ("--claims-baseline=tyo", "Nothing is recorded for 'tyo' in *; the nearest is 'toy'."),
    ],
)
def test_a_misspelt_ledger_or_baseline(project, option, message):
    project.finding(a=SUPPORTED)
    project.run("--claims-update")
    run = project.run(option)
    assert_one_sentence(run, f"ERROR: {message}")
    assert run.ret == USAGE_ERROR


@pytest.mark.parametrize("workers", ["-n0", "-n1"])
def test_a_misspelt_model_in_a_marker(project, workers):
    project.claims('@pytest.mark.claim("a", models=["toy", "tyo"])\ndef test_a(expect): 0')
    run = project.run(workers)
    assert_one_sentence(run, "test_a: no model entry answers to 'tyo'; the nearest is 'toy'.")
    assert run.ret == USAGE_ERROR


def test_the_projects_models_stay_known_beside_the_users_own_entries(project):
    project.claims('@pytest.mark.claim("b", models="toy")\ndef test_b(expect): 0', "test_tied.py")
    project.finding(a=SUPPORTED)
    project.write("mine.toml", '[mine]\nid = "nobody/mine"')
    project.run("--claims-models=mine.toml").assert_outcomes(passed=1)


@pytest.mark.parametrize("workers", ["-n0", "-n1"])
@pytest.mark.parametrize(
    ("conftest", "option", "message"),
    [
        ("", "--claims-heads=0:1", "--claims-heads."),
        (READS_OPTIONS, "--claims-probes=fact=a.csv", "* fact; the nearest is '* facts'."),
    ],
    ids=["heads", "probes"],
)
def test_an_option_that_no_claim_reads(project, workers, conftest, option, message):
    project.finding(a=SUPPORTED)
    project.write("conftest.py", conftest)
    run = project.run(option, workers, "--claims-update")
    assert_one_sentence(run, f"The run failed. No claim of this run reads {message}")
    assert run.ret == USAGE_ERROR
    assert not Path("ledger").exists()


@pytest.mark.parametrize(
    "read",
    [
        "probes['mine']",
        "dict(probes)",
        "{} | probes",
        "[*probes.items()]",
        "probes.copy()",
        "[*probes.values()]",
        "probes.get('mine')",
    ],
)
def test_any_way_of_reading_the_probes_counts(project, read):
    project.claims(f"""
        @pytest.mark.claim("a")
        def test_a(claims_settings, expect):
            probes = claims_settings.probes
            assert {read}
            expect(around(1))
    """)
    assert project.run("--claims-probes=mine=a.csv").ret == 0


@pytest.mark.parametrize(
    "body",
    [
        "expect(around(-1).noting(TEXT).named(TEXT, TEXT), beside={TEXT: TEXT})",
        "pytest.skip(TEXT)",
        "raise ValueError(TEXT)",
        "raise harness.InputError(TEXT)",
        "harness.load_probes(TEXT)",
    ],
)
def test_a_claims_text_cannot_act_on_the_terminal(project, body):
    project.write(
        "models.toml", '["toy\\u001b[2J"]\nid = "a/b"\n["big\\u001b"]\nid="a/c"\nopt_in=true'
    )
    project.claims(f"""
        TEXT = {ESCAPE!r}
        @pytest.mark.parametrize("family", [TEXT])
        @pytest.mark.claim(TEXT, section=TEXT)
        def test_a(family, expect): {body}
    """)
    runs = [project.run("-vv", "-rA", *more) for more in ([], ["--claims-update"])]
    project.claims("")
    for run in [*runs, project.run("-vv", "-rA")]:
        assert "\x1b" not in "".join(run.outlines + run.errlines)
    assert r"\x1b[2J" in "".join(runs[0].outlines)


@pytest.mark.parametrize("name", ["models", "ledger", "baseline", "heads", "probes", "json"])
def test_an_options_text_cannot_act_on_the_terminal(project, name):
    project.finding(a=SUPPORTED)
    run = project.run(f"--claims-{name}={ESCAPE}")
    printed = "".join(run.outlines + run.errlines)
    assert "\x1b" not in printed and r"\x1b[2J" in printed
