"""Rises within one tracker. A rise is a leading key, and the members that rise in the same texts or baskets.

A rise is open until its count has calmed. It then lingers for as long as its events keep coming, and takes in the keys
that rise with them, so that the aftermath of a story raises no new alert. Time is in horizons.
"""

from typing import Any, NamedTuple

import numpy as np

from streamhawkes._numba.compiling import Records, fade, inline
from streamhawkes.alerts.detection.evidence import DECAYS, LAGGED, MEMORIES, RECENT

MOST_RISES = 256  # open or lingering at a time; rise number n has the row n % MOST_RISES
MOST_MEMBERS = 50  # that are reported
FREE, OPEN, LINGERING = range(3)
RISE = np.dtype(
    [
        ("number", "i8"),
        ("phase", "i8"),
        ("key", "u8"),  # the leading one
        ("event", "i8"),  # that opened it
        ("members", "i8"),
        ("rows", "i8"),  # its events, whatever their weights
        ("events", "f8"),  # from the one that opened it on, by weight
        ("users", "f8"),  # likewise as keys count them, with those that led up to it
        ("recent", "f8"),  # its decayed counts, as of `last`
        ("lagged", "f8"),
        ("last", "f8"),
        ("usual", "f8"),  # the leading key's recent count without the rise
        ("peak", "f8"),  # of `recent`
        ("peak_time", "f8"),  # in epoch seconds
        ("grown", "f8"),  # `recent` when it last grew
        ("began", "f8"),
        ("stops", "f8"),  # unless more events come
        ("stops_by", "f8"),  # unless it grows
        ("expires", "f8"),
    ],
    align=True,
)

OPENED, JOINED, DOUBLED, STOPPED, EXPIRED = range(5)
CHANGE = np.dtype([("what", "i8"), ("row", "i8"), ("place", "i8")], align=True)  # in the batch; in the table
LAST_DOUBLING = 256  # events, up to which each doubling is reported, so that the alert may get better examples
MOST_CHANGES = 2 * MOST_RISES
TALLY = np.dtype([("rises", "i8"), ("changes", "i8"), ("due", "f8")], align=True)  # no rise ends before `due`

GRACE = 1.25  # for which a rise stays open after a raised count, so that it outlasts the gap between daily totals
LONGEST_PLATEAU = 12.0  # after it last grew by `GROWTH`, so that a step stops
GROWTH = 1.25
LONGEST_LIFE = 336.0
_NOTABLE = 0.002  # of a rise's count. An event that adds less seldom has its end worked out again, to spare time


class Rises(NamedTuple):
    table: Records  # (MOST_RISES) of RISE
    changes: Records  # (MOST_CHANGES) of CHANGE, of which the first `tally[0].changes` are still to be read
    tally: Records  # (1) of TALLY


@inline
def open_rise(rises: Rises, record: Any, key: np.uint64, event: int, usual: float, recent: float, now: float) -> int:
    """The place of a new rise, led by this key; or -1 if there is no room. `recent` is its count so far."""
    tally = rises.tally[0]
    for _ in range(MOST_RISES):
        tally.rises += 1
        rise = rises.table[tally.rises % MOST_RISES]
        if rise.phase == FREE:
            rise.number = record.rise = tally.rises
            rise.phase = OPEN
            rise.key = key
            rise.event = event
            rise.members = rise.rows = 0
            rise.events = 0.0
            rise.users = rise.recent = recent
            rise.lagged = recent + (MEMORIES[LAGGED] - 1) * usual
            rise.began = rise.last = rise.expires = now
            rise.usual = usual
            rise.peak = rise.grown = 0.0
            rise.stops = now + GRACE
            record.shared = max(recent, 1.0)
            record.affinity = 1.0
            return int(tally.rises % MOST_RISES)
    return -1


@inline
def extend(
    rises: Rises, place: int, row: int, users: float, weight: float, now: float, time: float, aftermath: float
) -> None:
    """Add an event to a rise. While that is above its usual, it lingers for `aftermath` at least."""
    rise = rises.table[place]
    has_moved = now != rise.last
    if has_moved:
        rise.recent *= fade((now - rise.last) * DECAYS[RECENT])
        rise.lagged *= fade((now - rise.last) * DECAYS[LAGGED])
        rise.last = now
    rise.recent += users
    rise.lagged += users
    rise.users += users
    rise.events += weight
    rise.rows += 1
    if rise.phase == OPEN:
        if 1 < rise.rows <= LAST_DOUBLING and rise.rows & (rise.rows - 1) == 0:
            note_change(rises, DOUBLED, row, place)
        if rise.recent > rise.peak:
            rise.peak = rise.recent
            rise.peak_time = time
        if rise.recent > GROWTH * rise.grown:
            rise.grown = rise.recent
            rise.stops_by = now + LONGEST_PLATEAU
    if has_moved or users > _NOTABLE * rise.recent or rise.rows % 32 == 0:
        _postpone_end(rises, rise, now, aftermath)


@inline
def _postpone_end(rises: Rises, rise: Any, now: float, aftermath: float) -> None:
    if rise.phase == OPEN:
        calm = max(_raised(rise), rise.peak / 10, 0.5)
        if rise.recent > calm:
            rise.stops = min(now + max(np.log(rise.recent / calm), GRACE), rise.stops_by)
    if rise.lagged > MEMORIES[LAGGED] * _raised(rise):
        falling = MEMORIES[LAGGED] * np.log(4 * rise.lagged / rise.peak)  # until it is a quarter of its peak
        rise.expires = min(now + max(falling, aftermath), rise.began + LONGEST_LIFE)
    rises.tally[0].due = min(rises.tally[0].due, rise.stops if rise.phase == OPEN else rise.expires)


@inline
def end_rises(rises: Rises, row: int, now: float) -> None:
    """Stop the rises that have calmed by `now`, and free those that have expired."""
    due = np.inf
    for place in range(MOST_RISES):
        rise = rises.table[place]
        if rise.phase == OPEN and rise.stops < now:
            rise.phase = LINGERING
            note_change(rises, STOPPED, row, place)
        if rise.phase == LINGERING and rise.expires < now:
            rise.phase = FREE
            note_change(rises, EXPIRED, row, place)
        if rise.phase != FREE:
            due = min(due, rise.stops if rise.phase == OPEN else rise.expires)
    rises.tally[0].due = due


@inline
def _raised(rise: Any) -> float:
    """The recent count above which a rise goes on: twice the usual, or halfway to a peak that is lower."""
    return float(min(2 * rise.usual, (rise.usual + rise.peak) / 2))


@inline
def note_change(rises: Rises, what: int, row: int, place: int) -> None:
    change = rises.changes[rises.tally[0].changes]
    change.what = what
    change.row = row
    change.place = place
    rises.tally[0].changes += 1
