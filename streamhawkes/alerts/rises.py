"""Rises within one tracker. A rise is a leading key, and the members that rise in the same texts or baskets.

A rise is open until its count has calmed. It then lingers for as long as its events keep coming, and takes in the keys
that rise with them, so that the aftermath of a story raises no new alert. Time is in horizons.
"""

from typing import Any, NamedTuple

import numpy as np

from streamhawkes._numba.compiling import Hashes, Ints, Records, fade, inline
from streamhawkes.alerts.evidence import DECAYS, LAGGED, MEMORIES, RECENT, usual_count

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
CHANGE = np.dtype([("what", "i8"), ("row", "i8"), ("place", "i8")])  # `row` is of the batch, and `place` of the rise
LAST_DOUBLING = 256  # events, up to which each doubling is reported, so that the alert may get better examples
MOST_CHANGES = 2 * MOST_RISES
TALLY = np.dtype([("rises", "i8"), ("changes", "i8"), ("due", "f8")])  # no rise stops or expires before `due`

CORE = 0.1  # the share of an open rise's events that a member must be in, for its other events to be the rise's too
CORE_EVENTS = 3.0  # and the fewest such events
LINGERING_CORE = 0.25  # higher, as a later story may reuse an earlier one's words
AFFINITY_STEP = 0.2  # the weight of a key's newest event in its affinity
FOLLOWS = 0.19  # the affinity from which a key is a part of an open rise, and opens none of its own
LINGERING_FOLLOWS = 0.45
MEMBER_EVIDENCE = 0.4  # of the threshold
ESCALATION = 3.0  # times the peak of a lingering rise, at which its keys are news again
GRACE = 1.25  # for which a rise stays open after a raised count, so that it outlasts the gap between daily totals
LONGEST_PLATEAU = 12.0  # after it last grew by `GROWTH`, so that a step stops
GROWTH = 1.25
LONGEST_LIFE = 336.0


class Rises(NamedTuple):
    table: Records  # (MOST_RISES) of RISE
    changes: Records  # (MOST_CHANGES) of CHANGE, of which the first `tally[0].changes` are still to be read
    tally: Records  # (1) of TALLY


class Bars(NamedTuple):
    """What a key needs in order to open a rise."""

    evidence: float
    users: float  # a recent count to exceed
    watched_evidence: float
    watched_users: float
    watchlist: Hashes  # sorted


@inline
def judge(rises: Rises, records: Records, slots: Ints, keys: Hashes, rows: range, users: float, bars: Bars) -> Any:
    """Decide on the keys of one event, which are counted already.

    Returns the place of the rise that the event belongs to or -1, the row of a key that should open a new rise or -1,
    and the strongest evidence that is new and that no rise explains.
    """
    place, typical = _rise_of_event(rises, records, slots, keys, rows)
    leader, margin, strongest = -1, 0.0, 0.0
    for row in rows:
        record = records[slots[row]]
        if place >= 0 and record.rise != rises.table[place].number and not _is_taken(rises, record):
            record.rise = rises.table[place].number
            record.affinity = record.shared = 0.0
        is_inside = place >= 0 and record.rise == rises.table[place].number
        record.affinity += AFFINITY_STEP * (is_inside - record.affinity)
        if is_inside and record.shared and row != typical:  # a member does not vouch for itself
            record.shared += users
        if record.evidence == 0:
            continue
        recent = record.counts[RECENT]
        watched = _holds(bars.watchlist, keys[row])
        if _follows(rises, record, keys[row], watched):
            if not record.shared and record.evidence >= MEMBER_EVIDENCE * bars.evidence and recent > bars.users / 2:
                _join(rises, record, row, record.rise % MOST_RISES, record.affinity * recent)
            continue
        if record.evidence > record.strongest:
            record.strongest = record.evidence
            strongest = max(strongest, record.evidence)
        needed = bars.watched_evidence if watched else bars.evidence
        if recent > (bars.watched_users if watched else bars.users) and record.evidence >= max(needed, margin * needed):
            leader = row
            margin = record.evidence / needed
    return place, leader, strongest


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
def lead(
    rises: Rises, records: Records, slots: Ints, keys: Hashes, rows: range, leader: int, event: int, users: float,
    stream: Any, bars: Bars,
) -> int:  # fmt: skip
    """Open a rise at an event, with its other rising keys as members, and return its place."""
    first = records[slots[leader]]
    before = first.counts[RECENT] - users
    place = open_rise(rises, first, keys[leader], event, usual_count(first, stream), before, stream.now)
    if place >= 0:
        _note(rises, OPENED, leader, place)
        for row in rows:
            record = records[slots[row]]
            if row != leader and record.evidence >= MEMBER_EVIDENCE * bars.evidence and not _is_taken(rises, record):
                _join(rises, record, row, place, record.counts[RECENT])
                record.affinity = 1.0
    return place


