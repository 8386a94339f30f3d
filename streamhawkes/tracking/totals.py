"""Rows of totals: a stream with weights, whose times lie on a regular grid. A row stands for the step up to it."""

import math
from collections.abc import Iterator
from dataclasses import replace
from zoneinfo import ZoneInfo

import numpy as np

from streamhawkes._numba.compiling import Floats, lean_kernel
from streamhawkes.events.times.durations import DAY
from streamhawkes.events.times.grid import grid_step
from streamhawkes.persistence.saved import Saved
from streamhawkes.tracking.occurrences import Occurrences

RECENT = 16  # distinct times, which the step is judged by
PATIENCE = 2 * RECENT  # distinct times without a step, after which the stream is one of events for good


class Totals(Saved):
    """Finds the step as the rows come, and spaces them evenly: months differ in length, and so do a few days a year."""

    SAVED = ("step", "recent", "latest", "has_weights", "misses")

    def __init__(self, horizon: float, zone: ZoneInfo) -> None:
        self._shortest = min(horizon / 2, DAY)  # rows that come more often are as good as events
        self._zone = zone
        self.step = 0.0  # seconds; 0 unless the rows are totals
        self.recent: Floats = np.zeros(0)  # as they were given
        self.latest = 0.0  # the last of those, evenly spaced
        self.has_weights = False  # whether any row has had a weight other than 1
        self.misses = 0  # distinct times since there last was a step

    def evenly_spaced(self, batch: Occurrences) -> Iterator[Occurrences]:
        """The batch in pieces. While one is counted, `step` is as of its rows, and those of totals share one time."""
        start = 0
        while start < len(batch) and self.misses < PATIENCE:
            time = float(batch.time[start])
            if not len(self.recent) or time > self.recent[-1]:
                self._advance(time)
            earliest, latest = (time, time) if self.step else (-np.inf, self.recent[-1])
            stop = start + _leading(batch.time[start:], earliest, latest)
            piece = batch[start:stop]
            self.has_weights |= bool((piece.weight != 1).any())
            even = self.latest + self.step * round((time - self.recent[-1]) / self.step) if self.step else time
            yield piece if even == time else replace(piece, time=np.full(len(piece), even))
            start = stop
        if start < len(batch):
            yield batch[start:] if start else batch

    def last_due(self, at: float) -> float:
        """The time of the last row that was due before `at`. Nothing has changed since, so answers are as of then."""
        if not self.step:
            return at
        return self.latest + self.step * max(math.ceil((at - self.recent[-1]) / self.step - 1e-6) - 1, 0)

    def _advance(self, time: float) -> None:
        gap = time - self.recent[-1] if len(self.recent) else 0.0
        self.recent = np.append(self.recent[1 - RECENT :], time)
        if not self.step or gap % self.step:
            step = grid_step(self.recent, self._zone) if self.has_weights and gap >= self._shortest else None
            self.step = step if step and step >= self._shortest else 0.0
        self.latest = self.latest + self.step * round(gap / self.step) if self.step else time
        self.misses = 0 if self.step else self.misses + 1


@lean_kernel
def _leading(times: Floats, earliest: float, latest: float) -> int:
    """How many of the first `times` lie within these bounds."""
    for row in range(len(times)):
        if not earliest <= times[row] <= latest:
            return row
    return len(times)
