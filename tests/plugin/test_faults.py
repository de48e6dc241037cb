"""Whole runs that meet a fault lose nothing and give no wrong number."""

import errno
import os
import shutil
import signal
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import harness
from tests.plugin.project import REFUTED, SUPPORTED, assert_one_sentence
from tests.support import tiny
from tests.support.floats import near

CACHE = Path(".pytest_cache/d/claims/measurements.sqlite")
DIE_WHILE_CACHING = """
import os, signal, sqlite3

class Dying(sqlite3.Connection):
    def executemany(self, *arguments):
        super().executemany(*arguments)
        if "mean" in os.environ["PYTEST_CURRENT_TEST"]:
            os.kill(os.getpid(), signal.SIGKILL)

connect = sqlite3.connect
sqlite3.connect = lambda *arguments, **options: connect(*arguments, **options, factory=Dying)
"""
WRONG_WEIGHTS = """
def doubled(self, settings, load=Checkpoint.load):
    model = load(self, settings)
    model.get_output_embeddings().weight.data *= 2
    return model

Checkpoint.load = doubled
"""
# Both runs have read the ledger before either writes it, and each is slow to write.
MEET = """
import os, time
from pathlib import Path

def pytest_runtestloop():
    os.fsync = lambda _: time.sleep(0.5)
    Path(f"{os.getpid()}.here").touch()
    while len(list(Path().glob("*.here"))) < 2:
        time.sleep(0.01)
"""


@pytest.fixture
def recorded(measuring):
    measuring.run("--claims-update").assert_outcomes(passed=4)
    return measuring


def assert_as_recorded(run):
    run.stdout.fnmatch_lines(["Results: 4 as recorded. *"])
    assert run.ret == 0


def test_a_second_run_loads_no_weights_until_the_cache_is_cleared(recorded, loads):
    assert_as_recorded(recorded.run())
    assert loads == []
    assert_as_recorded(recorded.run("--cache-clear"))
    assert_as_recorded(recorded.run("-p", "no:cacheprovider"))
    assert loads == ["gpt2", "gpt2"]


def test_a_killed_run_resumes_from_its_cache(recorded, loads):
    recorded.write("dying.py", DIE_WHILE_CACHING)
    killed = recorded.spawn("-p", "dying", "--cache-clear", "--claims-update")
    assert killed.ret == -signal.SIGKILL
    recorded.run("-k", "zero and 0:0").assert_outcomes(passed=1)
    assert loads == []
    assert_as_recorded(recorded.run())


@pytest.mark.parametrize(("moment", "verdict"), [("fsync", "supported"), ("unlink", "refuted")])
def test_a_run_killed_while_recording_leaves_a_whole_ledger(project, moment, verdict):
    project.finding(a=SUPPORTED)
    project.run("--claims-update")
    project.finding(a=REFUTED)
    die = f"os.{moment} = lambda *a, **k: os.kill(os.getpid(), 9)"
    project.write("dying.py", f"import os\ndef pytest_runtest_logfinish():\n    {die}")
    killed = project.spawn("-p", "dying", "-p", "no:cacheprovider", "--claims-update")
    assert killed.ret == -signal.SIGKILL
    assert project.recorded() == {"a": verdict}
    assert project.run("--claims-update").ret == 0


def test_two_runs_at_once_both_reach_the_ledger(project, tmp_path):
    project.finding(a=SUPPORTED, b=REFUTED)
    project.write("conftest.py", MEET)

    def run(test):
        (own := tmp_path / test).mkdir()  # As on two machines, they share no temporary folder.
        return project.spawn("--claims-update", "-k", test, env=os.environ | {"TMPDIR": str(own)})

    with ThreadPoolExecutor() as pool:
        runs = pool.map(run, ["test_a", "test_b"])
    assert [run.ret for run in runs] == [0, 0]
    assert project.recorded() == {"a": "supported", "b": "refuted"}


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"not a database" * 100,
        lambda data: data[: len(data) // 2],
        lambda data: bytes(b ^ 64 if i % 211 == 210 else b for i, b in enumerate(data)),
    ],
    ids=["overwritten", "truncated", "flipped"],
)
def test_a_damaged_cache_is_measured_again(recorded, loads, damage):
    CACHE.write_bytes(damage(CACHE.read_bytes()))
    assert_as_recorded(recorded.run())
    assert loads == ["gpt2"]


def test_a_full_disk_under_the_cache_costs_only_time(recorded, monkeypatch):
    def cramped(*arguments, connect=sqlite3.connect, **options):
        connection = connect(*arguments, **options)
        connection.execute("PRAGMA max_page_count = 3")
        return connection

    monkeypatch.setattr(sqlite3, "connect", cramped)
    run = recorded.run("--cache-clear")
    run.stdout.fnmatch_lines(["*The measurement cache failed (database or disk is full)*"])
    assert_as_recorded(run)


