"""Whatever happens to a recorded claim turns the run red, and is named. Rounding never does."""

import json
import shutil
from dataclasses import fields
from pathlib import Path

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from harness.stats import Finding
from tests.plugin.project import REFUTED, SUPPORTED, assert_one_sentence

# A claim that reports whatever report.json holds.
REPORTS_A_FILE = """
import json
from harness.stats import Estimate

def build(fields):
    return Finding(**fields | {"parts": {n: build(p) for n, p in fields["parts"].items()}})

@pytest.mark.claim("guarded")
def test_guarded(expect):
    given = json.loads(Path("given.json").read_text())
    expect.on_heads(given["heads"])
    expect(
        build(given["finding"]),
        published=given["published"],
        ladder={choice: build(rung) for choice, rung in given["ladder"].items()},
        grid={r: {c: build(f) for c, f in row.items()} for r, row in given["grid"].items()},
        beside={
            name: Estimate(n["estimate"], n["interval"], 40, unit=n["unit"], sampled=n["sampled"])
            for name, n in given["beside"].items()
        },
    )
"""
# How each field is changed, and what the message then says.
MUTATIONS = {
    "by_template": (lambda old, _: not old, "by_template was False, is True"),
    "verdict": (lambda old, by: "inconclusive" if by > 0 else "refuted", "was SUPPORTED"),
    "estimate": (lambda old, by: old * (1 + by / 10), "was "),
    "interval": (lambda old, by: [old[0], old[1] * (1 + by / 10)], "was "),
    "n": (lambda old, by: old + 1, "n was 40, is 41"),
    "clusters": (lambda old, by: old - 1, "clusters was 40, is 39"),
    "rule": (
        lambda old, by: old.replace("above", "below") if by > 0 else f"{old}1",
        "the rule was",
    ),
    "thresholds": (lambda old, by: [old[0] * (1 + by / 100)], "thresholds was"),
    "p_for": (lambda old, by: old * 10 ** (2 * by / abs(by)), "p_for was"),
    "p_against": (lambda old, by: 0.1 if by > 0 else None, "p_against was"),
    "sampled": (lambda old, by: True, "sampled was False, is True"),
    "quantity": (lambda old, by: "loss" if by > 0 else None, "quantity was 'gain'"),
    "unit": (lambda old, by: "bits" if by > 0 else None, "unit was 'nats'"),
    "parts": (lambda old, by: old | {"extra": finding(1)}, "part 'extra' is new"),
}
# Where a finding or a number lies in the report, and how the message names that place.
PLACES = {
    ("finding",): "",
    ("finding", "parts", "x"): "part 'x': ",
    ("finding", "parts", "y", "parts", "deep"): "part 'y': part 'deep': ",
    ("ladder", "theirs"): "rung 'theirs': ",
    ("ladder", "ours", "parts", "x"): "rung 'ours': part 'x': ",
    ("grid", "padded", "zero"): "cell 'padded, zero': ",
    ("beside", "level"): "number 'level': ",
}
UNITS = st.integers(-7, 5).map(lambda exponent: 10.0**exponent)
SIZES = st.floats(1, 5) | st.floats(-5, -1)
in_one_project = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


def number(unit):
    interval = [0.2 * unit, 0.4 * unit]
    return {"estimate": 0.3 * unit, "interval": interval, "unit": "nats", "sampled": False}


def finding(unit, **parts):
    return number(unit) | {
        **{"verdict": "supported", "n": 40, "clusters": 40, "quantity": "gain", "parts": parts},
        **{"rule": "above 0.1", "thresholds": [0.1 * unit], "p_for": 1e-4, "p_against": 1.0},
        **{"reason": "it is", "by_template": False},
    }


def report(unit):
    return {
        "finding": finding(unit, x=finding(unit), y=finding(unit, deep=finding(unit))),
        "ladder": {"theirs": finding(unit), "ours": finding(unit, x=finding(unit))},
        "grid": {"padded": {"zero": finding(unit), "mean": finding(unit)}},
        "beside": {"level": number(unit)},
        "heads": "0:2,0:4",
        "published": 0.3 * unit,
    }


def rerun(project, recorded, given_):
    """Record one report, and run on the other."""
    project.claims(REPORTS_A_FILE)
    shutil.rmtree("ledger", ignore_errors=True)
    for fields_, options in ((recorded, ["--claims-update"]), (given_, [])):
        project.write("given.json", json.dumps(fields_))
        run = project.run("-p", "no:cacheprovider", *options)
    return run


def assert_red_once(run, *texts):
    (line,) = [line for line in run.outlines if line.startswith("  guarded on toy: ")]
    assert all(text in line for text in texts), line
    assert "\n".join(run.outlines).count(line.partition(": ")[2]) == 1
    assert run.ret == 1


