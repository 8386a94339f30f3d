"""The sufficient statistics of each key, and the one loop that every event goes through: O(time scales) an event."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamhawkes._numba.compiling import Floats, Hashes, Ints, Records, fade, inline, kernel, lean_kernel, prefetch
from streamhawkes._numba.hashing import MISSING, scramble
from streamhawkes.tracking.clock import DAY, WEEK, Clock, hour_on, local_hours, place_of_day

MEMORIES = 4.0 ** np.arange(-3, 5)  # of the decayed counts, in horizons of activity time: 1/64 to 256
DECAYS, SCALES = 1 / MEMORIES, len(MEMORIES)
LONG = SCALES - 2  # the memory that tells what is usual: 64 horizons
TICKS = 8  # a horizon's parts, which `recent` slides by
HISTORY = 24  # past horizons kept
WEEKS = 8  # of hourly counts
FULL = 2**32 - 1  # where a 32-bit count stops

# `distinct` counts a key's distinct users: its events, with each user counted once a horizon.
KEY = np.dtype(
    [
        ("decayed", "f8", SCALES),  # events, as of `last`, with the key's own seasonal profile divided out
        ("distinct", "f8"),  # likewise, in the long memory
        ("last", "f8"),  # the activity time of the newest event
        ("born", "f8"),  # and of the oldest
        ("count", "i8"),
        ("tick", "i8"),  # of the newest event; the three rings end there
        ("profile", "i4"),  # the column of its own seasonal profile and hourly counts, or 0
        ("recent", "u4", TICKS + 1),
        ("recent_distinct", "u4", TICKS + 1),
        ("history", "u4", HISTORY + 1),
        ("since", "f8"),  # the oldest event, in epoch seconds
    ],
    align=True,
)
_TICK_BITS = np.uint64(2**24 - 1)
AHEAD = 6  # events by which a key's row is fetched early
TOGETHER = 1 / 256  # horizons within which the stream's total takes events as simultaneous, to spare their decay


class Grid(NamedTuple):
    """Tick n ends at `origin` + n·`step` seconds, inclusive. The origin is an event, so daily rows end a tick."""

    origin: float
    step: float


class Hours(NamedTuple):
    """Distinct users by hour of the last weeks, in a ring. Column 0 is the whole stream, the rest busy keys."""

    distinct: NDArray[np.uint32]  # (hours, columns)
    day: Ints  # (1): the newest day in the ring
    seasonal: Floats  # (WEEK, columns): the rate at each hour of the week, relative to the clock
    daily: Floats  # (days, the first columns): likewise, on each of the clock's days


class Moment(NamedTuple):
    """What all events of one hour and tick share. Places are unsigned, which spares numba's test for a negative one."""

    hour: int
    tick: int
    start: float  # the activity time at which the hour begins
    speed: float  # and the activity in it
    in_week: np.uint64
    in_days: np.uint64
    in_hours: int  # the hour's place in the ring of `Hours`, or -1 if that has moved on
    in_recent: np.uint64
    in_history: np.uint64


_NEVER = Moment(-(2**62), 0, 0.0, 0.0, np.uint64(0), np.uint64(0), -1, np.uint64(0), np.uint64(0))


@kernel
def count_distinct(seen: Hashes, grid: Grid, time: Floats, key: Hashes, user: Hashes, weight: Ints) -> Ints:
    """0 for a row whose user was counted for its key within a horizon, 1 if not, and its weight if it has no user.

    `seen` is a cache of (key, user) fingerprints, each with its tick in the low 24 bits. A collision forgets one.
    """
    last = np.uint64(len(seen) - 1)
    distinct = np.empty(len(time), np.int64)
    pairs = np.empty(len(time), np.uint64)
    entries = np.empty(len(time), np.uint64)
    for n in range(len(time)):
        pairs[n] = _fingerprint(key[n], user[n])
        entries[n] = pairs[n] & ~_TICK_BITS | np.uint64(tick_of(grid, time[n])) & _TICK_BITS
    for n in range(len(time)):
        if user[n] == MISSING:
            distinct[n] = weight[n]
            continue
        prefetch(seen, pairs[np.uint64(min(n + 8 * AHEAD, len(time) - 1))] & last)
        before = seen[pairs[n] & last]
        distinct[n] = is_new = abs(np.int64(entries[n] - before)) >= TICKS
        seen[pairs[n] & last] = entries[n] if is_new else before
    return distinct


