"""The events of the watch `*` where there is no other watch.

They are summed over short spans, and no tracker counts them until they are asked for, so they cost next to nothing.
"""

import numpy as np
import pyarrow as pa

from streamhawkes._numba.compiling import Floats, Ints, lean_kernel
from streamhawkes._numba.hashing import hash_strings
from streamhawkes.persistence.checkpoint import Tree
from streamhawkes.persistence.saved import Saved
from streamhawkes.tracking.occurrences import Occurrences

EVERY_EVENT = "*"
SPANS = 64  # in a horizon: the shortest memory of the decayed counts
LONGEST_SPAN = 60.0  # seconds, so that the hours of the day stay apart


class Tally(Saved):
    """Rows of events, each with the time of its newest. They do not depend on how the events were cut into batches."""

    def __init__(self, horizon: float) -> None:
        self._spans_a_second = 1 / min(horizon / SPANS, LONGEST_SPAN)
        self._time: Floats = np.zeros(0)
        self._weight: Ints = np.zeros(0, np.int64)
        self.size = 0

    def add(self, time: Floats, weight: Ints) -> None:
        done = 0
        while done < len(time):
            if self.size == len(self._time):
                self._time = np.resize(self._time, 2 * self.size + 64)
                self._weight = np.resize(self._weight, len(self._time))
            done, self.size = _add(self._time, self._weight, self.size, time, weight, done, self._spans_a_second)

    def first(self, rows: int) -> Occurrences:
        name = pa.array([EVERY_EVENT])
        keys, users, events = hash_strings(name).repeat(rows), np.zeros(rows, np.uint64), np.zeros(rows, np.int64)
        return Occurrences(self._time[:rows], keys, users, self._weight[:rows], events, pa.repeat(name[0], rows))

    def drop(self, rows: int) -> None:
        self._time, self._weight = self._time[rows : self.size].copy(), self._weight[rows : self.size].copy()
        self.size -= rows

    def state(self) -> Tree:
        return {"time": self._time[: self.size].copy(), "weight": self._weight[: self.size].copy()}

    def restore(self, tree: Tree) -> None:
        self.add(tree["time"], tree["weight"])


@lean_kernel
def _add(
    newest: Floats, sums: Ints, size: int, time: Floats, weight: Ints, start: int, spans_a_second: float
) -> tuple[int, int]:
    """Add events from `start` on while there is room. Returns the event reached, and the new size."""
    span = np.floor(newest[size - 1] * spans_a_second) if size else np.nan
    for event in range(start, len(time)):
        if np.floor(time[event] * spans_a_second) != span:
            if size == len(newest):
                return event, size
            span = np.floor(time[event] * spans_a_second)
            newest[size] = time[event]
            sums[size] = 0
            size += 1
        newest[size - 1] = max(newest[size - 1], time[event])
        sums[size - 1] += weight[event]
    return len(time), size
