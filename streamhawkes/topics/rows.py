"""A bounded table that gives each hash a row, for words and for users."""

from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from streamhawkes.checkpoint import Tree
from streamhawkes.compiled import Hashes, Ints, kernel
from streamhawkes.hashing import bucket_of


class Rows(NamedTuple):
    """Open addressing. Rows are handed out in order, so the first `used[0]` are taken."""

    keys: Hashes  # (capacity)
    buckets: NDArray[np.int32]  # a row, or −1; a power of two of them, at most a quarter full
    used: Ints  # (1)


def make_rows(keys: Hashes, capacity: int) -> Rows:
    """A table in which the distinct `keys` have the first rows."""
    buckets = np.full(4 << capacity.bit_length(), -1, np.int32)
    rows = Rows(np.zeros(capacity, np.uint64), buckets, np.zeros(1, np.int64))
    claim_rows(rows, np.require(keys, requirements=["C", "W"]), np.empty(len(keys), np.int64))
    return rows


@kernel
def claim_rows(rows: Rows, wanted: Hashes, found: Ints) -> int:
    """Give each wanted key its row, or a new one (−1 for the null hash). Returns how many were served until full."""
    keys, buckets, used = rows
    for index, key in enumerate(wanted):
        bucket = bucket_of(keys, buckets, key)
        if buckets[bucket] < 0 and key != 0:
            if used[0] == len(keys):
                return index
            keys[used[0]], buckets[bucket] = key, used[0]
            used[0] += 1
        found[index] = buckets[bucket]
    return len(wanted)


@kernel
def find_rows(rows: Rows, wanted: Hashes, found: Ints) -> None:
    """Each wanted key's row, or −1."""
    for index, key in enumerate(wanted):
        found[index] = rows.buckets[bucket_of(rows.keys, rows.buckets, key)]


class Table:
    """Arrays with a row for each key. They grow by doubling up to `limit` rows; after that the coldest keys go."""

    def __init__(self, limit: int, keys: Hashes, columns: dict[str, NDArray[Any]], evicted: int = 0) -> None:
        self.limit, self.evicted = limit, evicted
        self._lay_out(keys, columns)

    def __len__(self) -> int:
        return int(self.rows.used[0])

    def __getitem__(self, name: str) -> NDArray[Any]:
        """The taken rows of a column."""
        return self.columns[name][: len(self)]

    @property
    def keys(self) -> Hashes:
        return self.rows.keys[: len(self)]

    def claim(self, wanted: Hashes) -> Ints:
        """The rows of as many of `wanted`, from the first on, as there is room for. A new key's row is all zeros."""
        found = np.empty(len(wanted), np.int64)
        served = claim_rows(self.rows, wanted, found)
        while served < len(wanted) and len(self) < self.limit:
            self._lay_out(self.keys, self.columns)
            served += claim_rows(self.rows, wanted[served:], found[served:])
        return found[:served]

    def find(self, wanted: Hashes) -> Ints:
        found = np.empty(len(wanted), np.int64)
        find_rows(self.rows, np.require(wanted, np.uint64, ["C", "W"]), found)
        return found

    def evict(self, warmth: NDArray[Any]) -> None:
        """Drop the coldest quarter of the keys. The rest get new rows."""
        dropped = len(self) // 4
        kept = np.sort(np.argsort(warmth, kind="stable")[dropped:])
        self._lay_out(self.keys[kept], {name: column[kept] for name, column in self.columns.items()})
        self.evicted += dropped

    def state(self) -> Tree:
        """A copy, in which a column of Python strings is an Arrow array."""
        columns = {name: self[name] for name in self.columns}
        copies = {
            name: pa.array(old, pa.string()) if old.dtype == object else old.copy() for name, old in columns.items()
        }
        return {"keys": self.keys.copy(), "columns": copies, "evicted": self.evicted}

    @classmethod
    def from_state(cls, tree: Tree, limit: int) -> Self:
        columns = {name: np.asarray(column) for name, column in tree["columns"].items()}
        return cls(limit, tree["keys"], columns, tree["evicted"])

    def _lay_out(self, keys: Hashes, columns: dict[str, NDArray[Any]]) -> None:
        capacity = min(max(2 * len(keys), 16), self.limit)
        self.rows = make_rows(keys, capacity)
        self.columns = {name: np.zeros((capacity, *old.shape[1:]), old.dtype) for name, old in columns.items()}
        for name, old in columns.items():
            self.columns[name][: len(keys)] = old
