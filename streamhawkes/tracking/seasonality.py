"""Rhythms and the calendar: the activity clock of the whole stream, and the busiest keys' own profiles."""

import math
from weakref import proxy
from zoneinfo import ZoneInfo

import numpy as np

from streamhawkes._numba.compiling import Bools, Floats, Ints, Records
from streamhawkes.persistence.saved import Saved
from streamhawkes.tracking.accumulators import DECAYS, MEMORIES, SCALES, WEEKS, Hours
from streamhawkes.tracking.clock import (
    DAY,
    HOUR,
    SLOWEST,
    WEEK,
    Clock,
    activity,
    activity_until,
    clock_of,
    local_hours,
    set_to,
    utc_offset,
)
from streamhawkes.tracking.days import CALENDAR_EVENTS, Days
from streamhawkes.tracking.holidays import country_of
from streamhawkes.tracking.occurrences import Counted
from streamhawkes.tracking.profile import (
    QUIETEST,
    clock_speed,
    gather,
    hours_between,
    recurring,
    spread_totals,
    weekly_profile,
)
from streamhawkes.tracking.schedule import Deadline, Stream

PROFILES = 1024  # the keys whose hours are counted, so that they can have a profile of their own
PROFILE_EVENTS = 20  # that such a key has in its longest memory
GAP = 200, 20_000  # the least and most events between updates: an eighth of all so far, and for totals the least
LONGEST_WAIT = 4 * WEEK * HOUR  # for those events, so that each day is passed on while its hours are still kept
HOURS_AN_EVENT = 4  # hourly counts that may be gone over for each event, so that the work follows the events
OWN_TRUST = 0.5  # from 0 to 1: how well a key's days must agree before it gets a profile of its own
_UNSPREAD = np.ones(SCALES)


