"""Delayed labels: examples wait in a ring while their keys' events are counted, until each distance has passed."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamhawkes._numba.compiling import Floats, Hashes, Ints, inline, kernel, lean_kernel
from streamhawkes.persistence.checkpoint import Tree
from streamhawkes.persistence.saved import Saved
from streamhawkes.tracking.occurrences import Occurrences

CAPACITY = 8192  # examples; then the oldest give way, with or without their labels
COUNTER_BITS = 14
SLACK = 1 + 1e-6  # keeps an event that is exactly one distance later, such as the next daily total, inside it


class DelayedLabels(Saved):
    """Counts from the events themselves, so the stream need not stop where a label is due.

    A key's hash picks one counter. If another key's examples still need that counter, the key is left out of the
    sample, which biases nothing since hashes are random.
    """

    SAVED = ("added", "matured")
    FILLING = ("time", "counter", "count_before", "labels")

    def __init__(self, distances: Floats, shapes: Sequence[tuple[int, ...]]) -> None:
        """`distances` are in seconds, and rise. `shapes` are those of the parts of one example."""
        self._distances = distances * SLACK
        self.columns: list[NDArray[Any]] = [np.zeros((CAPACITY, *shape), np.float32) for shape in shapes]
        self.labels = np.zeros((CAPACITY, len(distances)))  # NaN until due, and for a key that was discarded
        self.time = np.zeros(CAPACITY)
        self.counter = np.zeros(CAPACITY, np.int64)  # or -1 once its key is discarded
        self.count_before = np.zeros(CAPACITY, np.int64)
        self.added = 0  # examples so far; the nth is at n % CAPACITY
        self.matured = np.zeros(len(distances), np.int64)  # of those, how many are past each distance
        self._keys: Hashes = np.zeros(1 << COUNTER_BITS, np.uint64)  # this and the next two are the counters
        self._counts = np.zeros(1 << COUNTER_BITS, np.int64)
        self._newest = np.zeros(1 << COUNTER_BITS, np.int64)  # `added` just after its newest example

    def add(self, time: float, keys: Hashes, columns: Sequence[NDArray[Any]]) -> None:
        """Examples that were made at `time`, after all events until then."""
        rows, places = _add(*self._ring(), self._keys, self._counts, self._newest, time, keys)
        for ring, column in zip(self.columns, columns, strict=True):
            ring[places] = column.take(rows, 0)
        self.added += len(rows)

    def observe(self, batch: Occurrences) -> None:
        _count(*self._ring(), self._keys, self._counts, self._distances, batch.time, batch.key, batch.weight)

    def advance(self, time: float) -> None:
        """Label the examples that were due before `time`, given that no event has come in between."""
        _mature(*self._ring(), self._counts, self._distances, time)

    def discard(self, keys: Hashes) -> None:
        """These keys' examples get no more labels, and their hashes are erased."""
        _discard(self.counter, self._keys, self._newest, keys)

    def leave_out(self, start: float, end: float) -> None:
        """The examples from before `end` lose their labels that reach past `start`, and get no more."""
        is_before = self.time < end
        self.labels[is_before[:, None] & (self.time[:, None] + self._distances > start)] = np.nan
        self.counter[is_before] = -1

    def between(self, start: int, stop: int) -> tuple[list[NDArray[Any]], Floats]:
        """The columns and labels of the examples with these numbers, as far as the ring still holds them."""
        places = np.arange(max(start, self.added - CAPACITY), stop) % CAPACITY
        return [column.take(places, 0) for column in self.columns], self.labels.take(places, 0)

    def state(self) -> Tree:
        used = np.flatnonzero(self._newest)
        counters = [used, self._keys[used], self._counts[used], self._newest[used]]
        return super().state() | {"counters": counters, "columns": [each[: self.added].copy() for each in self.columns]}

    def restore(self, tree: Tree) -> None:
        super().restore(tree)
        used, self._keys[used], self._counts[used], self._newest[used] = tree["counters"]
        for ring, column in zip(self.columns, tree["columns"], strict=True):
            ring[: len(column)] = column

    def _filled(self) -> int:
        return self.added

    def _ring(self) -> tuple[Floats, Floats, Ints, Ints, int, Ints]:
        return self.labels, self.time, self.counter, self.count_before, self.added, self.matured


@inline
def _counter_of(key: np.uint64) -> np.uint64:
    return (key * np.uint64(0x9E3779B97F4A7C15)) >> np.uint64(64 - COUNTER_BITS)


@kernel
def _add(
    labels: Floats, times: Floats, counters: Ints, before: Ints, added: int, matured: Ints,
    keys: Hashes, counts: Ints, newest: Ints, time: float, new: Hashes,
) -> tuple[Ints, Ints]:  # fmt: skip
    """The rows of the `new` keys that got a counter, and their places in the ring."""
    rows = np.empty(len(new), np.int64)
    places = np.empty(len(new), np.int64)
    taken = 0
    for row in range(len(new)):
        counter = _counter_of(new[row])
        if keys[counter] == new[row] or newest[counter] <= matured[-1]:
            place = (added + taken) % CAPACITY
            rows[taken] = row
            places[taken] = place
            taken += 1
            keys[counter] = new[row]
            newest[counter] = added + taken
            labels[place] = np.nan
            times[place] = time
            counters[place] = counter
            before[place] = counts[counter]
    for d in range(len(matured)):
        matured[d] = max(matured[d], added + taken - CAPACITY)
    return rows[:taken], places[:taken]


@lean_kernel
def _discard(counters: Ints, keys: Hashes, newest: Ints, lost: Hashes) -> None:
    for key in lost:
        counter = np.int64(_counter_of(key))
        if keys[counter] == key:
            keys[counter] = newest[counter] = 0
            for place in range(len(counters)):
                counters[place] = -1 if counters[place] == counter else counters[place]


@lean_kernel
def _mature(
    labels: Floats, times: Floats, counters: Ints, before: Ints, added: int, matured: Ints,
    counts: Ints, distances: Floats, time: float,
) -> float:  # fmt: skip
    """Returns when the next label is due."""
    due = np.inf
    for d in range(len(distances)):
        while matured[d] < added:
            place = matured[d] % CAPACITY
            if time <= times[place] + distances[d]:
                due = min(due, times[place] + distances[d])
                break
            if counters[place] >= 0:
                labels[place, d] = counts[counters[place]] - before[place]
            matured[d] += 1
    return due


@lean_kernel
def _count(
    labels: Floats, times: Floats, counters: Ints, before: Ints, added: int, matured: Ints,
    keys: Hashes, counts: Ints, distances: Floats, time: Floats, key: Hashes, weight: Ints,
) -> None:  # fmt: skip
    due = -np.inf
    for row in range(len(time)):
        if time[row] > due:
            due = _mature(labels, times, counters, before, added, matured, counts, distances, time[row])
        counter = _counter_of(key[row])
        counts[counter] += weight[row] * (keys[counter] == key[row])
