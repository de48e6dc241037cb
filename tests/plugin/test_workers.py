"""Runs that are spread over pytest-xdist's workers."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.plugin.project import INCONCLUSIVE, REFUTED, SUPPORTED
from tests.support.floats import near

# A machine with two GPUs, whose models run on the CPU all the same.
TWO_GPUS = """
import os
from pathlib import Path
from tempfile import gettempdir
from unittest.mock import patch

if "PYTEST_XDIST_WORKER" in os.environ:
    import torch
    from harness.engine import opening, settings

    gpus = patch.multiple(torch.cuda, is_available=lambda: True, device_count=lambda: 2)
    settings.own_gpu = gpus(settings.own_gpu)

    def load_model(name, device, load=opening.load_model, **options):
        (team,) = Path(gettempdir()).glob(f"*{os.environ['PYTEST_XDIST_TESTRUNUID']}")
        is_member = (team / f"{os.environ['PYTEST_XDIST_WORKER']}.member").exists()
        Path(f"{device}.used").write_text(f"in the team: {is_member}")
        return load(name, **options)

    opening.load_model = load_model
"""
SOCKET_SERVER = """
from execnet.gateway_base import get_execmodel
from execnet.script import socketserver

socketserver.execmodel = get_execmodel("thread")
listener = socketserver.bind_and_listen("127.0.0.1:0", socketserver.execmodel)
print(listener.getsockname()[1], flush=True)
socketserver.startserver(listener)
"""


def test_workers_share_the_machine_and_the_cache_and_record_the_same(measuring, loads):
    measuring.write("conftest.py", TWO_GPUS)
    measuring.spawn("-n2", "--claims-update").assert_outcomes(passed=4)
    used = {file.stem: file.read_text() for file in Path().glob("*.used")}
    assert used == {"cuda:0": "in the team: True", "cuda:1": "in the team: True"}

    Path("conftest.py").unlink()
    measuring.run().stdout.fnmatch_lines(["Results: 4 as recorded. *"])
    assert loads == []
    measuring.run("--cache-clear").stdout.fnmatch_lines(["Results: 4 as recorded. *"])


@pytest.fixture
def socket_worker(project):
    command = [sys.executable, "-c", SOCKET_SERVER]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        yield f"socket=127.0.0.1:{server.stdout.readline().strip()}//chdir={project.root}"
        server.kill()


def test_tx_workers_write_the_ledger_and_report_of_a_serial_run(project, socket_worker):
    project.finding(a=SUPPORTED, b=REFUTED, c=INCONCLUSIVE, d=SUPPORTED)
    serial = project.results("--claims-update")
    ledger = Path("ledger/toy.json").rename("serial.json").read_bytes()
    workers = ["--dist=load", "--tx=popen", f"--tx={socket_worker}"]
    assert project.results("--claims-update", *workers) == near(serial)
    assert Path("ledger/toy.json").read_bytes() == ledger


@pytest.mark.parametrize("moment", ["setup", "call"])
def test_a_worker_that_dies_leaves_an_error(project, moment):
    project.finding(a=SUPPORTED, b=SUPPORTED)
    die = (
        f"import os\ndef pytest_runtest_{moment}(item):\n    'test_a' in item.name and os._exit(1)"
    )
    project.write("conftest.py", die)
    run = project.run("-n1", "--claims-update")
    run.stdout.fnmatch_lines(["  a on toy: its worker died", "Claims: 1 supported, *1 error."])
    assert run.ret == 1
    assert project.recorded() == {"b": "supported"}


def test_workers_find_a_claim_that_is_gone(project):
    project.finding(a=SUPPORTED, b=SUPPORTED)
    project.run("--claims-update")
    project.finding(a=SUPPORTED)
    project.run("-n2").assert_outcomes(passed=1, failed=1)


def test_workers_explain_a_claim_made_twice(project):
    project.finding("test_one.py", a=SUPPORTED)
    project.finding("test_two.py", a=SUPPORTED)
    run = project.run("-n1")
    run.stdout.fnmatch_lines(["* make the same claim."])
    assert run.ret == 1
