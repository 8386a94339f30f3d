"""A batch of events as the keys that occur in it: its items, its terms, its topics and its watches."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa

from streamhawkes._numba.compiling import Bools, Floats, Hashes, Ints
from streamhawkes._numba.hashing import hash_strings
from streamhawkes.engine.intake.admission import Admitted
from streamhawkes.engine.intake.lists import flatten
from streamhawkes.engine.intake.segments import SegmentAssignment
from streamhawkes.engine.watches import Watchlist, watchlist_of
from streamhawkes.snapshot import Kind
from streamhawkes.text.terms import Terms
from streamhawkes.tracking.occurrences import Occurrences
from streamhawkes.tracking.origin import Extent
from streamhawkes.tracking.query_users import NEVER, Typed


class Share(NamedTuple):
    """What a batch holds for the whole stream, which is the segment None, or for one segment."""

    segment: str | None
    events: int
    occurrences: dict[Kind, Occurrences]
    extents: dict[Kind, Extent]  # of each kind that occurs. A shard gets those of all shards, so that they begin alike
    typed: Typed | None = None  # if the whole stream's share holds search queries
    to_tally: tuple[Floats, Ints] | None = None  # its events' times and weights, unless `occurrences` has the watches


@dataclass
class KeyBatch:
    first: int  # the number of its first event in the whole stream
    time: Floats
    user: Hashes
    weight: Ints
    segments: SegmentAssignment | None
    text: pa.Array | None = None
    terms: Terms | None = None
    private: bool = False  # whether the texts are search queries
    typed: Typed | None = None
    watchlist: Sequence[str] = ()
    is_tallied: bool = False  # whether `*` is the only watch
    occurrences: dict[Kind, Occurrences] = field(default_factory=dict)
    merges: Ints = field(default_factory=lambda: np.zeros((0, 3), np.int64))  # of topics: event, lost id, surviving id

    @classmethod
    def of(cls, admitted: Admitted, terms: Terms | None) -> Self:
        """With the items, and the `terms` of the texts. The arrays are copies, as the caller may reuse its own."""
        events = admitted.events
        user = np.zeros(len(events), np.uint64) if events.user is None else hash_strings(events.user)
        weight = np.ones(len(events), np.int64) if events.weight is None else np.array(events.weight, np.int64)
        batch = cls(admitted.first, np.array(events.time, float), user, weight, admitted.segments, events.text, terms)
        batch.private = events.private
        if events.item is not None:
            batch._add_items(events.item, events.title)
        if terms is not None:
            rows = np.arange(len(events)).repeat(np.diff(terms.offsets))
            batch.occurrences["terms"] = batch._occurrences(rows, terms.hashes, terms.strings, terms.written)
        if admitted.watchlist:
            batch._add_watches(watchlist_of(admitted.watchlist, events.fold))
        batch.watchlist = admitted.watchlist
        batch.is_tallied = not admitted.watchlist
        if events.private or events.private_items:
            kinds: dict[Kind, bool] = {"items": events.private_items, "terms": events.private}
            first_user = batch.first + int((user != 0).argmax()) if user.any() else NEVER
            batch.typed = Typed([kind for kind in kinds if kinds[kind]], first_user)
        return batch

    def add_topics(self, topics: Ints, prompted: Bools, merges: Ints) -> None:
        """The arguments are the topic model's `Assignments`."""
        rows = np.flatnonzero(topics >= 0)
        found = self._occurrences(rows, topic_keys(topics[rows]), pa.array(topics[rows]))
        self.occurrences["topics"] = replace(found, prompted=prompted[rows])
        self.merges = merges + np.array([self.first, 0, 0])

    def topics_only(self) -> Self:
        topics: dict[Kind, Occurrences] = {kind: each for kind, each in self.occurrences.items() if kind == "topics"}
        return replace(self, occurrences=topics, is_tallied=False)

    def shares(self) -> list[Share]:
        shares = [self._share(None, slice(None), self.occurrences)._replace(typed=self.typed)]
        if self.segments:
            edges = {
                kind: np.r_[0, np.bincount(each.event - self.first, minlength=len(self.time)).cumsum()]
                for kind, each in self.occurrences.items()
            }
            for segment, rows in self.segments.rows.items():
                own = {kind: each[_ranges(edges[kind], rows)] for kind, each in self.occurrences.items()}
                shares.append(self._share(segment, rows, own))
        return shares

    def _share(self, segment: str | None, rows: Ints | slice, occurrences: dict[Kind, Occurrences]) -> Share:
        time = self.time[rows]
        extents = {kind: Extent.of(each.time) for kind, each in occurrences.items() if each}
        if not self.is_tallied:
            return Share(segment, len(time), occurrences, extents)
        extents["watches"] = Extent.of(time)
        return Share(segment, len(time), occurrences, extents, to_tally=(time, self.weight[rows]))

    def _add_items(self, item: pa.Array, title: pa.Array | None) -> None:
        rows, names = flatten(item)
        if title is not None and not isinstance(rows, slice):
            title = title.take(pa.array(rows, mask=np.bincount(rows)[rows] > 1))  # it names one item, not several
        self.occurrences["items"] = self._occurrences(rows, hash_strings(names), names, title)

    def _add_watches(self, watchlist: Watchlist) -> None:
        items = self.occurrences.get("items")
        rows, watches = watchlist.match(
            len(self.time), self.text, (items.event - self.first, items.key) if items else None
        )
        self.occurrences["watches"] = self._occurrences(rows, watchlist.hashes[watches], watchlist.names.take(watches))

    def _occurrences(
        self, rows: Ints | slice, keys: Hashes, names: pa.Array, title: pa.Array | None = None
    ) -> Occurrences:
        event = np.arange(self.first, self.first + len(self.time)) if isinstance(rows, slice) else self.first + rows
        columns = self.time[rows], keys, self.user[rows], self.weight[rows], event
        return Occurrences(*columns, names, title)


def key_hashes(kind: Kind, keys: Sequence[str]) -> Hashes:
    """What trackers know these keys by. A topic's key that is no number gets a hash that no topic has."""
    if kind == "topics":
        return topic_keys(np.array([int(key) if key.isdecimal() and len(key) < 19 else -1 for key in keys], np.int64))
    return hash_strings(pa.array(keys, pa.string()))


def topic_keys(ids: Ints) -> Hashes:
    """Ids are small and distinct, so they serve as their own hashes."""
    return ids.astype(np.uint64)


def _ranges(edges: Ints, rows: Ints) -> Ints:
    """The numbers from `edges[row]` up to `edges[row + 1]`, for each row in turn."""
    sizes = edges[rows + 1] - edges[rows]
    numbers: Ints = np.arange(sizes.sum()) + (edges[rows + 1] - sizes.cumsum()).repeat(sizes)
    return numbers
