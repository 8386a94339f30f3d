"""Lists for each value of the `segment` field."""

import pickle

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamhawkes import Engine, InputError
from streamhawkes.engine.intake.segments import MEMORY, MOST_SEGMENTS, MOST_VALUES, Segments
from streamhawkes.events import Events
from tests.streams import DAY, HOUR, START, by_key, column, learned, merge, rows, steady


def test_a_segment_has_the_lists_of_its_own_events():
    events = merge(*steady(np.random.default_rng(1), START, START + DAY))
    small = np.isin(events["item"], ["k30", "k31"])
    engine = learned(events | {"segment": np.where(small, "is", "en")})
    assert engine.segments == ["en", "is"]
    own, alone = engine.snapshot(segment="is").items, learned(rows(events, small)).snapshot(engine.latest).items
    exact = ["key", "count", "recent", "usual", "rising_score"]
    assert own.select(exact) == alone.select(exact)
    assert column(own, "forecast") == pytest.approx([1, 1], abs=0.5)  # their rates
    assert len(engine.snapshot().items) == 40 and len(engine.snapshot(segment="xx").items) == 0


def test_an_event_counts_in_each_segment_of_its_list():
    segment = pa.array([["en", "ja"], [], ["ja"], None])
    engine = Engine()
    engine.learn_many(Events(np.arange(4.0), text=pa.array(["red fox", "red", "fox", "red"]), segment=segment))
    counts = {name: by_key(engine.snapshot(segment=name).terms) for name in (None, "en", "ja")}
    assert [(each["red"]["count"], each["fox"]["count"]) for each in counts.values()] == [(3, 2), (1, 1), (1, 2)]


def test_a_busy_latecomer_gets_lists_and_a_value_without_any_says_so():
    names = [f"s{n}" for n in range(MOST_SEGMENTS + 1)] + ["big"] * 50
    engine = learned({"time": START + np.arange(len(names)), "item": ["a"] * len(names), "segment": names})
    assert engine.segments[0] == "big" and len(engine.segments) == MOST_SEGMENTS
    assert engine.snapshot(segment="big").events == 49 and engine.health()["unsegmented"] == 2
    with pytest.raises(InputError, match="'s0' has no lists of its own"):
        engine.snapshot(segment="s0")


def naive_rows(names, time):
    """The events of each segment since it last got lists."""
    counts, listed = {}, {}
    for row, name in enumerate(names):
        counts[name] = counts.get(name, 0) + np.exp(time[row] / (MEMORY * HOUR))
        if name not in listed and len(listed) == MOST_SEGMENTS:
            if counts[name] <= 2 * counts[quietest := min(listed, key=counts.get)]:
                continue
            del listed[quietest]
        listed.setdefault(name, []).append(row)
    return listed


@settings(derandomize=True, deadline=None, max_examples=3)
@given(st.integers(0, 100), st.integers(1, 9))
def test_the_busiest_values_have_the_lists_whatever_the_batches(seed, batches):
    rng = np.random.default_rng(seed)
    names, time = (1500 * rng.random(4000) ** 2).astype(int).astype(str), np.sort(rng.uniform(0, 30 * DAY, 4000))
    segments, listed = Segments(HOUR), {}
    for part in np.array_split(np.arange(4000), batches):
        assignment = segments.assign(pa.array(names[part]), time[part])
        listed = {name: own for name, own in listed.items() if name not in assignment.changes.dropped}
        for name, own in assignment.rows.items():
            listed.setdefault(name, []).extend(part[own].tolist())
    assert listed == naive_rows(names.tolist(), time)


def test_endless_values_take_bounded_memory_and_leave_a_busy_one_its_lists():
    names = np.where(np.arange(40_000) % 10, np.arange(40_000).astype(str), "big")
    assignment = (segments := Segments(HOUR)).assign(pa.array(names), np.arange(40_000.0))
    assert len(assignment.rows["big"]) == 4000 and len(segments.state()["names"]) <= MOST_VALUES


def test_max_keys_bounds_all_segments_together_whatever_the_batches():
    rng = np.random.default_rng(0)
    segment = np.where(rng.random(9000) < 0.5, "big", rng.integers(0, np.arange(9000) // 300 + 1).astype(str))
    events = {"time": START + np.arange(9000.0), "item": rng.integers(0, 5000, 9000).astype(str), "segment": segment}
    whole, pieces = Engine(max_keys=1000), Engine(max_keys=1000)
    whole.learn_many(events)
    for part in np.array_split(np.arange(9000), 7):
        pieces = pieces.clone(include_attributes=True)
        pieces.learn_many(rows(events, part))
    lists = {name: whole.snapshot(segment=name).items for name in whole.segments}
    assert all(pieces.snapshot(segment=name).items == own for name, own in lists.items())
    assert 400 < sum(map(len, lists.values())) <= 1000 and len(lists["big"]) > 200


def test_the_state_of_many_segments_stops_growing():
    rng, size = np.random.default_rng(0), 30_000
    plain, divided, excess = Engine(max_keys=4000), Engine(max_keys=4000), []
    for part in range(6):
        events = {"time": START + 10 * (part * size + np.arange(size)), "item": rng.zipf(1.1, size).astype(str)}
        plain.learn_many(events)
        divided.learn_many(events | {"segment": rng.integers(0, 20, size).astype(str)})
        excess.append(len(pickle.dumps(divided)) - len(pickle.dumps(plain)))
    assert excess[-1] < 1.15 * excess[1]
