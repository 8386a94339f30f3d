"""Decides, at an event, which rise it belongs to, which of its keys join that, and whether one leads a new rise.

An event belongs to a rise if it holds a core member: the leading key, or a member that is in many of the rise's events.
"""

from typing import Any, NamedTuple

import numpy as np

from streamhawkes._numba.compiling import Hashes, Ints, Records, inline
from streamhawkes.alerts.detection.evidence import RECENT, usual_count
from streamhawkes.alerts.detection.rises import (
    FREE,
    JOINED,
    MOST_CHANGES,
    MOST_MEMBERS,
    MOST_RISES,
    OPEN,
    OPENED,
    Rises,
    note_change,
    open_rise,
)

CORE = 0.1  # the share of an open rise's events that a member must be in, for its other events to be the rise's too
CORE_EVENTS = 3.0  # and the fewest such events
LINGERING_CORE = 0.25  # higher, as a later story may reuse an earlier one's words
AFFINITY_STEP = 0.2  # the weight of a key's newest event in its affinity
FOLLOWS = 0.19  # the affinity from which a key is a part of an open rise, and opens none of its own
LINGERING_FOLLOWS = 0.45
MEMBER_EVIDENCE = 0.4  # of the threshold
ESCALATION = 3.0  # times the peak of a lingering rise, at which its keys are news again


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
def lead(
    rises: Rises, records: Records, slots: Ints, keys: Hashes, rows: range, leader: int, event: int, users: float,
    stream: Any, bars: Bars,
) -> int:  # fmt: skip
    """Open a rise at an event, with its other rising keys as members, and return its place."""
    first = records[slots[leader]]
    before = first.counts[RECENT] - users
    place = open_rise(rises, first, keys[leader], event, usual_count(first, stream), before, stream.now)
    if place >= 0:
        note_change(rises, OPENED, leader, place)
        for row in rows:
            record = records[slots[row]]
            if row != leader and record.evidence >= MEMBER_EVIDENCE * bars.evidence and not _is_taken(rises, record):
                _join(rises, record, row, place, record.counts[RECENT])
                record.affinity = 1.0
    return place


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
        note_change(rises, JOINED, row, place)


@inline
def _holds(hashes: Hashes, key: np.uint64) -> bool:
    place = np.searchsorted(hashes, key)
    return bool(place < len(hashes) and hashes[place] == key)
