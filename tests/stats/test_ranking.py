import numpy as np
import pytest
import scipy
from pytest import approx

from harness import stats
from harness.stats.places import Places

from .scenarios import rank_table
from .worlds import World, twins

ITEMS = twins(100)
both_ways = pytest.mark.parametrize("census", [False, True], ids=["race", "census"])


def table(candidate, rivals, seed=0):
    truths = np.r_[candidate, rivals]
    world = World(np.random.default_rng(seed), true=True)
    return truths[:, None] + 0.2 * world.noise(world.probes(100), len(truths))


@both_ways
@pytest.mark.parametrize(
    ("sets", "better", "verdict"),
    [(286, 0, "supported"), (286, 1, "supported"), (286, 2, "refuted"), (84, 1, "refuted")],
)
def test_the_top_share_sets_the_places(census, sets, better, verdict):
    effects = table(1, [0] * (sets - better) + [2] * better)
    ranking, asked = rank_table(effects, ITEMS, census=census)
    assert ranking.finding.verdict == verdict
    assert ranking.finding.reason.startswith(f"it ranks {better + 1}")
    assert ("first place is the most" in ranking.finding.reason) == (sets < 100)
    (size,) = ranking.finding.parts.values()
    assert size.interval == approx(stats.mean(effects[0], ITEMS).interval)
    low, high = ranking.finding.interval
    assert low <= ranking.finding.estimate <= high
    assert ranking.finding.estimate == approx(ranking.percentile)
    assert (low > ranking.finding.thresholds[0] - 1e-9) == (verdict == "supported")
    assert asked.max() == 1


@pytest.mark.parametrize("seed", range(30))
def test_the_census_is_the_rule_as_written(seed):
    effects = table(1 + seed / 100, np.linspace(0.5, 1.2, 286) * np.linspace(0.5, 1, 286), seed)
    means = effects.reshape(287, 100, 2).mean(axis=2)
    p = scipy.stats.ttest_rel(means[:1], means[1:], axis=1, alternative="greater").pvalue
    ranking, asked = rank_table(effects, ITEMS, census=True)
    assert (ranking.finding.verdict == "supported") == ((p >= 0.025).sum() <= 1)
    assert (ranking.finding.verdict == "refuted") == ((1 - p < 0.025 * 2 / 286).sum() >= 2)
    assert ranking.percentile == approx(100 * (p < 0.5).mean())
    assert ranking.rival_effects == approx(means[1:].mean(axis=1))
    assert asked.min() == 1


def test_no_rival_is_measured_when_the_margin_refutes():
    ranking, asked = rank_table(table(-1, [-2] * 50), ITEMS)
    assert (ranking.finding.verdict, ranking.finding.estimate) == ("refuted", None)
    assert ranking.finding.quantity == "percentile of the effect among its rivals"
    assert not asked.any()


def test_the_percentiles_interval_spans_the_rivals_that_are_too_close_to_call():
    effects = table(1, [0] * 15 + [1] * 4 + [2])
    effects[16:20] = effects[0] + np.tile([0.1, 0.1, -0.1, -0.1], 50) - 0.001
    finding = rank_table(effects, ITEMS, census=True)[0].finding
    assert (finding.estimate, *finding.interval) == approx((95, 75, 95))


def test_the_lowest_rank_is_the_mirror_of_the_highest():
    effects = table(1, np.linspace(0, 1.2, 84))

    def ranked(sign):
        def measure(rivals, rows):
            return sign * effects[np.ix_(rivals, rows)]

        options = {"top": 0.05, "margin": sign * 0.05, "lowest": sign < 0}
        return stats.rank(sign * effects[0], ITEMS, range(1, 85), measure, **options)

    highest, lowest = ranked(1), ranked(-1)
    assert lowest.finding.verdict == highest.finding.verdict
    assert (lowest.percentile, lowest.effect) == approx((highest.percentile, -highest.effect))
    assert lowest.rival_effects == approx(-highest.rival_effects)
    assert lowest.finding.rule == "top 5% and below -0.05"


def test_a_clear_lead_costs_one_look_at_the_same_whole_items():
    effects = table(3, np.linspace(0, 1, 286))
    ranking, asked = rank_table(effects, ITEMS)
    rows = asked.all(axis=0)
    assert asked.sum() == 286 * 48
    assert len(set(ITEMS[rows])) == 24
    assert (ranking.effect, ranking.estimated) == approx((effects[0].mean(), 286))
    leads = (effects[0] - effects[1:])[:, rows].mean(axis=1)
    assert ranking.effect - ranking.rival_effects == approx(leads)


