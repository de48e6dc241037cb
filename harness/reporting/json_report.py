"""A run as JSON."""

import json
from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

from harness.reporting.result import RESULT, Result

FORMAT = 1


def render_json(results: Sequence[Result]) -> str:
    report = {
        "format": FORMAT,
        "provenance": provenance(results),
        "results": [RESULT.dump_python(result, mode="json") for result in results],
    }
    return json.dumps(report, indent=1) + "\n"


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
