"""Do the suppressors flatten the output distribution?"""

import pytest

from harness.stats import mean

from .margins import ENTROPY_MARGIN


@pytest.mark.headline
@pytest.mark.claim("entropy-sign", section="5.1")
def test_ablation_lowers_output_entropy(trial, suppressors, expect):
    """Ablating the suppressors sharpens the next-token distribution."""
    intact, ablated = trial.outcomes(suppressors)
    expect(mean(ablated.entropy - intact.entropy, trial.items).below(-ENTROPY_MARGIN))
