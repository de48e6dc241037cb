"""Whole runs of the replication, on tiny stand-ins for the models and made-up data."""

import shutil
import tomllib
from types import SimpleNamespace

import pytest

from claims.experiment import FAMILIES
from tests.replication import stand_ins
from tests.replication.stand_ins import COMMIT, ROOT, copy_suite, pinned, run
from tests.support.claim_runs import assert_named
from tests.support.floats import near

PUBLISHED = tomllib.loads((ROOT / "fixtures/published.toml").read_text(encoding="utf-8"))
STEPS = ["step0", "step8000", "step16000", "step128000"]
MODELS = f"""
gpt2-medium = {{ id = "gpt2", heads = "0:2,0:4,0:7", markers = ["gpt2"] }}
gpt2-small = {{ id = "gpt2", heads = "0:2,0:4,0:7", markers = ["gpt2"] }}
mistral = {{ id = "mistral" }}
checkpoints = {{ id = "neox", checkpoints = {STEPS} }}
"""
JUDGED = {"supported", "refuted"}


def with_models(project):
    """The entries point at folders of the project, whether or not they hold a model yet."""
    for name in ("gpt2", "mistral", "neox"):
        (project / "fixtures" / name).mkdir()
    (project / "fixtures/models.toml").write_text(MODELS, encoding="utf-8")
    return project


@pytest.fixture
def empty_models(tmp_path, data_folder, server):
    """A project in which opening any model is an error."""
    return with_models(copy_suite(tmp_path, pinned(data_folder, server.url)))


@pytest.fixture(scope="module")
def project(tmp_path_factory, data_folder):
    from tests.support import tiny

    project = with_models(copy_suite(tmp_path_factory.mktemp("project"), pinned(data_folder)))
    tiny.save(project / "fixtures/gpt2", "gpt2", num_attention_heads=8)
    tiny.save(project / "fixtures/mistral", "mistral", num_attention_heads=24, hidden_size=48)
    for seed, step in enumerate(STEPS):
        tiny.save(project / "fixtures/neox" / step, "neox", seed=seed)
    return project


@pytest.fixture(scope="module")
def results(project, data_folder):
    arguments = ["-m", "replication or (gpt2 and headline)", "--claims-full", "--claims-update"]
    done = run(project, *arguments, "--claims-paper-data", data_folder)
    assert done.returncode == 0, done.stdout[-3000:]
    for result in done.results:
        assert_named(SimpleNamespace(**result))
    return done.results


def test_every_published_number_is_judged_once(results):
    expected = [
        (model, claim, number, family, len(value) if isinstance(value, list) else value)
        for model, claims in PUBLISHED.items()
        for claim, parts in claims.items()
        for name, part in parts.items()
        if isinstance(part, dict)
        for number, values in part.items()
        for family, value in (values.items() if isinstance(values, dict) else [(None, values)])
    ]
    found = [
        (r["model"], r["claim"], r["variant"], r["family"], r["published"])
        for r in results
        if "replication" in r["markers"] and not r["ladder"] and r["verdict"] in JUDGED
    ]
    assert sorted(found, key=lambda row: str(row[:4])) == sorted(expected, key=lambda r: str(r[:4]))


def test_a_number_reproduces_only_within_its_tolerance(results):
    numbers = [r for r in results if r["claim"] == "table-1"]
    near = [abs(r["estimate"] - r["published"]) <= 0.02 for r in numbers]
    assert [r["verdict"] == "supported" for r in numbers] == near
    assert not all(near)


def test_each_ladder_starts_from_the_replicated_number(results):
    def estimate(claim, variant=None, family=None, model="gpt2-medium"):
        key = {"claim": claim, "variant": variant, "family": family, "model": model}
        (found,) = (r["estimate"] for r in results if key.items() <= r.items())
        return found

    gains = [estimate("table-1", "change", family) for family in FAMILIES]
    brier = [estimate("figure-7-calibration", f"Brier {side}") for side in ("intact", "ablated")]
    starts = [
        (estimate("ladder-logit-diff-gain", None, "facts"), gains[0]),
        (estimate("ladder-tail-percentile"), sum(gains) / len(gains)),
        (
            estimate("ladder-entropy-sign", None, "logic"),
            estimate("output-entropy", "change", "logic"),
        ),
        (estimate("ladder-calibration-gain"), brier[1] - brier[0]),
        (
            estimate("ladder-scale-persistence", model="gpt2-small"),
            estimate("single-heads", "0:2", model="gpt2-small"),
        ),
    ]
    for start, number in starts:
        assert start == pytest.approx(number, abs=1e-5)


