"""What comes at the same time every day or every week is usual. A past peak raises the bar for nothing else."""

import numpy as np

from streamhawkes._numba.compiling import Hashes
from streamhawkes.persistence.saved import Saved
from streamhawkes.stories.bursts import DAY

PERIODS = (DAY, 7 * DAY)
PUNCTUAL = 2 * 3600.0  # seconds by which the start of what recurs may vary, as it does when the clocks change
LONGEST = 2 * max(PERIODS) + PUNCTUAL
PAST = np.dtype([("key", "u8"), ("began", "f8"), ("events", "f8")])


class Recurrence(Saved):
    SAVED = ("past",)

    def __init__(self) -> None:
        self.past = np.zeros(0, PAST)  # the stories of the last two weeks, each under its leading key

    def note(self, key: np.uint64, began: float, events: float) -> None:
        self.past = np.append(self.past[self.past["began"] > began - LONGEST], np.array((key, began, events), PAST))

    def usual_events(self, keys: Hashes, began: float) -> float:
        """The size of the stories that one of these keys led both one and two periods before; or 0."""
        own = self.past[(self.past["key"] == keys[:, None]).any(0)].tolist()

        def size(ago: float) -> float:
            return float(max((events for _, start, events in own if abs(began - start - ago) < PUNCTUAL), default=0))

        return max(min(size(period), size(2 * period)) for period in PERIODS) if own else 0.0
