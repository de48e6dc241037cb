"""The pytest plugin. Its hooks are always there, and do nothing until a run holds claims."""

import pytest

from harness.plugin import options
from harness.plugin.fixtures import (
    base_model,
    checkpoints,
    claims_settings,
    expect,
    model,
    model_entry,
    other_model,
)
from harness.plugin.hooks import HOOKS, Hooks
from harness.plugin.root import refuse_moved_root

__all__ = [
    "base_model",
    "checkpoints",
    "claims_settings",
    "expect",
    "model",
    "model_entry",
    "other_model",
]


def pytest_addoption(parser: pytest.Parser, pluginmanager: pytest.PytestPluginManager) -> None:
    options.add_to(parser, pluginmanager.getplugin("pytestconfig"))


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config, args: list[str]) -> None:
    refuse_moved_root(early_config, args)


def pytest_configure(config: pytest.Config) -> None:
    for marker in options.markers(config):
        config.addinivalue_line("markers", marker)
    hooks = config.stash[HOOKS] = Hooks(config)
    config.pluginmanager.register(hooks, "claims-hooks")
    if options.any_set(config):
        hooks.suite()  # A wrong option is refused before anything is collected.
