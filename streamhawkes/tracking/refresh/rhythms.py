"""The rhythms that the tracker has learned, as a refresh takes them out of the window's times."""

from typing import NamedTuple

import numpy as np

from streamhawkes._numba.compiling import Floats, Hashes, Ints, kernel
from streamhawkes.tracking.clock import WEEK, Clock, local_hours


class Rhythms(NamedTuple):
    """The stream's clock, and the keys that have a weekly profile of their own."""

    clock: Clock
    keys: Hashes  # (P), sorted
    profile: Floats  # (P, WEEK): the rate at each hour of the week, relative to the clock

    def leads(self, wall: Floats, item: Ints, keys: Hashes) -> Floats:
        """What to add to each event's activity time, so that its key's own profile is flat.

        `wall` is sorted epoch seconds, and `item` indexes the sorted `keys`. No time leaves the span of `wall`.
        """
        row = np.full(len(keys), -1)
        _, here, there = np.intersect1d(keys, self.keys, assume_unique=True, return_indices=True)
        row[here] = there
        passed = np.zeros((len(self.keys), WEEK + 1))
        passed[:, 1:] = np.cumsum(self.profile * np.diff(self.clock.passed), 1)
        return _leads(self.clock, passed, wall, row[item])


@kernel
def _leads(clock: Clock, passed: Floats, wall: Floats, row: Ints) -> Floats:
    """`passed` is `Clock.passed` for each profile. An event gets as far through the span as its key's own clock has."""
    first, last = local_hours(clock, wall[0]), local_hours(clock, wall[-1])
    start = _elapsed(clock.passed, first)
    span = _elapsed(clock.passed, last) - start
    leads = np.zeros(len(wall))
    for event in range(len(wall)):
        if row[event] >= 0:
            own, hours = passed[row[event]], local_hours(clock, wall[event])
            share = (_elapsed(own, hours) - _elapsed(own, first)) / (_elapsed(own, last) - _elapsed(own, first) + 1e-12)
            leads[event] = start + share * span - _elapsed(clock.passed, hours)
    return leads


@kernel
def _elapsed(passed: Floats, hours: float) -> float:
    whole = int(np.floor(hours))
    before, after = passed[whole % WEEK], passed[whole % WEEK + 1]
    return float(whole // WEEK * passed[WEEK] + before + (hours - whole) * (after - before))
