"""The one loop that watches events for rises. Nearly every event only updates its key's record."""

from typing import Any, NamedTuple

import numpy as np

from streamhawkes._numba.compiling import Floats, Hashes, Ints, Records, inline, lean_kernel, prefetch
from streamhawkes.alerts.detection.evidence import LONG, WARM_UP, advance, count
from streamhawkes.alerts.detection.membership import Bars, judge, lead
from streamhawkes.alerts.detection.rises import Rises, end_rises, extend
from streamhawkes.alerts.detection.threshold import end_block, needed_evidence

STEP = 1 / 256  # horizons within which events count as simultaneous
LONGEST_GAP = 16.0  # horizons that a silence counts for, so that an outage does not erase what is usual
LATEST = 1.0  # horizons after which a late event is left out
FEWEST_LATE = 256  # late events in a row, and no fewer than a warm-up's, after which the clock is set back to them
CROWD = 0.1  # times the root of the stream's events in a horizon: the fewest users that are news in a large stream
COPY_WEIGHT = 0.25  # of a text that repeats an earlier one, so that a dozen copies are not news and a hundred are
WATCHED_EVIDENCE = 0.6  # of the least that any other key needs
COPIES = 4096  # texts that are remembered, at most
AHEAD = 8  # rows by which a key's record is fetched early


class Rules(NamedTuple):
    """A detector's settings, as its kernel takes them."""

    horizon: float  # in seconds
    budget: float  # this detector's share
    least_evidence: float
    min_users: float
    shards: float
    copy_keys: int  # the fewest keys of an event that can be a copy; a short query is typed alike by many
    aftermath: float
    watchlist: Hashes
    decays: Floats


class Watch(NamedTuple):
    """A detector's state, apart from its keys' records."""

    stream: Records  # (1) of STREAM
    threshold: Records  # (1) of THRESHOLD
    rises: Rises
    copies: Hashes  # (COPIES): fingerprints of recent texts


class Rows(NamedTuple):
    time: Floats
    event: Ints
    key: Hashes
    slot: Ints
    users: Ints
    weight: Ints


@lean_kernel
def scan(watch: Watch, rules: Rules, records: Records, rows: Rows, start: int) -> int:
    """Watch the rows from `start` on, until a rise changes or they end. Returns the first row not yet watched."""
    stream, tally, total = watch.stream[0], watch.rises.tally[0], len(rows.time)
    fewest = _fewest_users(stream, rules)
    while start < total and tally.changes == 0:
        gap = (rows.time[start] - stream.origin) / rules.horizon - stream.now
        if gap >= STEP:
            if stream.now + gap > tally.due:
                end_rises(watch.rises, start, stream.now + gap)
                continue
            counted = min(gap, LONGEST_GAP, max(stream.age, WARM_UP / 2))  # a stray first event ends no warm-up
            stream.origin += (gap - counted) * rules.horizon
            advance(stream, stream.now + counted)
            stream.crowd = CROWD * np.sqrt(rules.shards * stream.volume / stream.exposure[LONG])
            end_block(watch.threshold[0], stream.now, rules.budget, rules.least_evidence)
            fewest = _fewest_users(stream, rules)
        stop = start + 1
        while stop < total and rows.event[stop] == rows.event[start]:
            stop += 1
        if gap < -LATEST:
            stream.late += 1
            if stream.late > max(FEWEST_LATE, WARM_UP * stream.volume / stream.exposure[LONG]):
                stream.origin += gap * rules.horizon
        else:
            stream.late = 0.0
            discount = COPY_WEIGHT if stop - start >= rules.copy_keys and _is_copy(watch, rows, start, stop) else 1.0
            matters = False
            users = 0.0
            for row in range(start, stop):
                prefetch(records, rows.slot[np.uint64(min(row + AHEAD, total - 1))])
                record = records[np.uint64(rows.slot[row])]
                count(record, stream, discount * rows.users[row], fewest, rules.decays)
                matters |= record.evidence > 0 or record.rise != 0
                users = max(users, discount * rows.users[row])
            stream.volume += users
            if matters:
                _decide(watch, rules, records, rows, start, stop, users)
        start = stop
    return start


@lean_kernel
def _decide(watch: Watch, rules: Rules, records: Records, rows: Rows, start: int, stop: int, users: float) -> None:
    stream, threshold, own = watch.stream[0], watch.threshold[0], range(start, stop)
    evidence = needed_evidence(threshold, rules.least_evidence)
    watched = WATCHED_EVIDENCE * rules.least_evidence
    crowd = max(stream.crowd, rules.min_users)
    bars = Bars(evidence, crowd - 1, watched, rules.min_users - 1, rules.watchlist)
    place, leader, strongest = judge(watch.rises, records, rows.slot, rows.key, own, users, bars)
    if stream.age >= WARM_UP / 2:
        threshold.strongest = max(threshold.strongest, strongest)
    if leader >= 0 and stream.age >= WARM_UP:
        place = lead(watch.rises, records, rows.slot, rows.key, own, leader, rows.event[start], users, stream, bars)
        threshold.openings += 1
    if place >= 0:
        extend(watch.rises, place, start, users, rows.weight[start], stream.now, rows.time[start], rules.aftermath)


@inline
def _fewest_users(stream: Any, rules: Rules) -> float:
    """The recent count up to which a key is not scored. It is well under an alert's, so that noise is measured."""
    return float(max((rules.min_users - 1) / 2, 0.0 if len(rules.watchlist) else stream.crowd / 5))


@inline
def _is_copy(watch: Watch, rows: Rows, start: int, stop: int) -> bool:
    fingerprint = np.uint64(0)
    for row in range(start, stop):
        fingerprint += rows.key[row]
    place = fingerprint % np.uint64(COPIES)
    seen = watch.copies[place] == fingerprint
    watch.copies[place] = fingerprint
    return bool(seen)
