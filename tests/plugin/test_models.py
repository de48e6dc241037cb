"""Which models a claim runs on, and how they are opened."""

import shutil
from pathlib import Path

import pytest

from tests.plugin.project import REFUTED, SUPPORTED, assert_one_sentence
from tests.support import tiny
from tests.support.floats import near

ENTRIES = """
[toy]
id = "nobody/toy"
markers = ["small"]

[huge-1b]
id = "nobody/huge"
markers = ["huge"]
opt_in = true
"""
SERIES = """
@pytest.mark.claim("series")
def test_series(checkpoints, expect):
    probes = harness.load_probes("sums.csv")
    scores = {
        f"step {step}": float(model.measure(probes, [harness.Intact()])[0].entropy.mean())
        for step, model in checkpoints.items()
    }
    loaded = sum(model._loaded is not None for model in checkpoints.values())
    expect(around(1), beside=scores | {"loaded": loaded})
"""


def verdicts(results):
    return {result["model"]: result["verdict"] for result in results}


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ((), {"toy": "supported", "huge-1b": "not-run"}),
        (("-m", "small"), {"toy": "supported"}),
        (("-m", "not small"), {"huge-1b": "not-run"}),
        (("-m", "claim or not(huge)"), {"toy": "supported", "huge-1b": "not-run"}),
        (("-m", "huge"), {"huge-1b": "supported"}),
        (("-m", "not small and huge_1b"), {"huge-1b": "supported"}),
        (("--claims-model=huge-1b",), {"huge-1b": "supported"}),
        (("--claims-model=nobody/toy", "--claims-model=toy"), {"toy": "supported"}),
        (("--claims-model=somebody/new",), {"somebody/new": "supported"}),
    ],
)
def test_choosing_models(project, arguments, expected):
    project.write("models.toml", ENTRIES)
    project.finding(a=SUPPORTED)
    assert verdicts(project.results("--strict-markers", *arguments)) == expected


def test_an_opt_in_model_is_not_run_and_names_its_flag(project):
    project.write("models.toml", ENTRIES)
    project.finding(a=SUPPORTED, b=SUPPORTED)
    run = project.run("--claims-update")
    note = "  a on huge-1b and 1 more: huge-1b is opt-in; run it with -m huge"
    run.stdout.fnmatch_lines(["NOT RUN", note])
    run.assert_outcomes(passed=2, skipped=2)
    assert [file.name for file in (project.root / "ledger").iterdir()] == ["toy.json"]


def test_a_claim_tied_to_a_model_is_left_out_for_others(project):
    project.write("models.toml", ENTRIES)
    project.claims('@pytest.mark.claim("a", models="small")\ndef test_a(expect): expect(around(1))')
    (project.root / "small").mkdir()
    assert verdicts(project.results()) == {"toy": "supported"}
    assert project.results("--claims-model=small") == []
    project.run("--collect-only", "-q").stdout.fnmatch_lines(["1 test collected *"])
    project.run("--claims-model=small").assert_outcomes(deselected=1)


def test_each_folder_has_a_name_and_a_ledger_of_its_own(project):
    folders = ["one/best", "two/best", "one--best", "../best", "./toy", "full", "skip", "a b&é"]
    for folder in folders:
        (project.root / folder).mkdir(parents=True)
    project.finding(a=REFUTED)
    options = [f"--claims-model={name}" for name in ("toy", *folders)]
    project.run("--claims-update", *options).assert_outcomes(xfailed=9)
    assert len(list((project.root / "ledger").iterdir())) == 9


def test_a_folder_meets_its_record_however_it_is_typed(project, monkeypatch):
    project.finding(a=REFUTED)
    (project.root / "models/mine").mkdir(parents=True)
    project.run("--claims-update", "--claims-model", "models/mine/")
    monkeypatch.chdir("models")
    project.run("..", "--claims-model", "mine").assert_outcomes(xfailed=1)


