"""Activity time: a clock that runs faster at busy hours and on busy days. On average it counts horizons."""

from datetime import datetime
from typing import NamedTuple
from zoneinfo import ZoneInfo

import numpy as np

from streamhawkes._numba.compiling import Floats, inline, kernel

HOUR, DAY, WEEK = 3600.0, 24, 168  # seconds in an hour; hours in a day and in a week
SLOWEST = 0.01  # the least speed of an hour, and the least factor of a day: no time is ruled out


class Clock(NamedTuple):
    """An hour's speed is that of its hour of the week, times its day's factor.

    The clocks of keys' profiles are kept together, with a last axis on each array.
    """

    passed: Floats  # (WEEK + 1): the activity from the start of an ordinary week until each of its hours
    utc_offset: float  # seconds
    zero: float  # what is subtracted, so that activity time does not jump when the clock is reset
    first_day: int  # of `factors`, since 1970
    factors: Floats  # (days). The first and the last are 1, and stand for all days beyond them
    leads: Floats  # (days): the activity that the factors have added by the start of each day


def clock_of(speed: Floats, offset: float, first_day: int, factors: Floats) -> Clock:
    """`speed` (WEEK) is the activity in each hour of an ordinary week."""
    passed = np.concatenate([np.zeros_like(speed[:1]), speed.cumsum(0)])
    added = (factors - 1) * np.diff(passed[::DAY], axis=0)[(first_day + np.arange(len(factors))) % 7]
    return Clock(passed, offset, 0.0, first_day, np.ascontiguousarray(factors), added.cumsum(0) - added)


def set_to(clock: Clock, time: float, reading: float) -> Clock:
    """The same clock, but it has this `reading` at `time`."""
    return clock._replace(zero=clock.zero + activity(clock, time) - reading)


def utc_offset(zone: ZoneInfo, time: float) -> float:
    offset = datetime.fromtimestamp(max(time, 0), zone).utcoffset()
    return offset.total_seconds() if offset else 0.0


@inline
def local_hours(clock: Clock, time: float) -> float:
    """Hours since 1970 on the wall clock. A total stamped on the hour falls in the hour that it ends."""
    return (time + clock.utc_offset - 1e-3) / HOUR


@inline
def activity(clock: Clock, time: float) -> float:
    hours = local_hours(clock, time)
    whole = int(np.floor(hours))
    start, speed = hour_on(clock, whole)
    return start + (hours - whole) * speed


@inline
def place_of_day(clock: Clock, hour: int) -> int:
    """Where in `factors` the day of an hour since 1970 is."""
    return min(max(hour // DAY - clock.first_day, 0), len(clock.factors) - 1)


@inline
def hour_on(clock: Clock, hour: int) -> tuple[float, float]:
    """The activity time at the start of an hour since 1970, and the activity in it."""
    passed, place, day = clock.passed, hour % WEEK, place_of_day(clock, hour)
    midnight, factor = passed[place - place % DAY], clock.factors[day]
    day_start = hour // WEEK * passed[WEEK] - clock.zero + midnight + clock.leads[day]
    return day_start + factor * (passed[place] - midnight), factor * (passed[place + 1] - passed[place])


@kernel
def activities(clock: Clock, times: Floats) -> Floats:
    result = np.empty(len(times))
    for n in range(len(times)):
        result[n] = activity(clock, times[n])
    return result


@kernel
def activity_until(clocks: Clock, start: float, seconds: Floats) -> Floats:
    """(clocks, distances): the activity on each of several clocks, from `start` until so many seconds later."""
    passed, first_week = clocks.passed, int(np.floor(local_hours(clocks, start))) // WEEK
    readings = np.empty((len(seconds) + 1, passed.shape[1]))
    for n in range(len(readings)):
        hours = local_hours(clocks, start + (seconds[n - 1] if n else 0.0))
        hour = int(np.floor(hours))
        weeks, place, day = hour // WEEK - first_week, hour % WEEK, place_of_day(clocks, hour)
        for each in range(passed.shape[1]):
            midnight, before = passed[place - place % DAY, each], passed[place, each]
            today = before - midnight + (hours - hour) * (passed[place + 1, each] - before)
            day_start = weeks * passed[WEEK, each] + midnight + clocks.leads[day, each]
            readings[n, each] = day_start + clocks.factors[day, each] * today
    result = np.empty((passed.shape[1], len(seconds)))
    for each in range(len(result)):
        for n in range(len(seconds)):
            result[each, n] = readings[n + 1, each] - readings[0, each]
    return result
