import os

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


# Much of the suite is pytest runs of made-up projects, which have no ledger yet.
os.environ.pop("CI", None)
collect_ignore = ["released/format-1"]


@pytest.fixture(scope="session")
def tiny_folder(tmp_path_factory):
    """A function from a family's name to the folder of its tiny model."""
    from tests.support import tiny

    root = tmp_path_factory.mktemp("tiny")
    return lambda family: (
        root / family if (root / family).exists() else tiny.save(root / family, family)
    )
