"""A closure lowers nothing after it, and its end is no rise. A habit or a lasting fall is no closure."""

import numpy as np
import pytest

from streamhawkes import Engine
from tests.streams import DAY, HOUR, by_key, learned, merge, poisson, rows

MIDNIGHT = 19_700 * DAY
RATES = {f"k{n}": 6 / n for n in range(1, 6)}  # an hour


def stream(shares):
    """Each day has this share of the usual events."""
    rng = np.random.default_rng(0)
    days = [(MIDNIGHT + day * DAY, share) for day, share in enumerate(shares)]
    return merge(*[(key, poisson(rng, rate * share, t, t + DAY)) for t, share in days for key, rate in RATES.items()])


@pytest.mark.parametrize(("share", "days_after"), [(0, 1), (0.1, 4)])
@pytest.mark.parametrize("horizon", [6 * HOUR, DAY])
def test_a_closure_lowers_neither_the_usual_nor_the_forecasts(share, days_after, horizon):
    engine = learned(stream([1] * 28 + [share] * 10 + [1] * days_after), horizon=horizon)
    found = by_key(engine.snapshot().items)
    assert sum(row["usual"] for row in found.values()) == pytest.approx(sum(RATES.values()) * horizon / HOUR, rel=0.12)
    assert max(row["rising_score"] for row in found.values()) < 2.5
    week = engine.forecast(RATES, "7d")["mean"].to_numpy()
    assert week.sum() == pytest.approx(sum(RATES.values()) * 168, rel=0.15)


def test_a_closure_outlasts_the_update_of_the_calendar_that_falls_in_it():
    engine = learned(stream([1] * 58 + [0] * 14 + [1]), horizon="1d")
    assert engine.lookup("items", "k1")["usual"] == pytest.approx(RATES["k1"] * 24, rel=0.1)


def test_the_end_of_a_quiet_holiday_is_no_rise_at_any_hour():
    events, engine, done = stream([1] * 20 + [0.2] * 3 + [1] * 2), Engine(horizon="1h"), 0
    for at in MIDNIGHT + 23 * DAY + HOUR * np.arange(1, 48, 3):
        engine.learn_many(rows(events, slice(done, done := events["time"].searchsorted(at))))
        assert max(engine.snapshot(at).items["rising_score"].to_pylist()) < 3


def test_a_weekday_that_is_always_shut_stays_in_the_weekly_rhythm():
    engine = learned(stream([1, 1, 1, 1, 1, 1, 0] * 9 + [1] * 6), horizon="1d")
    assert engine.lookup("items", "k1", MIDNIGHT + 69 * DAY)["forecast"] < 0.1 * RATES["k1"] * 24


def test_a_lasting_fall_is_followed():
    engine = learned(stream([1] * 28 + [0.2] * 20), horizon="1d")
    assert engine.lookup("items", "k1")["forecast"] == pytest.approx(0.2 * RATES["k1"] * 24, rel=0.4)


def test_a_lull_between_bursts_is_no_closure():
    engine = learned(stream(np.exp(np.random.default_rng(0).normal(0, 1.2, 80))), horizon="1d")
    engine.health()  # a question makes it learn the events that it holds back
    forecaster = engine._pipeline.trends(None).forecasters["items"]
    assert forecaster.tracker.seasonality.clock.factors.min() == 1


def test_batches_and_a_saved_state_change_nothing():
    events = stream([1] * 15 + [0] * 3 + [1] * 5 + [0.1] * 3 + [1] * 5)
    engine = Engine(horizon="1d")
    for part in np.array_split(np.arange(len(events["time"])), 5):
        engine.learn_many(rows(events, part))
        engine = Engine.from_state(engine.state())
    assert by_key(engine.snapshot().items) == by_key(learned(events, horizon="1d").snapshot().items)
