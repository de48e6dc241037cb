"""Turn a pytest run into a run of claims."""

import pytest

from harness.errors import InputError
from harness.plugin import fixtures
from harness.plugin.collection import Collector
from harness.plugin.judging import Judge
from harness.plugin.recording import Recorder
from harness.plugin.settings import RunSettings
from harness.plugin.suite import SUITE, Suite


def start(config: pytest.Config) -> None:
    if SUITE in config.stash:
        return
    try:
        suite = Suite(config, RunSettings.of(config))
    except InputError as error:
        raise pytest.UsageError(str(error)) from None
    config.stash[SUITE] = suite
    config.add_cleanup(suite.close)
    markers = (marker for e in suite.settings.entries.values() for marker in e.all_markers)
    for marker in dict.fromkeys(markers):
        config.addinivalue_line("markers", f"{marker}: claims on the models of this name")
    for plugin in (fixtures, Collector(suite), Judge(suite)):
        config.pluginmanager.register(plugin)
    if not hasattr(config, "workerinput"):
        config.pluginmanager.register(Recorder(suite))
