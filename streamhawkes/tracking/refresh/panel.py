"""A longer window over a sample of the keys, for cascades that are slower than a fast stream's window is long."""

import numpy as np

from streamhawkes._numba.compiling import Floats, Hashes, Ints, lean_kernel
from streamhawkes._numba.hashing import scramble
from streamhawkes.persistence.saved import Saved
from streamhawkes.tracking.occurrences import Occurrences
from streamhawkes.tracking.refresh.window import WindowEvents

SIZE = 100_000
SPAN = 64  # horizons that it tries to hold
FEWEST_KEYS = 32
HEAVIEST = 64  # a row of more events is a total, whose timing says nothing


class Panel(Saved):
    """Every event of a random share of the keys. That keeps each key's own cascades whole, though not its group's."""

    SAVED = ("size", "cut")
    FILLING = ("time", "key", "lot")

    def __init__(self, horizon: float) -> None:
        self._span = SPAN * horizon
        self.time: Floats = np.empty(SIZE + HEAVIEST)
        self.key: Hashes = np.empty(SIZE + HEAVIEST, np.uint64)
        self.lot: Floats = np.empty(SIZE + HEAVIEST)  # a number from 0 to 1 that is hashed from the key
        self.cut = 1.0  # the keys whose lot is below this are in the panel
        self.size = 0

    def extend(self, batch: Occurrences) -> None:
        columns = batch.time, batch.key, batch.weight
        done = 0
        while done < len(batch):
            done, self.size = _extend(self.time, self.key, self.lot, self.size, self.cut, *columns, done)
            if self.size >= SIZE:
                self._thin()

    def events(self, start: float) -> WindowEvents:
        """Those from `start` on. Each is a source of its own, as the panel shows no excitation between keys."""
        source = np.arange(self.size).astype(np.uint16)
        return WindowEvents(self.time[: self.size], self.key[: self.size], source).sorted_from(start)

    def _filled(self) -> int:
        return self.size

    def _thin(self) -> None:
        """Make room by dropping old events, then half the keys or, if few are left, the older half of the events."""
        time = self.time[: self.size]
        lot = self.lot[: self.size]
        kept = np.flatnonzero(time >= time.max() - self._span)
        if len(kept) > 0.75 * SIZE:
            lots = np.sort(lot[kept[::23]])  # a sample
            if len(np.unique(lots[: len(lots) // 2])) > FEWEST_KEYS:
                self.cut = float(lots[len(lots) // 2])
                kept = kept[lot[kept] < self.cut]
            else:
                kept = kept[len(kept) // 2 :]
        for column in (self.time, self.key, self.lot):
            column[: len(kept)] = column[kept]
        self.size = len(kept)


@lean_kernel
def _extend(
    times: Floats,
    keys: Hashes,
    lots: Floats,
    size: int,
    cut: float,
    time: Floats,
    key: Hashes,
    weight: Ints,
    start: int,
) -> tuple[int, int]:
    """Append rows from `start` until the panel is full. Returns the row reached and the new size."""
    for row in range(start, len(time)):
        lot = np.float64(scramble(key[row]) >> np.uint64(11)) / 2.0**53
        if lot < cut:
            for _ in range(min(weight[row], HEAVIEST)):
                times[size] = time[row]
                keys[size] = key[row]
                lots[size] = lot
                size += 1
            if size >= SIZE:
                return row + 1, size
    return len(time), size
