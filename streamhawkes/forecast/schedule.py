"""When the forecaster stops the stream to make examples and to learn. The work follows the events, not the horizons."""

from streamhawkes.persistence.saved import Saved
from streamhawkes.tracking.schedule import Deadline

# Each e-fold growth of the stream gets about STOPS stops, once it is past STOPS × SHORTEST_GAP events. Half as many
# raise the deviance and the pinball loss on public logs by about 1%.
STOPS = 130
SHORTEST_GAP = 15
LONGEST_GAP = 5000  # events between stops, on average, so that an old stream still follows a change
KEYS_PER_EVENT = 64  # a stop reads every key once, so the gap is at least the keys over this
CLOSEST = 1 / 4, 1.0  # horizons between stops, on average: at first, and once the stream is `YOUNG` horizons old
YOUNG = 64


class LearningSchedule(Saved):
    """A stop comes at a random time, so that quiet hours are learned too, or sooner if a burst of events comes first.

    Each choice rests on the past alone, so the labels are unbiased.
    """

    SAVED = ("soonest", "time", "gap", "events")

    def __init__(self, horizon: float, start: float) -> None:
        self._horizon = horizon
        self.soonest = start + CLOSEST[0] * horizon  # the time of the next stop in a burst
        self.time = self.soonest  # and otherwise
        self.gap = 0.0  # the events that should come between the last stop and the next, on average
        self.events = 0  # at the last stop

    def deadlines(self) -> list[Deadline]:
        return [Deadline(self.time, self.events + 1), Deadline(self.soonest, self.events + 2 * self.gap)]

    def due(self, events: int) -> float:
        """The time of the deadline that is met, with so many events in."""
        return self.soonest if events >= self.events + 2 * self.gap else self.time

    def plan(self, at: float, elapsed: float, events: int, rate: float, keys: int, chance: float) -> None:
        """After a stop `at`, `elapsed` horizons into a stream of `rate` events a horizon. `chance` is from 0 to 1."""
        self.events = events
        self.gap = max(min(SHORTEST_GAP + events / STOPS, LONGEST_GAP), keys / KEYS_PER_EVENT)
        closest = min(max(elapsed / YOUNG, CLOSEST[0]), CLOSEST[1])
        self.soonest = at + self._horizon * closest * (0.5 + chance)
        self.time = max(at + self._horizon * 2 * chance * self.gap / max(rate, 1e-9), self.soonest)
