"""What comes at the same time every day or every week is usual. A past peak raises the bar for nothing else."""

from collections.abc import Iterable

from streamhawkes.persistence.saved import Saved
from streamhawkes.stories.bursts import DAY

PERIODS = (DAY, 7 * DAY)
PUNCTUAL = 2 * 3600.0  # seconds by which the start of what recurs may vary, as it does when the clocks change
LONGEST = 2 * max(PERIODS) + PUNCTUAL


class Recurrence(Saved):
    SAVED = ("past",)

    def __init__(self) -> None:
        self.past: list[tuple[int, float, int]] = []  # of each story of the last two weeks: its key, start and events

    def note(self, key: int, began: float, events: int) -> None:
        self.past = [each for each in self.past if each[1] > began - LONGEST] + [(key, began, events)]

    def usual_events(self, keys: Iterable[int], began: float) -> int:
        """The size of the stories that one of these keys led both one and two periods before; or 0."""
        keys = set(keys)
        own = [(began - start, events) for key, start, events in self.past if key in keys]

        def size(ago: float) -> int:
            return max((events for age, events in own if abs(age - ago) < PUNCTUAL), default=0)

        return max(min(size(period), size(2 * period)) for period in PERIODS)
