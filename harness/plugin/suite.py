"""What the tests of one run share: settings, ledgers and open models."""

from __future__ import annotations

from typing import TYPE_CHECKING

import pytest

from harness.engine.cache import Cache
from harness.entries import Entry
from harness.errors import InputError
from harness.plugin.heartbeat import Heartbeat
from harness.plugin.options import WORKER_PLACE
from harness.plugin.settings import RunSettings
from harness.reporting.ledger import Ledger

if TYPE_CHECKING:
    from harness.engine.model import Model

SUITE: pytest.StashKey[Suite] = pytest.StashKey()


class Suite:
    def __init__(self, config: pytest.Config, settings: RunSettings) -> None:
        self.config, self.settings = config, settings
        self.ledgers = {e.name: Ledger(settings.ledger, e.name) for e in settings.selected}
        self.heartbeat = Heartbeat(config)
        self.cache: Cache | None = None
        self._models: dict[str, Model | InputError] = {}

    def model(self, entry: Entry) -> Model:
        """The same model for every test. One that cannot be opened is tried once."""
        if entry.name not in self._models:
            try:
                self._models[entry.name] = self._open(entry)
            except InputError as error:
                self._models[entry.name] = error
        if isinstance(model := self._models[entry.name], InputError):
            raise InputError(*model.args) from model.__cause__
        return model

    def close(self) -> None:
        self.heartbeat.close()
        self._unload_all()
        if self.cache:
            self.cache.close()

    def _open(self, entry: Entry) -> Model:
        from harness.engine.model import load_model
        from harness.engine.settings import share_machine

        place = getattr(self.config, "workerinput", {}).get(WORKER_PLACE)
        own_device = share_machine(*place) if place else None
        if self.cache is None and hasattr(self.config, "cache"):
            self.cache = Cache(lambda: self.config.cache.mkdir("claims"))
        model = load_model(
            entry.id,
            revision=entry.revision,
            dtype=entry.dtype,
            device=entry.device or own_device,
            device_map=entry.device_map,
            bos=entry.bos,
            memory_mb=self.settings.memory_mb,
            cache=self.cache,
        )
        model.runner.progress = self.heartbeat.advance
        model.before_loading = self._unload_all
        return model

    def _unload_all(self) -> None:
        """Only one model's weights are in memory at a time."""
        for model in self._models.values():
            if not isinstance(model, InputError):
                model.unload()
