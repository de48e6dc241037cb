"""The authors' data and procedure, and the published number that a test has to match."""

import pytest

from harness import InputError, load_probes
from harness.datasets import Dataset
from harness.plugin.marker import Claim
from harness.plugin.settings import typed_path
from harness.stats import reproduces

from ..conftest import BUNDLED_PROBES
from ..trial import FAMILIES
from .authors import Authors
from .published import FIXTURES, look_up

PAPER_DATA = pytest.StashKey()


def pytest_collection_finish(session):
    """Refuse wrong data once, before anything is measured. A worker can only fail its tests."""
    config = session.config
    needed = any("paper_data" in getattr(item, "fixturenames", ()) for item in session.items)
    if needed and not (config.option.collectonly or hasattr(config, "workerinput")):
        try:
            checked_folder(config)
        except InputError as error:
            raise pytest.UsageError(str(error)) from None


def checked_folder(config):
    asked = config.getoption("claims_paper_data")
    if asked and PAPER_DATA not in config.stash:
        dataset = Dataset.read(FIXTURES / "paper-data.toml")
        config.stash[PAPER_DATA] = (
            dataset.download() if asked == "download" else dataset.check(typed_path(config, asked))
        )
    return config.stash.get(PAPER_DATA, None)


@pytest.fixture(scope="session")
def paper_data(pytestconfig):
    """The folder of the authors' files. Its scope puts it before any model is opened."""
    return checked_folder(pytestconfig) or pytest.skip(
        "it needs the authors' data; run it with --claims-paper-data=download or =DIR"
    )


@pytest.fixture
def authors(model, paper_data):
    return Authors(model, paper_data)


@pytest.fixture
def published(request, number):
    claim = Claim.of(request.node)
    value = look_up(claim.paper_model, claim.id, number)
    return value[request.getfixturevalue("family")] if isinstance(value, dict) else value


@pytest.fixture
def compare(expect, published):
    """`compare(measured, tolerance, n)`: the verdict is whether the published number reproduces."""

    def judge(measured, tolerance, n, **shown):
        expect(reproduces(measured, published, tolerance, n), published=published, **shown)

    return judge


@pytest.fixture(scope="session")
def probe_sets():
    """A ladder ends on the bundled probes, whatever --claims-probes names."""
    return {name: load_probes(BUNDLED_PROBES[name]) for name in FAMILIES}
