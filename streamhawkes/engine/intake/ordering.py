"""Events in time order, with the stream's present set by the bulk of them and not by one wrong clock.

An event *leaps* if it is well after the present. It is *early* if most of the events that arrive next fall between the
present and it. In a stream in time order no event is early, so nothing here changes such a stream.
"""

from dataclasses import replace

import numpy as np

from streamhawkes._numba.compiling import Floats, Ints, kernel
from streamhawkes.events import Events

WITNESSES = 32  # the events after a leap that judge it. More are surer, and hold events back for longer
FEWEST_WITNESSES = 4  # when an answer is wanted before the others have come
MOST_EARLY = 0.25  # of a batch. If more seem early, it is a table in some other order, such as newest first


class Ordering:
    """`tolerance` is how many seconds an event may be ahead of the others without harm."""

    def __init__(self, tolerance: float) -> None:
        self._tolerance = tolerance
        self._held: Events | None = None  # the last few events, from a leap that has yet to be judged

    @property
    def is_holding(self) -> bool:
        return self._held is not None

    def arrange(self, events: Events, present: float, hold: bool) -> tuple[Events, Ints | None]:
        """The held events and these, sorted by time; and the rows that they had, or None if none has moved.

        An early event that is still ahead of the batch's end is given the time of the present at its arrival. With
        `hold`, the events from a leap near the end wait for the next call.
        """
        if self._held is not None:
            events = Events.concat([self._held, events[:]])
            self._held = None
        early, arrival, undecided = _judge(
            np.require(events.time, np.float64, ["C", "W"]), present, self._tolerance, hold
        )
        if len(early):
            bulk_end = np.delete(events.time[:undecided], early).max(initial=present)
            ahead = events.time[early] > max(bulk_end, arrival[-1]) + self._tolerance
            if ahead.sum() <= max(MOST_EARLY * len(events), 1):
                time = events.time.copy()
                time[early[ahead]] = arrival[ahead]
                events = replace(events, time=time)
        if undecided < len(events):
            waits = events.time >= events.time[:undecided].max(initial=present)
            waits[:undecided] = False
            self._held = events.take(np.flatnonzero(waits)) if waits.any() else None
            events = events[:undecided] if waits[undecided:].all() else events.take(np.flatnonzero(~waits))
        if events.in_order():
            return events, None
        order = np.argsort(events.time, kind="stable")
        return events.take(order), order


@kernel
def _judge(time: Floats, present: float, tolerance: float, hold: bool) -> tuple[Ints, Floats, int]:
    """The early rows, the present when each arrived, and the first row that must wait for more witnesses."""
    early = np.empty(len(time), np.int64)
    arrival = np.empty(len(time))
    found = 0
    for row in range(len(time)):
        if time[row] > present + tolerance:
            stop = min(row + 1 + WITNESSES, len(time))
            if hold and stop - row <= WITNESSES:
                return early[:found], arrival[:found], row
            between = 0
            first = np.inf
            for later in range(row + 1, stop):
                if present - tolerance <= time[later] < time[row] - tolerance:
                    between += 1
                    first = min(first, time[later])
            if between >= FEWEST_WITNESSES and 2 * between > stop - row - 1:
                early[found] = row
                arrival[found] = max(present, first)
                found += 1
                continue
        present = max(present, time[row])
    return early[:found], arrival[:found], len(time)
