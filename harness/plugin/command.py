"""`suppressor-claims`: pytest on the bundled claims, writing only where the user stands."""

import os
import shutil
import sys
from pathlib import Path

import pytest

from harness.bundle import BUNDLE

OWN_LEDGER = Path("claims-ledger")


def main() -> int:
    arguments = sys.argv[1:]
    # Bytecode would land beside the bundled claims. The variable reaches xdist's workers.
    sys.dont_write_bytecode = True
    os.environ["PYTHONDONTWRITEBYTECODE"] = "1"

    names_a_ledger = any(argument.startswith("--claims-ledger") for argument in arguments)
    if "--claims-update" in arguments and not (names_a_ledger or OWN_LEDGER.exists()):
        shutil.copytree(BUNDLE / "claims/ledger", OWN_LEDGER, copy_function=shutil.copyfile)
    settings = {"cache_dir": Path(".pytest_cache").resolve()}
    if OWN_LEDGER.is_dir():
        settings["claims_ledger"] = OWN_LEDGER.resolve()
    overrides = [f"--override-ini={name}={value}" for name, value in settings.items()]
    configuration = ["-c", str(BUNDLE / "pytest.ini"), f"--rootdir={BUNDLE}", *overrides]
    return int(pytest.main([str(BUNDLE / "claims"), *configuration, *arguments]))
