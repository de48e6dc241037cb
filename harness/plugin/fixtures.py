"""The fixtures that every claim can use."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import pytest

from harness.errors import InputError, nearest
from harness.plugin.hooks import HOOKS

if TYPE_CHECKING:
    from harness.engine.model import Model
    from harness.entries import Entry
    from harness.plugin.expectation import Expectation
    from harness.plugin.settings import RunSettings


@pytest.fixture(scope="session")
def claims_settings(pytestconfig: pytest.Config) -> RunSettings:
    """The run's options: `full`, and the user's own `heads` and `probes` files by family."""
    return pytestconfig.stash[HOOKS].suite().settings


@pytest.fixture
def model_entry(request: pytest.FixtureRequest) -> Entry | None:
    """The models.toml entry that this claim is running on."""
    if not hasattr(request, "param"):
        return None
    return request.config.stash[HOOKS].suite().entry_for(request.node)


@pytest.fixture
def expect(request: pytest.FixtureRequest, model_entry: Entry | None) -> Expectation:
    """Give the claim its verdict: `expect(mean(ablated.entropy - intact.entropy).below(0))`."""
    if not model_entry:
        return _namesake(request)  # type: ignore[no-any-return]
    return request.config.stash[HOOKS].suite().expectation(request.node)


@pytest.fixture
def model(request: pytest.FixtureRequest, model_entry: Entry | None) -> Model:
    """Each selected model in turn. Its measurements are cached across claims and runs."""
    return _open(request, model_entry) if model_entry else _namesake(request)


@pytest.fixture
def base_model(request: pytest.FixtureRequest, model_entry: Entry | None) -> Model:
    """The model that `model` was tuned from. The claim runs on entries that have a `base`."""
    return _by_name(request, str(model_entry.base)) if model_entry else _namesake(request)


@pytest.fixture
def other_model(
    request: pytest.FixtureRequest, model_entry: Entry | None
) -> Callable[[str], Model]:
    """`other_model(name)`: another entry's model, for a claim that compares two."""
    return (lambda name: _by_name(request, name)) if model_entry else _namesake(request)


@pytest.fixture
def checkpoints(request: pytest.FixtureRequest, model_entry: Entry | None) -> dict[int, Model]:
    """Models by training step, loaded one at a time. The claim runs on entries with a series."""
    if not model_entry:
        return _namesake(request)  # type: ignore[no-any-return]
    models = {step: _open(request, entry) for step, entry in model_entry.steps().items()}
    request.config.stash[HOOKS].suite().models.refuse_repeated_weights(model_entry.name, models)
    return models


def _open(request: pytest.FixtureRequest, entry: Entry) -> Model:
    suite = request.config.stash[HOOKS].suite()
    return suite.expectation(request.node).watch(suite.models.open(entry))


def _by_name(request: pytest.FixtureRequest, name: str) -> Model:
    entries = request.config.stash[HOOKS].suite().settings.entries
    if name not in entries:
        raise InputError(f"No model entry is named {name!r}{nearest(name, entries)}.")
    return _open(request, entries[name])


def _namesake(request: pytest.FixtureRequest) -> Any:
    """A test that is no claim gets the fixture that it would get without this plugin."""
    try:
        return request.getfixturevalue(str(request.fixturename))
    except pytest.FixtureLookupError:
        pass
    hint = 'only a test marked @pytest.mark.claim("its-id") is given it by suppressor-claims'
    pytest.fail(f"fixture {request.fixturename!r} not found; {hint}.", pytrace=False)