def test_a_folder_elsewhere_never_moves_the_ledger(project, tmp_path):
    project.finding(a=SUPPORTED)
    (elsewhere := tmp_path / "elsewhere").mkdir()
    run = project.run("--claims-model", elsewhere, "--claims-update")
    assert_one_sentence(
        run, f"ERROR: pytest took * for a test path*; write --claims-model={elsewhere}"
    )
    assert project.run(".", "--claims-model", elsewhere, "--claims-update").ret == 0
    (project.root / "pytest.ini").unlink()
    project.run("--claims-model", elsewhere).stdout.fnmatch_lines(["Results: 1 as recorded. *"])
    assert [file.parent.parent for file in tmp_path.rglob("elsewhere-*.json")] == [project.root]


def test_a_model_measures_alike_by_entry_by_folder_and_offline_by_hub_id(
    measuring, tiny_folder, hub
):
    shutil.copytree(tiny_folder("gpt2"), "my modèl [v2]")
    hub("somebody/tiny", "main", tiny_folder("gpt2"))
    options = [f"--claims-model={name}" for name in ("toy", "my modèl [v2]", "somebody/tiny")]
    results = measuring.results(*options, "-k", "zero and 0:0")
    assert list(verdicts(results)) == ["toy", "./my modèl [v2]", "somebody/tiny"]
    assert [result["estimate"] for result in results] == near(
        [results[0]["estimate"] or "none"] * 3
    )


def test_a_tuned_model_is_compared_with_its_base(project, tiny_folder):
    entries = f"[raw]\nid = '{tiny_folder('gpt2')}'\n[tuned]\nid = '{tiny_folder('llama')}'"
    project.write("models.toml", f"{entries}\nbase = 'raw'")
    project.claims("""
        @pytest.mark.claim("pair")
        def test_pair(model, base_model, expect):
            names = [Path(each.source.name).name for each in (model, base_model)]
            expect(around(1), beside={"pair": names})
    """)
    (result,) = project.results()
    assert (result["model"], result["beside"]) == ("tuned", {"pair": "['llama', 'gpt2']"})
    assert result["inputs"]["weights"].count(" + ") == 1


@pytest.fixture
def series(measuring, hub):
    """Makes a series from each step's seed, as folders or as revisions on the hub."""

    def make(seeds, source="run"):
        for step, seed in seeds.items():
            folder = tiny.save(measuring.root / f"run/step{step}", "neox", seed=seed)
            hub("somebody/run", folder.name, folder)
        steps = [f"step{step}" for step in seeds]
        measuring.write("models.toml", f"[training]\nid = '{source}'\ncheckpoints = {steps}")
        measuring.claims(SERIES, "test_series.py")
        return measuring

    return make


@pytest.mark.parametrize("source", ["run", "somebody/run"])
def test_a_series_is_loaded_one_step_at_a_time(series, source):
    (result,) = series({100: 1, 0: 0, 2: 0, 20: 2}, source).results()
    beside = {name: number["estimate"] for name, number in result["beside"].items()}
    assert list(beside) == ["step 0", "step 2", "step 20", "step 100", "loaded"]
    assert (
        beside["step 0"] == near(beside["step 2"]) != beside["step 20"] != near(beside["step 100"])
    )
    assert beside["loaded"] == 1


@pytest.mark.parametrize("early", [2, 20])
def test_two_steps_with_the_same_weights_are_an_error(series, early):
    run = series({early: 1, 100: 1}).run()
    assert_one_sentence(run, f"Steps {early} and 100 of training hold the same weights.")


def test_the_device_option_overrides_an_entrys_and_is_in_the_rerun_command(measuring, tiny_folder):
    entry = f"[toy]\nid = '{tiny_folder('gpt2')}'\ndevice = 'cuda:99'\n"
    measuring.write("models.toml", entry)
    measuring.run().stdout.fnmatch_lines(["*There is no device 'cuda:99'*"])
    result = measuring.results("--claims-device=cpu", "--claims-html=report.html")[0]
    assert result["inputs"]["device"] == "cpu float32"
    assert "--claims-device=cpu" in Path("report.html").read_text()


def test_a_row_that_is_encoded_apart_is_named_beside_the_verdict(measuring):
    rows = "".join(f"{n} is Par,is,ma,yes\n" for n in range(12))
    measuring.write("sums.csv", f"prompt,target,foil,continuation\n{rows}")
    warnings = measuring.results()[0]["warnings"]
    assert any("12 of 12 rows" in text and "encoded apart" in text for text in warnings)
