"""When a story's events came and who sent them, in bounded memory. The order in which they are added plays no part."""

from typing import NamedTuple, Self

import numpy as np

from streamhawkes._numba.compiling import Floats, Hashes, Ints

MOST_TIMES = 1024  # beyond these, times are rounded down to a power of two of seconds
MOST_USERS = 1024  # the lowest hashes are kept, which counts so many users exactly and more within about 3%
MOST_STEPS = 100
MOST_POINTS = 48  # a cascade is fitted to so many clumps of events, since its events are far from independent
PEAK_SHARE = 1 / 50  # of a story's life: the width of its busiest time


class Summary(NamedTuple):
    times: Floats = np.zeros(0)  # distinct, and in order
    counts: Ints = np.zeros(0, np.int64)
    users: Hashes = np.zeros(0, np.uint64)

    def plus(self, times: Floats, counts: Ints, users: Hashes) -> Self:
        """The first and the last time stay exact."""
        exact, counts = np.r_[self.times, times], np.r_[self.counts, counts]
        times, places = np.unique(exact, return_inverse=True)
        if len(times) > MOST_TIMES:
            step = 2 ** np.ceil(np.log2(np.ptp(exact) / MOST_TIMES))
            rounded = np.where(exact == times[-1], exact, np.maximum(exact // step * step, times[0]))
            times, places = np.unique(rounded, return_inverse=True)
        users = np.union1d(self.users, users[users != 0])[:MOST_USERS]
        return type(self)(times, np.bincount(places, counts).astype(np.int64), users)

    def distinct_users(self) -> int | None:
        """None if no event had a user."""
        if len(self.users) < MOST_USERS:
            return len(self.users) or None
        return round((MOST_USERS - 1) * 2.0**64 / float(self.users[-1]))

    def series(self) -> list[int]:
        """The counts in equal steps from the first time until the last. Totals keep their own step."""
        steps = min(len(self.times), MOST_STEPS)
        places = (self.times - self.times[0]) / max(np.ptp(self.times), 1e-9) * steps
        return [*map(int, np.bincount(np.minimum(places.astype(int), steps - 1), self.counts))]

    def spaced(self, step: float) -> list[float]:
        """The times of its events, or of every so many. A row of totals is spread over the `step` before it."""
        after = self.counts.cumsum()
        points = min(after[-1], MOST_POINTS)
        starts = np.maximum(self.times - step, np.r_[-np.inf, self.times[:-1]])
        ranks = (np.arange(points) + 0.5) * after[-1] / points
        return [
            *np.interp(ranks, np.c_[after - self.counts, after].ravel(), np.c_[starts, self.times].ravel()).tolist()
        ]

    def peak(self) -> float:
        """The middle event of the busiest time."""
        before = np.r_[0, self.counts.cumsum()]
        stops = self.times.searchsorted(self.times + PEAK_SHARE * np.ptp(self.times), "right")
        start = np.argmax(before[stops] - before[:-1])
        return float(self.times[before[1:].searchsorted((before[start] + before[stops[start]]) / 2)])