def test_the_mutations_cover_every_field_but_those_that_explain_the_others():
    explanations = {"reason", "refuted_as", "undecided", "needed"}
    assert MUTATIONS.keys() == {field.name for field in fields(Finding)} - explanations


@pytest.mark.parametrize("field", MUTATIONS)
@settings(in_one_project, max_examples=5)
@example(place=("finding",), unit=1.0, by=1.0)
@given(place=st.sampled_from(list(PLACES)), unit=UNITS, by=SIZES)
def test_a_change_to_any_one_field_is_named(project, field, place, unit, by):
    changed = target = report(unit)
    place = place if place[0] != "beside" or field in number(unit) else ("finding",)
    for step in place:
        target = target[step]
    mutate, message = MUTATIONS[field]
    target[field] = mutate(target[field], by)
    assert_red_once(rerun(project, report(unit), changed), f": {PLACES[place]}", message)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda r: r["finding"]["parts"].pop("x"), "part 'x' is gone"),
        (lambda r: r["ladder"].pop("ours"), "rung 'ours' is gone"),
        (lambda r: r["ladder"].update(theirs=r["ladder"].pop("theirs")), "order of the rungs"),
        (lambda r: r["grid"]["padded"].pop("mean"), "cell 'padded, mean' is gone"),
        (lambda r: r["beside"].update(more=number(1)), "number 'more' is new"),
        (lambda r: r["beside"]["level"].update(estimate=9), "number 'level': was +0.3"),
        (lambda r: r.update(heads="0:4,0:2"), "heads was ['0:2', '0:4'], is ['0:4', '0:2']"),
        (lambda r: r.update(published=0.31), "the published number was 0.3, is 0.31"),
    ],
)
def test_a_change_to_what_stands_beside_the_finding_is_named(project, change, message):
    change(changed := report(1))
    assert_red_once(rerun(project, report(1), changed), message)


@settings(in_one_project, max_examples=15)
@given(UNITS, st.randoms(use_true_random=False))
def test_rounding_alone_is_green(project, unit, random):
    def jittered(text):
        return float(text) * (1 + random.uniform(-5e-6, 5e-6))

    rounded = json.loads(json.dumps(report(unit)), parse_float=jittered)
    rounded["finding"]["reason"] = "put another way"
    run = rerun(project, report(unit), rounded)
    run.stdout.fnmatch_lines(["Results: 1 as recorded. *"])
    assert run.ret == 0


STOPPABLE = """
import pytest
from harness.stats import mean

@pytest.mark.headline
@pytest.mark.parametrize("k", [1, 2])
@pytest.mark.claim("stopped")
def test_stopped(k, expect):
    expect(mean([-1, -2] * 20, range(40)).above(0))
"""
MARK, TEST, BODY = "@pytest.mark.headline", "def test_stopped", "    expect("
CONFTEST, CLAIM, MODELS = "conftest.py", "paper/test_stopped.py", "models.toml"
DROP = "[i for i in {0} if 'stopped' not in i.name]"
# Each way is a file, and what is replaced in it.
WAYS_TO_STOP = {
    "skip in the body": (CLAIM, BODY, "    pytest.skip('later'); expect("),
    "skip marker": (CLAIM, MARK, f"{MARK}\n@pytest.mark.skip"),
    "skipif marker": (CLAIM, MARK, f"{MARK}\n@pytest.mark.skipif(True, reason='')"),
    "xfail that does not run": (CLAIM, MARK, f"{MARK}\n@pytest.mark.xfail(run=False)"),
    "full marker": (CLAIM, MARK, f"{MARK}\n@pytest.mark.full"),
    "marker that is left out": (CLAIM, MARK, f"{MARK}\n@pytest.mark.rival"),
    "lost claim marker": (CLAIM, '@pytest.mark.claim("stopped")', "@pytest.mark.skip"),
    "another id": (CLAIM, '"stopped"', '"renamed"'),
    "another model": (CLAIM, '"stopped"', '"stopped", models="other"'),
    "fewer parameters": (CLAIM, "[1, 2]", "[2]"),
    "no parameters": (CLAIM, "[1, 2]", "[]"),
    "no test by its name": (CLAIM, TEST, "def stopped"),
    "early return": (CLAIM, BODY, "    return; expect("),
    "exit": (CLAIM, BODY, "    pytest.exit('enough', 0); expect("),
    "skipped module": (CLAIM, "import pytest", "import pytest; pytest.importorskip('absent')"),
    "failed import": (CLAIM, "import pytest", "import absent"),
    "module that is no test": (CLAIM, "import pytest", "import pytest; __test__ = False"),
    "deleted file": (CLAIM, None, None),
    "ignored file": (CONFTEST, "", "collect_ignore = ['paper/test_stopped.py']"),
    "ignored folder": ("pytest.ini", "[pytest]", "[pytest]\nnorecursedirs = paper"),
    "skipping hook": (
        *(CONFTEST, ""),
        "import pytest\ndef pytest_runtest_setup(item): 'stopped' in item.name and pytest.skip()",
    ),
    "dropping hook": (
        *(CONFTEST, ""),
        f"def pytest_collection_modifyitems(items): items[:] = {DROP.format('items')}",
    ),
    "late dropping hook": (
        *(CONFTEST, ""),
        f"def pytest_collection_finish(session): session.items = {DROP.format('session.items')}",
    ),
    "hook that runs nothing": (CONFTEST, "", "def pytest_runtestloop(): return True"),
    "model gone from the entries": (MODELS, "[toy]", "[renamed]"),
    "model that lost its marker": (MODELS, 'markers = ["small"] # of toy', ""),
    "model that became a series": (MODELS, "# of toy", "\ncheckpoints = ['step1']"),
}
ENTRIES = """
[toy]
id = "nobody/toy"
markers = ["small"] # of toy
[other]
id = "nobody/other"
markers = ["small"]
"""


