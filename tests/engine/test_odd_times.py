"""The bulk of the events sets a stream's start and its present, whatever single clocks say."""

import numpy as np
import pytest

from streamhawkes import Engine
from tests.streams import DAY, HOUR, START, column, learned, merge, poisson, rows, steady

NOW = START + 3 * DAY
RATE = 200.0  # of k1, an hour


def history(start=START, stop=NOW, seed=0):
    return merge(*steady(np.random.default_rng(seed), start, stop, keys=20, top_rate=RATE))


def one(time):
    return {"time": [time], "item": ["k20"]}


def after(*parts, looking=False, **settings):
    engine = Engine(**settings)
    for part in parts:
        engine.learn_many(part)
        if looking:
            engine.snapshot(top=1)
    assert column(engine.snapshot().items, "count").sum() == sum(len(part["time"]) for part in parts)
    return engine


@pytest.mark.parametrize("looking", [False, True])
def test_a_test_event_and_then_history(looking):
    engine = after(one(NOW), history(), looking=looking)
    assert engine.lookup("items", "k1")["forecast"] == pytest.approx(RATE, rel=0.2)
    assert not engine.snapshot().warming


@pytest.mark.parametrize("looking", [False, True])
@pytest.mark.parametrize("first", [0, NOW - 2 * DAY])
def test_a_stray_first_event_does_not_begin_the_stream(first, looking):
    engine = after(one(first), history(NOW, NOW + HOUR), looking=looking)
    assert engine.lookup("items", "k1")["forecast"] == pytest.approx(RATE, rel=0.25)
    assert engine.snapshot().warming


def test_a_backfill_moves_the_start_back_and_a_trickle_of_old_records_does_not():
    tripled = merge(("k1", poisson(np.random.default_rng(1), 3 * RATE, NOW + DAY, NOW + DAY + HOUR)))
    row = after(history(NOW, NOW + DAY, seed=1), history(), tripled).lookup("items", "k1")
    assert row["rising_score"] > 3 and row["usual"] == pytest.approx(RATE, rel=0.2)

    live = history(NOW, NOW + 3 * HOUR)
    live["time"][1000::50] -= np.arange(len(live["time"][1000::50])) * DAY
    assert after(rows(live, slice(1000)), rows(live, slice(1000, None))).snapshot().warming


@pytest.mark.parametrize("order", ["shuffled", "newest first", "by item"])
def test_a_table_in_any_order_equals_the_sorted_one(order):
    events = history(stop=START + DAY)
    size = len(events["time"])
    orders = {
        "shuffled": np.random.default_rng(0).permutation(size),
        "newest first": np.arange(size)[::-1],
        "by item": np.argsort(events["item"], kind="stable"),
    }
    assert learned(rows(events, orders[order]), horizon=60).snapshot() == learned(events, horizon=60).snapshot()


def test_labels_follow_the_rows_of_an_unsorted_table():
    texts = np.array(["volcano lava ash", "football goal derby"])[np.arange(40) % 2]
    events = {"time": START + np.random.default_rng(0).permutation(40), "text": texts}
    order = np.argsort(events["time"])
    unsorted, in_order = (Engine().learn_transform_many(each) for each in (events, rows(events, order)))
    assert unsorted.take(order) == in_order and len(in_order["topic"].unique()) > 1


@pytest.mark.parametrize("cuts", [[], [51], [50, 51], [50, 51, 52, 60]])
def test_one_record_from_years_later_counts_at_its_place(cuts):
    events = history(stop=START + DAY)
    events["time"][50] += 700 * DAY
    engine = after(*(rows(events, part) for part in np.split(np.arange(len(events["time"])), cuts)))
    assert engine.latest == events["time"][-1]
    assert engine.lookup("items", "k1")["forecast"] == pytest.approx(RATE, rel=0.2)


def test_a_fast_client_hides_no_surge():
    rng, stop = np.random.default_rng(0), START + HOUR
    events = merge(*steady(rng, START, stop, 20, 3000), ("k1", poisson(rng, 21_000, stop - 60, stop)))
    events["time"][5:-40:20] += 240
    engine = after(*(rows(events, part) for part in np.array_split(np.arange(len(events["time"])), 100)), horizon=60)
    row = engine.lookup("items", "k1")
    assert row["recent"] == pytest.approx(400, rel=0.2) and row["rising_score"] > 3


def test_on_an_orderly_stream_the_present_is_the_newest_event():
    engine = learned(history(stop=START + HOUR))
    engine.learn_many(one(NOW))
    assert engine.latest == NOW and engine.lookup("items", "k20")["recent"] == 1
