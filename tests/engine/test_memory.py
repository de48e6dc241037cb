"""Working memory stays within the budget, however much is asked for."""

import numpy as np
import pytest
from torch.profiler import profile

import harness
from harness import Ablate, Hold, Intact, Probes
from tests.support import tiny

BUDGET_MB = 6
CALLS = {
    "measure": lambda model, probes: model.measure(probes, [Ablate("0:1"), Ablate("2:1")]),
    "hold": lambda model, probes: model.measure(probes, [Ablate("0:1", "resample") + Hold(1)]),
    "lens": lambda model, probes: model.logit_lens(probes, [Intact()]),
    "generate": lambda model, probes: model.generate(probes, [Intact()], tokens=3),
}


def peak_megabytes(call):
    with profile(profile_memory=True) as profiler:
        call()
    events = [e for e in profiler.profiler.kineto_results.events() if e.name() == "[memory]"]
    events.sort(key=lambda event: event.start_ns())
    return np.cumsum([event.nbytes() for event in events]).max() / 2**20


@pytest.fixture(scope="module")
def wide(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wide")
    return tiny.save(folder, "llama", hidden_size=128, intermediate_size=512, vocab_size=8000)


@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize(("count", "length"), [(300, 6), (16, 80)])
def test_peak_memory_is_within_the_budget(wide, call, count, length):
    prompts = np.random.default_rng(0).integers(2, 400, (count, length)).tolist()
    probes = Probes.from_tokens(prompts, [5] * count, [6] * count)
    peaks = []
    for budget in (BUDGET_MB, 1024):
        model = harness.load_model(wide, memory_mb=budget, device="cpu")
        model.measure(probes[:1], [Intact()])
        peaks.append(peak_megabytes(lambda model=model: CALLS[call](model, probes)))
    assert peaks[0] <= BUDGET_MB < peaks[1]
