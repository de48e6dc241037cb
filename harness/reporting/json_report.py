"""A run as JSON, and back."""

import json
import os
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from harness.arguments import explaining_arguments
from harness.errors import InputError, invalid_key
from harness.reporting.result import Result, Run

FORMAT = 2
_RUN = TypeAdapter(Run)


def render_json(run: Run) -> str:
    fields = _RUN.dump_python(run, mode="json", exclude={"recorded"})
    report = {
        "format": FORMAT,
        "problems": fields["problems"],
        "commit": run.commit,
        "date": run.date,
        "paper": fields["paper"],
        "provenance": provenance(run.results),
        "results": fields["results"],
    }
    return json.dumps(report, indent=1) + "\n"


@explaining_arguments
def read_results(path: str | os.PathLike[str]) -> Run:
    """The run in a JSON report of any format. Fields that format 1 lacks get their defaults.

    Args:
        path: A file that --claims-json wrote.
    """
    file = Path(path)
    try:
        report = json.loads(file.read_bytes())
        if report["format"] not in (1, FORMAT):
            raise ValueError(f"format {report['format']!r} needs a newer suppressor-claims")
        return _RUN.validate_python(report)
    except (OSError, ValueError, KeyError, TypeError) as error:
        cause = invalid_key(error) if isinstance(error, ValidationError) else error
        raise InputError(f"Cannot read the results in {path}: {cause}.") from error


def provenance(results: Sequence[Result]) -> dict[str, Any]:
    def distinct(name: str) -> list[str]:
        return sorted({result.inputs[name] for result in results if result.inputs.get(name)})

    return {
        "weights": {r.model: r.inputs["weights"] for r in results if "weights" in r.inputs},
        "probes": sorted({file for files in distinct("probes") for file in files.split(" + ")}),
        "versions": [f"suppressor-claims {version('suppressor-claims')}", *distinct("libraries")],
        "engine": distinct("engine"),
        "device": distinct("device"),
    }
