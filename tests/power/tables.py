"""Print the measured figures of docs/power.md: python -m tests.power.tables PYTEST-OPTIONS"""

import sys
from contextlib import redirect_stdout
from tempfile import TemporaryDirectory

import numpy as np
import pytest
from tabulate import tabulate

from harness import read_results
from harness.reporting.result import JUDGED
from harness.reporting.summary import grouped

from .effects import EFFECTS
from .errors import error_rows, forecast_rows, is_on_gpt2, quantities
from .others import other_rows
from .recording import Recording
from .replay import NoData, Replay
from .verdicts import verdict_rows

STUDIES = 400


def recorded_run(options):
    with TemporaryDirectory() as folder, Recording().listening() as recording:
        with redirect_stdout(sys.stderr):
            pytest.main(["claims", "-q", f"--claims-json={folder}/run.json", *options], [recording])
        run = read_results(f"{folder}/run.json")
    claims = (r for r in run.results if not run.paper.reading_order[r.group].replicates)
    return recording, [result for result in claims if result.verdict in JUDGED]


def cases(results):
    """Under the paper's ablation, on its own model or else on the nearest that ran."""
    joint = [r for r in results if r.subject == r.claim and r.ablation in (None, "folded-zero")]
    for claim, own in grouped(joint, lambda result: result.claim).items():
        best = min(own, key=lambda result: (result.extension, result.model != "gpt2-medium"))
        yield claim, [result for result in own if result.model == best.model]


def power(recording, claim, results, studies=STUDIES):
    """How often it is SUPPORTED if right and REFUTED if wrong, and whether that is approximate."""
    rng, rates = np.random.default_rng(0), []
    for is_right, verdict in ((True, "supported"), (False, "refuted")):
        replays = [Replay(recording, claim, is_right, rng) for _ in range(studies)]
        rates.append(np.mean([replay.verdict(results) == verdict for replay in replays]))
    return *rates, replays[0].is_approximate


def power_row(recording, claim, results):
    sizes = " and ".join(map(str, sorted({result.clusters for result in results})))
    start = [f"`{claim}`", results[0].model, sizes, str(EFFECTS.get(claim, "4m * / 0"))]
    try:
        *rates, is_approximate = power(recording, claim, results)
    except NoData:
        return [*start, "no data", "no data"]
    bold = ("**{}**" if rate < 0.8 else "{}" for rate in rates)
    cells = (form.format(int(100 * rate)) for form, rate in zip(bold, rates, strict=True))
    return [*start, *(cell + " †" * is_approximate for cell in cells)]


def show(rows, headers):
    print(tabulate(rows, headers, tablefmt="github", disable_numparse=True), end="\n\n")


if __name__ == "__main__":
    recording, results = recorded_run(sys.argv[1:])
    rows = [power_row(recording, *case) for case in cases(results)]
    show(rows, ["Claim", "Model", "Templates", "Right / wrong", "SUPPORTED", "REFUTED"])
    on_gpt2 = list(filter(is_on_gpt2, results))
    headers = ["Verdicts of", "Resampled", "False SUPPORTED", "False REFUTED", "Over 5%"]
    show(verdict_rows(recording, on_gpt2), headers)
    headers = ["Quantities of", "Number", "Mean", "Worst", "Over 5%", "Worst at the thresholds"]
    found = quantities(recording, results)
    show(error_rows(found), [*headers, "Worst without sway", "Over 5% without"])
    show(other_rows(recording, results), ["Estimate", "On", "Number", "Mean", "Worst", "Over 5%"])
    headers = ["Rivals on", "Number", "Worst in a race", "Over 5%", "Worst as measured", "Over 5%"]
    show(forecast_rows(recording, results), headers)
