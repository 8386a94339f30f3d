"""What only the whole stream can tell of an event: whether it is a repeat or late, and which segments have lists."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from streamhawkes._numba.compiling import Ints
from streamhawkes._numba.hashing import hash_strings
from streamhawkes.engine.intake.repeats import Repeats
from streamhawkes.engine.intake.segments import SegmentAssignment, Segments
from streamhawkes.events import Events
from streamhawkes.persistence.saved import Saved


class Admitted(NamedTuple):
    events: Events  # in time order, without repeats
    first: int  # the number of the first in the whole stream
    segments: SegmentAssignment | None
    watchlist: Sequence[str] = ()  # the lines that hold for these events


class Intake(Saved):
    SAVED = ("latest", "events", "skipped", "rejected", "late", "repeats", "segments")

    def __init__(self, horizon: float) -> None:
        self.latest: float | None = None
        self.events = self.skipped = self.rejected = self.late = 0
        self.repeats = Repeats()
        self.segments = Segments(horizon)

    def rows_at_once(self, events: Events) -> int:
        """How many of these events the next call of `admit` may be given."""
        return len(events) if events.segment is None else self.segments.undivided_rows(events.segment, self.events)

    def admit(self, events: Events) -> tuple[Admitted, Ints | slice]:
        """The `events`, which are in time order, but for repeats; and the rows that those had."""
        rows: Ints | slice = slice(None)
        if events.id is not None and not (is_new := self.repeats.firsts(hash_strings(events.id))).all():
            self.skipped += int((~is_new).sum())
            events = events.take(rows := np.flatnonzero(is_new))
        first = self.events
        if not len(events):
            return Admitted(events, first, None), rows
        self.events += len(events)
        before = -np.inf if self.latest is None else self.latest
        self.late += int(events.time.searchsorted(before))
        self.latest = max(before, float(events.time[-1]))
        segments = None if events.segment is None else self.segments.assign(events.segment, events.time)
        return Admitted(events, first, segments), rows
