"""The accumulators against sums over all events, in any order of arrival."""

from datetime import UTC

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamhawkes._numba.hashing import hash_strings
from streamhawkes.engine.intake.repeats import Repeats
from streamhawkes.tracking.accumulators import DECAYS, HISTORY
from streamhawkes.tracking.clock import activities, activity_until, clock_of, set_to
from streamhawkes.tracking.counts import history, recent
from streamhawkes.tracking.features import TrackerView
from streamhawkes.tracking.occurrences import Occurrences
from streamhawkes.tracking.refresh.window import SIZE, Window
from streamhawkes.tracking.tracker import Tracker
from tests.streams import START, cascades

HORIZON = 80.0


def occurrences(time, keys, weight=None, user=None):
    names, count = pa.array([str(key) for key in keys]), len(time)
    weight = np.ones(count, np.int64) if weight is None else np.array(weight)
    user = np.zeros(count, np.uint64) if user is None else np.array(user, np.uint64)
    return Occurrences(np.array(time, float), hash_strings(names), user, weight, np.arange(count), names)


def tracked(batch, max_keys=1000):
    tracker = Tracker(HORIZON, max_keys, UTC, 0, START)
    tracker.learn(batch)
    return tracker


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.tuples(st.integers(-500, 3000), st.sampled_from("abc"), st.integers(1, 5)), min_size=1, max_size=40))
def test_every_statistic_equals_its_sum_over_the_events(events):
    seconds, keys, weight = map(np.array, zip(*events, strict=True))
    tracker, now = tracked(occurrences(START + seconds, keys, weight)), 3040  # the end of a horizon
    slots, rows = np.arange(tracker.keys.size), tracker.keys.rows
    view = TrackerView(tracker, START + now)
    reading = view.read(slots)
    latest, _ = recent(rows, slots, tracker.grid, START + now)
    past = history(rows, slots, tracker.grid, START + now, latest)
    held = min(view.grain, (START + now - tracker.latest) / HORIZON)
    for slot, key in enumerate(tracker.keys.names.to_pylist()):
        age, counts = (now - seconds[keys == key]) / HORIZON, weight[keys == key]
        assert rows["count"][slot] == counts.sum()
        assert rows["since"][slot] == START + seconds[keys == key].min()
        assert reading.decayed[slot] == pytest.approx(
            counts @ np.exp(-np.outer(age - held, DECAYS)), rel=1e-5, abs=1e-12
        )
        assert past[slot, ::-1] == pytest.approx([counts[age // 1 == back].sum() for back in range(HISTORY)])


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.lists(st.tuples(st.integers(0, 3000), st.sampled_from("abc")), min_size=1, max_size=40))
def test_merged_keys_equal_one_key_with_the_events_of_both(events):
    seconds, keys = map(np.array, zip(*sorted(events), strict=True))
    merged, one = (tracked(occurrences(START + seconds, each)) for each in (keys, np.where(keys == "a", "b", keys)))
    a, b = hashes = hash_strings(pa.array(["a", "b"]))
    merged.merge(a, b, "b")
    assert merged.keys.live["count"].sum() == len(events)
    if (slots := one.keys.find(hashes[1:]))[0] >= 0:
        [slot] = merged.keys.find(hashes[1:])
        ours, theirs = merged.keys.rows[slot], one.keys.rows[slots[0]]
        assert merged.keys.names[slot].as_py() == "b"
        for name in ours.dtype.names:
            assert ours[name] == pytest.approx(theirs[name], abs=1e-9)


def test_a_horizon_that_cuts_bins_shares_them_out():
    tracker, slot = tracked(occurrences(START + np.arange(3013), ["a"] * 3013)), np.array([0])
    latest, _ = recent(tracker.keys.rows, slot, tracker.grid, tracker.latest)
    assert history(tracker.keys.rows, slot, tracker.grid, tracker.latest, latest)[0] == pytest.approx([80] * HISTORY)


@pytest.mark.parametrize("later", [0, 83, 100, 177, 1000])
def test_one_event_is_one_bar_of_one(later):
    view, slot = TrackerView(tracked(occurrences([START + 25], "a")), START + 25 + later), np.array([0])
    [bars] = view.whole_history(slot, view.recent(slot)[0])
    assert sorted(bars) == [0] * (HISTORY - 1) + [1] and abs(HISTORY - 1 - bars.argmax() - later // HORIZON) <= 1


def test_a_user_counts_once_a_key_and_horizon():
    seconds, users = [1, 2, 3, 4, 5, 6], [7, 7, 8, 7, 0, 0]
    tracker = tracked(occurrences(START + np.array(seconds), "aaabaa", [1, 9, 1, 1, 2, 1], users))
    assert recent(tracker.keys.rows, np.arange(2), tracker.grid, START + 10)[1].tolist() == [5, 1]
    tracker.learn(occurrences([START + 200], "a", user=[7]))
    assert recent(tracker.keys.rows, np.arange(2), tracker.grid, START + 200)[1].tolist() == [1, 0]


def test_groups_excitation_equals_its_sum_over_the_events():
    events = cascades(np.random.default_rng(0), 2000, 4e4, items=30, groups=3, branching=0.7, delay=2.0)
    tracker = tracked(occurrences(events["time"], events["item"]))
    groups, clock = tracker.hawkes.groups, tracker.seasonality.clock
    member = tracker.hawkes.parameters["member"][tracker.keys.find(hash_strings(pa.array(events["item"])))]
    assert len(groups.decay) == 3 and member.min() >= 0
    for k, decay in enumerate(groups.decay):
        ages = groups.last[k] - activities(clock, events["time"][groups.of_member[member] == k])
        assert groups.decayed[k] == pytest.approx(np.exp(-decay * ages).sum(), rel=1e-4)


def test_eviction_drops_the_coldest_and_a_key_comes_back_from_zero():
    keys = ["cold", *[key for n in range(400) for key in ("hot", f"once{n}")], "cold"]
    tracker = tracked(occurrences(START + np.arange(len(keys)), keys), max_keys=50)
    counts = dict(zip(tracker.keys.names.to_pylist(), tracker.keys.live["count"], strict=True))
    assert (counts["hot"], counts["cold"], counts["once399"]) == (400, 1, 1)
    assert len(counts) <= 50 and tracker.evicted == 403 - len(counts)


def test_the_window_holds_the_newest_events_whatever_their_weight():
    window = Window()
    window.extend(occurrences([1, 2], "ab", [10**9, SIZE - 15]))
    window.extend(occurrences([3, 0], "cd", [2, 1]))
    time = window.events().time
    assert dict(zip(*np.unique(time, return_counts=True), strict=True)) == {2: SIZE - 15, 3: 2}


@pytest.mark.parametrize(("size", "times"), [(4, [9, 10]), (50, [4, 5, 6, 7, 8, 9, 10])])
def test_a_window_of_another_size_takes_over_the_newest_events(size, times):
    saved, window = Window(), Window()
    saved.resize(6)
    saved.extend(occurrences(range(10), "abcdefghij"))
    window.resize(size)
    window.restore(saved.state())
    window.extend(occurrences([10], "k"))
    assert window.events().time.tolist() == times  # a full ring leaves out its first instants


def test_clocks_are_the_integrals_of_their_speeds():
    rng, first_day = np.random.default_rng(0), int(START // 86400) + 2
    speeds, factors = (
        rng.uniform(0.1, 2, (168, 3)),
        np.pad(rng.uniform(0.1, 2, (9, 3)), [(1, 1), (0, 0)], constant_values=1),
    )
    times = START + np.arange(0, 2_000_000, 20.0)
    hour = (times[:-1] // 3600).astype(int)
    steps = speeds[hour % 168] * factors.take(hour // 24 - first_day, 0, mode="clip") / 180
    clock = set_to(clock_of(speeds[:, 0], 0.0, first_day, factors[:, 0]), START, 5.0)
    assert activities(clock, times) == pytest.approx(5 + np.r_[0, steps[:, 0].cumsum()], abs=1e-5)
    together = activity_until(clock_of(speeds, 0.0, first_day, factors), START, times[1::97] - START)
    assert together == pytest.approx(steps.cumsum(0)[::97].T, abs=1e-5)


def test_repeats_are_remembered_for_a_million_ids():
    repeats, ids = Repeats(), np.random.default_rng(0).integers(1, 2**63, 2_500_000).astype(np.uint64)
    assert repeats.firsts(ids).all()
    assert not repeats.firsts(ids[-1_000_000:]).any()
    assert repeats.firsts(np.array([0, 0, 5, 5], np.uint64)).tolist() == [True, True, True, False]
    assert len(repeats.state()["ids"]) <= 2_000_000
