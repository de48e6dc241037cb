"""The terminal, the JUnit file and the JSON report of a whole run."""

import shlex
from xml.etree import ElementTree

import pytest

from tests.plugin.project import READS_OPTIONS, REFUTED, SUPPORTED
from tests.support.floats import near

VERDICT_LINES = [
    "SUPPORTED      a on toy: +1.000 [+0.808, +1.192], n=40: the interval is above 0",
    "REFUTED        b on toy: -1.000 [-1.192, -0.808], n=40: "
    "the value has the opposite sign: its whole interval is below 0",
]
CLOSING = [
    "claim    model    verdict",
    "-------  -------  ---------",
    "a        toy      SUPPORTED",
    "b        toy      REFUTED",
    "",
    "Claims: 1 supported, 1 refuted, 0 inconclusive.",
    'Results: 2 as recorded. Exit status 0 means "as recorded", not "the paper holds".',
]


@pytest.mark.parametrize("workers", ["-n0", "-n2"])
@pytest.mark.parametrize("verbosity", [-1, 0, 1])
def test_each_verdict_has_a_line_and_the_table_comes_last(project, workers, verbosity):
    project.finding(a=SUPPORTED, b=REFUTED)
    project.write("test_ordinary.py", "def test_ordinary(): pass")
    project.run("--claims-update")
    lines = project.run(workers, f"--verbosity={verbosity}").outlines
    assert [lines.count(line) for line in VERDICT_LINES] == [1, 1]
    assert lines[-len(CLOSING) - 1 : -1] == CLOSING


def test_headline_claims_run_first_and_model_by_model(project):
    project.write("models.toml", '[toy]\nid = "nobody/toy"\n[other]\nid = "nobody/other"')
    project.claims("""
        @pytest.mark.claim("minor")
        def test_minor(expect):
            expect(around(1))

        @pytest.mark.headline
        @pytest.mark.parametrize("family", ["x", "y"])
        @pytest.mark.claim("main")
        def test_main(family, expect):
            expect(around(1))
    """)
    order = ["main x on toy", "main y on toy", "main x on other", "minor on toy", "minor on other"]
    project.run().stdout.fnmatch_lines([f"SUPPORTED * {name}: *" for name in order])


def test_a_run_that_is_cut_short_says_so(project):
    project.finding(a=REFUTED, b=SUPPORTED)
    project.run("-x").stdout.fnmatch_lines(["*The run was cut short*"])
    project.run().stdout.no_fnmatch_line("*The run was cut short*")


@pytest.mark.parametrize("verbosity", [0, 1])
def test_a_slow_claim_shows_its_progress(project, monkeypatch, verbosity):
    monkeypatch.setattr("harness.plugin.heartbeat.FIRST_SECONDS", 0.01)
    monkeypatch.setattr("harness.plugin.heartbeat.EVERY_SECONDS", 0.01)
    project.claims("""
        import threading
        from harness.plugin.hooks import HOOKS

        @pytest.mark.claim("slow")
        def test_slow(pytestconfig, monkeypatch, expect):
            pytestconfig.stash[HOOKS].suite().heartbeat.advance(1200, 5000)
            write, beats = os.write, threading.Semaphore(0)
            monkeypatch.setattr(os, "write", lambda *both: (write(*both), beats.release()))
            assert beats.acquire(timeout=60) and beats.acquire(timeout=60)
            expect(around(1))

        @pytest.mark.claim("next")
        def test_next(expect):
            expect(around(1))
    """)
    run = project.run(f"--verbosity={verbosity}")
    step, left = "1,200 of 5,000 measurements in this step", "1 more claim to go"
    run.stderr.fnmatch_lines([f"...            slow on toy: * s, {step}; {left}*"])


def test_junit_carries_the_verdict(project):
    project.finding(a=REFUTED)
    project.run("--claims-update", "--junitxml=junit.xml")
    (case,) = ElementTree.parse("junit.xml").iter("testcase")
    properties = {pair.get("name"): pair.get("value") for pair in case.iter("property")}
    assert {"claim": "a", "model": "toy", "verdict": "refuted"}.items() <= properties.items()
    assert case.find("skipped").get("type") == "pytest.xfail"


def test_json_describes_the_claim(project):
    project.claims('''
        @pytest.mark.replication
        @pytest.mark.parametrize(("ablation", "family", "k"), [("zero", "facts", 3)])
        @pytest.mark.claim("a", section="5.1", paper_model="another")
        def test_a(ablation, family, k, expect):
            """It holds
            up.

            This is not part of the statement."""
            expect(around(1), published=np.float32(0.5), beside={"LD": np.float32(2)})
    ''')
    expected = {
        **{"claim": "a", "model": "toy", "ablation": "zero", "family": "facts", "variant": "3"},
        **{"verdict": "supported", "n": 40, "reason": "the interval is above 0", "published": 0.5},
        **{"statement": "It holds up.", "section": "5.1", "group": "replication"},
        **{"extension": True, "estimate": pytest.approx(1)},
    }
    (result,) = project.results()
    assert {name: result[name] for name in expected} == near(expected)
    assert result["beside"]["LD"]["estimate"] == pytest.approx(2)


def test_json_says_what_was_measured(measuring):
    measuring.results("-k", "zero")
    provenance = measuring.read("report.json")["provenance"]
    assert list(provenance["weights"]) == ["toy"]
    assert [file.partition("@")[0] for file in provenance["probes"]] == ["sums.csv"]
    assert provenance["device"][0].endswith("float32")
    assert "torch" in " ".join(provenance["versions"])


def test_the_probe_check_names_bad_probes_and_a_model_at_chance(measuring):
    measuring.run().stdout.fnmatch_lines(
        ["Probe check", "  sums.csv: toy is not shown to beat chance on the 32 items measured."]
    )
    measuring.write("sums.csv", "prompt,target,foil\nOne is,Paris,Rome\nTwo is,Paris,Rome")
    measuring.run().stdout.fnmatch_lines(["Probe check", "  sums.csv: Every row has the same *"])


@pytest.mark.parametrize("folder", ["plain", "it's [a] $modèl::1"])
def test_the_rerun_command_reruns_that_one_claim(project, monkeypatch, folder):
    project.finding("paper/test_one.py", a=SUPPORTED, ab=REFUTED)
    (project.root / "paper" / folder).mkdir()
    monkeypatch.chdir("paper")
    options = ["--claims-model", folder, "--claims-model=toy", "--claims-heads=0:1"]
    report = "--claims-json=../report.json"
    project.write("conftest.py", READS_OPTIONS)
    results = project.results(*options, "--claims-full", report)
    assert len(results) == 4
    for result in results:
        program, *arguments = shlex.split(result["command"])
        (again,) = project.results(*arguments, report)
        assert program == "pytest"
        assert again | {"order": 0} == near(result | {"order": 0})
