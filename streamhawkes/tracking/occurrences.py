"""What a tracker is fed."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import pyarrow as pa

from streamhawkes._numba.compiling import Bools, Floats, Hashes, Ints


@dataclass(frozen=True)
class Occurrences:
    """One row for each time that a key occurs. A text of three terms is three rows."""

    time: Floats  # epoch seconds
    key: Hashes
    user: Hashes  # `MISSING` where unknown
    weight: Ints
    event: Ints  # the event's number in the whole stream; the terms of one text share it
    name: pa.Array  # the key as people know it; read only for keys that are new
    title: pa.Array | None = None  # an item's title, or a term as it was written
    prompted: Bools | None = None  # of topics: whether the same user's earlier text caused this one

    def __len__(self) -> int:
        return len(self.time)

    def __getitem__(self, rows: slice | Ints) -> Self:
        def pick(column: pa.Array) -> pa.Array:
            return column[rows] if isinstance(rows, slice) else column.take(rows)

        title = None if self.title is None else pick(self.title)
        prompted = None if self.prompted is None else self.prompted[rows]
        numbers = self.time[rows], self.key[rows], self.user[rows], self.weight[rows], self.event[rows]
        return type(self)(*numbers, pick(self.name), title, prompted)


class Counted(NamedTuple):
    """Rows that a tracker has just added to its counters."""

    batch: Occurrences
    slots: Ints
    now: Floats  # each row's activity time
    distinct: Ints  # what it added to its key's distinct users: 0 or 1, and its weight if it has no user
