"""What each occurrence of a key counts for: many people in their own words count for more than one person, or copies.

An occurrence's *voice* is 0 if its user had that key within the hour. Otherwise it is 1, or the event's weight if it
has no user. A term's is multiplied by its text's originality.
"""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from streamhawkes._numba.compiling import Float32s, Floats, Hashes, Ints
from streamhawkes.persistence.saved import Saved
from streamhawkes.snapshot import Kind
from streamhawkes.stories.recent import ITEM, TERM, WATCH, EventColumns, KeyColumns, Rows, pick, ranges
from streamhawkes.topics.online.words import stems_of
from streamhawkes.tracking.accumulators import TICKS, Grid, count_distinct
from streamhawkes.tracking.occurrences import Occurrences

REMEMBERED = 1 << 17  # pairs of a key and a user
_HOURS = Grid(0.0, 3600 / TICKS)


def salted(hashes: Hashes, kind: int) -> Hashes:
    """Keys of all kinds share a table. A term is known by its stem."""
    return hashes + np.uint64(kind)


class Voices(Saved):
    SAVED = ("users",)

    def __init__(self) -> None:
        self.users: Hashes = np.zeros(0, np.uint64)  # a cache of fingerprints, which is empty until it is needed

    def rows(
        self, first: int, time: Floats, user: Hashes, weight: Ints, text: pa.Array | None, originality: Float32s,
        occurrences: dict[Kind, Occurrences],
    ) -> Rows:  # fmt: skip
        """A batch, whose first event has the number `first`, as the finder takes it."""
        size = len(time)
        topic = np.full(size, -1)
        titles = nulls = pa.nulls(size, pa.string())
        if topics := occurrences.get("topics"):
            topic[topics.event - first] = topics.key
        if not len(self.users) and user.any():
            self.users = np.zeros(REMEMBERED, np.uint64)
        parts = []
        if terms := occurrences.get("terms"):
            parts.append((terms, TERM, stems_of(terms.name, terms.key)[0]))
        if items := occurrences.get("items"):
            parts.append((items, ITEM, salted(items.key, ITEM)))
            if items.title is not None:
                place = np.full(size, -1)
                place[items.event - first] = np.arange(len(items))
                titles = items.title.take(pa.array(place, mask=place < 0))
        row, hashes, kind, names = _by_event(parts, first)
        own = parts[0][0] if len(parts) == 1 else None
        times, users, weights = (own.time, own.user, own.weight) if own else (time[row], user[row], weight[row])
        voice = count_distinct(self.users, _HOURS, times, hashes, users, weights).astype(np.float32)
        stop = np.bincount(row, minlength=size).cumsum()
        blank = np.zeros(size, np.int64), np.zeros(size, bool), np.r_[0, stop[:-1]], stop
        events = EventColumns(np.arange(first, first + size), time, weight, user, topic, originality, *blank)
        keys = KeyColumns(hashes, kind, np.where(kind == TERM, voice * originality[row], voice))
        return Rows(events, keys, nulls if text is None else text, titles, names)

    def watched(self, rows: Rows, matches: Occurrences | None) -> Rows:
        """The same events, each with the watch that it matches before its other keys, or else without any keys.

        One that matches several is repeated.
        """
        size = len(rows.events.time)
        row, hashes, kind, names = _by_event([(matches, WATCH, matches.key)] if matches else [], rows.events.number[0])
        sizes = np.bincount(row, minlength=size)
        repeated = np.arange(size).repeat(np.maximum(sizes, 1))
        events, is_match = pick(rows.events, repeated), sizes[repeated] > 0
        own, hashes = pick(rows.events, row), salted(hashes, WATCH)
        voice = count_distinct(self.users, _HOURS, own.time, hashes, own.user, own.weight).astype(np.float32)
        places, key_counts = ranges(own), (events.stop - events.start + 1) * is_match
        order = np.r_[np.arange(len(row)), np.arange(len(row)).repeat(own.stop - own.start)].argsort(kind="stable")
        columns = zip((hashes, kind, voice * own.originality), pick(rows.keys, places), strict=True)
        keys = KeyColumns._make(np.r_[watches, others][order] for watches, others in columns)
        names = pa.concat_arrays([each.cast(pa.string()) for each in (names, rows.names.take(places))]).take(order)
        stop = key_counts.cumsum()
        events = events._replace(topic=np.where(is_match, events.topic, -1), start=stop - key_counts, stop=stop)
        return Rows(events, keys, rows.texts.take(repeated), pa.nulls(len(stop), pa.string()), names)


def _by_event(
    parts: list[tuple[Occurrences, int, Hashes]], first: int
) -> tuple[Ints, Hashes, NDArray[np.uint8], pa.Array]:
    """The row, hash, kind and name of each occurrence."""
    row = np.concatenate([np.zeros(0, np.int64), *(each.event for each, _, _ in parts)]) - first
    hashes = np.concatenate([np.zeros(0, np.uint64), *(hashes for _, _, hashes in parts)])
    kind = np.repeat(np.array([kind for _, kind, _ in parts], np.uint8), [len(each) for each, _, _ in parts])
    if len(parts) < 2:
        return row, hashes, kind, parts[0][0].name if parts else pa.nulls(0, pa.string())
    order = row.argsort(kind="stable")
    names = pa.concat_arrays([each.name.cast(pa.string()) for each, _, _ in parts])
    return row[order], hashes[order], kind[order], names.take(order)