@pytest.fixture
def recorded(project):
    def start_afresh():
        for name, text in {MODELS: ENTRIES, CLAIM: STOPPABLE, CONFTEST: ""}.items():
            project.write(name, text)
        project.write("pytest.ini", "[pytest]\nclaims_models = models.toml")

    start_afresh()
    project.finding(goes_on=SUPPORTED)
    project.write("test_ordinary.py", "def test_ordinary(): pass")
    assert project.run("--claims-update").ret == 0
    project.start_afresh = start_afresh
    return project


def stop(project, way):
    project.start_afresh()
    name, old, new = WAYS_TO_STOP[way]
    text = Path(name).read_text()
    if old is None:
        Path(name).unlink()
    else:
        assert old in text
        project.write(name, text.replace(old, new, 1))


@pytest.mark.parametrize("way", WAYS_TO_STOP)
@settings(in_one_project, max_examples=3)
@given(
    st.sampled_from(["", "claim", "small", "headline"]),
    st.sampled_from([(), (".",), ("-k", "stopped or goes_on")]),
)
def test_a_claim_that_stops_running_is_named(recorded, way, marker, more):
    stop(recorded, way)
    # It is selected by what it was recorded with, and a run that leaves out the new marker.
    marker = "small" if "lost its marker" in way else marker
    selection = f"{marker} and not rival" if marker else "not rival"
    run = recorded.run("-m", selection, *more, "--claims-markdown=report.md")
    assert run.ret != 0
    assert any("stopped 1 on toy" in line for line in run.outlines)
    assert Path("report.md").read_text().split("\n\n")[1] == "**The run failed.**"


@pytest.mark.parametrize(
    "way", ["skip marker", "skipped module", "no parameters", "model gone from the entries"]
)
def test_an_update_neither_forgets_nor_excuses_a_claim_that_was_not_judged(recorded, way):
    stop(recorded, way)
    assert recorded.run("--claims-update").ret == 1
    assert "stopped" in recorded.recorded()


@pytest.mark.parametrize("way", ["skip marker", "skipped module", "dropping hook"])
def test_workers_miss_a_claim_too(recorded, way):
    stop(recorded, way)
    run = recorded.run("-n1")
    assert run.ret == 1
    assert any("stopped 1 on toy" in line for line in run.outlines)


@pytest.mark.parametrize("path", [f"{CLAIM}::test_stopped", "--pyargs paper.test_stopped"])
def test_a_case_is_missed_however_its_test_is_named(recorded, path):
    stop(recorded, "fewer parameters")
    recorded.write("paper/__init__.py", "")
    run = recorded.run(*path.split(), "-opythonpath=.")
    run.assert_outcomes(xfailed=2, failed=2)


def test_other_hooks_need_not_cope_with_what_stands_for_a_missing_claim(recorded):
    stop(recorded, "deleted file")
    hook = "def pytest_collection_modifyitems(items): items.sort(key=lambda i: i.module.__name__)"
    recorded.write(CONFTEST, hook)
    assert [recorded.run(*options).ret for options in ([], ["--claims-update"], [])] == [1, 0, 0]


