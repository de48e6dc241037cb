"""The manual stays in step with the claims and the files."""

import json
import re
import shutil
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import pytest

from docs import render

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SUBSECTIONS = {4: 9, 5: 7, 8: 2}
PAPERS_SECTIONS = {
    "Abstract",
    *["1", "2", "3", "5", "6", "7", "8", "9", "10", "A", "B", "C", "D", "E", "F"],
    *(f"{main}.{sub + 1}" for main, count in SUBSECTIONS.items() for sub in range(count)),
}


@pytest.fixture(scope="module")
def rows():
    lines = (ROOT / "docs/claims.md").read_text(encoding="utf-8").splitlines()
    cells = (
        [cell.strip() for cell in line.strip("|").split("|")] for line in lines if line[:2] == "| "
    )
    return [row for row in cells if row[0] != "Section"]


@pytest.fixture(scope="module")
def collected(tmp_path_factory):
    """Each claim's sections and files, from a run that skips every test."""
    folder = tmp_path_factory.mktemp("collected")
    (folder / "skip_all.py").write_text("import pytest\ndef pytest_runtest_setup(): pytest.skip()")
    options = [
        "--claims-full",
        f"--claims-ledger={folder}",
        f"--claims-json={folder}/all.json",
        f"-opythonpath=. {folder}",
    ]
    command = [sys.executable, "-m", "pytest", "claims", "-pskip_all", *options]
    subprocess.run(command, cwd=ROOT, check=False, capture_output=True)
    claims = defaultdict(lambda: (set(), set()))
    for result in json.loads((folder / "all.json").read_text())["results"]:
        sections, files = claims[result["claim"]]
        sections.update(result["section"].split(", "))
        files.add(result["test"].partition("::")[0])
    return claims


def test_the_claims_page_lists_exactly_the_collected_claims(rows, collected):
    listed = [
        (row[1].strip("`"), ({*row[0].split(", ")}, {*re.findall(r"\(\.\./(.*?)\)", row[-1])}))
        for row in rows
        if row[1].startswith("`")
    ]
    assert dict(listed) == collected
    assert len(listed) == len(collected)


def test_every_section_of_the_paper_is_accounted_for(rows):
    assert {section for row in rows for section in row[0].split(", ")} == PAPERS_SECTIONS


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_findings_and_the_readme_say_what_the_ledger_holds():
    for page, text in render.pages().items():
        assert page.read_text(encoding="utf-8") == text, "Run `make docs`."


def ledger_with(folder, **changes):
    """A copy of the ledger, with another gain on Medium's control family."""
    file = shutil.copytree(ROOT / "claims/ledger", folder / "ledger") / "gpt2-medium.json"
    contents = json.loads(file.read_bytes())
    for entry in contents["entries"]:
        if (entry["claim"], entry["family"]) == ("logit-diff-gain", "copying"):
            entry.update(changes)
    file.write_text(json.dumps(contents))
    return file.parent


def test_a_figure_in_prose_follows_the_ledger(tmp_path):
    pages = render.pages(ledger_with(tmp_path, estimate=0.7777))
    assert "The control does, at 0.78" in pages[ROOT / "docs/findings.md"]


@pytest.mark.parametrize(
    ("change", "cause"), [({"verdict": "refuted"}, "copying"), ({"estimate": -0.5}, "False")]
)
def test_prose_cannot_outlive_its_verdict_or_its_sign(tmp_path, change, cause):
    with pytest.raises(render.Outdated, match=cause):
        render.pages(ledger_with(tmp_path, **change))
