"""This paper's fixtures: its probe families, its kinds of ablation and its suppressors."""

from pathlib import Path

import pytest

from harness import InputError, Site, load_probes
from harness.heads import parse_heads
from harness.plugin.suite import SUITE

from .selection import names, select_suppressors
from .trial import FAMILIES, PAPERS_ABLATION, Family, Trial

FIXTURES = Path(__file__).parents[1] / "fixtures"
BUNDLED_PROBES = {name: FIXTURES / f"probes/{name}.csv" for name in FAMILIES} | {
    f"{name}-spans": FIXTURES / f"probes/spans/{name}.csv" for name in FAMILIES
}
OWN_PROBES = pytest.StashKey()


def pytest_sessionstart(session):
    """Refuse a wrong --claims-probes before anything is measured."""
    try:
        own_probes(session.config)
    except InputError as error:
        raise pytest.UsageError(str(error)) from None


def own_probes(config):
    if OWN_PROBES not in config.stash:
        files, known = config.stash[SUITE].settings.probes, [*BUNDLED_PROBES, "safety"]
        for name in files.keys() - known:
            raise InputError(f"{name!r} is not a probe family; choose from {', '.join(known)}.")
        config.stash[OWN_PROBES] = {name: load_probes(file) for name, file in files.items()}
    return config.stash[OWN_PROBES]


def pytest_generate_tests(metafunc):
    """Each ablation and family in turn, unless the test names its own."""
    test = metafunc.definition
    kinds = [PAPERS_ABLATION, *["zero"] * bool(test.get_closest_marker("headline")), "mean"]
    own = {mark.args[0] for mark in test.iter_markers("parametrize")}
    for name, values in {"ablation": kinds, "family": FAMILIES}.items():
        if name in metafunc.fixturenames and name not in own:
            metafunc.parametrize(name, values)


def pytest_itemcollected(item):
    """Medium is where the motif comes from, and its census on another family takes ten minutes."""
    claim, is_medium = item.get_closest_marker("claim"), item.get_closest_marker("gpt2_medium")
    if claim and is_medium and claim.args[0] == "motif-across-models":
        item.add_marker(pytest.mark.full)


@pytest.fixture(scope="session")
def probe_sets(pytestconfig):
    """Every family's probes, by name: the user's file, or else the bundled one."""
    bundled = {name: load_probes(file) for name, file in BUNDLED_PROBES.items()}
    return bundled | own_probes(pytestconfig)


@pytest.fixture
def named_heads(claims_settings, model_entry):
    """The heads that --claims-heads or the model's entry names, if either does."""
    return claims_settings.heads or (model_entry.heads and parse_heads(model_entry.heads))


@pytest.fixture
def make_trial(probe_sets, named_heads, claims_settings):
    """`make_trial(model, kind)`. Ask for `holding_out` to select or fit on the selection split."""

    def make(model, kind=PAPERS_ABLATION, families=FAMILIES, holding_out=False):
        holding_out = holding_out or not named_heads
        parts = tuple(Family.of(name, probe_sets[name], holding_out) for name in families)
        return Trial(model, kind, parts, claims_settings.full)

    return make


@pytest.fixture
def pooled(make_trial, model, ablation):
    """A trial on all four families together, for each kind of ablation."""
    return make_trial(model, ablation)


@pytest.fixture
def trial(make_trial, model, ablation, family):
    """A trial for each kind of ablation and each family."""
    return make_trial(model, ablation, [family])


@pytest.fixture
def suppressors_of(named_heads, make_trial, expect):
    """`suppressors_of(model)`: the named heads, or else the three that gain most on the selection
    split. The first is the lead head."""

    def choose(model):
        heads = named_heads or select_suppressors(make_trial(model))
        for head in heads:
            Site("z", head.layer, [head.number]).check(model.shape)
        expect.note({"heads": names(heads)})
        return heads

    return choose


@pytest.fixture
def suppressors(model, suppressors_of):
    return suppressors_of(model)


@pytest.fixture
def coalition(suppressors):
    """The suppressors, for a claim about how they combine."""
    if len(suppressors) < 2:
        pytest.skip("it takes at least two heads; name more with --claims-heads")
    return suppressors


@pytest.fixture
def spans(trial, family, probe_sets):
    """A trial on the family's multi-token answers. They are never selected or fitted on."""
    judged = Family.of(family, probe_sets[f"{family}-spans"], holding_out=False).judged
    return trial.judging(lambda _: judged)


@pytest.fixture
def facts(make_trial, model):
    """A trial on facts with the paper's ablation, which defines a head's direction."""
    return make_trial(model, families=["facts"]).sample()
