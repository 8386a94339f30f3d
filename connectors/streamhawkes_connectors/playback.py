"""A finished log, played as if it were happening now."""

import time
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from streamhawkes.events import Events

_BATCH = 20_000


class Playback:
    """Gives each event when it is due, at `speed` times the pace of its log. The batches are in time order."""

    unit = "records"
    lost = 0
    problem = None

    def __init__(self, name: str, batches: Iterable[Events], speed: float) -> None:
        self.name = name
        self.backlog: int | None = None
        self.finished = False
        self._batches = iter(batches)
        self._speed = speed
        self._waiting = Events(np.empty(0))
        self._played = self._resumed_at = 0  # events, and one more for a batch's counts of skipped and rejected
        self._origin: tuple[float, float] | None = None  # a time of the log, and the clock when it was played

    def resume(self, position: int) -> None:
        self._resumed_at = position

    def position(self) -> int:
        return max(self._played, self._resumed_at)

    def read(self) -> Events:
        if not len(self._waiting):
            return self._load()
        times = self._waiting.time
        self._origin = self._origin or (times[0], time.monotonic())
        now = self._origin[0] + max(time.monotonic() - self._origin[1], 1e-9) * self._speed
        due = int(times.searchsorted(now, "right"))
        self.backlog = max(due - _BATCH, int(due == len(times)))  # the next batch may be due as well
        return self._take(min(due, _BATCH))

    def close(self) -> None:
        """The log is its owner's to close."""

    def _load(self) -> Events:
        batch = next(self._batches, None)
        self.finished = batch is None
        self.backlog = int(not self.finished)
        if batch is None:
            return self._waiting
        self._waiting = batch
        is_new = self._played >= self._resumed_at
        self._played += bool(batch.skipped or batch.rejected)
        self._take(min(max(self._resumed_at - self._played, 0), len(batch)))
        return replace(batch[:0], skipped=batch.skipped, rejected=batch.rejected) if is_new else batch[:0]

    def _take(self, count: int) -> Events:
        events, self._waiting = self._waiting[:count], self._waiting[count:]
        self._played += count
        return events
