"""Every claim runs to a verdict on a model given only as a folder, however odd the input."""

import pytest
import wordfreq

from claims.experiment import FAMILIES
from tests.support import tiny
from tests.support.claim_runs import (
    FailedRun,
    is_unmeasured,
    once_each,
    probe_options,
    run_claims,
    verdicts,
)
from tests.support.floats import near

ABOUT_COALITIONS = {
    "pair-tail",
    "pairs-near-trio",
    "trio-largest",
    "heads-cooperate",
    "lead-head-share",
    "others-not-enriched",
}
ABOUT_LATER_LAYERS = {"mediation-67", "layer-0-concentration", "layer-0-narrowest"}


@pytest.fixture
def run(tmp_path, few_probes, tokenizer_for):
    def on_folder(*options, family="gpt2", probes=(), keep=once_each, **shape):
        tiny.save(tmp_path / "model", family, tokenizer=tokenizer_for(family), **shape)
        files = probe_options(tmp_path, few_probes | dict(probes))
        return run_claims(
            tmp_path, f"--claims-model={tmp_path / 'model'}", *files, *options, keep=keep
        )

    return on_folder


def not_run(results):
    return {result.claim for result in results if result.verdict == "not-run"}


def is_bundled(result):
    return result.family != "pararel"


def only(columns, rows):
    return [{name: row[name] for name in columns} for row in rows]


def test_every_claim_ablation_and_family_is_measured(run):
    results = run(family="llama", num_attention_heads=8, num_hidden_layers=4, keep=is_bundled)
    assert len(verdicts(results)) > 40
    assert [result.test for result in results if is_unmeasured(result)] == []
    assert all(result.extension for result in results)


@pytest.mark.parametrize("heads", ["0:1", "1:2,1:0", "2:1,0:3,1:0", "0:0,0:1,0:2,0:3"])
def test_named_heads(run, heads):
    results = run(f"--claims-heads={heads}")
    assert {",".join(result.heads) for result in results if result.heads} == {heads}
    assert not_run(results) == (set() if "," in heads else ABOUT_COALITIONS)
    mediation, _ = (result for result in results if result.claim == "mediation-67")
    assert ("no block 1 after the lead head" in mediation.reason) != heads.startswith("0:")


@pytest.mark.parametrize(("layers", "heads"), [(1, 2), (2, 1)])
def test_few_layers_or_heads(run, layers, heads):
    results = run(num_hidden_layers=layers, num_attention_heads=heads)
    assert not_run(results) == (set() if heads > 1 else ABOUT_COALITIONS)
    unmeasured = {result.claim for result in results if is_unmeasured(result)}
    assert "phase-shifts" in unmeasured
    assert (unmeasured >= ABOUT_LATER_LAYERS) == (layers == 1)


@pytest.mark.parametrize("options", [[], ["--claims-heads=0:1,0:2"]], ids=["selected", "named"])
def test_five_items_settle_nothing(run, few_probes, options):
    five = {name: rows[:10] for name, rows in few_probes.items()}
    results = run(*options, probes=five)
    assert {r.claim: r.reason for r in results if r.family and r.verdict != "inconclusive"} == {}


@pytest.mark.parametrize("options", [[], ["--claims-heads=0:1,0:2"]], ids=["selected", "named"])
def test_probes_with_only_a_prompt_and_two_answers(run, few_probes, options):
    bare = {name: only(["prompt", "target", "foil"], rows) for name, rows in few_probes.items()}
    results = run(*options, probes=bare)
    assert {r.claim for r in results if is_unmeasured(r)} == {"phase-shifts", "attractor"}


def test_answers_of_several_tokens(run, few_probes):
    columns = ["item", "prompt", "corrupt", "target", "foil"]
    long = {name: only(columns, few_probes[f"{name}-spans"]) for name in FAMILIES}
    results = run("--claims-heads=0:1,0:2", probes=long, num_hidden_layers=4)
    assert {result.claim for result in results if is_unmeasured(result)} <= {"suppresses-answers"}
    (answers,) = (result for result in results if result.claim == "suppresses-answers")
    assert answers.beside["rows whose answer is not one common word"]["estimate"] > 0


def test_prompts_of_one_token(run):
    words = wordfreq.top_n_list("en", 20)
    rows = [{"prompt": f" {word}", "target": "more", "foil": "other"} for word in words]
    results = run("--claims-heads=0:1,0:2", probes=dict.fromkeys(FAMILIES, rows))
    assert verdicts(results)["curvature-falls"] == {"inconclusive"}


def test_a_full_run_takes_every_family(run):
    results = run(
        "--claims-full",
        "--claims-heads=0:1,0:2",
        keep=lambda r: once_each(r) or r.claim == "pair-tail",
    )
    assert {result.depth for result in results} == {"full"}
    assert {result.family for result in results if result.claim == "pair-tail"} == set(FAMILIES)


def test_heads_in_several_layers_are_read_after_the_deepest_and_drawn_alone(run):
    """Layer 1's output cannot show what a head of layer 2 does."""
    claims = {"curvature-falls", "activation-entropy-falls", "beyond-random-direction", "top-three"}

    def measured(heads):
        found = run(f"--claims-heads={heads}", keep=lambda r: once_each(r) and r.claim in claims)
        return {result.claim: result for result in found}

    one, other = measured("1:0,2:1"), measured("2:1,1:0")
    for claim in claims - {"top-three"}:
        numbers = [
            [r[claim].estimate, *(p["estimate"] for p in r[claim].parts.values())]
            for r in (one, other)
        ]
        assert numbers[0] == near(numbers[1], 1e-3)
    (plot,) = one["top-three"].plots
    assert [gain is not None for gain in plot["rows"]["layer 2"]] == [False, True, False, False]


def the_gain(result):
    return result.claim == "logit-diff-gain" and result.family == "facts"


def test_a_file_of_test_items_serves_named_heads_but_cannot_select_any(run, few_probes):
    probes = {"facts": [row | {"split": "test"} for row in few_probes["facts"]]}
    assert {r.n for r in run("--claims-heads=0:1", probes=probes, keep=the_gain)} == {24}
    with pytest.raises(FailedRun, match=r"facts\.csv has no selection items"):
        run(probes=probes, keep=the_gain)


def test_a_head_out_of_range_is_an_error(run):
    with pytest.raises(FailedRun, match="Head 0:4 is out of range"):
        run("--claims-heads=0:4", keep=the_gain)


def test_an_unknown_family_is_refused(run, few_probes, capsys):
    with pytest.raises(FailedRun):
        run(probes={"fact": few_probes["facts"]})
    assert "'fact' is not a probe family; the nearest is 'facts'" in capsys.readouterr().err
