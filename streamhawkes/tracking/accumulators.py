"""The sufficient statistics of each key, and the one loop that every event goes through: O(time scales) an event."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamhawkes._numba.compiling import Floats, Hashes, Ints, Records, fade, inline, kernel, lean_kernel, prefetch
from streamhawkes._numba.hashing import MISSING, scramble
from streamhawkes.tracking.clock import DAY, WEEK, Clock, hour_on, local_hours

MEMORIES = 4.0 ** np.arange(-3, 5)  # of the decayed counts, in horizons of activity time: 1/64 to 256
DECAYS, SCALES = 1 / MEMORIES, len(MEMORIES)
LONG = SCALES - 2  # the memory that tells what is usual: 64 horizons
TICKS = 8  # a horizon's parts, which `recent` slides by
HISTORY = 24  # past horizons kept
FULL = 2**32 - 1  # where a 32-bit count stops

# A key's *voices* are its events with each user counted once a horizon.
KEY = np.dtype(
    [
        ("decayed", "f8", SCALES),  # events, as of `last`, with the key's own rhythm divided out
        ("voices", "f8"),  # likewise, in the long memory
        ("last", "f8"),  # the activity time of the newest event
        ("born", "f8"),  # and of the oldest
        ("count", "i8"),
        ("tick", "i8"),  # of the newest event; the three rings end there
        ("member", "i4"),  # its row in the model's groups, or -1
        ("regular", "i4"),  # its column in the hourly counts, or 0
        ("recent", "u4", TICKS + 1),
        ("recent_voices", "u4", TICKS + 1),
        ("history", "u4", HISTORY + 1),
        ("own", "f4"),  # α, from the last refresh
        ("background", "f4"),  # the share of its events that no other event caused
        ("clumping", "f4"),  # variance over mean of its count in a horizon, on Ogata's paths
        ("since", "f8"),  # the oldest event, in epoch seconds
    ],
    align=True,
)
AHEAD = 6  # events by which a key's row is fetched early
TOGETHER = 1 / 256  # horizons within which the stream's total takes events as simultaneous, to spare their decay


class Grid(NamedTuple):
    """Tick n ends at `origin` + n·`step` seconds, inclusive. The origin is an event, so daily rows end a tick."""

    origin: float
    step: float


class Groups(NamedTuple):
    """The cooperative groups' decayed counts, G."""

    of_member: Ints
    decay: Floats
    decayed: Floats
    last: Floats  # the activity time of each `decayed`


class Hours(NamedTuple):
    """Voices by hour of the last weeks, in a ring. Column 0 is the whole stream and the others are its regulars."""

    voices: NDArray[np.uint32]  # (hours, columns)
    day: Ints  # (1): the newest day in the ring
    rhythm: Floats  # (WEEK, columns): the rate at each hour of the week, relative to the clock


class Moment(NamedTuple):
    """What all events of one hour and tick share. Places are unsigned, which spares numba's test for a negative one."""

    hour: int
    tick: int
    start: float  # the activity time at which the hour begins
    speed: float  # and the activity in it
    in_week: np.uint64
    in_hours: int  # the hour's place in the ring of `Hours`, or -1 if that has moved on
    in_recent: np.uint64
    in_history: np.uint64


@kernel
def count_voices(heard: Hashes, grid: Grid, time: Floats, key: Hashes, user: Hashes, weight: Ints) -> Ints:
    """Each row's voices: 0 if its user was counted for this key within a horizon, 1 if not, its weight without a user.

    `heard` is a cache of (key, user) fingerprints, each with its tick in the low 24 bits. A collision forgets one.
    """
    voices, ticks = np.empty(len(time), np.int64), np.uint64(2**24 - 1)
    pairs, last = np.empty(len(time), np.uint64), np.uint64(len(heard) - 1)
    entries = np.empty(len(time), np.uint64)
    for n in range(len(time)):
        pairs[n] = scramble(key[n] + scramble(user[n]))
        entries[n] = pairs[n] & ~ticks | np.uint64(tick_of(grid, time[n])) & ticks
    for n in range(len(time)):
        if user[n] == MISSING:
            voices[n] = weight[n]
            continue
        prefetch(heard, pairs[np.uint64(min(n + 8 * AHEAD, len(time) - 1))] & last)
        before = heard[pairs[n] & last]
        voices[n] = is_new = abs(np.int64(entries[n] - before)) >= TICKS
        heard[pairs[n] & last] = entries[n] if is_new else before
    return voices