def test_a_claim_that_lost_the_marker_that_ci_selects_is_missed(recorded):
    recorded.write(CLAIM, STOPPABLE.replace(MARK, ""))
    run = recorded.run("-m", "headline or not claim")
    run.stdout.fnmatch_lines(["  stopped 1 on toy: *its markers were headline, small, toy and *"])
    assert run.ret == 1
    assert recorded.run("--claims-update").ret == 0
    assert recorded.run("-m", "headline or not claim").ret == 0


@pytest.mark.parametrize("way", ["skip marker", "skipped module", "model gone from the entries"])
@pytest.mark.parametrize("selection", [("-k", "goes_on and other"), ("test_ordinary.py",)])
def test_a_claim_that_the_run_did_not_select_is_not_missed(recorded, way, selection):
    stop(recorded, way)
    assert recorded.run(*selection).ret == 0


def test_an_opt_in_that_was_not_asked_for_is_not_missed(recorded):
    recorded.write(MODELS, ENTRIES.replace("# of toy", "\nopt_in = true"))
    assert recorded.run().ret == 0


def test_a_model_that_never_was_an_entry_is_not_missed(recorded):
    recorded.write("mine.toml", '[mine]\nid = "nobody/mine"')
    for option in ("--claims-models=mine.toml", "--claims-model=distilgpt2"):
        assert recorded.run(option, "--claims-update").ret == 0
    assert recorded.run().ret == 0


def test_with_every_claim_gone_the_ledger_alone_turns_the_run_red(empty_project):
    empty_project.finding(a=REFUTED)
    empty_project.run("-m", "gpt2_small", "--claims-update")
    empty_project.claims("def test_ordinary(): pass")
    empty_project.run().assert_outcomes(passed=1, failed=1)


@pytest.mark.parametrize(
    ("arguments", "why"),
    [((), "it takes a GPU"), (("-k", "ordinary", "--claims-full"), "the run selected none")],
)
def test_a_run_that_judges_nothing_fails_and_says_why(project, arguments, why):
    project.claims("""
        @pytest.mark.claim("a")
        def test_a(expect): pytest.skip("it takes a GPU")
        def test_ordinary(): pass
    """)
    run = project.run(*arguments)
    assert_one_sentence(run, f"The run failed. No claim was judged: {why}.")
    assert run.ret == 1
    assert project.run("-k", "ordinary").ret == 0


@pytest.mark.parametrize("keeps_a_ledger", ["has one", "names one", "in CI"])
def test_support_needs_an_entry_too_unless_the_run_explores(project, monkeypatch, keeps_a_ledger):
    project.finding(old=SUPPORTED)
    options = ["--claims-ledger=empty"] * (keeps_a_ledger == "names one")
    Path("empty").mkdir()
    if keeps_a_ledger == "has one":
        project.run("--claims-update")
    if keeps_a_ledger == "in CI":
        monkeypatch.setenv("CI", "true")
    project.finding(old=SUPPORTED, new=SUPPORTED)
    assert_one_sentence(project.run(*options), "SUPPORTED new on toy: *It has no ledger entry*")
    assert project.run(*options, "--claims-model=toy").ret == 0


def test_a_change_names_every_module_that_the_claim_reached(project):
    project.write("pytest.ini", "[pytest]\nclaims_models = models.toml\npythonpath = .")
    project.write("conftest.py", "import pytest\n@pytest.fixture\ndef shift(): return 0")
    project.write("helpers/deep.py", "BASE = 1")
    project.write("margins.py", "from helpers.deep import BASE\nCENTRE = BASE")
    project.write("unused.py", "")
    project.claims("""
        from margins import CENTRE
        @pytest.mark.claim("a")
        def test_a(shift, expect): expect(around(CENTRE + shift))
    """)
    project.spawn("--claims-update")
    project.write("conftest.py", "import pytest\n@pytest.fixture\ndef shift(): return 1")
    project.write("helpers/deep.py", "BASE = 2")
    project.write("unused.py", "CENTRE = 5")
    project.spawn().stdout.fnmatch_lines(["*; inputs that differ: conftest.py, helpers/deep.py"])


def test_an_effect_of_zero_may_be_rounded_otherwise_under_the_sign_rule(project):
    def zero(noise):
        nothing = {"estimate": noise, "interval": [noise - 1e-7, noise + 1e-7]}
        return report(1) | {"finding": finding(1) | nothing | {"thresholds": [0, 0.1]}}

    assert rerun(project, zero(1e-8), zero(-5e-8)).ret == 0


def test_a_sampled_estimate_outside_its_own_interval_is_as_recorded(project):
    outside = finding(1) | {"estimate": -0.02, "interval": [0, 0], "sampled": True}
    assert rerun(project, *[report(1) | {"finding": outside}] * 2).ret == 0
