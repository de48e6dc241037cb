"""Gathers the timings into the tables of docs/performance.md."""

from collections import defaultdict

import pytest
import torch
from tabulate import tabulate

TABLES = pytest.StashKey()


@pytest.fixture(scope="session")
def tables(pytestconfig):
    """`tables[title][row][column]` is one cell of the closing tables."""
    return pytestconfig.stash.setdefault(TABLES, defaultdict(lambda: defaultdict(dict)))


@pytest.fixture
def timed(benchmark):
    """`timed(call, rounds)` gives the call's result, and the seconds of its best round."""

    def best(call, rounds=1):
        # A GPU's first round builds its kernels, and the others cost little.
        rounds = max(rounds, 5) if torch.cuda.is_available() else rounds
        return benchmark.pedantic(call, rounds=rounds), benchmark.stats["min"]

    return best


def pytest_terminal_summary(terminalreporter, config):
    for title, rows in config.stash.get(TABLES, {}).items():
        terminalreporter.section(title)
        cells = [{"": name, **row} for name, row in rows.items()]
        terminalreporter.line(tabulate(cells, "keys", "github", floatfmt=".3g"))
