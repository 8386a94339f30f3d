"""Forecasts, intervals and rising scores where the truth is known."""

import numpy as np
import pytest

from streamhawkes import Engine
from tests.streams import DAY, HOUR, START, WEEK, by_key, column, learned, merge, poisson, rows, steady


def items(events, at=None, **settings):
    return by_key(learned(events, **settings).snapshot(at).items)


def rising(found):
    return {key for key, row in found.items() if row["rising_score"] >= 3}


def test_intervals_cover_nine_counts_in_ten():
    rng, parts = np.random.default_rng(0), []
    for key, rate in enumerate(rng.uniform(5, 100, 30)):  # noisier than any path of the model
        hours = np.arange(400).repeat(rng.poisson(rate * rng.gamma(8, 1 / 8, 400)))
        parts.append((f"k{key:02}", np.sort(START + (hours + rng.random() + rng.random(len(hours))) * HOUR)))
    events, engine, inside, done = merge(*parts), Engine(), [], 0
    for at in START + np.arange(330, 399) * HOUR:
        engine.learn_many(rows(events, slice(done, done := events["time"].searchsorted(at))))
        table = engine.snapshot(at).items.sort_by("key")
        counts = [np.diff(times.searchsorted([at, at + HOUR]))[0] for _, times in parts]
        inside.append((column(table, "forecast_low") <= counts) & (counts <= column(table, "forecast_high")))
    assert 0.86 < np.mean(inside) < 0.94 and 0.86 < engine.health()["coverage"] < 0.94


@pytest.mark.parametrize("minutes", [20, 60, 180])
def test_the_first_horizons_carry_the_rate_on(minutes):
    row = items(merge(*steady(np.random.default_rng(0), START, START + minutes * 60, top_rate=600)))["k1"]
    assert row["forecast"] == pytest.approx(600, rel=0.25) and row["forecast_low"] < 600 < row["forecast_high"]


def test_a_stray_first_event_does_not_lower_the_first_forecasts():
    engine = learned({"time": [0.0], "item": ["k9"]})
    engine.learn_many(merge(*steady(np.random.default_rng(0), START, START + HOUR, top_rate=600)))
    assert engine.lookup("items", "k1")["forecast"] == pytest.approx(600, rel=0.15)


@pytest.mark.parametrize("seed", range(4))
def test_a_sharp_weekly_peak_is_foreseen_at_its_onset(seed):
    rng, onset = np.random.default_rng(seed), START + 6 * WEEK + 9 * HOUR
    starts = onset - WEEK * np.arange(6, 0, -1)
    peaks = [rng.uniform(start, start + 12 * HOUR, rng.poisson(80 * 12)) for start in starts]
    weekly = np.sort(np.concatenate([rng.uniform(START, onset, 1000), *peaks]))
    row = items(merge(*steady(rng, START, onset, top_rate=60), ("weekly", weekly)), onset)["weekly"]
    assert row["forecast"] == pytest.approx(81, rel=0.35) and row["forecast_low"] < 81 < row["forecast_high"]


def test_daily_totals_with_a_weekly_rhythm():
    rng, days = np.random.default_rng(0), np.arange(90).repeat(20)
    level = np.tile(np.geomspace(50, 50_000, 20), 90) * np.where(days % 7 == 5, 0.3, 1)
    events = {"time": START + days * DAY, "item": np.tile(np.arange(20), 90), "weight": rng.poisson(level)}
    for last, share in ((87, 1), (88, 0.3), (89, 1)):
        row = items(rows(events, days <= last), horizon="1d")["19"]
        assert row["forecast"] == pytest.approx(50_000 * share, rel=0.15)
        assert row["recent"] == events["weight"][last * 20 + 19] and row["rising_score"] < 3


