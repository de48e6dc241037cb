"""What --claims-update records and keeps, and what happens to claims that are gone."""

import pytest

from tests.plugin.project import INCONCLUSIVE, READS_OPTIONS, REFUTED, SUPPORTED


def test_only_an_update_writes_the_ledger(project):
    project.finding(a=SUPPORTED, b=REFUTED, c=INCONCLUSIVE)
    project.run().stdout.fnmatch_lines(["Run again with --claims-update *"])
    project.run("--claims-update", "--collect-only")
    assert not (project.root / "ledger").exists()
    assert project.run("--claims-update").ret == 0
    assert project.recorded() == {"a": "supported", "b": "refuted", "c": "inconclusive"}


def test_an_update_accepts_a_change_and_keeps_what_did_not_run(project):
    project.finding(a=SUPPORTED, b=SUPPORTED)
    project.run("--claims-update")
    project.finding(a=REFUTED, b=REFUTED)
    assert project.run("--claims-update", "-k", "test_a").ret == 0
    assert project.recorded() == {"a": "refuted", "b": "supported"}


def test_a_claim_whose_teardown_fails_is_not_recorded(project):
    project.finding(a=SUPPORTED, b=SUPPORTED)
    project.write(
        "conftest.py",
        """
        import pytest

        @pytest.fixture(autouse=True)
        def check_afterwards(request):
            yield
            assert "test_a" in request.node.name
        """,
    )
    run = project.run("--claims-update")
    run.stdout.fnmatch_lines(["Claims: 1 supported, 0 refuted, 0 inconclusive, 1 error."])
    assert run.ret == 1
    assert project.recorded() == {"a": "supported"}


@pytest.mark.parametrize(
    ("option", "key"),
    [
        ("--claims-full", ("full", None)),
        ("--claims-heads=0:1, 0:3", ("default", "heads=0:1,0:3")),
        ("--claims-probes=facts=mine.csv", ("default", "facts=./mine.csv")),
    ],
)
def test_other_settings_neither_meet_nor_overwrite_the_default(project, option, key):
    project.finding(a=REFUTED)
    project.write("conftest.py", READS_OPTIONS)
    project.run("--claims-update")
    project.run(option).assert_outcomes(failed=1)
    project.finding(a=SUPPORTED)
    project.run(option, "--claims-update")
    entries = project.read("ledger/toy.json")["entries"]
    verdicts = {(entry["depth"], entry["overrides"]): entry["verdict"] for entry in entries}
    assert verdicts == {("default", None): "refuted", key: "supported"}


def test_the_users_own_ledger_is_kept_apart(project):
    project.finding(a=REFUTED)
    project.run("--claims-update", "--claims-ledger", "mine")
    assert project.run("--claims-ledger", "mine").ret == 0
    assert project.run().ret == 1


@pytest.fixture
def recorded(project):
    project.write("models.toml", '[toy]\nid = "nobody/toy"\n[other]\nid = "nobody/other"')
    project.finding("paper/test_one.py", a=SUPPORTED, b=REFUTED)
    project.finding("paper/test_two.py", c=SUPPORTED)
    assert project.run("--claims-update").ret == 0
    return project


@pytest.mark.parametrize("arguments", [(), ("paper",), ("paper/test_one.py",), ("-m", "toy")])
def test_a_claim_that_is_gone_fails_until_an_update_forgets_it(recorded, arguments):
    recorded.finding("paper/test_one.py", a=SUPPORTED)
    run = recorded.run(*arguments)
    run.stdout.fnmatch_lines(["  b on toy: was REFUTED *no longer in paper/test_one.py"])
    assert run.ret == 1
    assert recorded.run("--claims-update", *arguments).ret == 0
    assert recorded.recorded() == {"a": "supported", "c": "supported"}


@pytest.mark.parametrize(("files", "failed"), [(["two"], 2), (["one", "two"], 6)])
def test_the_claims_of_a_deleted_file_are_gone(recorded, files, failed):
    for name in files:
        (recorded.root / f"paper/test_{name}.py").unlink()
    assert recorded.run().parseoutcomes()["failed"] == failed


def test_a_renamed_file_keeps_its_claims(recorded):
    (recorded.root / "paper/test_two.py").rename(recorded.root / "paper/test_three.py")
    assert recorded.run().ret == 0


@pytest.mark.parametrize(
    "arguments",
    [
        ("-k", "test_a"),
        ("-m", "other"),
        ("paper/test_two.py",),
        ("paper/test_one.py::test_a",),
        ("paper/test_one.py::test_a[toy]",),
        ("--ignore=paper/test_one.py",),
        ("--deselect=paper/test_one.py::test_b",),
        ("--claims-model=other",),
        ("--lf",),
    ],
)
def test_a_claim_that_was_left_out_is_not_gone(recorded, arguments):
    recorded.run("--runxfail")  # Leaves failures for --lf.
    run = recorded.run("--claims-update", *arguments)
    run.stdout.no_fnmatch_line("*CHANGED*")
    assert run.ret == 0
    assert recorded.recorded().keys() == {"a", "b", "c"}


@pytest.mark.parametrize("source", ["import absent", "pytest.importorskip('absent')"])
def test_the_claims_of_a_file_that_cannot_be_collected_are_not_gone(recorded, source):
    recorded.claims(source, "paper/test_two.py")
    recorded.run("--claims-update", "--continue-on-collection-errors")
    assert recorded.recorded().keys() == {"a", "b", "c"}


def test_a_claim_that_only_some_runs_have_is_not_gone(project):
    project.finding(a=SUPPORTED)
    project.claims(
        """
        @pytest.mark.full
        @pytest.mark.claim("deep")
        def test_deep(expect):
            expect(around(1))
        """,
        "test_deep.py",
    )
    project.run("--claims-update", "--claims-full").assert_outcomes(passed=2)
    project.run("--claims-update").assert_outcomes(passed=1)
    assert project.recorded().keys() == {"a", "deep"}
