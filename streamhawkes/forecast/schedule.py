"""When the forecaster stops the stream to make examples and to learn. The work follows the events, not the horizons."""

from streamhawkes.persistence.saved import Saved
from streamhawkes.tracking.features import TrackerView
from streamhawkes.tracking.schedule import Deadline

# Each e-fold growth of the stream gets about STOPS stops, once it is past STOPS × SHORTEST_GAP events. Half as many
# raise the deviance and the pinball loss on public logs by 1%.
STOPS = 95
SHORTEST_GAP = 15
TERMS = 3  # times as long a gap for terms: a text has several, and each stop finds many that are busy
LONGEST_GAP = 10_000  # events between stops, on average, so that an old stream still follows a change
KEYS_PER_EVENT = 32  # a stop goes over every key, so the gap is at least the keys over this
CLOSEST = 1 / 4, 1.0  # horizons between stops, on average: at first, and once the stream is `YOUNG` horizons old
YOUNG = 64
LONGEST_SILENCE = 2.0  # horizons of activity time. Nights and weekends are learned from, and outages are not


class LearningSchedule(Saved):
    """A stop comes at a random time, so that quiet hours are learned too, or sooner if a burst of events comes first.

    Each choice rests on the past alone, so the labels are unbiased.
    """

    SAVED = ("soonest", "time", "gap", "events", "waits")

    def __init__(self, horizon: float, start: float) -> None:
        self.soonest = start + CLOSEST[0] * horizon  # the time of the next stop in a burst
        self.time = self.soonest  # and otherwise
        self.gap = 0.0  # the events that should come between the last stop and the next, on average
        self.events = 0  # at the last stop
        self.waits = False  # whether the next stop waits for an event

    def deadlines(self) -> list[Deadline]:
        return [Deadline(self.time, self.events + self.waits), Deadline(self.soonest, self.events + 2 * self.gap)]

    def due(self, events: int) -> float:
        """The time of the deadline that is met, with so many events in."""
        return self.soonest if events >= self.events + 2 * self.gap else self.time

    def plan(self, view: TrackerView, chance: float) -> None:
        """After a stop at the view's time. `chance` is a random number from 0 to 1."""
        tracker = view.tracker
        rate = max(view.stream[-1] * view.per_count[-1], 1e-9)  # events a horizon
        closest = min(max(view.elapsed / YOUNG, CLOSEST[0]), CLOSEST[1])
        self.events = tracker.events
        gap = min(SHORTEST_GAP + self.events / STOPS, LONGEST_GAP) * (TERMS if tracker.kind == "terms" else 1)
        self.gap = max(gap, tracker.keys.size / KEYS_PER_EVENT)
        self.soonest = view.at + tracker.horizon * closest * (0.5 + chance)
        self.time = max(view.at + tracker.horizon * 2 * chance * self.gap / rate, self.soonest)
        self.waits = bool(view.grain > 0.5 or view.now - tracker.activity(tracker.latest) > LONGEST_SILENCE)