@lean_kernel
def accumulate(
    rows: Records, total: Records, groups: Groups, hours: Hours, clock: Clock, grid: Grid, decays: Floats,
    slots: Ints, time: Floats, weight: Ints, voices: Ints,
) -> None:  # fmt: skip
    """Add each event to its key's row, to the stream's `total`, to its group, and to its hour.

    `decays` are `DECAYS`. A loop over an argument vectorises, where one of a known length is only unrolled.
    """
    moment = _moment(hours, clock, int(np.floor(local_hours(clock, time[0]))), tick_of(grid, time[0]))
    for n in range(len(slots)):
        prefetch(rows, slots[min(n + AHEAD, len(slots) - 1)])
        row, wall, tick = rows[np.uint64(slots[n])], local_hours(clock, time[n]), tick_of(grid, time[n])
        if tick != moment.tick or not moment.hour <= wall < moment.hour + 1:
            moment = _moment(hours, clock, int(np.floor(wall)), tick)
        now = moment.start + (wall - moment.hour) * moment.speed
        if row.count == 0 or time[n] < row.since:
            _begin(row, time[n], now, tick)
        _add_decayed(row, now, weight[n], voices[n], hours.rhythm[moment.in_week, np.uint32(row.regular)], decays)
        _add_recent(row, moment, weight[n], voices[n])
        row.count += weight[n]
        if abs(now - total[0].last) < TOGETHER:
            for s in range(SCALES):
                total[0].decayed[s] += weight[n]
            total[0].voices += voices[n]
        else:
            _add_decayed(total[0], now, weight[n], voices[n], 1.0, decays)
        if row.member >= 0:
            k = groups.of_member[row.member]
            kept, added = _fades(now - groups.last[k], groups.decay[k])
            groups.decayed[k], groups.last[k] = groups.decayed[k] * kept + weight[n] * added, max(groups.last[k], now)
        if moment.in_hours >= 0:
            hourly, column = hours.voices[moment.in_hours], np.uint32(row.regular)
            hourly[column] = min(hourly[column] + voices[n] * (column > 0), FULL)
            hourly[0] = min(hourly[0] + voices[n], FULL)


@inline
def tick_of(grid: Grid, time: float) -> int:
    return int(np.ceil((time - grid.origin) / grid.step - 1e-6))  # the slack keeps a rounded end in its tick


@inline
def horizon_of(tick: int) -> int:
    return (tick + TICKS - 1) // TICKS


@inline
def _moment(hours: Hours, clock: Clock, hour: int, tick: int) -> Moment:
    start, speed = hour_on(clock, hour)
    in_hours = hour % len(hours.voices) if _open_day(hours, hour // DAY) else -1
    in_recent, in_history = np.uint64(tick % (TICKS + 1)), np.uint64(horizon_of(tick) % (HISTORY + 1))
    return Moment(hour, tick, start, speed, np.uint64(hour % WEEK), in_hours, in_recent, in_history)


@inline
def _begin(row: Any, time: float, now: float, tick: int) -> None:
    """Note the oldest event of a key."""
    if row.count == 0:
        row.last, row.tick = now, tick
    row.since, row.born = time, min(now, row.last)


@inline
def _fades(gap: float, decay: float) -> tuple[float, float]:
    """What is left of a decayed count, and of an event `gap` after it. A late event has its own decay."""
    left = fade(abs(gap) * decay)
    return (left, 1.0) if gap >= 0 else (1.0, left)


@inline
def _add_decayed(row: Any, now: float, events: int, voices: int, rhythm: float, decays: Floats) -> None:
    gap, decayed = now - row.last, row.decayed
    for s in range(len(decays)):
        kept, added = _fades(gap, decays[s])
        decayed[s] = decayed[s] * kept + events / rhythm * added
    kept, added = _fades(gap, DECAYS[LONG])
    row.voices, row.last = row.voices * kept + voices / rhythm * added, max(row.last, now)


@inline
def _add_recent(row: Any, moment: Moment, events: int, voices: int) -> None:
    if moment.tick > row.tick:
        place = moment.in_recent
        for _ in range(min(moment.tick - row.tick, TICKS + 1)):
            row.recent[place] = row.recent_voices[place] = 0
            place = _before(place, TICKS + 1)
        place = moment.in_history
        for _ in range(min(horizon_of(moment.tick) - horizon_of(row.tick), HISTORY + 1)):
            row.history[place] = 0
            place = _before(place, HISTORY + 1)
        row.tick = moment.tick
    if row.tick - moment.tick <= TICKS:
        row.recent[moment.in_recent] = min(row.recent[moment.in_recent] + events, FULL)
        row.recent_voices[moment.in_recent] = min(row.recent_voices[moment.in_recent] + voices, FULL)
    if horizon_of(row.tick) - horizon_of(moment.tick) <= HISTORY:
        row.history[moment.in_history] = min(row.history[moment.in_history] + events, FULL)


@inline
def _before(place: np.uint64, size: int) -> np.uint64:
    """The previous place in a ring."""
    return (place or np.uint64(size)) - np.uint64(1)


@inline
def _open_day(hours: Hours, day: int) -> bool:
    """Clear the days of the ring up to `day`, and tell whether the ring still holds it."""
    days = len(hours.voices) // DAY
    for passed in range(max(hours.day[0] + 1, day + 1 - days), day + 1):
        for hour in range(DAY):
            for column in range(hours.voices.shape[1]):
                hours.voices[passed % days * DAY + hour, column] = 0
    hours.day[0] = max(hours.day[0], day)
    return bool(hours.day[0] - day < days)