@pytest.mark.parametrize(("scale", "error"), [(1, 0.04), (10**4, 0.002)])
def test_steady_daily_totals_are_forecast_closely_at_any_time_of_day(scale, error):
    days, rate = np.arange(60).repeat(20), scale * np.geomspace(50, 1000, 20)
    weight = np.random.default_rng(0).poisson(np.tile(rate, 60))
    engine = learned({"time": START + days * DAY, "item": np.tile(np.arange(20), 60), "weight": weight}, horizon="1d")
    for hours in (0, 7):
        forecast = column(engine.snapshot(engine.latest + hours * HOUR).items, "forecast")
        assert np.mean(abs(forecast / rate - 1)) < error


def test_ten_events_an_hour():
    found = items(merge(*steady(np.random.default_rng(0), START, START + WEEK, keys=10, top_rate=3.4)))
    assert sum(row["forecast"] for row in found.values()) == pytest.approx(10, rel=0.2) and not rising(found)


def test_the_daily_rhythm_follows_the_time_zone_through_a_change_of_clocks():
    rng, opening = np.random.default_rng(0), 1_709_388_000.0  # 2024-03-02 09:00 in New York; summer time from the 10th
    starts = [opening + day * DAY - HOUR * (day >= 8) for day in range(-20, 10)]
    engine = learned(
        merge(*[("shop", poisson(rng, 200, t, t + 8 * HOUR)) for t in starts]), timezone="America/New_York"
    )
    before, after = (engine.lookup("items", "shop", starts[-1] + DAY + hours * HOUR)["forecast"] for hours in (-1, 0))
    assert before < 20 and after == pytest.approx(200, rel=0.4)


@pytest.mark.parametrize("usual", [0, 2])
@pytest.mark.parametrize("hours", [1, 3])
def test_a_story_that_keeps_its_pace_is_forecast_to_go_on(usual, hours):
    rng, now = np.random.default_rng(hours), START + WEEK
    story = np.r_[poisson(rng, usual, START, now), poisson(rng, 300, now - hours * HOUR, now)]
    row = items(merge(*steady(rng, START, now), ("story", story)))["story"]
    assert 150 < row["forecast"] < 450 and row["rising_score"] > 3
    assert row["intensity"] * HOUR == pytest.approx(300, rel=0.5)


def test_only_news_is_rising():
    rng, now = np.random.default_rng(0), START + 5 * WEEK + 2 * HOUR
    weekly = np.concatenate([poisson(rng, 60, t, min(t + 6 * HOUR, now)) for t in START + WEEK * np.arange(6)])
    parts = [
        *steady(rng, START, now),
        ("weekly", np.r_[weekly, poisson(rng, 1, START, now)]),
        ("over", poisson(rng, 200, now - DAY, now - DAY / 2)),
        ("news", poisson(rng, 25, now - HOUR, now)),
    ]
    flood = "flood", poisson(rng, 500, now - HOUR, now), 7
    found = items(merge(*[(*part, rng.integers(10**6, size=len(part[1]))) for part in parts], flood))
    assert rising(found) == {"news"} and found["flood"]["users"] <= 2
    assert found["weekly"]["usual"] == pytest.approx(60, rel=0.4)
    assert found["weekly"]["forecast"] == pytest.approx(60, rel=0.4)


@pytest.mark.parametrize("hours", [0.5, 1, 3])
def test_a_jump_in_the_whole_stream_is_no_keys_news(hours):
    rng, now = np.random.default_rng(0), START + WEEK
    jump = steady(rng, now - hours * HOUR, now, top_rate=150)
    found = items(merge(*steady(rng, START, now), *jump, ("news", poisson(rng, 60, now - HOUR, now))))
    assert rising(found) == {"news"}


@pytest.mark.parametrize("outage", [6 * HOUR, WEEK])
def test_nothing_rises_after_an_outage(outage):
    rng, back = np.random.default_rng(0), START + WEEK + outage
    found = items(merge(*steady(rng, START, START + WEEK), *steady(rng, back, back + 2 * HOUR)))
    assert not rising(found) and 10 < found["k1"]["forecast"] < 40


def test_a_stream_of_one_key_can_rise():
    rng, now = np.random.default_rng(0), START + WEEK
    assert rising(items(merge(("a", np.r_[poisson(rng, 50, START, now), poisson(rng, 200, now - HOUR, now)])))) == {"a"}
