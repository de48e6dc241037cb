"""The authors' data and procedure, and the published number that a test has to match."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from harness import InputError, Probes, load_probes
from harness.datasets import Dataset

from ..experiment import BUNDLED_PROBES, FAMILIES, FIXTURES
from .authors import Authors
from .published import Comparison, look_up

if TYPE_CHECKING:
    from harness import Expectation, Model, RunSettings

PAPER_DATA: pytest.StashKey[Path] = pytest.StashKey()


def pytest_collection_finish(session: pytest.Session) -> None:
    """Refuse wrong data once, before anything is measured. A worker can only fail its tests."""
    config, source = session.config, session.config.getoption("claims_paper_data")
    needed = any("paper_data" in getattr(item, "fixturenames", ()) for item in session.items)
    if source and needed and not (config.option.collectonly or hasattr(config, "workerinput")):
        try:
            checked_folder(config, source)
        except InputError as error:
            raise pytest.UsageError(str(error)) from None


def checked_folder(config: pytest.Config, source: str) -> Path:
    if PAPER_DATA not in config.stash:
        dataset = Dataset.read(FIXTURES / "paper-data.toml")
        typed = config.invocation_params.dir / Path(source).expanduser()
        config.stash[PAPER_DATA] = (
            dataset.download() if source == "download" else dataset.check(typed)
        )
    return config.stash[PAPER_DATA]


@pytest.fixture(scope="session")
def paper_data(pytestconfig: pytest.Config, claims_settings: RunSettings) -> Path:
    """The folder of the authors' files. Its scope puts it before any model is opened."""
    return checked_folder(pytestconfig, claims_settings.require("paper-data"))


@pytest.fixture
def authors(model: Model, paper_data: Path) -> Authors:
    return Authors(model, paper_data)


@pytest.fixture
def published(request: pytest.FixtureRequest, number: str) -> Any:
    claim = request.node.get_closest_marker("claim")
    value = look_up(claim.kwargs["models"][0], claim.args[0], number)
    return value[request.getfixturevalue("family")] if isinstance(value, dict) else value


@pytest.fixture
def compare(expect: Expectation, published: Any) -> Comparison:
    """`compare(measured, tolerance)`. A published list of tokens counts as its length."""
    return Comparison(expect, len(published) if isinstance(published, list) else published)


@pytest.fixture(scope="session")
def probe_sets() -> dict[str, Probes]:
    """A ladder ends on the bundled probes, whatever --claims-probes names."""
    return {name: load_probes(BUNDLED_PROBES[name]) for name in FAMILIES}