def test_a_full_disk_keeps_the_old_ledger_and_report(project, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    project.finding(a=SUPPORTED)
    old = project.results("--claims-update")
    project.finding(a=REFUTED)
    monkeypatch.setattr(os, "fsync", full)
    run = project.run("--claims-update", "--claims-json=report.json")
    for file in ("toy.json", "report.json"):
        assert_one_sentence(run, f"The run failed. Cannot write *{file}: No space left on device.")
    assert project.recorded() == {"a": "supported"}
    assert project.read("report.json")["results"] == near(old)


def test_a_report_that_cannot_be_written_does_not_cost_the_ledger(project):
    project.finding(a=SUPPORTED)
    assert_one_sentence(
        project.run("--claims-update", "--claims-json=."), "The run failed. Cannot write *"
    )
    assert project.recorded() == {"a": "supported"}


@pytest.mark.parametrize(
    ("file", "text", "option", "problem"),
    [
        ("conftest.py", "def pytest_runtest_logfinish(): 1 / 0", "-q", "exit status 3"),
        ("conftest.py", "", "--claims-html=.", "Cannot write"),
        ("ledger/toy.json", "<<<<<<< HEAD", "-q", "merge conflict"),
        ("ledger/old.json", '<<<<<<< "entries" "claim" "ablation"', "-q", "merge conflict"),
        ("test_other.py", "import absent", "-q", "after an error in collecting"),
        ("test_other.py", "def test_other(): assert 0", "-q", "Other tests failed"),
    ],
)
def test_every_report_of_a_failed_run_says_so(project, file, text, option, problem):
    project.finding(a=SUPPORTED)
    reports = ["--claims-json=r.json", "--claims-markdown=r.md"]
    project.run("--claims-update", *reports)
    project.write(file, text)
    assert project.run(*reports, option).ret != 0
    assert problem in " ".join(project.read("r.json")["problems"])
    assert problem in Path("r.md").read_text().partition("supported")[0]


def test_weights_changed_in_place_are_measured_afresh(project):
    project.measuring(tiny.save(project.root / "model", "gpt2"))
    project.run("--claims-update")
    tiny.save(project.root / "model", "gpt2", seed=1)
    run = project.run()
    run.stdout.fnmatch_lines(["  gain zero 0:0 on toy: was *; inputs that differ: weights"])
    assert run.ret == 1


def test_changed_probes_are_named_as_the_cause(recorded):
    recorded.write("sums.csv", Path("sums.csv").read_text().replace("Rome,Paris", "blue,green"))
    recorded.run().stdout.fnmatch_lines(["  gain * on toy: was *; inputs that differ: probes"])


def test_a_changed_engine_turns_the_run_red_despite_the_cache(recorded, tmp_path, monkeypatch):
    copy = shutil.copytree(Path(harness.__file__).parent, tmp_path / "changed/harness")
    with (copy / "engine/checkpoint.py").open("a") as file:
        file.write(WRONG_WEIGHTS)
    monkeypatch.setenv("PYTHONPATH", str(copy.parent))
    run = recorded.spawn()
    run.stdout.fnmatch_lines(["  gain zero 0:0 on toy: was *; inputs that differ: engine"])
    assert run.ret == 1


@pytest.mark.parametrize("name", ["nobody/misspelt", "./no such folder"])
def test_a_missing_model_is_an_error_and_no_verdict(measuring, hub, name):
    run = measuring.run("--claims-model", name, "--claims-update")
    assert_one_sentence(run, f"  gain * and 3 more: Cannot load the model {name}: *.")
    assert not Path("ledger").exists()


def test_a_head_out_of_range_is_an_error(measuring):
    claims = Path("test_claims.py")
    claims.write_text(claims.read_text().replace("1:2", "1:9"))
    run = measuring.run()
    assert_one_sentence(run, "ERROR * gain zero 1:9 on toy: *1:9*")
    run.assert_outcomes(passed=2, failed=2)


def test_an_unknown_key_stops_the_run(project):
    project.write("models.toml", '[toy]\nid = "nobody/toy"\nrevison = "main"')
    assert_one_sentence(project.run(), "ERROR: *models.toml, entry toy: unknown key 'revison'*")


def test_a_ledger_of_a_newer_format_stops_the_run_and_is_kept(project):
    project.finding(a=SUPPORTED)
    project.write("ledger/toy.json", '{"format": 3}')
    assert_one_sentence(project.run("--claims-update"), "ERROR: The ledger * has format 3, *")
    assert project.read("ledger/toy.json") == {"format": 3}
