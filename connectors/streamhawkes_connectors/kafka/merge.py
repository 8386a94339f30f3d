"""Partitions merged by event time, each in its own order, so that one offset says how far each has been counted."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from streamhawkes.events import Events


class Lane:
    """One partition's events that are fetched and not yet handed on."""

    def __init__(self, offset: int, counted: int) -> None:
        self.fetched = self.end = offset  # the next offset to fetch, and the one after the last committed record
        self.waited = 0.0  # seconds spent in vain on records that are known to be there
        self.behind = 0  # in a stub, the events that wait in its lane
        self.events = Events(np.empty(0))
        self._offsets = np.empty(0, np.int64)
        self._counted = counted

    @property
    def offset(self) -> int:
        """Where to resume."""
        return int(self._offsets[0]) if len(self._offsets) else self.fetched

    @property
    def counted(self) -> int:
        """Skipped and rejected records count when they are fetched. Those before this offset have been."""
        return max(self._counted, self.fetched)

    def push(self, events: Events, offsets: NDArray[np.int64], fetched: int) -> None:
        self.events = Events.concat([self.events, events]) if len(self.events) else events
        self._offsets = np.append(self._offsets, offsets)
        self.fetched, self.waited = fetched, 0.0

    def stub(self) -> "Lane":
        """An empty lane that goes on where this one ends, for a fetcher to fill."""
        stub = Lane(self.fetched, self._counted)
        stub.end, stub.waited, stub.behind = self.end, self.waited, len(self.events)
        return stub

    def extend(self, stub: "Lane") -> None:
        """Take over what a fetcher has put in a stub. If it has rewound, no event here is resumed from past that."""
        self._offsets = np.minimum(self._offsets, stub.offset)
        if len(stub.events):
            self.push(stub.events, stub._offsets, stub.fetched)
        self.fetched, self.end, self.waited, self._counted = stub.fetched, stub.end, stub.waited, stub._counted

    def pop(self, count: int) -> Events:
        head, self.events, self._offsets = self.events[:count], self.events[count:], self._offsets[count:]
        return head

    def rewind(self, offset: int) -> None:
        """The partition's log was cut, or made anew, and other records now follow `offset`."""
        self.fetched = self._counted = offset


def merge(lanes: Sequence[Lane], awaited: Sequence[bool]) -> Events:
    """Pop the events that nothing still to come from an awaited lane can precede. Ties go to the earlier lane."""
    # An event cannot leave before those ahead of it in its partition, so it is due at the latest of their times.
    dues = [np.maximum.accumulate(lane.events.time) for lane in lanes]
    lasts = [(due[-1] if len(due) else -np.inf, index) for index, due in enumerate(dues) if awaited[index]]
    limit, limiting = min(lasts, default=(np.inf, 0))
    counts = [int(due.searchsorted(limit, "right" if index <= limiting else "left")) for index, due in enumerate(dues)]
    heads = [lane.pop(count) for lane, count in zip(lanes, counts, strict=True) if count]
    if len(heads) <= 1:
        return heads[0] if heads else Events(np.empty(0))
    order = np.concatenate([due[:count] for due, count in zip(dues, counts, strict=True)]).argsort(kind="stable")
    return Events.concat(heads).take(order)
