"""Partitions merged by event time, each in its own order, so that one offset says how far each has been counted."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from streamhawkes.events import Events
from streamhawkes_connectors.kafka.cursor import Cursor

_PATIENCE_SECONDS = 30.0  # for a partition whose records do not come, before the others go on without it
_LOOKAHEAD = 16  # events that show whether one is dated ahead of its partition


class PartitionBuffer:
    """One partition's events that are fetched and not yet handed on."""

    def __init__(self, cursor: Cursor) -> None:
        self.cursor = cursor
        self.events = Events(np.empty(0))
        self.waited = 0.0  # seconds for which records that are known to be there have not come
        self._offsets = np.empty(0, np.int64)

    @property
    def offset(self) -> int:
        """Where to resume after a restart."""
        return int(self._offsets[0]) if len(self._offsets) else self.cursor.offset

    @property
    def is_stalled(self) -> bool:
        return self.cursor.has_unfetched and self.waited >= _PATIENCE_SECONDS

    def move(self, cursor: Cursor) -> None:
        if cursor.offset != self.cursor.offset:
            self.waited = 0.0
        self.cursor = cursor
        self._lower_offsets(cursor.offset)

    def push(self, events: Events, offsets: NDArray[np.int64]) -> None:
        if len(events):
            self._lower_offsets(offsets[0])
            self.events = Events.concat([self.events, events]) if len(self.events) else events
            self._offsets = np.append(self._offsets, offsets)

    def pop(self, count: int) -> Events:
        head, self.events = self.events[:count], self.events[count:]
        self._offsets = self._offsets[count:]
        return head

    def _lower_offsets(self, offset: int) -> None:
        """After a truncation, other records have the offsets of those held here, and a restart must not skip them."""
        if len(self._offsets) and self._offsets[-1] > offset:
            self._offsets = np.minimum(self._offsets, offset)


def merge(buffers: Sequence[PartitionBuffer], awaited: Sequence[bool]) -> Events:
    """Pop the events that nothing still to come from an awaited partition can precede. Ties go to the earlier one."""
    dues = [_due_times(buffer.events.time) for buffer in buffers]
    lasts = [(due[-1] if len(due) else -np.inf, index) for index, due in enumerate(dues) if awaited[index]]
    limit, limiting = min(lasts, default=(np.inf, 0))
    counts = [int(due.searchsorted(limit, "right" if index <= limiting else "left")) for index, due in enumerate(dues)]
    heads = [buffer.pop(count) for buffer, count in zip(buffers, counts, strict=True) if count]
    if len(heads) <= 1:
        return heads[0] if heads else Events(np.empty(0))
    order = np.concatenate([due[:count] for due, count in zip(dues, counts, strict=True)]).argsort(kind="stable")
    return Events.concat(heads).take(order)


def _due_times(times: NDArray[np.float64]) -> NDArray[np.float64]:
    """When each event may leave: at the latest time so far, since it cannot pass those before it in its partition.

    An event that is later than most of the next few is left out of that. Otherwise one record with today's date, in
    last week's backlog, would hold its partition back until all the others had been read to their ends.
    """
    if (times[1:] >= times[:-1]).all():
        return times
    votes = np.zeros(len(times), np.int8)
    for step in range(1, _LOOKAHEAD + 1):
        votes[:-step] += np.int8(2) * (times[step:] < times[:-step]) - np.int8(1)
    return np.maximum.accumulate(np.where(votes > 0, -np.inf, times))
