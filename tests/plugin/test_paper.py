"""A project's declaration of its paper."""

from datetime import date
from pathlib import Path

import pytest

from tests.plugin.project import assert_one_sentence, spawn

PAPER = """
title = "On Toys"
author = "A. Writer"
link = "https://example.com/toys"
thesis = "Toys are 100% fun."
columns = "method"
groups = [{ marker = "central", title = "Central claims" }]
models = ["unreleased"]
options.corpus = { help = "a corpus that is 100% the authors'" }
glossary.toy = "A small model."
own_column = "erase"
claims.main = { published = "+1 point", reproduced_by = "minor" }
"""
CLAIMS = """
@pytest.mark.claim("minor")
def test_minor(claims_settings, expect):
    expect(around(float(Path(claims_settings.require("corpus"), "centre").read_text())))

@pytest.mark.central
@pytest.mark.parametrize("method", ["patch", "erase"])
@pytest.mark.claim("main")
def test_main(method, expect):
    expect(around(1))

@pytest.mark.claim("elsewhere", models="unreleased")
def test_elsewhere(expect): 0
"""


@pytest.fixture
def declared(project):
    settings = "claims_models = models.toml\nclaims_paper = paper.toml\naddopts = --strict-markers"
    project.write("pytest.ini", f"[pytest]\n{settings}")
    project.write("paper.toml", PAPER)
    project.write("corpus/centre", "1")
    project.claims(CLAIMS)
    return project


def test_the_reports_follow_the_declaration(declared):
    run = declared.run("--claims-corpus", "corpus", "--claims-html=r.html", "--claims-json=r.json")
    run.stdout.fnmatch_lines(["SUPPORTED * main *", "SUPPORTED * minor *", "claim*patch*erase*"])
    page, report = Path("r.html").read_text(), declared.read("r.json")
    for shown in ("On Toys", "A. Writer", "example.com/toys", "Central claims", "A small model."):
        assert shown in page
    assert report["paper"]["thesis"] == "Toys are 100% fun."
    assert report["results"][-1]["command"].endswith("--claims-corpus=corpus")
    declared.run("--help").stdout.fnmatch_lines(["*a corpus that is 100% the authors'"])


def test_the_summary_takes_what_did_not_run_from_the_ledger(declared):
    summary = ["*On Toys*", "*with erase method, the paper's own.", "SUPPORTED: main on toy"]
    summary.append("  Published    +1 point")
    run = declared.run("--claims-corpus=corpus", "--claims-update")
    run.stdout.fnmatch_lines([*summary, "  Reproduces   yes, 1 of 1 numbers"])
    declared.run("-mcentral").stdout.fnmatch_lines([*summary, "  Reproduces * (as recorded)"])


@pytest.mark.parametrize(
    ("old", "new", "warning"),
    [
        ('"minor"', '"minors"', "*has the claim 'minors', and a test 'minor'."),
        ('"erase"', '"erased"', "*has the column 'erased', and a test 'erase'."),
        ('"method"', '"methods"', "*has the parameter 'methods', and a test 'method'."),
    ],
)
def test_a_misspelt_name_in_the_declaration_is_pointed_out(declared, old, new, warning):
    declared.run().stdout.no_fnmatch_line("*declaration has*")
    declared.write("paper.toml", PAPER.replace(old, new))
    declared.run().stdout.fnmatch_lines([warning])


def test_reports_name_the_commit_where_there_is_one(declared):
    declared.run("--claims-json=r.json")
    assert declared.read("r.json")["commit"] is None
    git = ["git", "-c", "user.name=a", "-c", "user.email=a@example.com"]
    for command in (["init"], ["add", "paper.toml"], ["commit", "-m", "First"]):
        assert spawn(*git, *command).ret == 0
    (head,) = spawn("git", "rev-parse", "--short", "HEAD").outlines
    declared.write("paper.toml", f"{PAPER}\n")
    declared.run("--claims-json=r.json")
    assert declared.read("r.json")["commit"] == f"{head}-dirty"
    assert date.fromisoformat(declared.read("r.json")["date"]).year >= 2025


def test_a_claim_that_needs_data_is_an_opt_in(declared):
    declared.run("--claims-corpus=corpus", "--claims-update").assert_outcomes(passed=3)
    run = declared.run()
    run.stdout.fnmatch_lines(["  minor on toy: it needs --claims-corpus=PATH: a corpus *"])
    assert run.ret == 0


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('title = "On', 'titel = "On', "*paper.toml, key titel: there is no such key."),
        ("https://example.com", "javascript:", "*paper.toml, the link must begin with https*"),
        ('"central"', '"two words"', "*marker must be a word of its own, unlike 'two words'."),
        ("options.corpus", "options.heads", "*: --claims-heads is an option already."),
        ('"method"', "method", "Cannot read the paper's declaration *paper.toml: *line 6*"),
    ],
)
def test_a_wrong_declaration_is_explained(declared, old, new, message):
    declared.write("paper.toml", PAPER.replace(old, new))
    assert_one_sentence(declared.run(), f"ERROR: {message}")


def test_data_outside_the_project_is_not_taken_for_tests(declared, tmp_path):
    outside = Path("corpus").rename(tmp_path / "corpus")
    assert_one_sentence(declared.run("--claims-corpus", outside), "*; write --claims-corpus=*")
    declared.run(".", "--claims-corpus", outside).assert_outcomes(passed=3)


def test_the_plugin_alone_has_no_papers_options(project):
    project.run("--help").stdout.no_fnmatch_line("*paper-data*")
