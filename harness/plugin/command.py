"""`suppressor-claims`: pytest on the bundled claims, writing only where the user stands."""

import os
import shutil
import sys
from itertools import takewhile
from pathlib import Path

import pytest

from harness.bundle import BUNDLE

OWN_LEDGER = Path("claims-ledger")
# Our modules are imported by now, so pytest cannot rewrite their assertions.
ALREADY_IMPORTED = "-Wignore::pytest.PytestAssertRewriteWarning"


def main() -> int:
    arguments = sys.argv[1:]
    # Bytecode would land beside the bundled claims. The variable reaches xdist's workers.
    sys.dont_write_bytecode = True
    os.environ["PYTHONDONTWRITEBYTECODE"] = "1"

    names_a_ledger = any(argument.startswith("--claims-ledger") for argument in arguments)
    if "--claims-update" in arguments and not (names_a_ledger or OWN_LEDGER.exists()):
        try:
            _copy_ledger()
        except OSError as error:
            print(f"ERROR: Cannot copy the ledger to {OWN_LEDGER}: {error}.", file=sys.stderr)
            return pytest.ExitCode.USAGE_ERROR
    settings = {"cache_dir": Path(".pytest_cache").resolve()}
    if OWN_LEDGER.is_dir():
        settings["claims_ledger"] = OWN_LEDGER.resolve()
    configuration = [
        *("-c", str(BUNDLE / "pytest.ini"), f"--rootdir={BUNDLE}"),
        *(f"--override-ini={name}={value}" for name, value in settings.items()),
    ]
    # Leading arguments such as claims/test_gain.py choose among the bundled files and tests.
    chosen = list(takewhile(lambda word: word.startswith("claims/"), arguments))
    tests = [f"{BUNDLE}/{test}" for test in chosen or ["claims"]]
    return int(pytest.main([*tests, *configuration, *arguments[len(chosen) :], ALREADY_IMPORTED]))


def _copy_ledger() -> None:
    """All or nothing: half a copy would later pass for the user's ledger."""
    draft = Path(f".{OWN_LEDGER}.{os.getpid()}")
    try:
        draft.mkdir()
        for file in (BUNDLE / "claims/ledger").glob("*.json"):
            shutil.copyfile(file, draft / file.name)
        draft.rename(OWN_LEDGER)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
