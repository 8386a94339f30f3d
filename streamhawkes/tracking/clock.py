"""Activity time: a clock that runs faster at busy hours and on busy weekdays. On average it counts horizons."""

from datetime import datetime
from typing import NamedTuple
from zoneinfo import ZoneInfo

import numpy as np

from streamhawkes._numba.compiling import Floats, inline, kernel

HOUR, DAY, WEEK = 3600.0, 24, 168  # seconds in an hour; hours in a day and in a week


class Clock(NamedTuple):
    passed: Floats  # (WEEK + 1): the activity from the start of a week until each of its hours
    utc_offset: float  # seconds
    zero: float  # what is subtracted, so that activity time does not jump when the clock is reset


def reset(clock: Clock | None, speed: Floats, horizon: float, time: float, offset: float) -> Clock:
    """A clock with `speed` at each hour of the week that reads, at `time`, what the old one does; a first reads 0."""
    new = Clock(np.r_[0, np.cumsum(speed)] * (HOUR / horizon), offset, 0.0)
    return new._replace(zero=activity(new, time) - (activity(clock, time) if clock else 0))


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
def hour_on(clock: Clock, hour: int) -> tuple[float, float]:
    """The activity time at the start of an hour since 1970, and the activity in it."""
    before, after = clock.passed[hour % WEEK], clock.passed[hour % WEEK + 1]
    return hour // WEEK * clock.passed[WEEK] - clock.zero + before, after - before


@kernel
def activities(clock: Clock, times: Floats) -> Floats:
    result = np.empty(len(times))
    for n in range(len(times)):
        result[n] = activity(clock, times[n])
    return result


@kernel
def activity_by_hour(clock: Clock, start: float, stop: float) -> Floats:
    """(WEEK): the activity between two times that falls in each hour of the week."""
    first, last = local_hours(clock, start), local_hours(clock, stop)
    result = np.empty(WEEK)
    for hour in range(WEEK):
        result[hour] = (_visits(last - hour) - _visits(first - hour)) * (clock.passed[hour + 1] - clock.passed[hour])
    return result


@kernel
def activity_until(clock: Clock, start: float, seconds: Floats) -> Floats:
    """(distances, WEEK): `activity_by_hour` from `start` until so many seconds later."""
    result = np.empty((len(seconds), WEEK))
    for n in range(len(seconds)):
        by_hour = activity_by_hour(clock, start, start + seconds[n])
        for hour in range(WEEK):
            result[n, hour] = by_hour[hour]
    return result


@inline
def _visits(hours: float) -> float:
    """How much of `hours` lies in the first hour of a week."""
    weeks = np.floor(hours / WEEK)
    return float(weeks + min(hours - weeks * WEEK, 1.0))
