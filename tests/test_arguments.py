"""A wrong argument to anything public is an InputError that says what to do."""

import inspect
import math
from enum import Enum
from functools import partial

import numpy as np
import pytest

import harness
from harness import InputError, stats
from harness.diagnosis.docstrings import documented_arguments
from harness.reporting import plots
from tests.support.public_calls import (
    ESTIMATE,
    FINDING,
    ITEMS,
    MEASUREMENT,
    NOT_FOR_USERS,
    PUBLIC,
    ROWS,
    VALID_CALLS,
    VALUES,
    expectation,
    rival_effects,
)

JUNK = (None, "junk", 1.5, math.nan, -1, object(), [None], [None] * len(ROWS), {"junk": None}, [])
every_call = pytest.mark.parametrize("name", VALID_CALLS)


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.chdir(tmp_path)  # The junk text is a relative path too.


@pytest.fixture(scope="module")
def tiny_model(tiny_folder):
    return harness.load_model(tiny_folder("gpt2"))


def public_callables():
    """Each function and class, and each method that a class adds to those of other libraries."""
    for name in PUBLIC:
        public = getattr(PUBLIC[name], name)
        if callable(public):
            yield name
        if inspect.isclass(public):
            foreign = [base for base in public.__mro__ if not base.__module__.startswith("harness")]
            for method in vars(public):
                is_own = not any(method in vars(base) for base in foreign)
                is_open = method == "__call__" or not method.startswith("_")
                member = getattr(public, method)
                if is_own and is_open and inspect.isroutine(member) and callable(member):
                    yield f"{name}.{method}"


def parameters(function):
    # A plot's kind is only there to tell stored plots apart.
    is_plot = getattr(function, "__module__", None) == plots.__name__
    found = inspect.signature(function).parameters
    return {name: p for name, p in found.items() if not (is_plot and name == "kind")}


def test_everything_public_has_a_valid_call():
    assert {*public_callables()} - NOT_FOR_USERS == {*VALID_CALLS}


@every_call
def test_junk_is_refused_as_input_or_does_no_harm(name, request):
    function, valid = VALID_CALLS[name](request)
    function(**valid)
    raw = []
    for parameter in parameters(function).values():
        for junk in JUNK:
            function, valid = VALID_CALLS[name](request)
            try:
                if parameter.kind is parameter.VAR_POSITIONAL:
                    function(junk, **valid)
                else:
                    function(**valid | {parameter.name: junk})
            except InputError:
                pass
            except Exception as error:
                raw.append(f"{parameter.name}={junk!r}: {error!r}")
    assert raw == []


@every_call
def test_a_keyword_that_is_misspelt_or_missing_is_named(name, request):
    function, valid = VALID_CALLS[name](request)
    with pytest.raises(InputError, match="no argument 'unheard_of'"):
        function(**valid, unheard_of=1)
    for keyword in valid:
        others = {other: value for other, value in valid.items() if other != keyword}
        with pytest.raises(InputError, match=f"the nearest is '{keyword}'"):
            function(**others, **{f"{keyword}_": valid[keyword]})
        if parameters(function)[keyword].default is inspect.Parameter.empty:
            with pytest.raises(InputError, match=f"{keyword} is missing"):
                function(**others)


@every_call
def test_every_parameter_is_documented(name, request):
    function, _ = VALID_CALLS[name](request)
    assert {*parameters(function)} - {*documented_arguments(function)} == set()


@pytest.mark.parametrize(
    "words", [stats.Verdict, stats.Undecided, stats.RefutedAs], ids=lambda w: w.__name__
)
def test_an_unknown_word_gets_the_known_ones(words: type[Enum]):
    with pytest.raises(InputError, match=", ".join(words)):
        words("junk")


