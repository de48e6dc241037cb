"""A user's folder of claims, and pytest runs in it.

pytester would unload every module that a run imports, which torch and NumPy do not survive.
"""

import json
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

HEADER = """
import os
from pathlib import Path

import numpy as np
import pytest

import harness
from harness.stats import Finding, mean


def around(centre):
    return mean(centre + np.linspace(-1, 1, 40), range(40)).above(0)
"""
# Where the mean of `around` lies for each verdict.
SUPPORTED, REFUTED, INCONCLUSIVE = 1.0, -1.0, 0.0
CONSTRUCTED = """
@pytest.mark.claim("{0}")
def test_{0}(expect):
    expect(around(float(Path(__file__).with_name("{0}.txt").read_text())))
"""
MEASURED = """
@pytest.mark.parametrize("ablation", ["zero", "mean"])
@pytest.mark.parametrize("head", ["0:0", "1:2"])
@pytest.mark.claim("gain")
def test_gain(model, ablation, head, expect):
    probes = harness.load_probes(Path(__file__).with_name("sums.csv"))
    (gain,) = model.logit_diff_change(probes, [harness.Ablate([head], ablation)])
    expect(mean(gain, probes.items).within(-100, 100))
"""
# Twins with their answers exchanged, so that a model's preference for one word scores chance.
SUMS = "item,prompt,target,foil\n" + "".join(
    f"{n},{n} plus {n} is,Paris,Rome\n{n},{n} and {n} is,Rome,Paris\n" for n in range(32)
)
READS_OPTIONS = """
import pytest

@pytest.fixture(autouse=True)
def options(claims_settings):
    return claims_settings.heads, claims_settings.probes.get("facts")
"""


class Project:
    def __init__(self, root, capture):
        self.root, self._capture = root, capture

    def write(self, name, text):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text), encoding="utf-8")
        return path

    def claims(self, source, file="test_claims.py"):
        self.write(file, HEADER + textwrap.dedent(source))

    def finding(self, file="test_claims.py", **centres):
        """One claim for each name, whose evidence lies around that centre."""
        self.claims("".join(map(CONSTRUCTED.format, centres)), file)
        for name, centre in centres.items():
            self.write(Path(file).with_name(f"{name}.txt"), str(centre))

    def measuring(self, folder):
        """Four claims that measure the model in the folder, as the entry `toy`."""
        self.write("models.toml", f"[toy]\nid = '{folder}'")
        self.write("sums.csv", SUMS)
        self.claims(MEASURED)

    def run(self, *arguments):
        self._capture.readouterr()
        status = pytest.main(list(map(str, arguments)))
        for name, module in list(sys.modules.items()):
            if str(vars(module).get("__file__")).startswith(str(self.root)):
                del sys.modules[name]
        out, err = self._capture.readouterr()
        return pytest.RunResult(status, out.splitlines(), err.splitlines(), 0)

    def spawn(self, *arguments, **options):
        return spawn(sys.executable, "-m", "pytest", *arguments, **options)

    def results(self, *arguments):
        """Run, and return the JSON report's results."""
        self.run("--claims-json=report.json", *arguments)
        return self.read("report.json")["results"]

    def read(self, name):
        return json.loads((self.root / name).read_bytes())

    def recorded(self, model="toy"):
        entries = self.read(f"ledger/{model}.json")["entries"]
        return {entry["claim"]: entry["verdict"] for entry in entries}


def spawn(*command, **options):
    done = subprocess.run(
        list(map(str, command)), capture_output=True, text=True, timeout=600, **options
    )
    return pytest.RunResult(done.returncode, done.stdout.splitlines(), done.stderr.splitlines(), 0)


def assert_one_sentence(run, pattern):
    """The run failed, said why, and showed no traceback."""
    lines = run.outlines + run.errlines
    assert run.ret != 0
    pytest.LineMatcher(lines).fnmatch_lines([pattern])
    assert not [line for line in lines if line.startswith(("Traceback", "E  ", "INTERNALERROR"))]
