"""The daily and weekly rhythm: the activity clock of the whole stream, and the busiest keys' own profiles."""

import math
from weakref import proxy
from zoneinfo import ZoneInfo

import numpy as np
from numpy.typing import NDArray

from streamhawkes._numba.compiling import Bools, Floats, Ints, Records, kernel
from streamhawkes.persistence.saved import Saved
from streamhawkes.tracking.accumulators import DECAYS, Hours
from streamhawkes.tracking.clock import DAY, HOUR, WEEK, activity, local_hours, reset, utc_offset
from streamhawkes.tracking.occurrences import Counted
from streamhawkes.tracking.profile import weekly_profile
from streamhawkes.tracking.schedule import Deadline, Stream

WEEKS = 8  # of hourly counts
PROFILES = 1024  # the keys whose hours are counted, so that they can have a profile of their own
PROFILE_EVENTS = 20  # that such a key has in its longest memory
FEWEST_EVENTS = 200  # between updates
HOURS_AN_EVENT = 8  # hourly counts that may be gone over for each event, so that the work follows the events
FEWEST_DAYS = 2  # on which a key must have events before a profile is sought for it
FASTEST = 8.0  # the clock's top speed; a key that peaks more sharply has its own profile for that
SLOWEST = 0.01  # no hour is ruled out
OWN_TRUST = 0.5  # from 0 to 1: how well a key's days must agree before it gets a profile of its own
QUIETEST = 0.1  # the lowest value of a key's own profile, which its events are divided by


