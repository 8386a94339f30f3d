"""Closures: whole days on which a steady stream all but stops, after which it comes back. They lower no key's usual."""

import math
from collections.abc import Callable
from weakref import proxy

import numpy as np

from streamhawkes._numba.compiling import Bools, Floats, Ints
from streamhawkes.persistence.saved import Saved
from streamhawkes.tracking.accumulators import DECAYS, LONG, MEMORIES, SCALES, WEEKS
from streamhawkes.tracking.clock import DAY, HOUR, activities
from streamhawkes.tracking.occurrences import Counted
from streamhawkes.tracking.schedule import Deadline, Stream
from streamhawkes.tracking.seasonality import Seasonality

BEFORE = 14  # days before a closure that tell what is usual; at least half as many must have been open
LONGEST = 28  # days; a longer closure is taken for a change in the stream
FEWEST_USUAL = 20  # events in a usual day, so that a quiet one is not chance
QUIET = 0.5  # of the usual, under which a day is closed
BACK = 0.6  # of the usual, from which a day is open again
STEADY = 0.35  # the most that the logarithms of the days before, but for one, may deviate from their median
OPEN = 0.2  # of a mean day's activity. A slower day, such as a Sunday on which a shop is always shut, tells nothing
DEEP = 0.25  # of the usual, under which a closure is passed on. A rainy day belongs in a forecast's range
FEWEST_EVENTS = 1000  # between two looks at the last days, unless a whole day has been silent


class Closures(Saved):
    """A `Part` of its tracker. Over silent days it stops the clock, before the first event after them.

    A day that had a few events has been counted by the time that the stream is known to be back. So each key's decayed
    counts are then given the events that it would usually have had.
    """

    SAVED = ("due_time", "due_events", "settled")

    def __init__(self, tracker: Stream, seasonality: Seasonality, start: float) -> None:
        self._tracker: Stream = proxy(tracker)
        self._seasonality = seasonality
        self.due_time = start + BEFORE / 2 * DAY * HOUR
        self.due_events = 0
        self.settled = 0  # the day, since 1970, before which no closure is sought any more
        self.on_closure: Callable[[float, float], None] | None = None  # is told its start and end, in epoch seconds

    def deadlines(self) -> list[Deadline]:
        return [Deadline(self.due_time, self.due_events), Deadline(self.due_time, 0, silence=DAY * HOUR)]

    def observe(self, counted: Counted) -> None:
        """The hourly counts are all that it needs."""

    def step(self, coming: float) -> None:
        tracker, seasonality = self._tracker, self._seasonality
        newest, today = seasonality.day(tracker.latest), seasonality.day(coming)
        self.due_time = seasonality.midnight(today + 1)
        self.due_events = tracker.events + FEWEST_EVENTS
        days = np.arange(max(seasonality.first_day, newest + 1 - 7 * WEEKS), min(newest + 1, today))
        if len(days) < BEFORE / 2 or tracker.totals.step > DAY * HOUR:
            return
        counts = seasonality.hours.distinct[:, 0].reshape(-1, DAY).sum(1).take(days, mode="wrap")
        pace = np.diff(self._activity_by(np.append(days, days[-1] + 1))) * tracker.horizon / (DAY * HOUR)
        self.settled = max(self.settled, newest - LONGEST - 7)
        telling = np.flatnonzero(pace > OPEN)
        rates = counts[telling] / pace[telling]
        if 0 < (silent := today - newest - 1) <= LONGEST and _usual(rates[:-1]):
            places = len(days) + np.arange(silent)
            if len(places := places[_unusual(np.append(counts, np.zeros(silent)), places)]):
                self._close(days[0] + places, np.zeros(len(places)))
        elif closure := _last_closure(rates, int(telling.searchsorted(self.settled - days[0]))):
            places, shares = telling[closure[0]], closure[1]
            self.settled = int(days[places[-1]]) + 1
            if places[-1] - places[0] < LONGEST and (is_closed := _unusual(counts, places)).any():
                self._make_up(days[places[is_closed]], shares[is_closed])
                self._close(days[places[is_closed]], shares[is_closed])

    def _close(self, days: Ints, shares: Floats) -> None:
        self._seasonality.slow_down(days, shares)
        if self.on_closure and shares.mean() < DEEP:
            self.on_closure(self._seasonality.midnight(days[0]), self._seasonality.midnight(days[-1] + 1))

    def _activity_by(self, days: Ints) -> Floats:
        """The activity time at which each day begins."""
        clock = self._seasonality.clock
        return activities(clock, days * DAY * HOUR - clock.utc_offset)

    def _make_up(self, days: Ints, shares: Floats) -> None:
        """`days` had only these `shares` of their usual events. A key's rate is taken from a memory that spans them."""
        tracker = self._tracker
        now = tracker.activity(tracker.latest)
        starts, ends = (now - self._activity_by(days + more) for more in (0, 1))  # ages
        missing = (1 - shares) @ (np.exp(-np.outer(ends, DECAYS)) - np.exp(-np.outer(starts, DECAYS))) * MEMORIES
        scale = min(int(MEMORIES.searchsorted(2 * starts[0])), SCALES - 1)
        exposure = -MEMORIES * np.expm1(-(now - self._activity_by(np.array([self._seasonality.first_day]))) * DECAYS)
        for rows in (tracker.keys.live, tracker.total):
            old = np.flatnonzero(rows["born"] < now - starts[0]) if rows is not tracker.total else [0]
            left = np.exp(-np.outer(np.maximum(now - rows["last"][old], 0), DECAYS))
            decayed = rows["decayed"][old] * left
            added = np.outer(decayed[:, scale] / (exposure[scale] - missing[scale]), missing)
            rows["distinct"][old] *= left[:, LONG] * (1 + added[:, LONG] / (decayed[:, LONG] + 1e-9))
            rows["decayed"][old] = decayed + added
            rows["last"][old] = now


def _usual(rates: Floats) -> float:
    """The median of the last days' rates, or 0 if those are too few, too low or too unsteady to tell a closure by."""
    last: list[float] = sorted(rates[-BEFORE:].tolist())  # so few are faster without numpy
    if len(last) < BEFORE / 2 or (median := last[len(last) // 2]) < FEWEST_USUAL:
        return 0.0
    squares = sorted([math.log((rate + 1) / median) ** 2 for rate in last])[:-1]
    return median if sum(squares) <= STEADY**2 * len(squares) else 0.0


def _unusual(counts: Floats, places: Ints) -> Bools:
    """Which of these days are quiet for their weekday, by the two weeks before. A habit is the clock's to learn."""
    week_before = places[0] - 7 + (places - places[0]) % 7
    before: Floats = np.maximum(counts[week_before], counts[np.where(week_before >= 7, week_before - 7, week_before)])
    return counts[places] < QUIET * before


def _last_closure(rates: Floats, first: int) -> tuple[Ints, Floats] | None:
    """The places of a run of closed days from `first` on, with an open day after it; and their shares of the usual."""
    for start in np.flatnonzero(rates[1:] < BACK * rates[:-1])[::-1] + 1:
        if start >= first and (usual := _usual(rates[:start])):
            shares = rates[start:] / usual
            length = int(np.argmax(shares >= BACK))
            if length and shares[:length].mean() < QUIET:
                return start + np.arange(length), shares[:length]
    return None
