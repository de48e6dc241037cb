"""The authors' data and procedure, and the published number that a test has to match."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from harness import Probes, load_probes

from ..datasets import check_early, checked_folder
from ..experiment import BUNDLED_PROBES, FAMILIES
from .authors import Authors
from .published import Comparison, is_from_result_files, look_up

if TYPE_CHECKING:
    from harness import Expectation, Model, RunSettings


def pytest_itemcollected(item: pytest.Item) -> None:
    """Numbers that the paper does not print are counted apart."""
    case = item.callspec.params if hasattr(item, "callspec") else {}
    if "number" in case and (claim := item.get_closest_marker("claim")):
        model, name = claim.kwargs["models"][0], claim.args[0]
        if is_from_result_files(model, name, case["number"], case.get("family")):
            item.add_marker(pytest.mark.result_files)


def pytest_collection_finish(session: pytest.Session) -> None:
    check_early(session, "paper-data", lambda i: "paper_data" in getattr(i, "fixturenames", ()))


@pytest.fixture(scope="session")
def paper_data(pytestconfig: pytest.Config, claims_settings: RunSettings) -> Path:
    """The folder of the authors' files. Its scope puts it before any model is opened."""
    return checked_folder(pytestconfig, "paper-data", claims_settings.require("paper-data"))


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