def test_each_ladder_ends_on_its_headline_claims_own_findings(results):
    headlines = {
        (r["claim"], r["model"], r["family"], r["ablation"]): r
        for r in results
        if r["group"] == "headline"
    }
    ladders = [r for r in results if r["ladder"]]
    assert {r["claim"] for r in ladders} == {f"ladder-{claim}" for claim, *_ in headlines}
    for result in ladders:
        key = (result["claim"].removeprefix("ladder-"), result["model"], result["family"])
        for rung, kind in zip(result["ladder"][-3:], ["folded-zero", "zero", "mean"], strict=True):
            own = {name: headlines[*key, kind][name] for name in rung["finding"]}
            assert rung["finding"] == near(own)


def test_each_ladder_has_the_whole_grid_with_its_own_rungs_in_it(results):
    ladders = [r for r in results if r["ladder"]]
    assert {len({(c["row"], c["column"]) for c in r["grid"]}) for r in ladders} == {12}
    gain = next(r for r in ladders if r["claim"] == "ladder-logit-diff-gain")
    cells = {(cell["row"], cell["column"]): cell["finding"]["estimate"] for cell in gain["grid"]}
    rungs = {rung["choice"]: rung["finding"]["estimate"] for rung in gain["ladder"]}
    theirs = cells["the authors' probes, real last token", "folded-zero"]
    assert theirs == pytest.approx(rungs["a distinct prompt counts once"])
    assert cells["the project's probes, real last token", "mean"] == near(rungs["mean ablation"])
    assert len(set(cells.values())) == 12


def test_numbers_that_the_paper_does_not_print_are_a_group_of_their_own(results):
    groups = {r["family"]: r["group"] for r in results if r["claim"] == "curvature"}
    assert groups == {"facts": "replication"} | dict.fromkeys(FAMILIES[1:], "result_files")


def test_the_users_heads_and_probes_change_no_replication(project, data_folder, results):
    stand_ins.write_probes(project / "own.csv", "maybe")
    own = ["--claims-heads", "0:1,0:3", "--claims-probes", "facts=own.csv", "--claims-full"]
    again = run(project, "-m", "replication", "--claims-paper-data", data_folder, *own).results

    def measured(found):
        return {
            r["test"]: (
                r["estimate"],
                [(s["choice"], s["finding"]["estimate"]) for s in r["ladder"]],
            )
            for r in found
            if "replication" in r["markers"]
        }

    # The second run batches its rows differently, which moves the last digits.
    assert measured(again) == near(measured(results), 1e-3)


def test_without_the_flag_nothing_runs_and_the_flag_is_named(empty_models, server):
    done = run(empty_models, "-m", "replication")
    assert done.returncode == 1
    assert "No claim was judged: it needs --claims-paper-data=DIR|download" in done.stdout
    assert {r["verdict"] for r in done.results} == {"not-run"}
    assert all("--claims-paper-data" in r["reason"] for r in done.results)
    assert not server.requested


def test_a_wrong_hash_stops_the_run_with_one_sentence(empty_models, data_folder):
    file = "lab/data/corpora/facts_single_token_v1.jsonl"
    (shutil.copytree(data_folder, empty_models / "data") / file).write_text("{}")
    done = run(empty_models, "-m", "replication", "--claims-paper-data", "data")
    assert done.returncode == pytest.ExitCode.USAGE_ERROR
    (line,) = done.stderr.strip().splitlines()
    assert file in line
    assert COMMIT in line


def test_download_fills_the_users_cache(empty_models, data_folder, server, tmp_path, monkeypatch):
    for name in ("HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(name, str(tmp_path / "home"))
    run(empty_models, "-m", "replication", "--claims-paper-data", "download", "--setup-plan")
    (folder,) = (tmp_path / "home").rglob(COMMIT)
    assert pinned(data_folder).check(folder)
