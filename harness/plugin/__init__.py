"""The pytest plugin. It adds its options, and then sleeps until a run turns out to hold claims."""

from typing import Any

import pytest

from harness.plugin import options
from harness.plugin.waking import Lookout


def pytest_addoption(parser: pytest.Parser) -> None:
    options.add_to(parser)


@pytest.hookimpl(tryfirst=True)
def pytest_cmdline_main(config: pytest.Config) -> int | None:
    """Start afresh if pytest has taken an option's value for a test path.

    It chooses its root and ini file before it knows a plugin's options, so
    `--claims-model /elsewhere` would move the ledger and the cache.
    """
    typed = config.invocation_params
    arguments = options.with_paths_attached(typed.args, typed.dir)
    if arguments == list(typed.args) or hasattr(config, "workerinput"):
        return None
    if capture := config.pluginmanager.getplugin("capturemanager"):
        capture.stop_global_capturing()
    return pytest.main([options.ALREADY_IMPORTED, *arguments], typed.plugins)


def pytest_configure(config: pytest.Config) -> None:
    for marker in options.MARKERS:
        config.addinivalue_line("markers", marker)
    config.pluginmanager.register(lookout := Lookout(config))
    if options.any_given(config):
        lookout.wake()


@pytest.hookimpl(optionalhook=True)
def pytest_configure_node(node: Any) -> None:
    """Tell an xdist worker its place among the workers on its machine."""

    def host(spec: Any) -> str | None:
        return spec.ssh or (spec.socket and spec.socket.rpartition(":")[0]) or None

    spec = node.gateway.spec
    neighbours = [other.id for other in node.nodemanager.specs if host(other) == host(spec)]
    place = neighbours.index(spec.id) if spec.id in neighbours else 0
    node.workerinput[options.WORKER_PLACE] = (place, len(neighbours))
