"""What each occurrence of a key counts for: many people in their own words count for more than one person, or copies.

An occurrence's *voice* is 0 if its user had that key within the hour. Otherwise it is 1, or the event's weight if it
has no user. A term's is multiplied by its text's originality, which is from `COPY` to 1.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from streamhawkes._numba.compiling import Bools, Float32s, Floats, Hashes, Ints, kernel
from streamhawkes._numba.hashing import scramble
from streamhawkes.persistence.saved import Saved
from streamhawkes.snapshot import Kind
from streamhawkes.stories.recent import ITEM, TERM, WATCH, EventColumns, KeyColumns, Rows, pick
from streamhawkes.topics.online.words import stems_of
from streamhawkes.tracking.accumulators import TICKS, Grid, count_distinct
from streamhawkes.tracking.occurrences import Occurrences

COPY = 0.1  # so that a dozen copies are no news, and some hundreds are
ORIGINAL = 0.4  # the share of a text's pairs of neighbouring terms that must be new for it to count in full
FEWEST_TERMS = 3  # of a text that can be a copy
REMEMBERED = 1 << 17  # pairs of terms, and pairs of a key and a user
TOPICS = 4096
TOPIC_TEXTS = 8  # the newest, over which a topic's originality is averaged
_HOURS = Grid(0.0, 3600 / TICKS)


def salted(hashes: Hashes, kind: int) -> Hashes:
    """Keys of all kinds share a table. A term is known by its stem."""
    return hashes + np.uint64(kind)


class Voices(Saved):
    SAVED = ("pairs", "users", "topics")

    def __init__(self) -> None:
        self.pairs = np.zeros(0, np.uint32)  # both are caches of fingerprints, and empty until they are needed
        self.users: Hashes = np.zeros(0, np.uint64)
        self.topics = np.zeros((TOPICS, 2))  # at a topic's id modulo their number: that id, and its texts' originality

    def of_topics(self, ids: Ints) -> Floats:
        """The originality of these topics' newest texts, or 1 where it is not known."""
        known, originality = self.topics[ids % TOPICS].T
        return np.where((known == ids) & (originality > 0), originality, 1)

    def rows(
        self, first: int, time: Floats, user: Hashes, weight: Ints, text: pa.Array | None, are_queries: bool,
        occurrences: dict[Kind, Occurrences],
    ) -> Rows:  # fmt: skip
        """A batch, whose first event has the number `first`, as the finder takes it. A query is never a copy."""
        size = len(time)
        topic, originality = np.full(size, -1), np.ones(size, np.float32)
        titles = nulls = pa.nulls(size, pa.string())
        if topics := occurrences.get("topics"):
            topic[topics.event - first] = topics.key
        if not len(self.users) and user.any():
            self.users = np.zeros(REMEMBERED, np.uint64)
        parts = []
        if terms := occurrences.get("terms"):
            stems = stems_of(terms.name, terms.key)[0]
            if not are_queries:
                self.pairs = self.pairs if len(self.pairs) else np.zeros(REMEMBERED, np.uint32)
                alike = np.where(pc.ascii_is_decimal(terms.name), np.uint64(1), stems)  # so a counter is nothing new
                _originality(self.pairs, alike, terms.event - first, originality)
                originality[_votes(terms, first, size)] = COPY
                _note_topics(self.topics, topic, originality)
            parts.append((terms, TERM, stems))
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
        """The same events with the watch that each matches as its only key. One that matches several is repeated."""
        size = len(rows.events.time)
        row, hashes, kind, names = _by_event([(matches, WATCH, matches.key)] if matches else [], rows.events.number[0])
        sizes = np.bincount(row, minlength=size)
        repeated = np.arange(size).repeat(np.maximum(sizes, 1))
        has_key = sizes[repeated] > 0
        stop = has_key.astype(np.int64).cumsum()
        events = pick(rows.events, repeated)._replace(topic=np.full(len(stop), -1), start=stop - has_key, stop=stop)
        own, hashes = pick(events, np.flatnonzero(has_key)), salted(hashes, WATCH)
        voice = count_distinct(self.users, _HOURS, own.time, hashes, own.user, own.weight)
        keys = KeyColumns(hashes, kind, voice.astype(np.float32) * own.originality)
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


def _votes(terms: Occurrences, first: int, size: int) -> Bools:
    """Which texts are hashtags with hardly a word, as in a campaign to make one trend."""
    row = terms.event - first
    tags = np.bincount(row[np.asarray(pc.starts_with(terms.name, "#"))], minlength=size)
    return np.asarray((tags > 0) & (np.bincount(row, minlength=size) - tags < FEWEST_TERMS - 1))


@kernel
def _originality(seen: NDArray[np.uint32], stems: Hashes, row: Ints, originality: Float32s) -> None:
    """A retweet has no new pair of terms, and a template with a word changed has one or two."""
    pairs = new = 0
    for each in range(1, len(stems) + 1):
        if each < len(stems) and row[each] == row[each - 1]:
            pair = scramble(np.uint64(3) * stems[each - 1] + stems[each])
            place, fingerprint = pair % np.uint64(REMEMBERED), np.uint32(pair >> np.uint64(32))
            new += seen[place] != fingerprint
            seen[place] = fingerprint
            pairs += 1
        else:
            if pairs >= FEWEST_TERMS - 1:
                originality[row[each - 1]] = min(max(new / pairs / ORIGINAL, COPY), 1.0)
            pairs = new = 0


@kernel
def _note_topics(table: Floats, topic: Ints, originality: Float32s) -> None:
    for row in range(len(topic)):
        if topic[row] >= 0:
            entry = table[topic[row] % TOPICS]
            before = entry[1] if entry[0] == topic[row] and entry[1] else 1.0
            entry[0] = topic[row]
            entry[1] = before + (originality[row] - before) / TOPIC_TEXTS
