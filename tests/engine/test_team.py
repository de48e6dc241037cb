"""Workers that share a cache share their work and their cores."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import numpy as np
import pytest
import torch

import harness
from harness import Ablate, Intact
from harness.engine.cache import Cache
from harness.engine.team import Team

DIES_AT_WORK = """
import os, sys
from pathlib import Path
from filelock import FileLock

lock = FileLock(Path(sys.argv[1], "gone.member")).acquire()
Path(sys.argv[1], "gone.work").write_text("x")
os._exit(0)
"""


@pytest.fixture(autouse=True)
def four_cores():
    threads = torch.get_num_threads()
    torch.set_num_threads(4)
    yield
    torch.set_num_threads(threads)


def test_a_piece_of_work_is_in_one_pair_of_hands_at_a_time(tmp_path):
    first, second = Team(tmp_path, "first"), Team(tmp_path, "second")
    with first.taking("xy") as own, second.taking("yz") as rest:
        assert (own, rest) == ({"x", "y"}, {"z"})
    with second.taking("y") as again:
        assert again == {"y"}


def test_a_member_that_has_left_lends_its_cores_and_the_last_tidies_up(tmp_path):
    first, second = Team(tmp_path / "team", "first"), Team(tmp_path / "team", "second")
    layer, threads = torch.nn.Identity(), []
    with first.sharing_cores([layer]):
        for change in (lambda: None, second.leave):
            change()
            layer(0)
            threads.append(torch.get_num_threads())
    first.leave()
    assert threads == [2, 4]
    assert not (tmp_path / "team").exists()


def test_a_member_that_dies_holds_nothing_up(tmp_path):
    subprocess.run([sys.executable, "-c", DIES_AT_WORK, tmp_path], check=True)
    with Team(tmp_path, "left").taking("x") as taken:
        assert taken == {"x"}


def test_two_members_measure_each_row_once(tiny_folder, probes, tmp_path):
    runs = [Intact(), *(Ablate([(0, head)], "zero") for head in range(4))]
    alone = harness.load_model(tiny_folder("gpt2"))
    expected = [m.logit_diff for m in alone.measure(probes, runs)]
    models, together, measured = [], Barrier(2), []
    for _ in range(2):
        models.append(harness.load_model(tiny_folder("gpt2"), cache=Cache(lambda: tmp_path)))
        models[-1]._load()
        models[-1].runner.progress = lambda done, total: done or measured.append(total)

    def work(model, rows):
        model.runner.team = Team(tmp_path / "team", str(id(model)))
        together.wait(timeout=60)
        return [m.logit_diff for m in model.measure(rows, runs)]

    with ThreadPoolExecutor(2) as pool:
        whole, part = pool.map(work, models, [probes, probes[:3]])
    np.testing.assert_allclose(whole, expected, atol=1e-4)
    np.testing.assert_allclose(part, np.array(expected)[:, :3], atol=1e-4)
    assert sum(measured) == len(runs) * len(set(alone.tokenise(probes)))


def test_no_member_waits_for_a_value_that_the_cache_will_not_keep(
    tiny_folder, probes, tmp_path, monkeypatch
):
    model = harness.load_model(tiny_folder("gpt2"), cache=Cache(lambda: tmp_path))
    model.runner.team, asked = Team(tmp_path / "team", "only"), []
    taking = model.runner.team.taking
    monkeypatch.setattr(model.runner.team, "taking", lambda w: asked.append(w) or taking(w))
    model.measure(probes, [harness.Apply(harness.Site("mlp_out", 0), lambda value: value / 2)])
    assert not asked
    model.measure(probes, [Ablate(["0:1"], "mean")])
    assert len(asked) > 1  # The mean too, and not only the rows.
