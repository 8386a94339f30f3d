"""What only the whole stream can tell of an event: whether it is a repeat or late, and if its segment has a place."""

import numpy as np

from streamhawkes._numba.compiling import Ints
from streamhawkes._numba.hashing import hash_strings
from streamhawkes.engine.repeats import Repeats
from streamhawkes.engine.segments import Places, Seating
from streamhawkes.events import Events
from streamhawkes.persistence.checkpoint import Tree


class Intake:
    def __init__(self, horizon: float) -> None:
        self.latest: float | None = None
        self.skipped = self.rejected = self.late = 0
        self.places, self._repeats = Places(horizon), Repeats()

    def admit(self, events: Events) -> tuple[Events, Ints, Seating | None]:
        """The events that are no repeats, their rows among those given, and their segments if they have any."""
        rows = np.arange(len(events))
        if events.id is not None and not (first := self._repeats.firsts(hash_strings(events.id))).all():
            self.skipped += int((~first).sum())
            events, rows = events.take(rows[first]), rows[first]
        if not len(events):
            return events, rows, None
        self._note_times(events)
        return events, rows, None if events.segment is None else self.places.seat(events.segment, events.time)

    def state(self) -> Tree:
        counts = [self.latest, self.skipped, self.rejected, self.late]
        return {"counts": counts, "repeats": self._repeats.state(), "segments": self.places.state()}

    def restore(self, tree: Tree) -> None:
        self.latest, self.skipped, self.rejected, self.late = tree["counts"]
        self._repeats.restore(tree["repeats"])
        self.places.restore(tree["segments"])

    def _note_times(self, events: Events) -> None:
        before, newest = -np.inf if self.latest is None else self.latest, events.time
        if newest[0] < before or not events.in_order():
            newest = np.maximum.accumulate(events.time).clip(min=before)
            self.late += int((events.time < newest).sum())
        self.latest = float(newest[-1])
