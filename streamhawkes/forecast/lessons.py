"""Which forecasts are put aside to be scored a horizon later, and when."""

import math
from typing import NamedTuple

from streamhawkes._numba.compiling import Floats, Hashes
from streamhawkes.forecast.guesses import Guesses
from streamhawkes.persistence.saved import Saved
from streamhawkes.tracking.accumulators import TICKS

SAMPLE = 2048  # keys a lesson, about
OVERLAPPING = range(8, 2000)  # events a horizon at which lessons overlap: fewer teach nothing, and more teach enough
LONGEST_SILENCE = 1024 * TICKS  # after which lessons wait for the next event


class Lesson(NamedTuple):
    """Forecasts for a sample of keys, for the horizon that ends at tick `due`."""

    due: int
    keys: Hashes
    stands_for: Floats
    counted: Floats  # each key's count when they were made
    guesses: Guesses
    mean: Floats
    dispersion: Floats


class Timetable(Saved):
    """Lessons come each horizon, or four times in one, as far as a budget of work allows.

    The budget is generous at first and then grows with the events, so a short horizon on a long log costs no more than
    its events do. Each choice rests on the past alone, which keeps the lessons unbiased.
    """

    SAVED = ("next", "resume", "spent", "events", "tick")

    def __init__(self) -> None:
        self.next: int | None = TICKS  # a tick, or None until `resume` events have been seen
        self.resume = 0.0
        self.spent = 0.0
        self.events, self.tick = 0, 0  # at the last lesson

    def note(self, tick: int, events: int, silent: int, keys: int) -> None:
        """A lesson was set at `tick`, after `silent` ticks without events."""
        rate = (events - self.events) * TICKS // (tick - self.tick)
        self.spent += 6000 + 8 * min(keys, SAMPLE) + keys  # in units of about 10 ns
        self.events, self.tick = events, tick
        self.resume = (self.spent - 4e7 * math.log2(1.05 + events / 2000)) / 10
        if silent > LONGEST_SILENCE or self.resume > events:
            self.next = None
        elif rate in OVERLAPPING:
            self.next = tick + TICKS // 4
        else:
            self.next = (tick + silent // 2) // TICKS * TICKS + TICKS
