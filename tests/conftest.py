import gc
import os

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


# Much of the suite is pytest runs of made-up projects, which have no ledger yet.
os.environ.pop("CI", None)
QUICK_FOLDERS = ("ledger", "plugin", "probes")
collect_ignore = ["released/format-1"]


def pytest_configure(config):
    config.addinivalue_line("markers", "real_weights: downloads a model; run by `make test-real`")


def pytest_unconfigure():
    gc.unfreeze()  # Or triton reports its frozen objects as leaks.


def pytest_collection_modifyitems(items):
    """A long file that began last would leave the other workers idle."""
    items.sort(key=lambda item: item.path.parent.name in QUICK_FOLDERS)


@pytest.fixture(scope="session")
def tiny_folder(tmp_path_factory):
    """A function from a family's name to the folder of its tiny model."""
    from tests.support import tiny

    root = tmp_path_factory.mktemp("tiny")
    return lambda family: (
        root / family if (root / family).exists() else tiny.save(root / family, family)
    )


@pytest.fixture(autouse=True)
def _short_collections():
    """Each load of a model collects garbage, and need not look through all of torch for it."""
    gc.collect()
    gc.freeze()
