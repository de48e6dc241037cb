"""The command-line options, ini keys and markers."""

import os
from collections.abc import Sequence
from pathlib import Path

import pytest

# For pytest.main: by then our modules are imported, so their assertions cannot be rewritten.
ALREADY_IMPORTED = "-Wignore::pytest.PytestAssertRewriteWarning"
COMMAND = "suppressor-claims"
# Attributes of a test report, holding a result as JSON: before the claim runs, and after.
PENDING_ATTRIBUTE, REPORT_ATTRIBUTE = "claim_pending", "claim_result"
WORKER_PLACE = "claims_place"

MARKERS = (
    "claim(id, section=None, models=None, paper_model=None): a claim, judged on each model",
    "headline: a claim that the paper leads with; these run first",
    "rival: a test of a rival explanation",
    "replication: a published number, by the authors' procedure",
    "full: a claim that runs only with --claims-full",
)
_REPEATABLE = {
    "model": ("NAME", "run on this model instead: an entry's name, a hub id or a folder"),
    "probes": ("FAMILY=FILE", "your own probes for a family"),
}
_VALUES = {
    "heads": ("HEADS", "your own heads, such as 0:2,0:4"),
    "paper-data": ("DIR|download", "the authors' files, which are checked against their hashes"),
    "models": ("FILE", "your own model entries"),
    "ledger": ("DIR", "your own ledger folder"),
    "memory": ("MB", "working memory for a batch, beside the weights (default: 1024)"),
    "json": ("FILE", "write the results as JSON"),
    "markdown": ("FILE", "write a Markdown summary"),
    "html": ("FILE", "write a self-contained HTML report"),
}
_SWITCHES = {
    "full": "measure every null on every family and item",
    "update": "record this run's verdicts in the ledger",
}
_INI = {
    "models": "the file of model entries (default: the bundled one)",
    "ledger": "the ledger folder (default: ledger)",
    "paper_model": "the model that claims are made for; results on others are extensions",
}


def add_to(parser: pytest.Parser) -> None:
    group = parser.getgroup("claims", "judging a paper's claims")
    for name, (metavar, text) in _REPEATABLE.items():
        group.addoption(
            f"--claims-{name}",
            action="append",
            default=[],
            metavar=metavar,
            help=f"{text} (repeatable)",
        )
    for name, (metavar, text) in _VALUES.items():
        group.addoption(f"--claims-{name}", metavar=metavar, help=text)
    for name, text in _SWITCHES.items():
        group.addoption(f"--claims-{name}", action="store_true", help=text)
    for name, text in _INI.items():
        parser.addini(f"claims_{name}", text)


def any_given(config: pytest.Config) -> bool:
    options = (
        config.getoption(f"--claims-{name}") for name in (*_REPEATABLE, *_VALUES, *_SWITCHES)
    )
    return any(options) or any(config.getini(f"claims_{name}") for name in _INI)


def with_paths_attached(arguments: Sequence[str], here: Path) -> list[str]:
    """`--claims-x PATH` as `--claims-x=PATH`, for each path that exists outside `here`."""
    flags = [f"--claims-{name}" for name in (*_REPEATABLE, *_VALUES)]
    attached: list[str] = []
    for word in arguments:
        is_value = attached and attached[-1] in flags
        if is_value and os.path.lexists(word) and not Path(word).resolve().is_relative_to(here):
            attached[-1] += f"={word}"
        else:
            attached.append(word)
    return attached
