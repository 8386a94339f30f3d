"""A tracker, and what is learned from its forecasts once their horizon has passed."""

import math
from weakref import proxy

import numpy as np

from streamhawkes._numba.compiling import Floats
from streamhawkes.forecast.blend import Blend
from streamhawkes.forecast.guesses import Guesses, guess
from streamhawkes.forecast.intervals import Intervals
from streamhawkes.forecast.lessons import SAMPLE, Lesson, Timetable
from streamhawkes.persistence.checkpoint import Tree
from streamhawkes.persistence.saved import Saved, freeze
from streamhawkes.tracking.accumulators import TICKS, tick_of
from streamhawkes.tracking.features import TrackerView
from streamhawkes.tracking.occurrences import Counted
from streamhawkes.tracking.schedule import Deadline
from streamhawkes.tracking.tracker import Tracker

JUDGED = 5.0  # the smallest forecast whose error and interval go into the record
RECORD = 2000  # about how many of those it covers


class Forecaster(Saved):
    SAVED = ("tracker", "blend", "intervals", "timetable", "rng", "record")

    def __init__(self, tracker: Tracker, seed: int) -> None:
        self.tracker, self.rng = tracker, np.random.default_rng(seed)
        self.blend, self.intervals, self.timetable = Blend(), Intervals(), Timetable()
        self.record: Floats = np.zeros(4)  # forecasts judged, those inside their interval, events, absolute error
        self._lessons: list[Lesson] = []  # not yet due, oldest first
        tracker.parts.insert(0, proxy(self))

    def deadlines(self) -> list[Deadline]:
        tick = self._next_tick()
        return [Deadline(-math.inf, self.timetable.resume) if tick is None else Deadline(self._end_of(tick), 0)]

    def step(self, coming: float) -> None:
        tick = self._next_tick()
        if tick is None:
            self.timetable.next = -(-tick_of(self.tracker.grid, coming) // TICKS) * TICKS
        elif self._lessons and self._lessons[0].due == tick:
            self._score(self._lessons.pop(0))
        else:
            self._set(tick)

    def observe(self, counted: Counted) -> None:
        """Only the counts at the deadlines matter."""

    def _next_tick(self) -> int | None:
        ticks = [lesson.due for lesson in self._lessons[:1]]
        return min(ticks if self.timetable.next is None else [*ticks, self.timetable.next], default=None)

    def state(self) -> Tree:
        return super().state() | {"lessons": [freeze(lesson) for lesson in self._lessons]}

    def restore(self, tree: Tree) -> None:
        super().restore(tree)
        self._lessons = [Lesson(**lesson | {"guesses": Guesses(**lesson["guesses"])}) for lesson in tree["lessons"]]

    def _end_of(self, tick: int) -> float:
        return self.tracker.grid.origin + (tick + 1e-6) * self.tracker.grid.step

    def _set(self, tick: int) -> None:
        tracker = self.tracker
        view = TrackerView(tracker, max(tracker.grid.origin + tick * tracker.grid.step, tracker.latest))
        slots, stands_for = view.sample(SAMPLE, self.rng.random())
        keys = view.read(slots)
        guesses = guess(view, keys, view.ahead(tracker.horizon))
        mean, hashes = self.blend.forecast(guesses), tracker.keys.hashes[slots]
        self._lessons.append(Lesson(tick + TICKS, hashes, stands_for, keys.total, guesses, mean, keys.dispersion))
        self.timetable.note(tick, tracker.events, tick - tick_of(tracker.grid, tracker.latest), tracker.keys.size)

    def _score(self, lesson: Lesson) -> None:
        """A key that was evicted meanwhile was cold, and counts as having had no events."""
        slots = self.tracker.keys.find(lesson.keys)
        outcome = np.maximum(TrackerView(self.tracker, self.tracker.latest).count(slots) - lesson.counted, 0)
        if len(judged := np.flatnonzero(lesson.mean >= JUDGED)):
            mean, actual = lesson.mean[judged], outcome[judged]
            low, high = self.intervals.around(mean, lesson.dispersion[judged])
            self.record *= math.exp(-len(judged) / RECORD)
            self.record += (
                len(judged),
                ((low <= actual) & (actual <= high)).sum(),
                actual.sum(),
                abs(actual - mean).sum(),
            )
        self.blend.learn(lesson.guesses, lesson.mean, outcome, lesson.stands_for)
        self.intervals.learn(lesson.mean, lesson.dispersion, outcome)
