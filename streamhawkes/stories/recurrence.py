"""What comes at the same time every day or every week is usual. A past peak raises the bar for nothing else."""

import numpy as np

from streamhawkes._numba.compiling import Hashes
from streamhawkes.persistence.saved import Saved
from streamhawkes.stories.bursts import DAY

PERIODS = (DAY, 7 * DAY)
PUNCTUAL = 2 * 3600.0  # seconds by which the start of what recurs may vary, as it does when the clocks change
LONGEST = 2 * max(PERIODS) + PUNCTUAL
MOST_PAST = 8192  # stories, so that a storm of them does not slow each review
PAST = np.dtype([("key", "u8"), ("began", "f8"), ("events", "f8")], align=True)


class Recurrence(Saved):
    SAVED = ("past",)

    def __init__(self) -> None:
        self.past = np.zeros(0, PAST)  # the stories of the last two weeks, each under its leading key

    def note(self, key: np.uint64, began: float, events: float) -> None:
        kept = self.past.view(f"V{PAST.itemsize}")[self.past["began"] > began - LONGEST][1 - MOST_PAST :]
        self.past = np.frombuffer(kept.tobytes() + np.array((key, began, events), PAST).tobytes(), PAST)

    def usual_events(self, keys: Hashes, began: float) -> float:
        """The size of the stories that one of these keys led both one and two periods before; or 0."""
        own = self.past[(self.past["key"] == keys[:, None]).nonzero()[1]].tolist()

        def size(ago: float) -> float:
            return float(max((events for _, start, events in own if abs(began - start - ago) < PUNCTUAL), default=0))

        return max(min(size(period), size(2 * period)) for period in PERIODS) if own else 0.0