@inline
def extend(
    rises: Rises, place: int, row: int, users: float, weight: float, now: float, time: float, aftermath: float
) -> None:
    """Add an event to a rise. While that is above its usual, it lingers for `aftermath` at least."""
    rise = rises.table[place]
    rise.recent = rise.recent * fade((now - rise.last) * DECAYS[RECENT]) + users
    rise.lagged = rise.lagged * fade((now - rise.last) * DECAYS[LAGGED]) + users
    rise.last = now
    rise.users += users
    rise.events += weight
    rise.rows += 1
    if rise.phase == OPEN:
        if 1 < rise.rows <= LAST_DOUBLING and rise.rows & (rise.rows - 1) == 0:
            _note(rises, DOUBLED, row, place)
        if rise.recent > rise.peak:
            rise.peak = rise.recent
            rise.peak_time = time
        if rise.recent > GROWTH * rise.grown:
            rise.grown = rise.recent
            rise.stops_by = now + LONGEST_PLATEAU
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
            _note(rises, STOPPED, row, place)
        if rise.phase == LINGERING and rise.expires < now:
            rise.phase = FREE
            _note(rises, EXPIRED, row, place)
        if rise.phase != FREE:
            due = min(due, rise.stops if rise.phase == OPEN else rise.expires)
    rises.tally[0].due = due


@inline
def _raised(rise: Any) -> float:
    """The recent count above which a rise goes on: twice the usual, or halfway to a peak that is lower."""
    return float(min(2 * rise.usual, (rise.usual + rise.peak) / 2))


@inline
def _rise_of_event(rises: Rises, records: Records, slots: Ints, keys: Hashes, rows: range) -> tuple[int, int]:
    """The place of the rise whose most typical member is in the event, and that member's row; or -1."""
    place, typical, best = -1, -1, 0.0
    for row in rows:
        record = records[slots[row]]
        rise = rises.table[record.rise % MOST_RISES]
        if rise.number != record.rise or rise.phase == FREE:
            record.rise = 0
            record.shared = 0.0
        elif record.shared >= CORE_EVENTS or keys[row] == rise.key:
            share = 1.0 if keys[row] == rise.key else record.shared / max(rise.users, 1.0)
            if share >= (CORE if rise.phase == OPEN else LINGERING_CORE) and share + (rise.phase == OPEN) > best:
                place = record.rise % MOST_RISES
                typical = row
                best = share + (rise.phase == OPEN)
    return place, typical


@inline
def _follows(rises: Rises, record: Any, key: np.uint64, watched: bool) -> bool:
    """Whether a rise explains a key's evidence. A key on the watchlist follows only a rise that it leads."""
    rise = rises.table[record.rise % MOST_RISES]
    if record.rise == 0 or (watched and key != rise.key):
        return False
    if rise.phase == OPEN:
        return bool(record.affinity >= FOLLOWS)
    return bool(record.affinity >= LINGERING_FOLLOWS and record.counts[RECENT] <= ESCALATION * rise.peak)


@inline
def _is_taken(rises: Rises, record: Any) -> bool:
    """Whether a key is a member of an open rise."""
    return bool(record.shared and rises.table[record.rise % MOST_RISES].phase == OPEN)


@inline
def _join(rises: Rises, record: Any, row: int, place: int, shared: float) -> None:
    rise = rises.table[place]
    record.rise = rise.number
    record.shared = max(shared, 1.0)
    rise.members += 1
    if rise.members <= MOST_MEMBERS and rises.tally[0].changes < MOST_CHANGES - 1:  # the last is for the rise
        _note(rises, JOINED, row, place)


@inline
def _note(rises: Rises, what: int, row: int, place: int) -> None:
    change = rises.changes[rises.tally[0].changes]
    change.what = what
    change.row = row
    change.place = place
    rises.tally[0].changes += 1


@inline
def _holds(hashes: Hashes, key: np.uint64) -> bool:
    place = np.searchsorted(hashes, key)
    return bool(place < len(hashes) and hashes[place] == key)
