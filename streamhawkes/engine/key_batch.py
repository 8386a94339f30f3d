"""The keys that occur in a batch of events: its items, its terms and its topics."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streamhawkes._numba.compiling import Bools, Hashes, Ints
from streamhawkes._numba.hashing import hash_strings
from streamhawkes.events import Events
from streamhawkes.snapshot import Kind
from streamhawkes.text.terms import Terms
from streamhawkes.tracking.occurrences import Occurrences


class Keyed:
    """Occurrences of each kind, each with the event that it came from."""

    def __init__(self, events: Events, first: int = 0) -> None:
        self.event = np.arange(first, first + len(events))
        self.time = np.array(events.time, np.float64)  # copies, as the caller may reuse its arrays
        self.user = np.zeros(len(events), np.uint64) if events.user is None else hash_strings(events.user)
        self.weight = np.ones(len(events), np.int64) if events.weight is None else np.array(events.weight, np.int64)
        self.occurrences: dict[Kind, Occurrences] = {}
        self._rows: dict[Kind, Ints | slice] = {}
        if events.item is not None:
            self._add_items(events.item, events.title)

    def add_texts(self, terms: Terms, topics: Ints) -> None:
        self.add_terms(terms)
        self.add_topics(topics)

    def add_terms(self, terms: Terms) -> None:
        self._add("terms", np.arange(len(self.time)).repeat(np.diff(terms.offsets)), terms.hashes, terms.strings)

    def add_topics(self, topics: Ints) -> None:
        rows = np.flatnonzero(topics >= 0)
        self._add("topics", rows, topic_keys(topics[rows]), pa.array(topics[rows]))

    def within(self, chosen: Bools) -> dict[Kind, Occurrences]:
        """The occurrences in the events where `chosen` is true."""
        return {kind: batch[np.flatnonzero(chosen[self._rows[kind]])] for kind, batch in self.occurrences.items()}

    def _add_items(self, item: pa.Array, title: pa.Array | None) -> None:
        rows: Ints | slice = slice(None)
        if pa.types.is_list(item.type):
            lengths = pc.list_value_length(item).fill_null(0).to_numpy()
            rows, item = np.arange(len(item)).repeat(lengths), item.flatten()
            if title is not None:  # a title names one item, not each of several
                title = title.take(pa.array(rows, mask=lengths[rows] > 1))
        elif item.null_count:
            rows, item = np.flatnonzero(item.is_valid().to_numpy(zero_copy_only=False)), item.drop_null()
            title = None if title is None else title.take(rows)
        self._add("items", rows, hash_strings(item), item, title)

    def _add(
        self, kind: Kind, rows: Ints | slice, keys: Hashes, names: pa.Array, title: pa.Array | None = None
    ) -> None:
        self.occurrences[kind] = Occurrences(
            self.time[rows], keys, self.user[rows], self.weight[rows], self.event[rows], names, title
        )
        self._rows[kind] = rows


def topic_keys(ids: Ints) -> Hashes:
    """Ids are small and distinct, so they serve as their own hashes."""
    return ids.astype(np.uint64)
