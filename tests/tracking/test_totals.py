"""Tables of totals are forecast a row at a time, whatever their step and however they are stamped."""

import numpy as np
import pandas as pd
import pytest

from streamhawkes import Engine
from streamhawkes.backtest.comparison import compare
from streamhawkes.events import to_events
from streamhawkes.events.times.durations import MONTH
from tests.streams import DAY, HOUR, WEEK, by_key, learned, merge, poisson, rows


def stamps(start, count, step, zone="UTC"):
    return pd.date_range(start, periods=count, freq=step, tz=zone).as_unit("s").asi8.astype(float)


def table(times, rates, keys="abc"):
    weight = np.random.default_rng(0).poisson(np.broadcast_to(rates, len(times)).repeat(len(keys)))
    return {"time": times.repeat(len(keys)), "item": np.tile(list(keys), len(times)), "weight": weight}


@pytest.mark.parametrize(
    ("step", "horizon"), [("h", HOUR), ("D", DAY), ("W", WEEK), ("MS", MONTH), ("ME", MONTH), ("QS", 3 * MONTH)]
)
def test_a_thousand_a_step_is_forecast_as_a_thousand(step, horizon):
    events = table(stamps("2015-03-01", 30, step, "America/New_York"), 1000)
    engine, done = Engine(horizon=horizon, timezone="America/New_York"), 0
    for count in (3, 8, 9, 10, 13, 30):
        engine.learn_many(rows(events, slice(done, done := 3 * count)))
        row = engine.lookup("items", "c")
        assert row["recent"] == events["weight"][done - 1] and row["rising_score"] < 3
        assert row["forecast"] == pytest.approx(1000, rel=0.12 if count == 3 else 0.06)
    assert engine.forecast("c", 6 * horizon)["mean"][0].as_py() == pytest.approx(6000, rel=0.06)


def test_monthly_totals_learn_their_december():
    rates = np.where(np.arange(48) % 12 == 11, 3000, 1000)
    events = table(stamps("2019-01-01", 48, "MS"), rates)
    for months, rel in ((46, 0.1), (47, 0.3), (48, 0.15)):
        row = learned(rows(events, slice(3 * months)), horizon=MONTH).lookup("items", "a")
        assert row["forecast"] == pytest.approx(rates[months % 48], rel=rel)


@pytest.mark.parametrize("hour", [0, 12])
def test_the_hour_of_the_stamp_and_of_the_question_make_no_difference(hour):
    times = stamps(f"2024-01-01 {hour}:00", 61, "D")  # until a Friday
    engine = learned(table(times, np.where(np.arange(61) % 7 < 5, 1000, 200)), horizon="1d")
    for hours in (0, 12, 24):
        row = engine.lookup("items", "c", times[-1] + hours * HOUR)
        assert row["forecast"] == pytest.approx(200, rel=0.1) and row["recent"] == pytest.approx(1000, rel=0.1)


def test_a_table_without_weekends_forecasts_none():
    engine = learned(table(stamps("2024-01-05", 41, "B"), 1000), horizon="1d")  # from a Friday to a Friday
    weekend, to_monday = engine.forecast("a", ["2d", "3d"])["mean"].to_pylist()
    assert weekend < 100 and to_monday == pytest.approx(1000, rel=0.1)


def test_rows_of_zero_lower_the_forecast():
    events = table(stamps("2024-01-01", 100, "D"), np.where(np.arange(100) < 80, 100, 0))
    assert learned(rows(events, slice(3 * 81)), horizon="1d").lookup("items", "a")["recent"] == 0
    assert learned(events, horizon="1d").lookup("items", "a")["forecast"] < 10


def test_a_closure_in_rows_of_zero_is_made_up_for():
    events = table(stamps("2024-01-01", 54, "D"), np.r_[[500] * 40, [0] * 10, [500] * 4])
    assert learned(events, horizon="1d").forecast("a", "7d")["mean"][0].as_py() == pytest.approx(3500, rel=0.15)


def test_events_may_follow_a_backfill_of_totals():
    times = stamps("2024-01-01", 30, "D")
    engine = learned(table(times, 240, "a"), horizon="1d")
    engine.learn_many(merge(("a", poisson(np.random.default_rng(0), 10, times[-1], times[-1] + 3 * DAY))))
    row = engine.lookup("items", "a")
    assert [row["recent"], row["forecast"]] == pytest.approx([240, 240], rel=0.2)


def test_a_backtest_of_monthly_totals_judges_one_row_at_each_origin():
    events = to_events(table(stamps("2020-01-01", 40, "MS"), 1000), {"weight": "weight"})
    result = compare(Engine(horizon=MONTH), events, 20)
    assert result.kinds["items"].events == pytest.approx(3000 * len(result.origins), rel=0.02)


def test_batches_and_a_saved_state_change_nothing():
    events, engine = table(stamps("2020-01-01", 30, "MS"), 300), Engine(horizon=MONTH)
    for part in np.split(np.arange(90), [1, 4, 5, 50]):
        engine.learn_many(rows(events, part))
        engine = Engine.from_state(engine.state())
    assert by_key(engine.snapshot().items) == by_key(learned(events, horizon=MONTH).snapshot().items)
