"""Which claims run on which models, and in what order."""

import re
from pathlib import Path
from typing import Any

import pytest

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
    def __init__(self, suite: Suite) -> None:
        self._config, self._settings, self._ledgers = suite.config, suite.settings, suite.ledgers
        self._collected_files: set[str] = set()

    @pytest.hookimpl(tryfirst=True)
    def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> None:
        if not metafunc.definition.get_closest_marker("claim"):
            return
        if "expect" not in metafunc.fixturenames:
            pytest.fail(f"{metafunc.definition.name} is a claim, so it needs `expect`.", False)
        models = [
            pytest.param(e, id=e.name, marks=[getattr(pytest.mark, m) for m in e.all_markers])
            for e in self._settings.selected
        ]
        metafunc.parametrize("model_entry", models, indirect=True)

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.passed:
            self._collected_files.add(report.nodeid)

    @pytest.hookimpl(wrapper=True)
    def pytest_collection_modifyitems(self, session: pytest.Session, items: list[Any]) -> Any:
        items[:] = [item for item in items if not is_claim(item) or applies(item)]
        existing: dict[tuple[str, tuple[str | None, ...]], str] = {}
        for order, item in enumerate(filter(is_claim, items)):
            result = item.stash[PENDING] = describe(item, order, self._settings)
            twin = existing.setdefault((result.model, result.key.test), item.nodeid)
            if twin != item.nodeid:
                raise pytest.UsageError(f"{twin} and {item.nodeid} make the same claim.")
        if not self._settings.full:
            items[:] = [i for i in items if not (is_claim(i) and i.get_closest_marker("full"))]

        yield  # -m and -k deselect here.

        claims = [item for item in items if PENDING in item.stash]
        running = {item.stash[PENDING].model for item in claims if not self._skip_opt_in(item)}
        names = list(self._ledgers)
        claims.sort(key=lambda i: _running_order(i.stash[PENDING], names))
        gone = [
            self._gone(session, model, record)
            for model in filter(running.__contains__, names)
            for record in self._ledgers[model].records.values()
            if (model, record.key.test) not in existing and self._searched(record.file)
        ]
        items[:] = [item for item in items if PENDING not in item.stash] + claims + gone

    def _skip_opt_in(self, item: pytest.Function) -> bool:
        entry = entry_of(item)
        asked = re.findall(
            r"\w+", re.sub(r"\bnot\s+(\w+|\(.*?\))", "", self._config.option.markexpr)
        )
        if skip := entry.opt_in and not (self._settings.named or any(map(entry.answers_to, asked))):
            reason = f"{entry.name} is opt-in; run it with -m {entry.all_markers[-1]}"
            item.add_marker(pytest.mark.skip(reason=reason))
        return skip

    def _searched(self, file: str) -> bool:
        """Whether this run would have found the claim, had it still been in that file."""
        if getattr(self._config.option, "lf", False) or any("::" in a for a in self._config.args):
            return False
        path = self._config.rootpath / file
        if path.is_file():
            return file in self._collected_files
        folders = (self._config.invocation_params.dir / arg for arg in self._config.args)
        return any(path.resolve().is_relative_to(folder.resolve()) for folder in folders)

    def _gone(self, session: pytest.Session, model: str, record: Record) -> GoneClaim:
        name = "-".join(filter(None, (model, *record.key)))
        item = GoneClaim.from_parent(session, name=name, nodeid=f"{record.file}::gone[{name}]")
        change = f"was {record}, and the claim no longer exists"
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
