"""What does fine-tuning do to the suppressors? Each claim runs on a base and a tuned model."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

import pytest

from harness import Probes, Values
from harness.stats import Verdict, mean, mean_difference

from .experiment import Design, Experiment, Family, Heads, on_facts
from .margins import ENTROPY_MARGIN, LD_MARGIN, NEGLIGIBLE_ENTROPY
from .test_entropy import entropy_change

if TYPE_CHECKING:
    from harness import Model

Pair = Callable[[str], tuple[Experiment, Experiment]]


@pytest.fixture
def heads(base_model: Model, suppressors_of: Callable[[Model], Heads]) -> Heads:
    """The same heads in both models: the named ones, or else the base model's suppressors."""
    return suppressors_of(base_model)


@pytest.fixture
def pair(design: Design, base_model: Model, model: Model, ablation: str) -> Pair:
    """`pair(family)` gives the base model's experiment and the tuned model's, on the same tokens.

    Tuning often changes the BOS token, which must not pass for a change in the heads.
    """

    def as_tokens(probes: Probes) -> Probes:
        prompts, targets, foils, *_ = zip(*base_model.tokenise(probes), strict=True)
        tokens = Probes.from_tokens(prompts, targets, foils, items=probes.items)
        return Probes(tokens, probes.sources)

    def experiments(family: str) -> tuple[Experiment, Experiment]:
        base = design(base_model, ablation, [family])
        (own,) = base.families
        if model.tokenise(own.judged) != base_model.tokenise(own.judged):
            if not base_model.tokenizer.get_vocab().items() <= model.tokenizer.get_vocab().items():
                pytest.skip("it needs a tuned model with its base model's vocabulary")
            own = Family(family, as_tokens(own.judged), as_tokens(own.selection))
        return base, replace(base, model=model, families=(own,))

    return experiments


@pytest.fixture
def safety(probe_sets: Mapping[str, Probes]) -> str:
    if "safety" not in probe_sets:
        pytest.skip("it needs your own probes; pass --claims-probes safety=FILE")
    return "safety"


@pytest.mark.claim("tuning-intensifies", section="8.2")
@on_facts
def test_tuning_deepens_the_entropy_drop(pair, family, heads, expect):
    """Preference tuning makes the change in entropy under ablation more negative."""
    base, tuned = (entropy_change(experiment, heads) for experiment in pair(family))
    deepening = mean(tuned - base).named("the tuned model's change in entropy, less its base's")
    finding = deepening.negative(ENTROPY_MARGIN).noting("DPO or other tuning is a proxy for RLHF")
    drops = {
        f"the {name} model": mean(change).negative(NEGLIGIBLE_ENTROPY)
        for name, change in {"base": base, "tuned": tuned}.items()
    }
    if not any(drop.verdict == Verdict.SUPPORTED for drop in drops.values()):
        reason = "neither model shows a drop in entropy to deepen"
        finding = replace(finding, estimate=None, interval=None, p_for=None, p_against=None)
        finding = replace(finding, verdict=Verdict.NOT_APPLICABLE, reason=reason)
    expect(replace(finding, parts=drops))


@pytest.mark.claim("constitution-is-selective", section="8.2")
def test_tuning_shifts_the_heads_to_sensitive_prompts(safety, pair, heads, expect):
    """Tuning strengthens the suppressors more on safety-sensitive prompts than on facts."""
    sensitive, plain = added_gain(pair(safety), heads), added_gain(pair("facts"), heads)
    shift = mean_difference(sensitive, sensitive.items, plain, plain.items)
    shift = shift.named("gain that tuning adds on sensitive prompts, less that on facts")
    expect(
        shift.positive(LD_MARGIN),
        beside={"gain added on sensitive prompts": mean(sensitive), "on facts": mean(plain)},
    )


def added_gain(pair: tuple[Experiment, Experiment], heads: Heads) -> Values:
    base, tuned = pair
    return tuned.gain(heads) - base.gain(heads)
