import pytest

import harness
from harness.engine import kernels
from tests.support.plain import Plain
from tests.support.tiny import FAMILIES

# Shared prefixes, a prompt that is another's prefix, a duplicate, answers of one and of several
# tokens, and prompts longer than the tiny Mistral's window.
ROWS = [
    ("The capital of France is", "Paris", "Rome", "The capital of Italy is"),
    ("The capital of Italy is", "Rome", "Paris", "The capital of France is"),
    ("The sky", "is", "and", "The grass"),
    ("The sky is", "blue", "green grass and sky", "The grass is"),
    ("The capital of France is", "Paris", "Rome", "The capital of Italy is"),
    (
        "The sky is blue and the capital of Italy is Rome and the grass is",
        "green perhaps",
        "green maybe blue",
        "The sky is blue and the capital of France is Rome and the grass is",
    ),
]


@pytest.fixture(scope="module", autouse=True)
def _on_onednn():
    """It replaces the model's own layers, so the engine is checked on it wherever it works."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(kernels, "_WORTH_A_RACE", 0)
        patch.setattr(kernels, "_onednn_is_faster", lambda _: True)
        yield


@pytest.fixture(scope="session")
def probes():
    names = ("prompt", "target", "foil", "corrupt")
    return harness.Probes.from_rows(dict(zip(names, row, strict=True)) for row in ROWS)


@pytest.fixture(scope="session", params=FAMILIES)
def folder(request, tiny_folder):
    return tiny_folder(request.param)


@pytest.fixture(scope="module")
def model(folder):
    return harness.load_model(folder)


@pytest.fixture(scope="module")
def plain(folder):
    return Plain(folder)