class Seasonality(Saved):
    """Learns from the hourly counts each midnight at first, and later once a week."""

    SAVED = ("clock", "hours", "zone", "due_time", "due_events", "profiles_due")

    def __init__(self, tracker: Stream, zone: ZoneInfo, start: float) -> None:
        self._tracker = proxy(tracker)
        self._zone = zone
        self.zone = str(zone)  # that the hourly counts are kept in
        self.clock = reset(None, np.ones(WEEK), tracker.horizon, start, utc_offset(zone, start))
        today = self._day(start)
        self.hours = Hours(np.zeros((WEEKS * WEEK, 1), np.uint32), np.array([today]), np.ones((WEEK, 1)))
        self._list_profiles()
        self.profiles_due = 0  # the events after which the keys' own profiles are learned again
        self._schedule(start, 0)

    def deadlines(self) -> list[Deadline]:
        return [Deadline(self.due_time, self.due_events)]

    def observe(self, counted: Counted) -> None:
        """The counters' own loop fills the hourly counts."""

    def step(self, coming: float) -> None:
        """Learn from the whole days before the `coming` event."""
        tracker = self._tracker
        end = int(self.hours.day[0]) + 1
        hours = np.arange(max(self._first_day(), end - 7 * WEEKS) * DAY, min(end, self._day(coming)) * DAY)
        has_budget = tracker.events >= self.profiles_due
        if has_budget:
            self._choose_keys(tracker.keys.live, activity(self.clock, tracker.latest))
        speed = np.ones(WEEK)
        if len(hours):
            columns = _recurring(self.hours.distinct) if has_budget else np.zeros(1, np.int64)
            counts = _spread_totals(_gather(self.hours.distinct, hours, columns))
            speed = _speed(weekly_profile(counts[:1], np.ones(counts.shape[1]), hours[0], 0.0)[0])
            if has_budget:
                own = np.maximum(weekly_profile(counts[1:], counts[0], hours[0], OWN_TRUST), QUIETEST)
                self.hours.seasonal[:, columns[1:]] = own.T / (own @ speed / WEEK)
                work = counts.size + self.hours.distinct.size // 8
                self.profiles_due = tracker.events + min(work // HOURS_AN_EVENT, tracker.events // 2)
        if has_budget:
            self._list_profiles()
        self.clock = reset(self.clock, speed, tracker.horizon, tracker.latest, utc_offset(self._zone, coming))
        self._schedule(coming, tracker.events)

    def follow_zone(self) -> None:
        """Call this once the tracker is restored. Its time zone may have changed."""
        if self.zone != str(self._zone):
            self._move_to_zone()
        self._list_profiles()

    def _list_profiles(self) -> None:
        """Most busy keys have no rhythm of their own, so readers get a short list: a flat profile, then the others."""
        has_own = np.ptp(self.hours.seasonal, 0) > 0
        self.profiles: Floats = np.c_[np.ones(WEEK), self.hours.seasonal[:, has_own]]  # (WEEK, profiles)
        self.profile_of: Ints = has_own.cumsum() * has_own  # by column of the hourly counts

    def _move_to_zone(self) -> None:
        tracker = self._tracker
        offset = utc_offset(self._zone, tracker.latest)
        shift = round((offset - self.clock.utc_offset) / HOUR)
        speed = np.roll(np.diff(self.clock.passed), shift) * (tracker.horizon / HOUR)
        self.clock = reset(self.clock, speed, tracker.horizon, tracker.latest, offset)
        today = self._day(tracker.latest)
        counts = np.roll(self.hours.distinct, shift, 0)
        to_come = np.arange(math.floor(local_hours(self.clock, tracker.latest)) + 1, (today + 1) * DAY)
        counts[to_come % len(counts)] = 0
        self.hours = Hours(counts, np.array([today]), np.roll(self.hours.seasonal, shift, 0))
        self.zone = str(self._zone)
        self._schedule(tracker.latest, tracker.events)

    @property
    def sharp(self) -> Bools:
        """The profiles that are so marked that the Hawkes model would take their peaks for cascades."""
        sharp: Bools = self.hours.seasonal.std(0) > 1
        return sharp

    def _choose_keys(self, rows: Records, now: float) -> None:
        """Give the busiest keys a column each. Those that had one keep its counts."""
        decayed = rows["decayed"][:, -1] * np.exp(-(now - rows["last"]) * DECAYS[-1])
        busy = np.flatnonzero((decayed >= PROFILE_EVENTS) | (rows["profile"] > 0))
        busy = busy[np.argsort(-decayed[busy], kind="stable")[:PROFILES]]
        columns = np.r_[0, rows["profile"][busy]]
        counts = self.hours.distinct.take(np.asarray(columns, np.int64), 1)
        counts[:, 1:] *= columns[1:] > 0
        self.hours = Hours(counts, self.hours.day, np.ones((WEEK, len(columns))))
        rows["profile"] = 0
        rows["profile"][busy] = np.arange(1, len(columns))

    def _first_day(self) -> int:
        """The first whole one."""
        return self._day(self._tracker.start) + 1

    def _day(self, time: float) -> int:
        return math.floor(local_hours(self.clock, time) / DAY)

    def _schedule(self, time: float, events: int) -> None:
        """The next update is at a midnight, or sooner if the clocks change."""
        wait = min(max((self._day(time) - self._first_day()) // 4, 0), 6)
        self.due_time = (self._day(time) + 1 + wait) * DAY * HOUR - self.clock.utc_offset + 1e-3
        self.due_events = events + FEWEST_EVENTS
        if utc_offset(self._zone, self.due_time) != self.clock.utc_offset:
            hours = np.arange(time // HOUR + 1, self.due_time / HOUR + 1) * HOUR
            change = next(hour for hour in hours if utc_offset(self._zone, hour) != self.clock.utc_offset)
            self.due_time = float(change)
            self.due_events = events


@kernel
def _recurring(counts: NDArray[np.uint32]) -> Ints:
    """Column 0 of the hourly counts, and the others that have events on enough days to show a rhythm."""
    days = np.zeros(counts.shape[1], np.int64)
    days[0] = FEWEST_DAYS
    today = np.empty(counts.shape[1], np.uint32)
    for day in range(len(counts) // DAY):
        today[:] = 0
        for hour in range(day * DAY, (day + 1) * DAY):
            for column in range(len(today)):
                today[column] |= counts[hour, column]
        for column in range(len(today)):
            days[column] += today[column] > 0
    return np.flatnonzero(days >= FEWEST_DAYS)


def _gather(ring: NDArray[np.uint32], hours: Ints, columns: Ints) -> Floats:
    """(columns, hours)"""
    return ring.take(columns, 1).take(hours % len(ring), 0).T.astype(float, order="C")


def _spread_totals(counts: Floats) -> Floats:
    """Counts that come only every so many hours, such as daily totals, shared among the hours up to each."""
    stamps = np.flatnonzero(counts[0])
    gaps = np.diff(stamps)
    if len(gaps) < 3 or (gap := int(np.median(gaps))) == 1 or np.mean(gaps == gap) < 0.7:
        return counts
    widths = np.r_[stamps[0] + 1, gaps]
    return np.ascontiguousarray((counts[:, stamps] / np.maximum(widths, gap)).repeat(widths, axis=1))


def _speed(profile: Floats) -> Floats:
    """The profile with a mean of 1 and no hour faster than the clock may go."""
    profile = np.maximum(profile, SLOWEST)
    speed: Floats = np.minimum(profile / profile.mean(), FASTEST)
    return speed + (FASTEST - speed) * float((1 - speed.mean()) / (FASTEST - speed.mean()))
