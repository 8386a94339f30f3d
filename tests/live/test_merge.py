import heapq

import numpy as np
import pyarrow as pa
from hypothesis import given, settings
from hypothesis import strategies as st

from streamhawkes.events import Events
from streamhawkes_connectors.kafka.merge import Lane, merge
from tests.live.support import items


def push(lane, number, times):
    offsets = lane.fetched + np.arange(len(times))
    names = pa.array([f"{number}:{offset}" for offset in offsets], pa.string())
    lane.push(Events(np.array(times, float), names), offsets, lane.fetched + len(times))


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.lists(st.lists(st.integers(0, 9), max_size=12), min_size=1, max_size=4), st.randoms())
def test_the_order_is_a_heap_merges_however_fetches_arrive(partitions, random):
    lanes, merged = [Lane(0, 0) for _ in partitions], []
    while unfetched := [number for number, lane in enumerate(lanes) if lane.fetched < len(partitions[number])]:
        number = random.choice(unfetched)
        push(lanes[number], number, partitions[number][lanes[number].fetched :][: random.randint(1, 5)])
        merged += items(
            merge(lanes, [lane.fetched < len(times) for lane, times in zip(lanes, partitions, strict=True)])
        )
        assert sum(lane.offset for lane in lanes) == len(merged)
    keyed = [[(time, number, offset) for offset, time in enumerate(times)] for number, times in enumerate(partitions)]
    assert merged == [f"{number}:{offset}" for _, number, offset in heapq.merge(*keyed)]


def test_only_an_awaited_lane_holds_the_others_back():
    lanes = [Lane(0, 0), Lane(0, 0)]
    push(lanes[0], 0, [1, 2])
    assert items(merge(lanes, [False, True])) == []
    assert items(merge(lanes, [False, False])) == ["0:0", "0:1"]
