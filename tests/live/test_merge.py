import heapq

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamhawkes.events import Events
from streamhawkes_connectors.kafka.cursor import Cursor
from streamhawkes_connectors.kafka.merge import PartitionBuffer, merge
from tests.live.support import items

PARTITIONS = st.lists(st.lists(st.integers(0, 9), max_size=12), min_size=1, max_size=4)


def push(buffer, number, times):
    offsets = buffer.cursor.offset + np.arange(len(times))
    names = pa.array([f"{number}:{offset}" for offset in offsets], pa.string())
    buffer.move(Cursor(buffer.cursor.offset + len(times)))
    buffer.push(Events(np.array(times, float), names), offsets)


def merged(partitions, choose, size):
    """Each event's partition and offset, in the order that comes of fetching `size()` from `choose(unfetched)`."""
    buffers, names = [PartitionBuffer(Cursor(0)) for _ in partitions], []
    while unfetched := [n for n, buffer in enumerate(buffers) if buffer.cursor.offset < len(partitions[n])]:
        number = choose(unfetched)
        push(buffers[number], number, partitions[number][buffers[number].cursor.offset :][: size()])
        names += items(merge(buffers, [each.cursor.offset < len(partitions[n]) for n, each in enumerate(buffers)]))
        assert sum(buffer.offset for buffer in buffers) == len(names)
    return [tuple(map(int, name.split(":"))) for name in names]


@settings(derandomize=True, deadline=None, max_examples=100)
@given(PARTITIONS, st.randoms())
def test_the_order_is_a_heap_merges_however_fetches_arrive(partitions, random):
    partitions = list(map(sorted, partitions))
    keyed = [[(time, number, offset) for offset, time in enumerate(times)] for number, times in enumerate(partitions)]
    assert merged(partitions, random.choice, lambda: random.randint(1, 5)) == [each[1:] for each in heapq.merge(*keyed)]


@settings(derandomize=True, deadline=None, max_examples=100)
@given(PARTITIONS, st.randoms())
def test_a_partition_out_of_time_order_keeps_its_own_order(partitions, random):
    order = merged(partitions, random.choice, lambda: random.randint(1, 5))
    everything = [(number, offset) for number, times in enumerate(partitions) for offset in range(len(times))]
    assert sorted(order, key=lambda each: each[0]) == everything


@pytest.mark.parametrize("odd", [1e9, -1e9])
def test_records_dated_far_off_leave_the_others_in_time_order(odd):
    partitions = [np.arange(0.0, 2000, 2), np.arange(1.0, 2000, 2)]
    partitions[0][[0, 10, 11, 12, 500]] = odd
    times = [partitions[number][offset] for number, offset in merged(partitions, min, lambda: 300)]
    assert [time for time in times if time != odd] == sorted(set(np.concatenate(partitions)) - {odd})


def test_only_an_awaited_partition_holds_the_others_back():
    buffers = [PartitionBuffer(Cursor(0)), PartitionBuffer(Cursor(0))]
    push(buffers[0], 0, [1, 2])
    assert items(merge(buffers, [False, True])) == []
    assert items(merge(buffers, [False, False])) == ["0:0", "0:1"]


def test_after_a_truncation_no_restart_skips_the_new_records():
    push(buffer := PartitionBuffer(Cursor(0)), 0, range(10))
    buffer.move(Cursor(4))
    buffer.pop(7)
    assert (buffer.offset, len(buffer.events)) == (4, 3)
