"""The pytest plugin. It adds its options, and then sleeps until a run turns out to hold claims."""

from typing import Any

import pytest

from harness.plugin import options


def pytest_addoption(parser: pytest.Parser) -> None:
    options.add_to(parser)


def pytest_configure(config: pytest.Config) -> None:
    for marker in options.MARKERS:
        config.addinivalue_line("markers", marker)
    if options.any_given(config):
        _wake(config)


@pytest.hookimpl(wrapper=True)
def pytest_pycollect_makeitem(collector: pytest.Module | pytest.Class, obj: object) -> Any:
    if "claim" in (mark.name for mark in (*collector.iter_markers(), *_own_marks(obj))):
        _wake(collector.config)
    return (yield)


@pytest.hookimpl(tryfirst=True)
def pytest_report_from_serializable(config: pytest.Config, data: dict[str, Any]) -> None:
    # An xdist controller collects nothing, so a worker's report is its first sign of a claim.
    if options.REPORT_ATTRIBUTE in data:
        _wake(config)


@pytest.hookimpl(optionalhook=True)
def pytest_configure_node(node: Any) -> None:
    """Tell an xdist worker its place among the workers on its machine."""

    def host(spec: Any) -> str | None:
        return spec.ssh or (spec.socket and spec.socket.rpartition(":")[0]) or None

    spec = node.gateway.spec
    neighbours = [other.id for other in node.nodemanager.specs if host(other) == host(spec)]
    place = neighbours.index(spec.id) if spec.id in neighbours else 0
    node.workerinput[options.WORKER_PLACE] = (place, len(neighbours))


def _own_marks(obj: object) -> list[Any]:
    # Read the dictionary: other objects in a test module may answer to any attribute.
    function = obj.__func__ if type(obj) in (staticmethod, classmethod) else obj  # type: ignore[attr-defined]
    return vars(function).get("pytestmark", []) if type(function) is type(_wake) else []


def _wake(config: pytest.Config) -> None:
    from harness.plugin.start import start

    start(config)