@kernel
def forget_user(seen: Hashes, keys: Hashes, user: np.uint64) -> None:
    """Clear a user's fingerprints for these keys from the cache of `count_distinct`."""
    for key in keys:
        pair = _fingerprint(key, user)
        place = pair & np.uint64(len(seen) - 1)
        if (seen[place] ^ pair) <= _TICK_BITS:
            seen[place] = 0


@lean_kernel
def accumulate(
    rows: Records, total: Records, hours: Hours, clock: Clock, grid: Grid, decays: Floats, gains: Floats,
    slots: Ints, time: Floats, weight: Ints, distinct: Ints, activity: Floats,
) -> None:  # fmt: skip
    """Add each event to its key's row, to the stream's `total` and to its hour, and write its time to `activity`.

    `decays` are `DECAYS`. A loop over an argument vectorises, where one of a known length is only unrolled.
    `gains` (SCALES) are what an event adds to each decayed count: 1, or less if it is spread over the time before it.
    """
    moment = _NEVER  # a second call of `_moment` might round differently, and results would depend on the batches
    for n in range(len(slots)):
        prefetch(rows, slots[min(n + AHEAD, len(slots) - 1)])
        row = rows[np.uint64(slots[n])]
        wall = local_hours(clock, time[n])
        tick = tick_of(grid, time[n])
        if tick != moment.tick or not moment.hour <= wall < moment.hour + 1:
            moment = _moment(hours, clock, int(np.floor(wall)), tick)
        activity[n] = now = moment.start + (wall - moment.hour) * moment.speed
        if row.count == 0 or time[n] < row.since:
            _begin(row, time[n], now, tick)
        column = np.uint32(row.profile)
        seasonal = hours.seasonal[moment.in_week, column]
        seasonal *= hours.daily[moment.in_days, column if column < hours.daily.shape[1] else np.uint32(0)]
        _add_decayed(row, now, weight[n], distinct[n], seasonal, decays, gains)
        _add_recent(row, moment, weight[n], distinct[n])
        row.count += weight[n]
        if abs(now - total[0].last) < TOGETHER:
            for s in range(SCALES):
                total[0].decayed[s] += weight[n] * gains[s]
            total[0].distinct += distinct[n]
        else:
            _add_decayed(total[0], now, weight[n], distinct[n], 1.0, decays, gains)
        if moment.in_hours >= 0:
            hourly = hours.distinct[moment.in_hours]
            hourly[column] = min(hourly[column] + distinct[n] * (column > 0), FULL)
            hourly[0] = min(hourly[0] + distinct[n], FULL)


@kernel
def merge_rows(rows: Records, lost: int, survivor: int) -> None:
    """Move all counts from one row to another."""
    source, row = rows[lost], rows[survivor]
    for s in range(SCALES):
        kept, added = fades(source.last - row.last, DECAYS[s])
        row.decayed[s] = row.decayed[s] * kept + source.decayed[s] * added
        source.decayed[s] = 0
    kept, added = fades(source.last - row.last, DECAYS[LONG])
    row.distinct = row.distinct * kept + source.distinct * added
    tick = max(row.tick, source.tick)
    for each in (row, source):
        _move_rings(each, tick, np.uint64(tick % (TICKS + 1)), np.uint64(horizon_of(tick) % (HISTORY + 1)))
    _move_counts(source.recent, row.recent)
    _move_counts(source.recent_distinct, row.recent_distinct)
    _move_counts(source.history, row.history)
    row.last = max(row.last, source.last)
    row.born = min(row.born, source.born)
    row.since = min(row.since, source.since)
    row.count += source.count
    source.count = source.distinct = 0


@inline
def _move_counts(source: NDArray[np.uint32], target: NDArray[np.uint32]) -> None:
    for place in range(len(source)):
        target[place] = min(target[place] + source[place], FULL)
        source[place] = 0


