"""This paper's fixtures: its experiments and its suppressors.

A claim that asks for `experiment` runs with each kind of ablation on each family of probes, and one
that asks for `pooled` with each kind on all families together.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

import pytest

from harness import Head, Probes, Site, load_probes, parse_heads

from .datasets import check_early, checked_folder
from .experiment import (
    BUNDLED_PROBES,
    FAMILIES,
    PAPERS_ABLATION,
    PAPERS_MODEL,
    Design,
    Experiment,
    Family,
    Heads,
)
from .heads import select_suppressors
from .pararel import pararel_probes

if TYPE_CHECKING:
    from harness import Entry, Expectation, Model, RunSettings


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    """Each ablation and family in turn, unless the test names its own."""
    test = metafunc.definition
    kinds = [PAPERS_ABLATION, *["zero"] * bool(test.get_closest_marker("headline")), "mean"]
    own = {mark.args[0] for mark in test.iter_markers("parametrize")}
    for name, values in {"ablation": kinds, "family": FAMILIES}.items():
        if name in metafunc.fixturenames and name not in own:
            metafunc.parametrize(name, values)


def pytest_collection_finish(session: pytest.Session) -> None:
    def is_on_pararel(item: pytest.Item) -> bool:
        return hasattr(item, "callspec") and item.callspec.params.get("family") == "pararel"

    check_early(session, "pararel", is_on_pararel)


@pytest.fixture(scope="session")
def probe_sets(claims_settings: RunSettings) -> dict[str, Probes]:
    """Every family's probes, by name: the user's file, or else the bundled one."""
    own, columns = dict(claims_settings.probes), claims_settings.columns
    return {
        name: load_probes(file, columns=columns if name in own else None)
        for name, file in (BUNDLED_PROBES | own).items()
    }


@pytest.fixture(scope="session")
def pararel(pytestconfig: pytest.Config, claims_settings: RunSettings) -> Probes:
    source = claims_settings.require("pararel")
    return pararel_probes(checked_folder(pytestconfig, "pararel", source))


@pytest.fixture
def named_heads(claims_settings: RunSettings, model_entry: Entry) -> Heads:
    """The heads that --claims-heads or the model's entry names, if either does."""
    return claims_settings.heads or (parse_heads(model_entry.heads) if model_entry.heads else ())


@pytest.fixture
def design(
    probe_sets: Mapping[str, Probes], named_heads: Heads, claims_settings: RunSettings
) -> Design:
    """`design(model, kind, families)` gives an experiment that no fixture below does."""
    return Design(probe_sets, selects_heads=not named_heads, full=claims_settings.full)


@pytest.fixture
def experiment(
    design: Design, model: Model, ablation: str, family: str, request: pytest.FixtureRequest
) -> Experiment:
    if family == "pararel":
        design = replace(design, probe_sets={family: request.getfixturevalue("pararel")})
    return design(model, ablation, [family])


@pytest.fixture
def pooled(design: Design, model: Model, ablation: str) -> Experiment:
    return design(model, ablation)


@pytest.fixture
def spans(experiment: Experiment, family: str, probe_sets: Mapping[str, Probes]) -> Experiment:
    """The experiment on the family's multi-token answers, which nothing is selected on."""
    judged = Family.of(family, probe_sets[f"{family}-spans"], holding_out=False).judged
    return experiment.judging(lambda _: judged)


@pytest.fixture
def facts(design: Design, model: Model) -> Experiment:
    """The paper's ablation on facts, which defines a head's direction."""
    return design(model, families=["facts"]).sample()


@pytest.fixture
def medium(
    claims_settings: RunSettings, other_model: Callable[[str], Model], design: Design
) -> tuple[Experiment, Head]:
    """The experiment on facts, and the lead head, of the model that others are compared with."""
    entry = claims_settings.entries.get(PAPERS_MODEL)
    if not (entry and entry.heads):
        pytest.skip(f"it needs an entry named {PAPERS_MODEL}, with heads, to compare with")
    facts = design(other_model(PAPERS_MODEL), families=["facts"]).sample()
    return facts, parse_heads(entry.heads)[0]


@pytest.fixture
def suppressors_of(
    named_heads: Heads, design: Design, expect: Expectation
) -> Callable[[Model], Heads]:
    """The named heads, or else the three that gain most on the selection split."""

    def choose(model: Model) -> Heads:
        heads = named_heads or select_suppressors(design(model))
        for head in heads:
            Site("z", head.layer, [head.number]).check(model.shape)
        expect.on_heads(heads)
        return heads

    return choose


@pytest.fixture
def suppressors(model: Model, suppressors_of: Callable[[Model], Heads]) -> Heads:
    return suppressors_of(model)


@pytest.fixture
def lead(suppressors: Heads) -> Head:
    return suppressors[0]


@pytest.fixture
def coalition(suppressors: Heads) -> Heads:
    """The suppressors, for a claim about how they combine."""
    if len(suppressors) < 2:
        pytest.skip("it takes at least two heads; name more with --claims-heads")
    return suppressors
