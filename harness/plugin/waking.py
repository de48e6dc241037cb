"""Notice a run's first claim. Until then nothing else is imported, and nothing changes."""

import inspect
from types import FunctionType

import pytest

from harness.plugin.options import PENDING_ATTRIBUTE


class Lookout:
    def __init__(self, config: pytest.Config) -> None:
        self._config, self._awake = config, False
        self._collected_files: set[str] = set()

    def wake(self) -> None:
        from harness.plugin.start import start

        if not self._awake:
            start(self._config, self._collected_files)
            self._awake = True

    @pytest.hookimpl(tryfirst=True)
    def pytest_pycollect_makeitem(self, collector: pytest.Collector, obj: object) -> None:
        # Not isinstance: other objects in a test module may answer to any attribute.
        function = obj.__func__ if type(obj) in (staticmethod, classmethod) else obj  # type: ignore[attr-defined]
        if self._awake or type(function) is not FunctionType:
            return
        marks = (*collector.iter_markers(), *getattr(function, "pytestmark", ()))
        # Another project may have a `claim` marker of its own.
        if any(mark.name == "claim" for mark in marks) and (
            {"expect", "model"} & set(inspect.signature(function).parameters)
        ):
            try:
                self.wake()
            except pytest.UsageError as error:
                raise collector.CollectError(str(error)) from None

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.passed:
            self._collected_files.add(report.nodeid)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        # An xdist controller collects nothing, so a worker's report is its first sign of a claim.
        if hasattr(report, PENDING_ATTRIBUTE) and not self._awake:
            self.wake()
            self._config.hook.pytest_runtest_logreport(report=report)