rank = partial(stats.rank, ROWS + 5, ITEMS, top=0.5, margin=0)
MISTAKES = {
    r"above\(\): margin must be a number, not the text '0.5'. margin: What the true": lambda: (
        ESTIMATE.above("0.5")
    ),
    "high cannot be NaN or infinite.*use `above`": lambda: ESTIMATE.within(0, math.nan),
    "quantity must be text or None, not 3": lambda: ESTIMATE.named(3),
    "pooled must be an Estimate .* not a Finding": lambda: stats.all_of({"a": FINDING}, FINDING),
    r"parts\['a'\] must be a finding .* not an Estimate": lambda: stats.any_of({"a": ESTIMATE}),
    "parts must be findings by name.* not a list of Finding": lambda: stats.all_of([FINDING]),
    r"such as its \.logit_diff, not a Measurement": lambda: stats.mean(MEASUREMENT),
    r"values has shape \(2, 12\).*pick one set": lambda: stats.mean([ROWS, ROWS], ITEMS),
    "values cannot be made into an array": lambda: stats.mean([ROWS, ROWS[1:]], ITEMS),
    "values must be an array of numbers": lambda: stats.mean(ROWS.astype(str), ITEMS),
    r"before has shape \(11,\)": lambda: stats.rate_change(ROWS[1:] > 0, VALUES > 0),
    r"numerator has shape \(11,\)": lambda: stats.ratio(ROWS[1:], VALUES),
    "b_items must be one label for each row": lambda: stats.mean_difference(ROWS, ITEMS, ROWS, 3),
    "null must be a flat array": lambda: stats.excess_over_null(1, [ROWS, ROWS], 12),
    "tolerance must be 0 or more": lambda: stats.reproduces(1, 1, -0.1, 12),
    "measured must be a number.*`.value`": lambda: stats.reproduces(ESTIMATE, 1, 0.1, 12),
    "not in effects; the nearest is 'gain'": lambda: stats.benjamini_hochberg(
        {"gain": VALUES}, ["gian"]
    ),
    r"statistic\(rows\) must be one number, not an Estimate": lambda: stats.bootstrap(
        lambda rows: stats.mean(VALUES[rows]), ITEMS
    ),
    r"statistic\(rows\) must be a flat array": lambda: stats.unexceptional(len, ITEMS),
    "as many numbers on any rows": lambda: stats.unexceptional(ROWS.__getitem__, ITEMS),
    r"a function of 1 argument, not the function <lambda>\(\)": lambda: stats.jackknife(
        lambda: 1, ITEMS
    ),
    "top must be above 0 and at most 1, not 5": lambda: rank([0, 1], rival_effects, top=5),
    "lowest must be True or False": lambda: rank([0, 1], rival_effects, lowest="False"),
    "must hold 2 by 12 effects": lambda: rank([0, 1], lambda some, rows: ROWS[rows]),
    "give the others by name: top=, margin=": lambda: rank([0, 1], rival_effects, 0.5),
    r"Null\(\): rivals cannot be the text '123'": lambda: plots.Null("", "123", {}, ""),
    r"rows\['a'\]\[1\] cannot be nan": lambda: plots.HeatMap("", {"a": [0, math.nan]}, ""),
    "one value for each x": lambda: plots.Curves("", [0, 1], {"a": [0]}, "", ""),
    "an accuracy for each confidence": lambda: plots.Reliability("", {"a": ([0.5], [])}),
    "published must be a number": lambda: expectation()(FINDING, published="0.67"),
    "plots must be a list, not a Null": lambda: expectation()(
        FINDING, plots=plots.Null("", [], {}, "")
    ),
    "ladder must be keyed by text": lambda: expectation()(FINDING, ladder={1: FINDING}),
    "beside must be estimates": lambda: expectation()(FINDING, beside=[FINDING.named("gain")]),
    "templates must be one template for each row": lambda: harness.Items(["a", "b"], "xy"),
}


@pytest.mark.parametrize("message", MISTAKES)
def test_a_likely_mistake_gets_its_fix(message):
    with pytest.raises(InputError, match=message):
        MISTAKES[message]()


def test_numpy_numbers_and_other_sequences_are_as_good_as_pythons():
    assert ESTIMATE.within(np.float32(-9), np.array(9)).verdict == "supported"
    assert rank(np.arange(2), rival_effects, census=np.True_).finding.verdict == "supported"
    assert stats.mean(tuple(ROWS), np.array(ITEMS, dtype=object)).n == len(ROWS)


def test_the_error_of_a_callback_passes_unchanged():
    def broken(some, rows):
        raise own

    own = KeyError("the user's own")
    with pytest.raises(KeyError) as raised:
        rank(np.arange(2), broken, top=np.float32(0.5))
    assert raised.value is own


def test_a_mistake_inside_a_callback_keeps_the_name_of_the_inner_call():
    with pytest.raises(InputError, match=r"^mean\(\): items must be"):
        stats.bootstrap(lambda rows: stats.mean(ROWS, 3).value, ITEMS)