def forecast_of(effects, noise, bias=0):
    guesses = effects + bias + noise * np.random.default_rng(1).normal(size=effects.shape)
    return guesses.__getitem__


def test_a_close_forecast_shows_a_slight_lead_from_five_items():
    effects = table(1, [0.8] * 286)
    ranking, asked = rank_table(effects, ITEMS, forecast=forecast_of(effects, 0.01, bias=3))
    assert ranking.finding.verdict == "supported"
    assert sorted(set(asked.sum(axis=1))) == [10, 200]
    assert "(282 of them partly forecast)" in ranking.finding.reason
    assert "corrected by measuring 5 items" in ranking.finding.reason
    assert ranking.rival_effects == approx(effects[1:].mean(axis=1), abs=0.01)
    assert rank_table(effects, ITEMS)[1].sum() > 2 * asked.sum()


def test_a_forecast_that_is_worse_than_none_only_picks_the_first_rivals():
    effects = table(3, [0] * 286)
    ranking, asked = rank_table(effects, ITEMS, forecast=forecast_of(effects, 5))
    assert ranking.finding.verdict == "supported"
    assert sorted(set(asked.sum(axis=1))) == [48, 200]


def test_rivals_that_a_close_forecast_hides_are_found():
    effects = table(1, [0] * 284 + [1.3] * 2)
    hiding = -9 * (np.arange(287) > 284)[:, None]
    ranking, _ = rank_table(effects, ITEMS, forecast=forecast_of(effects, 0.01, hiding))
    assert ranking.finding.verdict == "refuted"


