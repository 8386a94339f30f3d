"""What the refresh learns, on streams whose truth is known."""

import numpy as np
import pytest

import streamhawkes
from tests.streams import DAY, START, by_key, cascades, column, learned, merge, rows, steady


@pytest.fixture(scope="module")
def grouped():
    return cascades(np.random.default_rng(1), 9000, 1e6, items=60, groups=4, branching=0.7, delay=10.0)


def groups_of(engine):
    return {key: row["group"] for key, row in by_key(engine.snapshot().items).items()}


def test_groups_and_their_cascades_are_recovered(grouped):
    snapshot = learned(grouped, horizon=60).snapshot()
    assert len({(int(key[1:]) % 4, row["group"]) for key, row in by_key(snapshot.items).items()}) == 4
    assert column(snapshot.groups, "size").tolist() == [15] * 4
    assert column(snapshot.items, "branching") == pytest.approx(0.7, abs=0.06)
    assert column(snapshot.items, "cascade_size") == pytest.approx(1 / 0.3, rel=0.2)
    assert column(snapshot.groups, "half_life_seconds") == pytest.approx(10 * np.log(2), rel=0.15)
    assert all(group["excites"][0]["group"] == group["key"] for group in snapshot.groups.to_pylist())


def test_groups_keep_their_ids_from_refresh_to_refresh(grouped):
    engine = learned(rows(grouped, slice(10_000)), horizon=60)
    before = groups_of(engine)
    engine.learn_many(rows(grouped, slice(10_000, None)))
    assert None not in before.values() and groups_of(engine) == before


def test_an_event_stirs_the_other_items_of_its_group(grouped):
    engine = learned(grouped, horizon=60)
    engine.learn_many({"time": [START + 1.1e6] * 5, "item": ["k0"] * 5})
    items = by_key(engine.snapshot().items)
    for figure in ("intensity", "forecast", "remaining"):
        assert items["k4"][figure] > 10 * items["k5"][figure]
    assert sum(row["remaining"] for row in items.values()) == pytest.approx(5 * 0.7 / 0.3, rel=0.25)
    assert sum(row["intensity"] for row in items.values()) == pytest.approx(5 * 0.7 / 10, rel=0.25)


@pytest.mark.parametrize("seed", range(4))
def test_a_stirred_groups_forecast_is_near_the_truth_though_few_cascades_were_sampled(seed):
    events = cascades(np.random.default_rng(seed), 9000, 1e6, items=60, groups=4, branching=0.7, delay=10.0)
    engine = learned(events, horizon=30)
    engine.learn_many({"time": [START + 1.1e6] * 5, "item": ["k0"] * 5})
    items = by_key(engine.snapshot().items)
    offspring = 5 * 0.7 / 0.3 * (1 - np.exp(-0.3 * 30 / 10))
    assert sum(items[f"k{n}"]["forecast"] for n in range(4, 60, 4)) == pytest.approx(offspring * 14 / 15, rel=0.25)


@pytest.mark.parametrize("stamp", [1e-6, 60])
def test_own_excitation_is_recovered_also_from_minute_stamps(stamp):
    events = cascades(np.random.default_rng(2), 9000, 1e6, items=50, groups=50, branching=0.7, delay=60.0)
    items = learned(events | {"time": events["time"] // stamp * stamp}, horizon=600).snapshot().items
    assert np.median(column(items, "branching")) == pytest.approx(0.7, abs=0.06)
    assert np.median(column(items, "cascade_size")) == pytest.approx(1 / 0.3, rel=0.2)


def test_slow_cascades_are_found_in_a_stream_too_fast_for_the_window():
    rng, keys = np.random.default_rng(3), 100_000
    events = cascades(rng, 500_000, 12_000, items=keys, groups=keys, branching=0.6, delay=200.0)
    tracker = learned(events, horizon=200)._pipeline.trends(None).forecasters["items"].tracker
    assert np.median(tracker.hawkes.parameters["own"][: tracker.keys.size]) == pytest.approx(0.6, abs=0.12)


def test_constant_rates_have_no_groups_and_no_cascades():
    snapshot = learned(merge(*steady(np.random.default_rng(4), START, START + 10 * DAY))).snapshot()
    assert len(snapshot.groups) == 0 and snapshot.items["group"].null_count == 40
    assert np.median(column(snapshot.items, "branching")) < 0.15
    assert by_key(snapshot.items)["k1"]["intensity"] * 3600 == pytest.approx(30, rel=0.2)


def test_the_window_opens_as_a_batch_model(grouped):
    model = learned(grouped, horizon=60).window()
    assert isinstance(model, streamhawkes.CHP) and len(model.items) == 60
    assert column(model.groups, "half_life_seconds") == pytest.approx([10 * np.log(2)] * 4, rel=0.15)
    with pytest.raises(streamhawkes.InputError, match="too few"):
        learned(rows(grouped, slice(5))).window()
