"""Each of these gives a finite, sensible snapshot or a clear error."""

import json
import time
import tracemalloc

import numpy as np
import pyarrow as pa
import pytest

from streamhawkes import Engine, InputError
from tests.streams import DAY, HOUR, START, by_key, cascades, column, learned, merge, poisson, steady

YEAR = 365 * DAY


def sensible(engine, at=None):
    """The items by key, once the figures are known to be sound."""
    snapshot = engine.snapshot(at=at, top=1000)
    json.loads(snapshot.to_json(), parse_constant=pytest.fail)
    low, mean, high = (column(snapshot.items, f"forecast{end}") for end in ("_low", "", "_high"))
    assert np.isfinite(high).all() and (low >= 0).all() and (low <= mean).all() and (mean <= high).all()
    for name in ("intensity", "recent"):
        assert (column(snapshot.items, name) >= 0).all()
    assert snapshot.warming or np.isfinite(column(snapshot.items, "rising_score")).all()
    return by_key(snapshot.items)


def test_no_events():
    engine = learned({"time": [], "item": []})
    assert sensible(engine) == sensible(engine, at=START) == {}
    assert engine.snapshot().at is None and engine.snapshot().warming and engine.lookup("items", "a") is None


def test_one_event():
    row = sensible(learned({"time": [START], "item": ["a"]}))["a"]
    assert (row["count"], row["recent"], row["users"], row["usual"], row["branching"]) == (1, 1, None, None, None)
    assert 0 < row["forecast"] < 5


def test_all_at_one_time():
    engine = learned({"time": np.full(50_000, START), "item": ["a", "b"] * 25_000})
    assert sensible(engine)["a"]["forecast"] < 5 * 25_000
    assert sensible(engine, START + 30 * DAY)["a"]["forecast"] < 25_000 / 500


def test_nearly_all_ties():
    events = merge(*steady(np.random.default_rng(0), START, START + 5 * DAY, top_rate=500))
    events["time"] = events["time"] // 60 * 60
    assert np.mean(np.diff(events["time"]) == 0) > 0.97
    assert sensible(learned(events))["k1"]["forecast"] == pytest.approx(500, rel=0.1)


def test_a_gap_of_decades():
    rng, early = np.random.default_rng(0), START - 40 * YEAR
    engine = learned(merge(*steady(rng, early, early + 5 * DAY), ("gone", poisson(rng, 50, early, early + DAY))))
    assert sensible(engine, START)["k1"]["forecast"] < 0.1
    engine.learn_many(merge(*steady(rng, START, START + 3 * DAY)))
    items = sensible(engine)
    assert items["k1"]["forecast"] == pytest.approx(30, rel=0.35) and items["gone"]["forecast"] < 0.1
    assert max(row["rising_score"] for row in items.values()) < 3.5


def test_a_time_in_the_future_moves_nothing():
    now = time.time()
    events = {"time": [now - 60, now + YEAR, now - 30], "item": ["a", "b", "a"]}
    snapshot = learned(events).snapshot()
    assert (snapshot.rejected, snapshot.at.timestamp()) == (1, pytest.approx(now - 30, abs=1e-3))
    assert list(by_key(snapshot.items)) == ["a"]


@pytest.mark.parametrize("bad", [float("nan"), None, float("inf"), "soon"])
def test_a_bad_time_is_rejected(bad):
    engine = learned({"time": [START, bad, START + 1], "item": ["a", "a", "a"]})
    engine.learn_one({"time": bad, "item": "a"})
    engine.learn_one({"item": "a"})
    engine.learn_one({"time": START + 2, "item": "a"})
    assert (sensible(engine)["a"]["count"], engine.snapshot().rejected) == (3, 3)


def test_no_time_column_is_an_error():
    with pytest.raises(InputError, match="time"):
        Engine().learn_one({"foo": 1, "item": "a"})


def test_one_key_with_nearly_all_events():
    rng = np.random.default_rng(0)
    events = merge(("giant", poisson(rng, 2000, START, START + 4 * DAY)), *steady(rng, START, START + 4 * DAY, 10, 7))
    items = sensible(learned(events))
    assert items["giant"]["forecast"] == pytest.approx(2000, rel=0.05)
    assert items["k1"]["forecast"] == pytest.approx(7, rel=0.25)


def test_five_million_keys_seen_once_take_no_more_memory_than_the_first_million():
    engine, held = Engine(max_keys=50_000), []
    tracemalloc.start()
    for start in range(0, 5_000_000, 250_000):
        numbers = np.arange(start, start + 250_000)
        engine.learn_many({"time": START + numbers / 50, "item": pa.array(numbers).cast(pa.string())})
        held.append(tracemalloc.get_traced_memory()[0] + pa.total_allocated_bytes())
    tracemalloc.stop()
    assert min(held[-4:]) < 1.1 * max(held[:4])
    assert engine.health()["evicted"] == 5_000_000 - len(engine.snapshot().items)
    assert max(row["forecast"] for row in sensible(engine).values()) < 0.1


def test_an_exploding_cascade():
    events = cascades(np.random.default_rng(0), 30, 5 * HOUR, items=3, groups=1, branching=1.6, delay=1200.0)
    items = sensible(learned(events))
    assert len(events["time"]) > 20_000
    for row in items.values():
        assert 0.5 * row["recent"] < row["forecast"] < 20 * row["recent"]


def test_twenty_events_at_whole_times_from_zero():
    items = sensible(learned({"time": list(range(20)), "item": ["a"] * 20}, horizon=5))
    assert items["a"]["recent"] == pytest.approx(5, abs=1) and items["a"]["forecast"] == pytest.approx(5, rel=0.4)


def test_times_before_1970():
    events = merge(*steady(np.random.default_rng(0), -3 * DAY, 2 * DAY))
    assert sensible(learned(events, timezone="Asia/Tokyo"))["k1"]["forecast"] == pytest.approx(30, rel=0.2)


def test_the_unit_of_time_changes_nothing():
    events = cascades(np.random.default_rng(0), 1500, 4096, items=8, groups=8, branching=0.6, delay=2.0)
    seconds = np.round((events["time"] - START) * 1024) / 1024
    slow, fast = (learned(events | {"time": seconds * unit}, horizon=16 * unit).snapshot().items for unit in (8, 1))
    for name in ("forecast", "branching", "remaining", "rising_score"):
        assert column(slow, name) == pytest.approx(column(fast, name), rel=0.02, abs=0.01)
    assert column(slow, "intensity") * 8 == pytest.approx(column(fast, "intensity"), rel=0.02)


@pytest.mark.parametrize(
    "setting", [{"horizon": -1}, {"horizon": "soon"}, {"horizon": 1e30}, {"max_keys": 0}, {"seed": -1}]
)
def test_a_wrong_setting_is_refused(setting):
    with pytest.raises(InputError):
        Engine(**setting)


def test_a_refresh_is_adopted_after_every_key_was_forgotten():
    for events in range(60, 140, 4):  # one of these ends while the first refresh is under way
        engine = learned({"time": START + np.arange(events) * 60.0, "item": ["a"] * events})
        engine.forget("items", ["a"])
        engine.learn_many({"time": START + DAY + np.arange(300) * 60.0, "item": ["b"] * 300})
        assert engine.lookup("items", "b")["count"] == 300
