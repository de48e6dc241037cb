"""What the claims of one run share."""

import pytest

from harness.entries import Entry
from harness.errors import InputError, nearest
from harness.ledger.store import Ledger, other_models
from harness.plugin.collection import Collection
from harness.plugin.expectation import EXPECTATION, Expectation
from harness.plugin.heartbeat import Heartbeat
from harness.plugin.hooks import PENDING
from harness.plugin.judging import Judge
from harness.plugin.marker import entry_of
from harness.plugin.models import Models
from harness.plugin.recording import Recorder
from harness.plugin.settings import RunSettings


class Suite:
    def __init__(self, config: pytest.Config) -> None:
        self.settings = settings = RunSettings(config)
        baseline = settings.baseline and _baseline_ledger(settings, settings.baseline)
        # By model, the ledger that its results are compared with.
        self._ledgers = {
            e.name: baseline or Ledger(settings.ledger, e.name) for e in settings.selected
        }

        self.heartbeat = Heartbeat(config)
        self.models = Models(config, settings.memory_mb, self.heartbeat)
        config.add_cleanup(self.heartbeat.close)
        config.add_cleanup(self.models.close)
        self.collection = Collection(config, settings, self._ledgers)
        self.judge = Judge(config, settings, self._ledgers, self.models)
        self.recorder = Recorder(config, settings)

    def expectation(self, item: pytest.Item) -> Expectation:
        if EXPECTATION not in item.stash:
            item.stash[EXPECTATION] = Expectation(item.stash[PENDING])
        return item.stash[EXPECTATION]

    def entry_for(self, item: pytest.Function) -> Entry:
        """The claim's entry. Under a baseline it names the heads that the claim had there."""
        entry, baseline = entry_of(item), self.settings.baseline
        record = self._ledgers[entry.name].records.get(item.stash[PENDING].key)
        if not (baseline and record):
            return entry
        if record.heads:
            return entry.model_copy(update={"heads": list(record.heads)})
        if "heads" in record.inputs and not (entry.heads or self.settings.overrides):
            raise InputError(
                f"The ledger of {baseline.name} is from format 1, which does not say which heads "
                "were selected; record that model again with --claims-update."
            )
        return entry


def _baseline_ledger(settings: RunSettings, baseline: Entry) -> Ledger:
    ledger = Ledger(settings.ledger, baseline.name)
    if not any(map(settings.is_of_this_run, ledger.records.values())):
        hint = nearest(baseline.name, other_models(settings.ledger, known=()))
        hint = " with these options" if ledger.records else hint
        raise InputError(f"Nothing is recorded for {baseline.name!r} in {settings.ledger}{hint}.")
    for entry in settings.selected if settings.update else ():
        for key, own in Ledger(settings.ledger, entry.name).records.items():
            if (theirs := ledger.records.get(key)) and own.heads and own.heads != theirs.heads:
                raise InputError(
                    f"{entry.name} is recorded on heads of its own, which an update under "
                    "--claims-baseline would replace; record it without the baseline."
                )
    return ledger
