"""The calendar is learned where it repeats, and only there."""

import numpy as np
import pytest

from streamhawkes import Engine, InputError
from streamhawkes.tracking.calendar import _weekday_medians, day_factors
from streamhawkes.tracking.holidays import nearest_holiday
from tests.streams import DAY, by_key, learned, rows

FIRST = np.datetime64("2021-02-01")
EASTERS = ["2021-04-04", "2022-04-17", "2023-04-09"]


def number(*dates):
    """Days since the first."""
    return (np.array(dates, "datetime64[D]") - FIRST).astype(int)


def factors(rates, days, country="DE"):
    """Of the stream and of each key, for the year after `days`, by days since the first."""
    counts = np.random.default_rng(0).poisson(rates[:days]).astype(float)
    found = day_factors(np.c_[counts.sum(1), counts], FIRST.astype(int), 365, country, 1.0)
    found[:, 1:] *= found[:, :1]
    return np.r_[np.ones((days, found.shape[1])), found]


def flat(rate=5000.0):
    return np.full((1200, 3), rate) * np.where(np.arange(1200) % 7 == 6, 0.5, 1)[:, None]


def table(rates):
    day, key = np.indices(rates.shape).reshape(2, -1)
    weight = np.random.default_rng(0).poisson(rates).ravel()
    return {"time": (FIRST.astype(int) + day) * DAY, "item": key, "weight": weight}


def test_weekday_medians_equal_numpys():
    counts = np.random.default_rng(0).poisson(3, (100, 2)).astype(float)
    counts[:9, 1] = np.nan
    slow = [np.nanmedian(counts[day % 7 :: 7][max(day // 7 - 3, 0) : day // 7 + 4], 0) for day in range(100)]
    assert np.array_equal(_weekday_medians(counts, 3), slow)


def test_a_moving_holiday_and_its_eve_are_learned_for_each_key():
    rates, good_friday = flat(), number(*EASTERS) - 2
    rates[good_friday] *= [0.2, 0.2, 1.5]
    rates[good_friday - 1, 0] *= 2
    found = factors(rates, 760)[:, 1:]
    assert found[good_friday[2]] == pytest.approx([0.2, 0.2, 1.5], rel=0.12)
    assert found[good_friday[2] - 1] == pytest.approx([2, 1, 1], rel=0.15)
    assert np.delete(found, good_friday[2] - np.arange(4), 0) == pytest.approx(1, abs=0.05)


def test_a_holiday_not_seen_yet_gets_what_all_the_others_agree_on():
    rates, unity_day = flat(), number("2022-10-03")[0]
    holidays = np.flatnonzero(nearest_holiday("DE", FIRST.astype(int) + np.arange(1200)).offset == 0)
    rates[holidays] *= 0.2
    assert factors(rates, 160)[unity_day - 365, 0] < 0.5
    rates[holidays[::2]] *= 5
    assert factors(rates, 160)[unity_day - 365, 0] == pytest.approx(1, abs=0.02)


def test_a_day_of_the_month_is_counted_from_its_nearer_end():
    rates, days = flat(), FIRST + np.arange(1200)
    is_last = days.astype("datetime64[M]") != (days + 1).astype("datetime64[M]")
    rates[is_last, 0] *= 4
    assert factors(rates, 150)[150:515, 1] == pytest.approx(np.where(is_last, 4, 1)[150:515], rel=0.06)


def test_a_date_that_is_no_holiday_is_learned_from_two_years():
    rates, valentines = flat(), number("2022-02-14", "2023-02-14", "2024-02-14")
    rates[valentines, 0] *= 10
    assert factors(rates, 1000, "none")[valentines[2], 1] > 6


def test_a_season_is_believed_once_it_has_repeated():
    rates = flat() * np.exp(0.3 * np.sin(np.arange(1200) * 2 * np.pi / 365.25))[:, None]
    assert np.ptp(np.log(factors(rates, 365)[365:, 0])) < 0.05
    assert np.ptp(np.log(factors(rates, 800)[800:, 0])) == pytest.approx(0.6, abs=0.15)


@pytest.mark.parametrize("days", [100, 370, 500, 800])
@pytest.mark.parametrize("case", ["noise", "growth", "step", "news", "outage"])
def test_what_does_not_repeat_is_not_expected_again(case, days):
    rates = flat(100.0 if case == "noise" else 5000.0)
    if case == "growth":
        rates *= np.exp(np.arange(1200) / 200)[:, None]
    rates[45:] *= 3 if case == "step" else 1
    rates[[20, 21, 22], 0] *= {"news": 30, "outage": 0}.get(case, 1)
    assert factors(rates, days, "none") == pytest.approx(1, abs=0.15)


@pytest.mark.parametrize("days", [200, 500, 900])
@pytest.mark.parametrize("spread", [0.2, 1.5])
def test_a_stream_of_bursts_shows_no_calendar(spread, days):
    rates = flat() * np.exp(np.random.default_rng(days).normal(0, spread, (1200, 1)))
    assert np.quantile(abs(np.log(factors(rates, days)[days:, 0])), 0.99) < 0.15


@pytest.mark.parametrize("settings", [{"holidays": "DE-BY"}, {"timezone": "Europe/Berlin"}])
def test_an_engine_expects_a_holiday_and_is_not_lowered_by_it(settings):
    rates, monday = flat()[:460], number(*EASTERS[:2]) + 1
    rates[monday] *= [0.1, 0.1, 0.8]
    events = table(rates)
    engine = learned(rows(events, slice(3 * (monday[1] - 20))), horizon="1d", **settings)
    engine, done = Engine.from_state(engine.state()), monday[1] - 20
    for day in monday[1] + np.arange(3):
        engine.learn_many(rows(events, slice(3 * done, 3 * (done := day))))
        found = by_key(engine.snapshot().items)
        assert [found[key]["forecast"] for key in "012"] == pytest.approx(
            rates[day], rel=0.2 if day == monday[1] else 0.06
        )
        assert max(row["rising_score"] for row in found.values()) < 2


def test_no_day_is_lost_however_few_the_events():
    time = (FIRST.astype(int) + np.arange(300) + 0.5) * DAY
    state = learned({"time": time, "item": ["a"] * 300}, horizon="1d").state()
    [(_, trends)] = state["pipeline"]["trends"]
    counts = trends["kinds"]["items"]["tracker"]["seasonality"]["days"]["counts"][:, 0]
    assert len(counts) > 250 and set(counts) == {1}


def test_holidays_are_checked_and_can_change():
    assert Engine.from_state(Engine(holidays="US").state(), holidays="none").settings()["holidays"] == "none"
    for wrong in ("Germany!", "DE-ZZ", "", 7):
        with pytest.raises(InputError, match="ISO code"):
            Engine(holidays=wrong)
