"""The models that a run has opened, and their shared cache."""

from pathlib import Path
from tempfile import gettempdir
from typing import TYPE_CHECKING

import pytest

from harness.engine.cache import Cache
from harness.entries import Entry
from harness.errors import InputError
from harness.plugin.heartbeat import Heartbeat
from harness.plugin.hooks import WORKER_PLACE
lazy from harness.engine.opening import load_model
lazy from harness.engine.settings import own_gpu
lazy from harness.engine.team import Team

if TYPE_CHECKING:
    from harness.engine.model import Model

# While the learning rate warms up from 0, the first steps may leave the weights as they were.
LAST_UNTRAINED_STEP = 2


class Models:
    def __init__(self, config: pytest.Config, memory_mb: float, heartbeat: Heartbeat) -> None:
        self._config, self._memory_mb, self._heartbeat = config, memory_mb, heartbeat
        self.cache: Cache | None = None
        self._team: Team | None = None
        self._opened: dict[str, Model | InputError] = {}

    def open(self, entry: Entry) -> Model:
        """The same model for every test. One that cannot be opened is tried once."""
        if entry.name not in self._opened:
            try:
                self._opened[entry.name] = self._load(entry)
            except InputError as error:
                self._opened[entry.name] = error
        if isinstance(model := self._opened[entry.name], InputError):
            raise InputError(*model.args) from model.__cause__
        return model

    def refuse_repeated_weights(self, name: str, series: dict[int, Model]) -> None:
        """They usually mean that a branch holds the final model in place of its own step."""
        first_with: dict[bytes, int] = {}
        for step, checkpoint in series.items():
            earlier = first_with.setdefault(checkpoint.weights_digest(), step)
            if earlier != step > LAST_UNTRAINED_STEP:
                raise InputError(f"Steps {earlier} and {step} of {name} hold the same weights.")

    def close(self) -> None:
        if self._team:
            self._team.leave()
        self._unload_all()
        if self.cache:
            self.cache.close()

    def _load(self, entry: Entry) -> Model:
        worker = getattr(self._config, "workerinput", {})
        own_device = own_gpu(worker[WORKER_PLACE]) if worker else None
        if worker and self._team is None:
            folder = Path(gettempdir(), f"suppressor-claims-{worker['testrunuid']}")
            self._team = Team(folder, worker["workerid"])
        if self.cache is None and hasattr(self._config, "cache"):
            self.cache = Cache(lambda: self._config.cache.mkdir("claims"))
        asked = self._config.option.claims_device or entry.device
        device = asked if asked not in (None, "cuda") else own_device or asked
        model = load_model(entry, device=device, memory_mb=self._memory_mb, cache=self.cache)
        model.runner.progress, model.runner.team = self._heartbeat.advance, self._team
        model.before_loading = self._unload_all
        return model

    def _unload_all(self) -> None:
        """Only one model's weights are in memory at a time."""
        for model in self._opened.values():
            if not isinstance(model, InputError):
                model.unload()
