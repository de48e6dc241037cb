"""Which claims run on which models, and in what order."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytest

from harness.entries import Entry
from harness.plugin import options
from harness.plugin.marker import applies, describe, entry_of, is_claim
from harness.plugin.suite import Suite
from harness.reporting.ledger import Record
from harness.reporting.result import Result

# A claim's result before it has run.
PENDING: pytest.StashKey[Result] = pytest.StashKey()


class GoneClaim(pytest.Item):
    """Stands for a ledger entry whose test no longer exists."""

    def runtest(self) -> None:
        """There is nothing to measure; judging it against the ledger does the rest."""

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name


class Collector:
    def __init__(self, suite: Suite, collected_files: set[str]) -> None:
        self._config, self._settings, self._ledgers = suite.config, suite.settings, suite.ledgers
        self._collected_files = collected_files

    @pytest.hookimpl(tryfirst=True)
    def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> None:
        test = metafunc.definition
        if not test.get_closest_marker("claim"):
            return
        if "model_entry" not in metafunc.fixturenames:
            if options.any_given(self._config):
                raise pytest.Collector.CollectError(f"{test.name} is a claim, so it needs expect.")
            return  # The marker is the project's own.
        selected = self._settings.selected
        models = [
            pytest.param(e, id=e.name, marks=[getattr(pytest.mark, m) for m in e.all_markers])
            # Given no model, pytest would show a skip; the stand-in is deselected below.
            for e in [e for e in selected if applies(test, e)] or selected[:1]
        ]
        metafunc.parametrize("model_entry", models, indirect=True)

    @pytest.hookimpl(wrapper=True)
    def pytest_collection_modifyitems(self, session: pytest.Session, items: list[Any]) -> Any:
        self._deselect(items, lambda claim: not applies(claim, entry_of(claim)))
        existing = self._describe(items)
        if not self._settings.full:
            self._deselect(items, lambda claim: claim.get_closest_marker("full"))

        yield  # -m and -k deselect here.

        claims = [item for item in items if PENDING in item.stash]
        running = {item.stash[PENDING].model for item in claims if not self._skip_opt_in(item)}
        if not (self._config.option.markexpr or self._config.option.keyword):
            # A model whose last claim is gone has no test left to show that it was selected.
            running |= {e.name for e in self._settings.selected if self._asked_for(e)}
        names = list(self._ledgers)
        claims.sort(key=lambda i: _running_order(i.stash[PENDING], names))
        gone = [
            self._gone(session, model, record)
            for model in filter(running.__contains__, names)
            for record in self._ledgers[model].records.values()
            if (model, record.key.test) not in existing and self._searched(session, record)
        ]
        items[:] = [item for item in items if PENDING not in item.stash] + claims + gone

    def _deselect(self, items: list[Any], unwanted: Callable[[pytest.Function], object]) -> None:
        dropped = dict.fromkeys(item for item in items if is_claim(item) and unwanted(item))
        self._config.hook.pytest_deselected(items=list(dropped))
        items[:] = [item for item in items if item not in dropped]

    def _describe(self, items: list[Any]) -> dict[tuple[str, tuple[str | None, ...]], str]:
        """Give each claim its pending result; return the tests by model and claim."""
        tests: dict[tuple[str, tuple[str | None, ...]], str] = {}
        for order, item in enumerate(list(filter(is_claim, items))):
            result = item.stash[PENDING] = describe(item, order, self._settings)
            twin = tests.setdefault((result.model, result.key.test), item.nodeid)
            if twin != item.nodeid:
                # Unlike an exception, a report reaches the user from an xdist worker too.
                problem = f"{twin} and {item.nodeid} make the same claim."
                report = pytest.CollectReport(item.nodeid, "failed", problem, [])
                self._config.hook.pytest_collectreport(report=report)
                items.remove(item)
        return tests

    def _asked_for(self, entry: Entry) -> bool:
        wanted = re.sub(r"\bnot\s*(\b\w+|\(.*?\))", "", self._config.option.markexpr)
        by_marker = any(map(entry.answers_to, re.findall(r"\w+", wanted)))
        return not entry.opt_in or bool(self._settings.named) or by_marker

    def _skip_opt_in(self, item: pytest.Function) -> bool:
        entry = entry_of(item)
        if skip := not self._asked_for(entry):
            markers = entry.all_markers
            flag = f"-m {markers[-1]}" if markers else f"--claims-model={entry.name}"
            item.add_marker(pytest.mark.skip(reason=f"{entry.name} is opt-in; run it with {flag}"))
        return skip

    def _searched(self, session: pytest.Session, record: Record) -> bool:
        """Whether this run would have found the claim, had it still been in its file."""
        partial = getattr(self._config.option, "lf", False) or "::" in "".join(self._config.args)
        # Other options may bring other tests with them.
        alike = (record.depth, record.overrides) == (self._settings.depth, self._settings.overrides)
        if partial or session.testsfailed or not alike:
            return False
        path = self._config.rootpath / record.file
        if path.is_file():
            return record.file in self._collected_files
        folders = (self._config.invocation_params.dir / arg for arg in self._config.args)
        return any(path.resolve().is_relative_to(folder.resolve()) for folder in folders)

    def _gone(self, session: pytest.Session, model: str, record: Record) -> GoneClaim:
        name = "-".join(filter(None, (model, *record.key)))
        item = GoneClaim.from_parent(session, name=name, nodeid=f"{record.file}::gone[{name}]")
        change = f"was {record}, and the claim is no longer in {record.file}"
        item.stash[PENDING] = Result.unjudged(
            "it is in the ledger only",
            **record.key._asdict(),
            model=model,
            test=item.nodeid,
            ledger="gone",
            change=change,
        )
        return item


def _running_order(result: Result, models: list[str]) -> tuple[bool, int]:
    """Headline claims first, and model by model, since loading one unloads another."""
    return result.group != "headline", models.index(result.model)
