"""The hash table behind keys, words, users and event ids: a slot for each hash, and arrays with a row for each slot."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamhawkes._numba.compiling import Bools, Hashes, Ints, kernel, prefetch
from streamhawkes._numba.hashing import bucket_of, first_bucket

Index = NDArray[np.int32]

FIRST_ROOM = 256
_AHEAD = 16  # keys by which a hash is fetched early; its bucket is fetched twice as early


class KeyTable:
    """Slots 0 to `size` − 1 are in use, in the order of arrival. The table grows as needed, up to `limit` slots.

    Growing replaces the arrays in `columns`, and `keep` renumbers the slots, so hold on to hashes only.

    >>> table = KeyTable(limit=2)
    >>> slots, arrivals = table.claim(np.array([7, 9, 7, 8, 9], np.uint64))
    >>> slots.tolist(), arrivals.tolist()
    ([0, 1, 0], [0, 1])
    """

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self.size = 0
        self.hashes: Hashes = np.zeros(0, np.uint64)
        self.columns: dict[str, NDArray[Any]] = {}
        self._blanks: dict[str, NDArray[Any]] = {}  # what each column holds for a new key
        self._resize(FIRST_ROOM)

    def add_column(self, name: str, blank: NDArray[Any]) -> None:
        """`blank` is an array of one row. The table is still empty."""
        self._blanks[name] = _raw(blank)
        self.columns[name] = _with_room(blank[:0], len(self.hashes))

    def claim(self, wanted: Hashes) -> tuple[Ints, Ints]:
        """The slots of `wanted`, up to the first new key that there is no room for; and the rows that were new."""
        slots, done, arrivals = np.empty(len(wanted), np.int64), 0, []
        while True:
            done, new = insert(self._index, self.hashes, self.size, wanted, slots, done)
            arrivals.append(new)
            for name, blank in self._blanks.items() if len(new) else ():
                self.columns[name].view(blank.dtype)[self.size : self.size + len(new)] = blank
            self.size += len(new)
            if done == len(wanted) or self.size >= self.limit:
                return slots[:done], new if len(arrivals) == 1 else np.concatenate(arrivals)
            self._resize(4 * self.size)

    def find(self, wanted: Hashes) -> Ints:
        """Each key's slot, or -1."""
        return find(self._index, self.hashes, wanted)

    def keep(self, kept: Bools) -> None:
        """Remove every key that is not `kept`. The others move up, in their order."""
        slots = np.flatnonzero(kept)
        for start in range(0, len(slots), 8192):  # in pieces, so that the table is never in memory twice
            piece = slots[start : start + 8192]
            for column in map(_raw, (self.hashes, *self.columns.values())):
                column[start : start + len(piece)] = column.take(piece, axis=0)
        for column in map(_raw, self.columns.values()):
            column[len(slots) : self.size] = np.zeros(1, column.dtype)
        self.size = len(slots)
        self._index = build_index(self.hashes, self.size)

    def set_limit(self, limit: int) -> None:
        """It must be `size` or more."""
        self.limit = limit
        if len(self.hashes) > limit:
            self._resize(limit)

    def rehash(self, slot: int, key: int) -> None:
        """Hand a slot over to a key that has none."""
        self.hashes[slot] = key
        self._index = build_index(self.hashes, self.size)

    def copy_of(self, name: str) -> NDArray[Any]:
        """A copy of a column's rows that are in use."""
        column = self.columns[name]
        return _raw(column)[: self.size].copy().view(column.dtype)

    def load(self, hashes: Hashes, columns: dict[str, NDArray[Any]]) -> None:
        """Replace the contents with a copy of these. A column not given is blank, and an unknown one is left out."""
        self.size = len(hashes)
        self.hashes = hashes
        self.columns = {
            name: columns[name] if name in columns else blank.repeat(self.size, 0).view(self.columns[name].dtype)
            for name, blank in self._blanks.items()
        }
        self._resize(max(2 * self.size, FIRST_ROOM))

    def _resize(self, room: int) -> None:
        room = max(min(room, self.limit), self.size)
        self.hashes = _with_room(self.hashes[: self.size], room)
        self.columns = {name: _with_room(column[: self.size], room) for name, column in self.columns.items()}
        self._index = build_index(self.hashes, self.size)


def _with_room(used: NDArray[Any], rows: int) -> NDArray[Any]:
    """The spare rows are zeros, which take up no memory until they are written."""
    column = np.zeros((rows, *used.shape[1:]), used.dtype)
    _raw(column)[: len(used)] = _raw(used)
    return column


def _raw(column: NDArray[Any]) -> NDArray[Any]:
    """Records as plain bytes, which numpy copies several times as fast as it copies them field by field."""
    return column.view(f"V{column.itemsize}") if column.dtype.names else column


def build_index(hashes: Hashes, size: int) -> Index:
    """The open-addressing index of the first `size` hashes. It is at most half full once `hashes` is full."""
    index = np.full(2 << (len(hashes) - 1).bit_length(), -1, np.int32)
    insert(index, hashes, 0, hashes[:size].copy(), np.empty(size, np.int64), 0)
    return index


@kernel
def insert(index: Index, hashes: Hashes, size: int, keys: Hashes, slots: Ints, start: int) -> tuple[int, Ints]:
    """Fill `slots` with the places of `keys` from `start` on, appending new ones to `hashes` while it has room.

    Returns the row reached, and the rows that brought new keys.
    """
    arrivals, new = np.empty(min(len(keys), len(hashes) - size), np.int64), 0
    last_row = len(keys) - 1
    for row in range(start, len(keys)):
        prefetch(index, first_bucket(index, keys[np.uint64(min(row + 2 * _AHEAD, last_row))]))
        prefetch(hashes, index[first_bucket(index, keys[np.uint64(min(row + _AHEAD, last_row))])])
        place = bucket_of(hashes, index, keys[row])
        if index[place] < 0:
            if size + new == len(hashes):
                return row, arrivals[:new]
            index[place], hashes[size + new], arrivals[new] = size + new, keys[row], row
            new += 1
        slots[row] = index[place]
    return len(keys), arrivals[:new]


@kernel
def find(index: Index, hashes: Hashes, keys: Hashes) -> Ints:
    """Each key's place, or -1."""
    slots = np.empty(len(keys), np.int64)
    for row in range(len(keys)):
        slots[row] = index[bucket_of(hashes, index, keys[row])]
    return slots
