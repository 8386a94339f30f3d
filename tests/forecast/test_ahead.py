"""Forecasts at other distances, chances and `remaining`, where the truth is known."""

import numpy as np
import pytest
from scipy import stats

from streamhawkes import Engine
from tests.streams import DAY, HOUR, START, WEEK, by_key, column, learned, merge, poisson, rows, steady

NOW = START + WEEK


@pytest.fixture(scope="module")
def usual():
    return steady(np.random.default_rng(0), START, NOW)


@pytest.fixture(scope="module")
def posts():
    """Each post's own future, and what was said of the active ones on the way: the reach asked for, and more.

    A post has a heavy-tailed number of first replies, and each reply has 0.7 more, after an hour on average.
    """
    rng = np.random.default_rng(0)
    born = START + rng.uniform(0, 500 * HOUR, 2500)
    key = np.arange(len(born)).repeat(np.ceil(rng.pareto(2, len(born)) * 4).astype(int))
    time, parts = born[key] + rng.exponential(HOUR, len(key)), [(np.arange(len(born)).astype(str), born)]
    while len(time):
        parts.append((key.astype(str), time))
        children = rng.poisson(0.7, len(time))
        time, key = time.repeat(children) + rng.exponential(HOUR, children.sum()), key.repeat(children)
    events, engine, done, said = merge(*parts), Engine(), 0, []
    number = events["item"].astype(int)
    for at in START + np.arange(200, 480, 4.1) * HOUR:
        engine.learn_many(rows(events, slice(done, done := events["time"].searchsorted(at))))
        table = engine.snapshot(at).items
        active = table.filter(column(table, "recent") > 0)
        own = column(active, "key").astype(int)
        counts = [np.bincount(number[events["time"] < at + each], minlength=2500)[own] for each in (3 * HOUR, WEEK)]
        for reach in (5, 15, 50):
            chance = column(engine.forecast(active["key"], "3h", at=at, reach=reach), "chance")
            said += zip(
                column(active, "count"), *counts, column(active, "remaining"), [reach] * len(own), chance, strict=True
            )
    return engine, np.array(said).T


def test_chances_come_true_as_often_as_they_say(posts):
    count, soon, _, _, reach, chance = posts[1]
    assert (chance[count >= reach] == 1).all()
    for low, high in ((0, 0.02), (0.02, 0.1), (0.1, 0.3), (0.3, 0.6), (0.6, 0.9), (0.9, 1)):
        cases = (count < reach) & (low <= chance) & (chance < high)
        assert cases.sum() > 40
        assert (soon >= reach)[cases].mean() == pytest.approx(chance[cases].mean(), abs=0.02 + 0.1 * high)


def test_remaining_is_what_a_cascade_goes_on_to_get_and_nothing_once_it_is_over(posts):
    engine, (count, _, final, remaining, _, _) = posts
    assert remaining.sum() == pytest.approx((final - count).sum(), rel=0.2)
    table = engine.snapshot(engine.latest + 4 * DAY).items
    assert column(table, "remaining").max() < 0.1


def test_steady_noise_has_next_to_nothing_remaining(usual):
    row = learned(merge(*usual)).lookup("items", "k1")
    assert row["remaining"] < row["forecast"] and row["branching"] < 0.2


def test_a_steady_rate_is_forecast_at_every_distance_in_order(usual):
    hours, rates = np.array([1 / 8, 0.5, 1, 3, 6, 24, 100, 168]), 30 / np.arange(1, 11)
    table = learned(merge(*usual)).forecast([f"k{rank}" for rank in range(1, 11)], hours * HOUR, at=NOW)
    mean, truth = column(table, "mean").reshape(10, -1), np.outer(rates, hours)
    quantiles = np.reshape(table["quantiles"].to_pylist(), (10, -1, 3))
    inside = stats.poisson.cdf(quantiles[..., 2], truth) - stats.poisson.cdf(quantiles[..., 0] - 1, truth)
    assert mean.sum(0) == pytest.approx(truth.sum(0), rel=0.15) and (inside.mean(0) > 0.85).all()
    assert (quantiles[:, :6, 2] < 1.6 * truth[:, :6] + 5).all()
    assert (np.diff(mean) > 0).all() and (np.diff(quantiles, axis=1) >= 0).all() and (np.diff(quantiles) >= 0).all()


def test_the_daily_rhythm_shapes_the_hours_ahead():
    rng, opens = np.random.default_rng(0), START + DAY * np.arange(15)
    engine = learned(merge(*[(f"shop{n}", poisson(rng, 50, t, t + 8 * HOUR)) for t in opens[:-1] for n in range(12)]))
    mean = column(engine.forecast("shop0", ["3h", "12h", "20h", "2d"], at=opens[-1] - 4 * HOUR), "mean")
    assert mean[0] < 20 and mean[1:] == pytest.approx([400, 400, 800], rel=0.25)


def test_an_accelerating_story_has_a_range_that_is_wide_upward(usual):
    """Its rate has doubled every half hour, up to 400 an hour, and then holds."""
    story = NOW - np.random.default_rng(0).exponential(HOUR / 2 / np.log(2), 290)
    engine = learned(merge(*usual, ("story", story)))
    row = by_key(engine.snapshot(NOW, top=1).items)["story"]
    soon, later = engine.forecast("story", ["1h", "6h"], at=NOW)["quantiles"].to_pylist()
    assert soon[0] < 400 < soon[2] and later[0] < 2400 < later[2] and soon[2] - soon[1] > 1.5 * (soon[1] - soon[0])
    assert [row["forecast_low"], row["forecast_high"]] == soon[::2] and 250 < row["forecast"] < row["remaining"]
    far = engine.forecast("story", ["6h", "1d", "7d"], at=NOW)
    assert (np.diff(np.log([far["mean"].to_pylist(), [q[2] for q in far["quantiles"].to_pylist()]])) > 0.05).all()
    steps = engine.forecast("story", [step["seconds"] for step in row["path"]], at=NOW)
    assert [step["forecast"] for step in row["path"]] == pytest.approx(steps["mean"].to_pylist())
    assert all(low < step["mean"] < high for step in steps.to_pylist() for low, _, high in [step["quantiles"]])


@pytest.mark.parametrize("rate", [20, 2e7])
def test_ogatas_paths_forecast_a_steady_key_closely_at_any_rate(rate):
    time = START + 60.0 * np.arange(3 * 1440)
    weight = np.random.default_rng(0).poisson(rate / 60, len(time))
    engine = learned(rows({"time": time, "item": np.full(len(time), "a"), "weight": weight}, weight > 0), horizon="1h")
    for row in engine.forecast("a", ["1h", "1d"], model="hawkes").to_pylist():
        truth, (low, _, high) = rate * row["ahead_seconds"] / HOUR, row["quantiles"]
        assert row["mean"] == pytest.approx(truth, rel=0.02 + rate**-0.5)
        assert 0 < high - low < 0.02 * truth + 12 * truth**0.5
