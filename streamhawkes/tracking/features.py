"""The one interface through which a tracker is read: its keys' features at some time. Reading changes nothing."""

from functools import cached_property

import numpy as np

from streamhawkes._numba.compiling import Floats, Ints, Records, fade, kernel
from streamhawkes.tracking import counts
from streamhawkes.tracking.accumulators import DECAYS, HISTORY, LONG, SCALES
from streamhawkes.tracking.clock import activity_until
from streamhawkes.tracking.reading import Reading, Span
from streamhawkes.tracking.refresh.view import HawkesView
from streamhawkes.tracking.tracker import Tracker


class TrackerView:
    def __init__(self, tracker: Tracker, at: float) -> None:
        self.tracker = tracker
        self.at = at
        self.start = tracker.start  # of the stream, in epoch seconds
        began = (self.start - tracker.grid.origin) / tracker.horizon  # in activity time
        latest = tracker.activity(tracker.latest)
        # The grain is the spacing of a stream whose events come in lumps, and near 0 for any other. Silence says
        # nothing until the next lump is due. The first instant stands for a step, or at first for a horizon.
        if step := tracker.totals.step:
            self.grain = min(step / tracker.horizon, 1.0)
            self.now = max(tracker.activity(at - step), latest)
            self.elapsed = self.now - began + step / tracker.horizon
        else:
            spacing = min((latest - began + 1) / tracker.instants, 1.0)
            self.grain = max(spacing * (1 - tracker.instants / max(tracker.events, 1)), 1e-9)
            self.now = max(tracker.activity(at) - self.grain, latest)
            self.elapsed = self.now - began + 1 / tracker.instants
        self.hawkes = HawkesView(self)
        self._rows = tracker.keys.rows
        self._seasonality = tracker.seasonality

    def read(self, slots: Ints, run_size: Floats | None = None) -> Reading:
        """A slot of -1 reads as a key without events. With a `run_size`, so many of a key's events count as one."""
        decayed, total, age, idle, column = _read(self._rows, slots, self.now)
        if run_size is not None:
            decayed, total = decayed / run_size[:, None], total / run_size
        profile = self._seasonality.profile_of[column]
        return Reading(decayed, total, age, idle, profile, *self.hawkes.parameters(slots, decayed, total, age, idle))

    def count(self, slots: Ints) -> Ints:
        """Each key's events so far, and 0 for a slot of -1."""
        return np.where(slots >= 0, self._rows["count"][slots], 0)

    def since(self, slots: Ints) -> Floats:
        """The time of each key's oldest event, in epoch seconds."""
        return self._rows["since"][slots]

    def profile(self, slots: Ints) -> Ints:
        profile: Ints = self._seasonality.profile_of[self._rows["profile"][slots]]
        return profile

    def active(self) -> Ints:
        """The slots of the keys that may have had events in the last horizon."""
        return counts.active(self.tracker.keys.live, self.tracker.grid, self.at)

    def recent(self, slots: Ints) -> tuple[Floats, Floats]:
        """Each key's events and distinct users in the last horizon."""
        return counts.recent(self._rows, slots, self.tracker.grid, self.at)

    def history(self, slots: Ints, recent: Floats) -> Floats:
        """(keys, HISTORY): the events in each of the last horizons, oldest first. The last are `recent`."""
        return counts.history(self._rows, slots, self.tracker.grid, self.at, recent)

    def whole_history(self, slots: Ints, recent: Floats) -> Floats:
        """`history` in whole events, for people to read: one that two horizons share goes to the likelier."""
        from_newest = np.floor(self.history(slots, recent)[:, ::-1].cumsum(1) + 0.5)
        starts = self.at - self.tracker.horizon * np.arange(2, from_newest.shape[1] + 1)
        has_first = starts < self.since(slots)[:, None]  # so nothing is older
        from_newest[:, 1:] = np.where(has_first, from_newest[:, -1:], from_newest[:, 1:])
        whole: Floats = np.diff(from_newest, axis=1, prepend=0)[:, ::-1]
        return whole

    def distinct(self, slots: Ints) -> Floats:
        """Each key's decayed count of distinct users, in the long memory."""
        return self._distinct(self._rows, slots)

    @cached_property
    def stream(self) -> Floats:
        """(SCALES): the decayed counts of all keys together."""
        total = self.tracker.total[0]
        decayed: Floats = total["decayed"] * np.exp(-max(self.now - total["last"], 0) * DECAYS)
        return decayed

    @property
    def stream_distinct(self) -> Floats:
        """(1): `distinct` of all keys together."""
        return self._distinct(self.tracker.total, np.zeros(1, np.int64))

    @cached_property
    def per_count(self) -> Floats:
        """(SCALES): the steady rate that each unit of a decayed count stands for, given the stream's age."""
        grain = (
            1e-9 if self.tracker.totals.step else self.grain
        )  # a row of totals is counted as if spread over its step
        rate: Floats = np.expm1(-grain * DECAYS) / np.expm1(-self.elapsed * DECAYS) / grain
        return rate

    def pace(self, start: float, stop: float) -> tuple[float, Floats]:
        """The activity time between two times, and the mean of each seasonal profile in it."""
        exposure = np.maximum(self._exposure_from(start, np.array([stop - start]))[:, 0], 1e-9)
        return float(exposure[0]), exposure / exposure[0]

    def exposure(self, seconds: Floats) -> Floats:
        """(profiles, distances): the activity time until so many seconds later, weighted by each seasonal profile."""
        return np.maximum(self._exposure_from(self.at, seconds), 1e-9)

    def past_exposure(self) -> Floats:
        """(profiles, HISTORY): the same in each of the last horizons, oldest first."""
        horizon = self.tracker.horizon
        until = self._exposure_from(self.at - HISTORY * horizon, horizon * np.arange(HISTORY + 1.0))
        return np.maximum(until[:, 1:] - until[:, :-1], 1e-9)

    def ahead(self, seconds: float) -> Span:
        duration, seasonal = self.pace(self.at, self.at + seconds)
        return Span(duration, seasonal, self.hawkes.from_groups(duration))

    def _exposure_from(self, start: float, seconds: Floats) -> Floats:
        return activity_until(self._seasonality.profile_clocks, start, seconds)

    def _distinct(self, rows: Records, slots: Ints) -> Floats:
        idle = np.maximum(self.now - rows["last"][slots], 0)
        distinct: Floats = rows["distinct"][slots] * np.exp(-idle * DECAYS[LONG])
        return distinct


@kernel
def _read(rows: Records, slots: Ints, now: float) -> tuple[Floats, Floats, Floats, Floats, Ints]:
    decayed = np.zeros((len(slots), SCALES))
    total = np.zeros(len(slots))
    age = np.zeros(len(slots))
    idle = np.zeros(len(slots))
    profile = np.zeros(len(slots), np.int64)
    for key in range(len(slots)):
        if slots[key] >= 0:
            row = rows[slots[key]]
            idle[key] = max(now - row.last, 0.0)
            for s in range(SCALES):
                decayed[key, s] = row.decayed[s] * fade(idle[key] * DECAYS[s])
            total[key] = row.count
            age[key] = max(now - row.born, 0.0)
            profile[key] = row.profile
    return decayed, total, age, idle, profile