class Seasonality(Saved):
    """Learns from the hourly counts each midnight at first, and later once a week."""

    SAVED = ("clock", "hours", "days", "zone", "step_seen", "due_time", "due_events", "profiles_due")

    def __init__(self, tracker: Stream, zone: ZoneInfo, holidays: str | None, start: float) -> None:
        self._tracker: Stream = proxy(tracker)
        self._zone = zone
        self.most_profiles = PROFILES
        self.zone = str(zone)  # that the hourly counts are kept in
        self.step_seen = 0.0  # the step of totals that they are kept for
        steady = clock_of(np.full(WEEK, HOUR / tracker.horizon), utc_offset(zone, start), 0, np.ones(1))
        self.clock = set_to(steady, start, 0.0)
        today = self.day(start)
        counts = np.zeros((WEEKS * WEEK, 1), np.uint32)
        self.hours = Hours(counts, np.array([today]), np.ones((WEEK, 1)), np.ones((1, 1)))
        self.days = Days(tracker.horizon, holidays or country_of(self.zone), today)
        self._list_profiles()
        self.profiles_due = 0  # the events after which the keys' own profiles are learned again
        self._schedule(start, 0)

    @property
    def first_day(self) -> int:
        """The first whole one."""
        return self.day(self._tracker.start) + 1

    @property
    def sharp(self) -> Bools:
        """The profiles that are so marked that the Hawkes model would take their peaks for cascades."""
        sharp: Bools = self.hours.seasonal.std(0) > 1
        return sharp

    def day(self, time: float) -> int:
        """Since 1970, on the wall clock."""
        return math.floor(local_hours(self.clock, time) / DAY)

    def midnight(self, day: int) -> float:
        """The last moment before a day, in epoch seconds."""
        return day * DAY * HOUR - self.clock.utc_offset + 1e-3

    def deadlines(self) -> list[Deadline]:
        return [Deadline(self.due_time, self.due_events), Deadline(self.due_time + LONGEST_WAIT, 0)]

    def observe(self, counted: Counted) -> None:
        """The counters' own loop fills the hourly counts."""

    def step(self, coming: float) -> None:
        """Learn from the whole days before the `coming` event."""
        tracker = self._tracker
        newest, today = int(self.hours.day[0]), self.day(coming)
        end, days_a_row = min(newest + 1, today), max(tracker.totals.step / (DAY * HOUR), 1.0)
        self.days.extend(self.hours, self.first_day, end, days_a_row)
        has_budget = tracker.events >= self.profiles_due
        if has_budget:
            self._choose_keys(tracker.keys.live, days_a_row)
        hours = np.arange(max(self.first_day, newest + 1 - 7 * WEEKS) * DAY, end * DAY)
        speed = self._learn_week(hours, has_budget) if len(hours) and days_a_row == 1 else np.ones(WEEK)
        self.days.move_to(today)
        self.days.learn(
            max(newest, today - 1), days_a_row
        )  # silent days keep their factors, as they may be a closure's
        self._reset(speed * (HOUR / tracker.horizon), self._offset(coming))
        self._schedule(coming, tracker.events)

    def slow_down(self, days: Ints, shares: Floats) -> None:
        """These days of the last weeks had only these `shares` of the activity that was expected."""
        self.days.move_to(max(int(days[-1]), self.day(self._tracker.latest)))
        factors, places = self.days.factors[:, 0], days - self.days.first_day
        factors[places] = np.maximum(factors[places] * shares, SLOWEST)
        self._reset(np.diff(self.clock.passed), self.clock.utc_offset)

    def for_counting(self, time: float) -> tuple[Hours, Floats]:
        """The `hours` and `gains` of `accumulate`. A row of totals at `time` is spread over the step up to it."""
        if not (step := self._tracker.totals.step):
            return self.hours, _UNSPREAD
        exposure = activity_until(self.profile_clocks, time - step, np.array([step]))[:, 0]
        seasonal = np.tile(exposure[self.profile_of] / exposure[0], (WEEK, 1))
        hours = self.hours._replace(seasonal=seasonal, daily=np.ones((len(self.hours.daily), 1)))
        return hours, _gains(exposure[0])

    def follow_zone(self) -> None:
        """Call this once the tracker is restored. Its time zone may have changed."""
        if self.zone != str(self._zone):
            self.zone = str(self._zone)
            self._move_to_offset()
        self._list_profiles()

    def follow_step(self) -> None:
        """Call this before rows are counted, since they may have shown the step of totals."""
        tracker = self._tracker
        if self.step_seen != tracker.totals.step:
            before, after = (_gains(step / tracker.horizon) for step in (self.step_seen, tracker.totals.step))
            for rows in (tracker.keys.live, tracker.total):
                rows["decayed"] *= after / before  # as if the earlier rows had been spread over this step too
            self.step_seen = tracker.totals.step
            self._move_to_offset()

    def _learn_week(self, hours: Ints, with_keys: bool) -> Floats:
        """Returns the clock's speed. What the calendar explains is left out, so a holiday bends no weekday."""
        tracker = self._tracker
        columns = recurring(self.hours.distinct) if with_keys else np.zeros(1, np.int64)
        counts = gather(self.hours.distinct, hours, columns)
        counts = spread_totals(counts, tracker.totals.step / HOUR or hours_between(counts[0]))
        factors = self.days.factors_on(hours[::DAY] // DAY, columns)
        speed = clock_speed(weekly_profile(counts[:1], factors[0].repeat(DAY), hours[0], 0.0)[0])
        if with_keys:
            counts.reshape(len(columns), -1, DAY)[1:] /= factors[1:, :, None]
            own = np.maximum(weekly_profile(counts[1:], counts[0], hours[0], OWN_TRUST), QUIETEST)
            self.hours.seasonal[:, columns[1:]] = own.T / (own @ speed / WEEK)
            work = counts.size + self.hours.distinct.size // 8
            self.profiles_due = tracker.events + min(work // HOURS_AN_EVENT, tracker.events // 2)
        return speed

    def _reset(self, speed: Floats, offset: float) -> None:
        """Take up a new speed, offset and factors. The activity time of the newest event stays as it is."""
        latest, daily = self._tracker.latest, self.days.factors.copy()
        clock = clock_of(speed, offset, self.days.first_day, self.days.factors[:, 0].copy())
        self.clock = set_to(clock, latest, activity(self.clock, latest))
        daily[:, 0] = 1
        self.hours = self.hours._replace(daily=daily)
        self._list_profiles()

    def _list_profiles(self) -> None:
        """Most busy keys have no rhythm of their own, so readers get a short list: a flat profile, then the others."""
        clock, (_, _, seasonal, daily) = self.clock, self.hours
        has_own = np.ptp(seasonal, 0) > 0
        has_own[: daily.shape[1]] |= np.ptp(daily, 0) > 0
        columns = np.r_[0, np.flatnonzero(has_own)]
        speeds = np.diff(clock.passed)[:, None] * seasonal.take(columns, 1)
        factors = clock.factors[:, None] * daily.take(columns * (columns < daily.shape[1]), 1)
        self.profile_clocks: Clock = clock_of(speeds, clock.utc_offset, clock.first_day, factors)
        self.profile_of: Ints = has_own.cumsum() * has_own  # by column of the hourly counts

    def _offset(self, time: float) -> float:
        """From UTC. Rows of daily or longer totals are evenly spaced, so the clocks never change for them."""
        return self.clock.utc_offset if self.step_seen >= DAY * HOUR else utc_offset(self._zone, time)

    def _move_to_offset(self) -> None:
        """A row of daily or longer totals is made to end the day of its date, whatever hour it is stamped with."""
        tracker = self._tracker
        offset = utc_offset(self._zone, tracker.latest)
        if self.step_seen >= DAY * HOUR:
            offset += DAY * HOUR - (tracker.latest + offset) % (DAY * HOUR)
        shift = round((offset - self.clock.utc_offset) / HOUR)
        self.hours = self.hours._replace(seasonal=np.roll(self.hours.seasonal, shift, 0))
        self._reset(np.roll(np.diff(self.clock.passed), shift), offset)
        today = self.day(tracker.latest)
        counts = np.roll(self.hours.distinct, shift, 0)
        to_come = np.arange(math.floor(local_hours(self.clock, tracker.latest)) + 1, (today + 1) * DAY)
        counts[to_come % len(counts)] = 0
        self.hours = self.hours._replace(distinct=counts, day=np.array([today]))
        self._schedule(tracker.latest, tracker.events)

    def _choose_keys(self, rows: Records, days_a_row: float) -> None:
        """Give the busiest keys a column each. Those that had one keep its counts."""
        tracker = self._tracker
        decayed = rows["decayed"][:, -1] * np.exp(-(tracker.activity(tracker.latest) - rows["last"]) * DECAYS[-1])
        busy = np.flatnonzero((decayed >= PROFILE_EVENTS) | (rows["profile"] > 0))
        age = (tracker.latest - tracker.start) / tracker.horizon + 1
        a_day = decayed[busy] / (-MEMORIES[-1] * np.expm1(-age * DECAYS[-1])) * (DAY * HOUR / tracker.horizon)
        all_year = np.r_[0, self.days.mean_counts[1:], 0].take(rows["profile"][busy], mode="clip")  # out of season
        a_day = np.maximum(a_day, all_year)
        busy = busy[np.argsort(-a_day, kind="stable")[: self.most_profiles]]
        columns = np.r_[0, rows["profile"][busy]].astype(np.int64)
        counts = self.hours.distinct.take(columns, 1)
        counts[:, 1:] *= columns[1:] > 0
        self.hours = self.hours._replace(distinct=counts, seasonal=np.ones((WEEK, len(columns))))
        self.days.keep(columns[: 1 + np.count_nonzero(a_day * days_a_row >= CALENDAR_EVENTS)])
        rows["profile"] = 0
        rows["profile"][busy] = np.arange(1, len(columns))

    def _schedule(self, time: float, events: int) -> None:
        """The next update is at a midnight, or sooner if the clocks change."""
        wait = min(max((self.day(time) - self.first_day) // 4, 0), 6)
        self.due_time = self.midnight(self.day(time) + 1 + wait)
        self.due_events = events + (GAP[0] if self.step_seen else min(max(events // 8, GAP[0]), GAP[1]))
        if self._offset(self.due_time) != self.clock.utc_offset:
            hours = np.arange(time // HOUR + 1, self.due_time / HOUR + 1) * HOUR
            self.due_time = float(next(hour for hour in hours if self._offset(hour) != self.clock.utc_offset))
            self.due_events = events


def _gains(duration: float) -> Floats:
    """What is left in each decayed count of an event that was spread evenly over `duration`, in activity time."""
    return -np.expm1(-duration * DECAYS) * MEMORIES / duration if duration else _UNSPREAD
