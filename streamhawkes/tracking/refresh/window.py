"""The sliding window: the newest events, which a refresh learns from."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from streamhawkes._numba.compiling import Bools, Floats, Hashes, Ints, lean_kernel
from streamhawkes._numba.hashing import MISSING, scramble
from streamhawkes.persistence.checkpoint import Tree
from streamhawkes.persistence.saved import Saved
from streamhawkes.tracking.occurrences import Occurrences

SIZE = 100_000


class WindowEvents(NamedTuple):
    """Single events of keys, as columns."""

    time: Floats  # epoch seconds
    key: Hashes
    source: NDArray[np.uint16]  # neighbours with the same time and source are of one text, list or basket

    @classmethod
    def none(cls) -> Self:
        return cls(np.zeros(0), np.zeros(0, np.uint64), np.zeros(0, np.uint16))

    def take(self, rows: Ints | Bools) -> Self:
        return type(self)(self.time[rows], self.key[rows], self.source[rows])

    def sorted_from(self, start: float) -> Self:
        order = np.argsort(self.time, kind="stable")
        return self.take(order[self.time[order] >= start])


class Window(Saved):
    """A ring of single events. It is always a contiguous block: dropping events at random would break up cascades."""

    SAVED = ("written",)
    FILLING = WindowEvents._fields

    def __init__(self) -> None:
        self._empty(SIZE)

    def resize(self, size: int) -> None:
        """The newest events stay."""
        if size != len(self.time):
            newest = [column[-size:] for column in self._unrolled()]
            self._empty(size)
            self.written = len(newest[0])
            self.time[: self.written], self.key[: self.written], self.source[: self.written] = newest

    def restore(self, tree: Tree) -> None:
        """The saved ring may be of another size."""
        size, saved = len(self.time), len(tree["time"])
        self._empty(saved if tree["written"] > saved else max(saved, size))
        super().restore(tree)
        self.resize(size)

    def extend(self, batch: Occurrences) -> None:
        rows = batch.time, batch.key, batch.user, batch.event, batch.weight
        self.written = _extend(self.time, self.key, self.source, self.written, *rows)

    def events(self, start: float = -np.inf) -> WindowEvents:
        """Those from `start` on. A full ring's first instant is left out as incomplete, with any late events before."""
        events = self._unrolled()
        if self.written > len(self.time):
            start = max(start, np.nextafter(np.median(events.time[:9]), np.inf))
        return events.sorted_from(start)

    def _empty(self, size: int) -> None:
        self.time: Floats = np.empty(size)
        self.key: Hashes = np.empty(size, np.uint64)
        self.source = np.empty(size, np.uint16)
        self.written = 0

    def _unrolled(self) -> WindowEvents:
        columns = self.time, self.key, self.source
        return WindowEvents._make(np.roll(column[: self.written], -self.written) for column in columns)

    def _filled(self) -> int:
        return self.written


@lean_kernel
def _extend(
    times: Floats, keys: Hashes, sources: NDArray[np.uint16], written: int,
    time: Floats, key: Hashes, user: Hashes, event: Ints, weight: Ints,
) -> int:  # fmt: skip
    """Write only the rows that stay in the ring, so that neither a high rate nor a huge weight costs anything.

    A user's rows at one instant share a source, since a basket is often a row for each item. The source is 16 bits of
    a hash of both, so it does not identify the user.
    """
    for row in range(len(weight)):
        written += weight[row]
    room = len(times)
    place = written % len(times)
    for row in range(len(time) - 1, -1, -1):
        visit = scramble(user[row] ^ np.float64(time[row]).view(np.uint64))
        source = np.uint16(event[row]) if user[row] == MISSING else np.uint16(visit)
        for _ in range(min(weight[row], room)):
            place = (place or len(times)) - 1
            times[np.uint64(place)] = time[row]
            keys[np.uint64(place)] = key[row]
            sources[np.uint64(place)] = source
            room -= 1
        if not room:
            break
    return written
