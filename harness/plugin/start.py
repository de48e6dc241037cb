"""Turn a pytest run into a run of claims."""

from types import ModuleType

import pytest

from harness.errors import InputError
from harness.plugin import fixtures
from harness.plugin.collection import Collector
from harness.plugin.judging import Judge
from harness.plugin.recording import Recorder
from harness.plugin.settings import RunSettings
from harness.plugin.suite import SUITE, Suite


def start(config: pytest.Config, collected_files: set[str]) -> None:
    try:
        suite = Suite(config, RunSettings.of(config))
    except InputError as error:
        raise pytest.UsageError(str(error)) from None
    config.stash[SUITE] = suite
    config.add_cleanup(suite.close)
    markers = (marker for e in suite.settings.entries.values() for marker in e.all_markers)
    for marker in dict.fromkeys(markers):
        config.addinivalue_line("markers", f"{marker}: claims on the models of this name")
    for plugin in (
        fixtures,
        _own_fixtures(config),
        Collector(suite, collected_files),
        Judge(suite),
    ):
        config.pluginmanager.register(plugin)
    if not hasattr(config, "workerinput"):
        config.pluginmanager.register(Recorder(suite))


def _own_fixtures(config: pytest.Config) -> ModuleType:
    """The root conftest's namesakes of our fixtures, again: the last to be registered wins."""
    conftest = config.pluginmanager.getplugin(str(config.rootpath / "conftest.py"))
    again = ModuleType("own_fixtures")
    for name, value in vars(conftest or again).items():
        if name in vars(fixtures) and isinstance(value, type(fixtures.model)):
            setattr(again, name, value)
    return again
