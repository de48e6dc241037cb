"""Follow docs/writing-claims.md as a new user would, on the real GPT-2 Small."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from bs4 import BeautifulSoup
from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[1]
NUMBER = r"[-+]\d+\.\d+"
pytestmark = pytest.mark.real_weights


def blocks(language):
    tokens = MarkdownIt().parse((ROOT / "docs/writing-claims.md").read_text(encoding="utf-8"))
    return [token.content for token in tokens if token.type == "fence" and token.info == language]


def python(folder, *arguments):
    """Run with nothing of this pytest run or this checkout but the installed package."""
    ours = ("PYTEST_", "PYTHONPATH")
    environment = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
    done = subprocess.run(
        [sys.executable, *arguments], cwd=folder, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def numbers(text):
    return [float(number) for number in re.findall(NUMBER, text)]


def test_the_page_shows_the_example_as_it_is():
    assert blocks("python")[0] == (ROOT / "examples/test_induction.py").read_text(encoding="utf-8")


def test_the_first_claim_gets_a_verdict_a_ledger_and_reports(tmp_path):
    (tmp_path / "test_induction.py").write_text(blocks("python")[0], encoding="utf-8")
    first, _ = [python(tmp_path, "-m", *shlex.split(command)) for command in blocks("sh")]

    (shown,) = blocks("text")
    printed = re.search(r"SUPPORTED .*\n", first)[0]
    assert re.sub(NUMBER, "", printed) == re.sub(NUMBER, "", shown)
    assert numbers(printed) == pytest.approx(numbers(shown), abs=0.005)

    (entry,) = json.loads((tmp_path / "ledger/gpt2-small.json").read_bytes())["entries"]
    (result,) = json.loads((tmp_path / "results.json").read_bytes())["results"]
    assert (entry["claim"], entry["verdict"]) == ("induction-heads", "supported")
    assert (result["verdict"], result["ledger"]) == ("supported", "as recorded")
    report = BeautifulSoup((tmp_path / "report.html").read_bytes(), "html.parser")
    assert report.article.h3.text == result["statement"]
    assert report.select_one(".own .verdict").text == "SUPPORTED"
    summary = (tmp_path / "summary.md").read_text(encoding="utf-8")
    assert "| induction-heads | gpt2-small | SUPPORTED |" in summary


def test_the_python_api_example_runs(tmp_path):
    script = blocks("python")[1]
    intact, ablated = map(float, re.findall(r"\[(.*?)\]", python(tmp_path, "-c", script)))
    assert 0 < intact != pytest.approx(ablated)


def test_a_claim_on_arrays_from_transformer_lens_gets_a_verdict(tmp_path):
    (tmp_path / "test_lens.py").write_text(blocks("python")[2], encoding="utf-8")
    assert "SUPPORTED      induction-attention" in python(tmp_path, "-m", "pytest")


def test_the_released_examples_run_unedited_and_are_as_recorded(tmp_path):
    released = ROOT / "tests/released/format-1/examples"
    folder = shutil.copytree(released, tmp_path / "old", ignore=shutil.ignore_patterns(".*", "__*"))
    python(folder, "-m", "pytest", "--claims-json=results.json")
    results = json.loads((folder / "results.json").read_bytes())["results"]
    assert [(r["verdict"], r["ledger"]) for r in results] == [("supported", "as recorded")] * 4
