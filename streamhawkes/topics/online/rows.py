"""A bounded table that gives each hash a row, for words and for users."""

from typing import Any, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from streamhawkes._numba.compiling import Hashes, Ints
from streamhawkes._numba.key_table import build_index, find, insert
from streamhawkes._numba.simd import aligned_zeros
from streamhawkes.persistence.checkpoint import Tree

FIRST_ROWS = 1024


class Table:
    """Arrays with a row for each key. They grow by doubling up to `limit` rows; after that the coldest keys go."""

    def __init__(self, limit: int, keys: Hashes, columns: dict[str, NDArray[Any]], evicted: int = 0) -> None:
        self.limit, self.evicted = limit, evicted
        self._lay_out(keys, columns)

    def __len__(self) -> int:
        return self._size

    def __getitem__(self, name: str) -> NDArray[Any]:
        """The taken rows of a column."""
        return self.columns[name][: len(self)]

    @property
    def keys(self) -> Hashes:
        return self._keys[: len(self)]

    def claim(self, wanted: Hashes) -> tuple[Ints, Ints]:
        """The rows of as many of `wanted`, from the first on, as there is room for; and which of them came new.

        A new key's row is the next free one, and all zeros.
        """
        wanted, rows, served, new = np.require(wanted, np.uint64, ["C", "W"]), np.empty(len(wanted), np.int64), 0, []
        while True:
            served, arrivals = insert(self._index, self._keys, self._size, wanted, rows, served)
            self._size += len(arrivals)
            new.append(arrivals)
            if served == len(wanted) or self._size >= self.limit:
                return rows[:served], np.concatenate(new)
            self._lay_out(self.keys, self.columns)

    def find(self, wanted: Hashes) -> Ints:
        return find(self._index, self._keys, np.require(wanted, np.uint64, ["C", "W"]))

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
        self._size, self._keys = len(keys), np.zeros(min(max(2 * len(keys), FIRST_ROWS), self.limit), np.uint64)
        self._keys[: len(keys)] = keys
        self._index = build_index(self._keys, self._size)
        self.columns = {name: _with_room(old[: len(keys)], len(self._keys)) for name, old in columns.items()}


def _with_room(column: NDArray[Any], rows: int) -> NDArray[Any]:
    roomy = (np.zeros if column.dtype == object else aligned_zeros)((rows, *column.shape[1:]), column.dtype)
    roomy[: len(column)] = column
    return roomy
