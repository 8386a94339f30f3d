"""When a story's events came and who sent them, in bounded memory. The order in which they are added plays no part."""

from typing import NamedTuple, Self

import numpy as np

from streamhawkes._numba.compiling import Floats, Hashes, Ints, kernel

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
        return type(self)(*_with_times(self.times, self.counts, times, counts), _with_users(self.users, users))

    def distinct_users(self) -> int | None:
        """None if no event had a user."""
        if len(self.users) < MOST_USERS:
            return len(self.users) or None
        return round((MOST_USERS - 1) * 2.0**64 / float(self.users[-1]))

    def series(self) -> list[int]:
        """The counts in equal steps from the first time until the last. Totals keep their own step."""
        steps, ages = min(len(self.times), MOST_STEPS), self.times - self.times[0]
        places = np.minimum((ages / max(ages[-1], 1e-9) * steps).astype(int), steps - 1)
        return list(np.bincount(places, self.counts).astype(int).tolist())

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
        before = np.append(0, self.counts.cumsum())
        stops = self.times.searchsorted(self.times + PEAK_SHARE * (self.times[-1] - self.times[0]), "right")
        start = np.argmax(before[stops] - before[:-1])
        return float(self.times[before[1:].searchsorted((before[start] + before[stops[start]]) / 2)])


@kernel
def _with_times(times: Floats, counts: Ints, more_times: Floats, more_counts: Ints) -> tuple[Floats, Ints]:
    """An insertion sort, as nearly all times come in order. Equal ones are then summed, twice if they are rounded."""
    size = len(times) + len(more_times)
    merged, sums = np.empty(size), np.empty(size, np.int64)
    for place in range(size):
        more = place - len(times)
        time, count = (times[place], counts[place]) if more < 0 else (more_times[more], more_counts[more])
        while place and merged[place - 1] > time:
            merged[place], sums[place] = merged[place - 1], sums[place - 1]
            place -= 1
        merged[place], sums[place] = time, count
    size = _sum_equal(merged, sums, size)
    if size > MOST_TIMES:
        step = 2 ** np.ceil(np.log2((merged[size - 1] - merged[0]) / MOST_TIMES))
        for place in range(size - 1):
            merged[place] = max(np.floor(merged[place] / step) * step, merged[0])
        size = _sum_equal(merged, sums, size)
    return merged[:size].copy(), sums[:size].copy()


@kernel
def _sum_equal(times: Floats, counts: Ints, size: int) -> int:
    kept = 0
    for place in range(size):
        if kept and times[place] == times[kept - 1]:
            counts[kept - 1] += counts[place]
        else:
            times[kept], counts[kept] = times[place], counts[place]
            kept += 1
    return kept


def _with_users(lowest: Hashes, users: Hashes) -> Hashes:
    users = users[(users > 0) & (users < lowest[-1])] if len(lowest) == MOST_USERS else users[users > 0]
    if not len(users):
        return lowest
    users = np.sort(np.concatenate([lowest, users]))
    return users.compress(np.append(True, users[1:] > users[:-1]))[:MOST_USERS]