@inline
def _fingerprint(key: np.uint64, user: np.uint64) -> np.uint64:
    return scramble(key + scramble(user))


@inline
def tick_of(grid: Grid, time: float) -> int:
    return int(np.ceil((time - grid.origin) / grid.step - 1e-6))  # the slack keeps a rounded end in its tick


@inline
def horizon_of(tick: int) -> int:
    return (tick + TICKS - 1) // TICKS


@inline
def _moment(hours: Hours, clock: Clock, hour: int, tick: int) -> Moment:
    start, speed = hour_on(clock, hour)
    in_hours = hour % len(hours.distinct) if _open_day(hours, hour // DAY) else -1
    in_recent, in_history = np.uint64(tick % (TICKS + 1)), np.uint64(horizon_of(tick) % (HISTORY + 1))
    in_week, in_days = np.uint64(hour % WEEK), np.uint64(place_of_day(clock, hour))
    return Moment(hour, tick, start, speed, in_week, in_days, in_hours, in_recent, in_history)


@inline
def _begin(row: Any, time: float, now: float, tick: int) -> None:
    """Note the oldest event of a key."""
    if row.count == 0:
        row.last, row.tick = now, tick
    row.since = time
    row.born = min(now, row.last)


@inline
def fades(gap: float, decay: float) -> tuple[float, float]:
    """What is left of a decayed count, and of an event `gap` after it. A late event has its own decay."""
    left = fade(abs(gap) * decay)
    return (left, 1.0) if gap >= 0 else (1.0, left)


@inline
def _add_decayed(
    row: Any, now: float, events: int, distinct: int, seasonal: float, decays: Floats, gains: Floats
) -> None:
    gap, decayed = now - row.last, row.decayed
    for s in range(len(decays)):
        kept, added = fades(gap, decays[s])
        decayed[s] = decayed[s] * kept + events / seasonal * added * gains[s]
    kept, added = fades(gap, DECAYS[LONG])
    row.distinct = row.distinct * kept + distinct / seasonal * added
    row.last = max(row.last, now)


@inline
def _add_recent(row: Any, moment: Moment, events: int, distinct: int) -> None:
    if moment.tick > row.tick:
        _move_rings(row, moment.tick, moment.in_recent, moment.in_history)
    if row.tick - moment.tick <= TICKS:
        row.recent[moment.in_recent] = min(row.recent[moment.in_recent] + events, FULL)
        row.recent_distinct[moment.in_recent] = min(row.recent_distinct[moment.in_recent] + distinct, FULL)
    if horizon_of(row.tick) - horizon_of(moment.tick) <= HISTORY:
        row.history[moment.in_history] = min(row.history[moment.in_history] + events, FULL)


@inline
def _move_rings(row: Any, tick: int, in_recent: np.uint64, in_history: np.uint64) -> None:
    """Make a row's rings end at a later tick, which has these places in them."""
    for _ in range(min(tick - row.tick, TICKS + 1)):
        row.recent[in_recent] = row.recent_distinct[in_recent] = 0
        in_recent = _before(in_recent, TICKS + 1)
    for _ in range(min(horizon_of(tick) - horizon_of(row.tick), HISTORY + 1)):
        row.history[in_history] = 0
        in_history = _before(in_history, HISTORY + 1)
    row.tick = tick


@inline
def _before(place: np.uint64, size: int) -> np.uint64:
    """The previous place in a ring."""
    return (place or np.uint64(size)) - np.uint64(1)


@inline
def _open_day(hours: Hours, day: int) -> bool:
    """Clear the days of the ring up to `day`, and tell whether the ring still holds it."""
    days = len(hours.distinct) // DAY
    for passed in range(max(hours.day[0] + 1, day + 1 - days), day + 1):
        for hour in range(DAY):
            for column in range(hours.distinct.shape[1]):
                hours.distinct[passed % days * DAY + hour, column] = 0
    hours.day[0] = max(hours.day[0], day)
    return bool(hours.day[0] - day < days)