def test_the_first_look_is_spread_over_blocks_and_alternating_kinds():
    _, asked = rank_table(table(3, [0]), ITEMS)
    looked_at = np.unique(ITEMS[asked[0] > 0])
    for kind in (looked_at // 25, looked_at % 4):
        assert np.bincount(kind) == approx([6] * 4, abs=2)


def test_only_close_rivals_reach_every_item():
    effects = table(1, [-1] * 83 + [1])
    effects[-1] = effects[0] + np.tile([0.1, 0.1, -0.1, -0.1], 50) - 0.005
    ranking, asked = rank_table(effects, ITEMS)
    assert np.flatnonzero(asked.all(axis=1)).tolist() == [83]
    assert ranking.finding.verdict == "inconclusive"
    assert ranking.finding.undecided == "tie"
    assert "1st of 85, but cannot be told from the nearest rival; a tie" in ranking.finding.reason


def test_a_middling_rank_stops_early_with_evidence_to_spare():
    ranking, asked = rank_table(table(1, np.linspace(0, 2, 286)), ITEMS)
    assert asked.any(axis=1).sum() == len(ranking.rival_effects) == 16
    assert stats.all_of(dict.fromkeys("abcdefghijkl", ranking.finding)).verdict == "refuted"


@pytest.mark.parametrize(("close", "verdict"), [(1, "inconclusive"), (2, "refuted")])
def test_a_good_forecast_settles_an_unsupported_rank_on_a_few_rivals(close, verdict):
    effects = table(1, [0] * 284 + [close] * 2)
    ranking, asked = rank_table(effects, ITEMS, forecast=effects.__getitem__)
    census, _ = rank_table(effects, ITEMS, census=True)
    assert ranking.finding.verdict == census.finding.verdict == verdict
    assert ranking.percentile == approx(census.percentile)
    assert (asked.all(axis=1).sum(), len(ranking.rival_effects)) == (4, 28)
    assert "the 4 likeliest winners and a random 24 of 286" in ranking.finding.reason
    assert ranking.finding.interval[0] < 90 < census.finding.interval[0]


def test_a_forecast_is_never_shown_as_a_measurement():
    effects = table(1, [3] * 2 + [0] * 142 + [2] * 142)
    rosy = effects - 5 * (np.arange(287) > 2)[:, None]
    ranking, asked = rank_table(effects, ITEMS, forecast=rosy.__getitem__)
    low, high = ranking.finding.interval
    assert low < 100 * 142 / 286 < high < 90
    assert len(ranking.rival_effects) == asked.any(axis=1).sum()
    assert ranking.rival_effects.min() > -0.5


def test_a_race_stops_once_no_verdict_is_within_reach():
    effects = table(1, [1] * 84)
    effects[1:] = effects[0] + np.tile([0.1, 0.1, -0.1, -0.1], 50) - 0.001
    looked_at = rank_table(table(3, [0]), ITEMS)[1][0] > 0
    effects[1:, looked_at] += (effects[0] - effects[1:])[:, looked_at].mean() - 0.001
    ranking, asked = rank_table(effects, ITEMS)
    assert ranking.finding.verdict == "inconclusive"
    assert asked.mean() < 0.6


@both_ways
@pytest.mark.parametrize("shift", [0.06, -1])
def test_a_size_from_elsewhere_must_be_shown_before_a_rival_is_measured(census, shift):
    size = stats.mean(shift + np.resize([-1, 1], 400), range(400)).above(0.05)
    ranking, asked = rank_table(table(1, [2] * 20), ITEMS, size=size, census=census)
    assert (ranking.finding.verdict, ranking.finding.estimate) == (size.verdict, None)
    assert not asked.any()


@pytest.mark.parametrize(("better", "verdict"), [(0, "supported"), (2, "refuted")])
def test_a_forecast_alone_decides_nothing(better, verdict):
    effects = table(1, [0] * (286 - better) + [2] * better)
    backwards = 5 - 4 * effects
    ranking, asked = rank_table(effects, ITEMS, forecast=backwards.__getitem__)
    assert ranking.finding.verdict == verdict
    assert "forecast" not in ranking.finding.reason
    assert asked.max() == 1


@both_ways
def test_beating_every_rival_is_not_enough_without_the_margin(census):
    effects = table(0, [-2] * 20)
    effects[0] += 0.06 - effects[0].mean()
    assert rank_table(effects, ITEMS, census=census)[0].finding.verdict == "inconclusive"


@both_ways
def test_identical_rivals_no_rivals_and_few_items_decide_nothing(census):
    effects = table(1, [0] * 20)
    for rows, items in [(effects[[0, 0]], ITEMS), (effects[:1], ITEMS), (effects, ITEMS % 9)]:
        assert rank_table(rows, items, census=census)[0].finding.verdict == "inconclusive"


def test_row_order_changes_nothing():
    effects, order = table(1, np.linspace(0, 1, 84)), np.random.default_rng(0).permutation(200)
    (_, asked), (_, shuffled) = (
        rank_table(effects, ITEMS),
        rank_table(effects[:, order], ITEMS[order]),
    )
    assert (asked[:, order] == shuffled).all()


def test_a_broken_rival_raises():
    with pytest.raises(ValueError, match="NaN or infinite"):
        rank_table(table(1, [0, np.nan]), ITEMS)


def test_many_rivals_are_sampled_and_the_reason_says_so():
    ranking, asked = rank_table(table(1, [0] * 1000), ITEMS)
    assert asked.any(axis=1).sum() == 300
    assert ranking.finding.verdict == "supported"
    assert "a random 300 of 1,000" in ranking.finding.reason


@pytest.mark.parametrize(("sets", "top"), [(301, 0.01), (559, 0.02), (3654, 0.01), (9999, 0.05)])
def test_a_sample_of_rivals_rarely_misleads(sets, top):
    limits, places, rng = Places.of(top, sets, 300), int(top * sets), np.random.default_rng(0)
    just_out, just_in = (rng.hypergeometric(k, sets - k, 300, 10**5) for k in (places, places - 1))
    assert limits.spared >= 0
    assert (just_out <= limits.spared).mean() <= 0.05
    assert (just_in >= limits.fatal).mean() <= 0.025


def unexceptional(effects, items=ITEMS):
    return stats.unexceptional(lambda rows: effects[:, rows].mean(axis=1), items)


@pytest.mark.parametrize(
    ("candidate", "verdict", "reason"),
    [(0, "supported", "both sides"), (2, "refuted", "high"), (-2, "refuted", "low")],
)
def test_unexceptional(candidate, verdict, reason):
    effects = table(candidate, np.linspace(-1, 1, 50))
    finding = unexceptional(effects)
    assert finding.verdict == unexceptional(-effects).verdict == verdict
    assert reason in finding.reason
    assert finding.estimate == approx(effects[0].mean())


def test_noise_alone_does_not_make_a_candidate_unexceptional():
    assert unexceptional(table(0, [0] * 50)).verdict == "inconclusive"


def test_unexceptional_needs_items_and_rivals():
    effects = table(0, [-1, 1])
    assert unexceptional(effects).verdict == "supported"
    assert unexceptional(effects[:2]).verdict == "inconclusive"
    assert unexceptional(effects, ITEMS % 9).verdict == "inconclusive"
