"""The sliding window: the newest events, which a refresh learns from."""

import numpy as np

from streamhawkes._numba.compiling import Floats, Hashes, Ints, kernel
from streamhawkes.persistence.saved import Saved
from streamhawkes.tracking.occurrences import Occurrences

SIZE = 100_000


class Window(Saved):
    """A ring of single events. It is always a contiguous block: dropping events at random would break up cascades."""

    SAVED, FILLING = ("written",), ("time", "key")

    def __init__(self) -> None:
        self.time: Floats = np.zeros(SIZE)
        self.key: Hashes = np.zeros(SIZE, np.uint64)
        self.written = 0

    def extend(self, batch: Occurrences) -> None:
        self.written = _extend(self.time, self.key, self.written, batch.time, batch.key, batch.weight)

    def events(self) -> tuple[Floats, Hashes]:
        """Times and keys in time order, without late events from before the window's start."""
        time, key = np.roll(self.time[: self.written], -self.written), np.roll(self.key[: self.written], -self.written)
        order = np.argsort(time, kind="stable")
        if self.written > SIZE:
            order = order[time[order] >= np.median(time[:9])]
        return time[order], key[order]

    def _filled(self) -> int:
        return self.written


@kernel
def _extend(times: Floats, keys: Hashes, written: int, time: Floats, key: Hashes, weight: Ints) -> int:
    """Write only the rows that stay in the ring, so that neither a high rate nor a huge weight costs anything."""
    total = written + int(weight.sum())
    room, place = SIZE, total % SIZE
    for row in range(len(time) - 1, -1, -1):
        left = min(weight[row], room)
        room -= left
        while left:
            place, left = (place or SIZE) - 1, left - 1
            times[np.uint64(place)], keys[np.uint64(place)] = time[row], key[row]
        if not room:
            break
    return total
