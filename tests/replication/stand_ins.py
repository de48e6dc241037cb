"""Made-up data and a copy of the suite that is pinned to it."""

import hashlib
import json
import shutil
import subprocess
import sys
from itertools import product
from pathlib import Path

from harness.datasets import Dataset

ROOT = Path(__file__).parents[2]
COMMIT = "0123abc"
REAL = Dataset.read(ROOT / "fixtures/paper-data.toml")
# As in the tests' own conftest.py.
SHORT_COLLECTIONS = "import gc\ndef pytest_runtest_setup(): gc.freeze()"

SUBJECTS = ["Paris", "Rome", "grass", "sky", "France", "Italy"]
ENDINGS = ["is", "and the sky is", "perhaps seems", "of Italy is"]
ROWS = [
    {"clean": f"{s} and {e}", "corrupt": f"{s} maybe and {e}", "target": " blue", "foil": " green"}
    for s, e in product(SUBJECTS, ENDINGS[:2])
] + [
    {"clean": f"The {s} {e}", "corrupt": f"{s} {e}", "target": " green", "foil": " blue"}
    for s, e in product(SUBJECTS[:2], ENDINGS[2:])
]
# As in the authors' corpora, a prompt comes twice, and once with its target as the foil.
ROWS.append(ROWS[0] | {"foil": " blue"})
TRAIN = list(range(1, len(ROWS)))


def write_data(folder):
    contents = {
        "corpora": "\n".join(map(json.dumps, ROWS)),
        "splits": json.dumps({"train": TRAIN, "val": [], "test": [0]}),
        "lexicons": json.dumps({"hedges": ["perhaps", "maybe"], "boosters": ["the"]}),
    }
    for name in REAL.sha256:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(contents[Path(name).parent.name], encoding="utf-8")
    # As in Table 1, one task is smaller than the others.
    smaller = folder / "lab/data/splits/counterfactual_single_token_v1_balanced.split.json"
    smaller.write_text(json.dumps({"train": TRAIN[:5]}), encoding="utf-8")
    return folder


def pinned(folder, url=""):
    hashes = {n: hashlib.sha256((folder / n).read_bytes()).hexdigest() for n in REAL.sha256}
    return Dataset("a made-up repository", COMMIT, url, hashes)


def copy_suite(project, dataset):
    """The claims, without a ledger, on small probe files and pinned to ``dataset``."""
    skipped = shutil.ignore_patterns("ledger", "__pycache__")
    for name in ("claims", "fixtures"):
        shutil.copytree(ROOT / name, project / name, ignore=skipped)
    shutil.copy(ROOT / "pytest.ini", project)
    (project / "claims/ledger").mkdir()
    (project / "conftest.py").write_text(SHORT_COLLECTIONS, encoding="utf-8")
    lines = [f'{key} = "{getattr(dataset, key)}"' for key in ("repository", "commit", "url")]
    lines += ["[sha256]", *(f'"{name}" = "{sha}"' for name, sha in dataset.sha256.items())]
    (project / "fixtures/paper-data.toml").write_text("\n".join(lines), encoding="utf-8")
    for file in (project / "fixtures/probes").glob("*.csv"):
        write_probes(file, "The")
    return project


def write_probes(file, opening):
    rows = [
        f"{opening} {s} {e},Paris,Rome,{'selection' if e == 'is' else 'test'}"
        for s, e in product(SUBJECTS, ENDINGS[:3])
    ]
    file.write_text("\n".join(["prompt,target,foil,split", *rows]), encoding="utf-8")


def run(project, *arguments):
    """The finished process, with the ``results`` of its JSON report."""
    report = project / "results.json"
    report.unlink(missing_ok=True)
    # Naming the configuration keeps pytest from taking an option's folder for the project's.
    command = [sys.executable, "-m", "pytest", "-c", "pytest.ini", f"--claims-json={report}"]
    command += arguments
    done = subprocess.run(command, cwd=project, capture_output=True, text=True, check=False)
    done.results = json.loads(report.read_bytes())["results"] if report.exists() else []
    return done
