"""The fixtures that every claim can use."""

from __future__ import annotations

from typing import TYPE_CHECKING, cast

import pytest

from harness.entries import Entry
from harness.errors import InputError
from harness.plugin.collection import PENDING
from harness.plugin.expectation import Expectation
from harness.plugin.settings import RunSettings
from harness.plugin.suite import SUITE

if TYPE_CHECKING:
    from harness.engine.model import Model

# Checkpoints this early may not have moved from their initial weights.
LAST_UNTRAINED_STEP = 2


@pytest.fixture(scope="session")
def claims_settings(pytestconfig: pytest.Config) -> RunSettings:
    """The run's options: `full`, and the user's own `heads` and `probes` files by family."""
    return pytestconfig.stash[SUITE].settings


@pytest.fixture
def model_entry(request: pytest.FixtureRequest) -> Entry:
    """The models.toml entry that this claim is running on."""
    if not hasattr(request, "param"):
        raise InputError('Only a test marked @pytest.mark.claim("its-id") is given models.')
    return cast(Entry, request.param)


@pytest.fixture
def expect(request: pytest.FixtureRequest, model_entry: Entry) -> Expectation:
    """Give the claim its verdict: `expect(mean(change, probes.items).above(0.05))`.

    `beside={...}` shows other values next to it, and `plots=[...]` adds plots to the HTML report.
    """
    return Expectation(request.node.stash[PENDING], request.path)


@pytest.fixture
def model(pytestconfig: pytest.Config, model_entry: Entry, expect: Expectation) -> Model:
    """Each selected model in turn. Its measurements are cached across claims and runs."""
    return expect.watch(pytestconfig.stash[SUITE].model(model_entry))


@pytest.fixture
def base_model(pytestconfig: pytest.Config, model_entry: Entry, expect: Expectation) -> Model:
    """The model that `model` was tuned from. The claim runs on entries that have a `base`."""
    suite = pytestconfig.stash[SUITE]
    return expect.watch(suite.model(suite.settings.entries[str(model_entry.base)]))


@pytest.fixture
def checkpoints(
    pytestconfig: pytest.Config, model_entry: Entry, expect: Expectation
) -> dict[int, Model]:
    """Models by training step, loaded one at a time. The claim runs on entries with a series."""
    suite = pytestconfig.stash[SUITE]
    models = {step: expect.watch(suite.model(e)) for step, e in model_entry.steps().items()}
    first_with: dict[bytes, int] = {}
    for step, checkpoint in models.items():
        earlier = first_with.setdefault(checkpoint.weights_digest(), step)
        if earlier != step > LAST_UNTRAINED_STEP:
            raise InputError(
                f"Steps {earlier} and {step} of {model_entry.name} hold the same weights."
            )
    return models
