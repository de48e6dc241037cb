"""What does fine-tuning do to the suppressors? Each claim runs on a base and a tuned model."""

from dataclasses import replace

import pytest

from harness import Probes
from harness.stats import mean, mean_difference

from .marks import on_facts
from .trial import Family


@pytest.fixture
def heads(base_model, suppressors_of):
    """The same heads in both models: the named ones, or else the base model's suppressors."""
    return suppressors_of(base_model)


@pytest.fixture
def pair(make_trial, base_model, model, ablation):
    """`pair(family)` gives the base model's trial and the tuned model's, on the same tokens.

    Tuning often changes the BOS token, which must not pass for a change in the heads.
    """

    def as_tokens(probes):
        prompts, targets, foils, *_ = zip(*base_model.tokenise(probes), strict=True)
        tokens = Probes.from_tokens(prompts, targets, foils, items=probes.items)
        return Probes(tokens, probes.sources)

    def trials(family):
        base = make_trial(base_model, ablation, [family])
        (own,) = base.families
        if model.tokenise(own.judged) != base_model.tokenise(own.judged):
            if not base_model.tokenizer.get_vocab().items() <= model.tokenizer.get_vocab().items():
                pytest.skip("it needs a tuned model with its base model's vocabulary")
            own = Family(family, as_tokens(own.judged), as_tokens(own.selection))
        return base, replace(base, model=model, families=(own,))

    return trials


@pytest.mark.claim("tuning-intensifies", section="8.2")
@on_facts
def test_tuning_deepens_the_entropy_drop(pair, family, heads, expect):
    """Preference tuning makes the change in entropy under ablation more negative."""
    trials = pair(family)
    base, tuned = (b.entropy - a.entropy for a, b in (trial.outcomes(heads) for trial in trials))
    items = trials[0].items
    expect(
        mean(tuned - base, items).below(0).noting("DPO or other tuning is a proxy for RLHF"),
        beside={"base": mean(base, items), "tuned": mean(tuned, items)},
    )


@pytest.mark.claim("constitution-is-selective", section="8.2")
def test_tuning_shifts_the_heads_to_sensitive_prompts(safety, pair, heads, expect):
    """Tuning strengthens the suppressors more on safety-sensitive prompts than on facts."""
    changes = {}
    for family in (safety, "facts"):
        base, tuned = pair(family)
        changes[family] = tuned.gain(heads) - base.gain(heads), base.items
    expect(
        mean_difference(*changes[safety], *changes["facts"]).above(0),
        beside={f"change on {family}": mean(*change) for family, change in changes.items()},
    )


@pytest.fixture
def safety(probe_sets):
    if "safety" not in probe_sets:
        pytest.skip("it needs your own probes; pass --claims-probes safety=FILE")
    return "safety"
