"""An index from hashes to their places in an array, by open addressing."""

import numpy as np
from numpy.typing import NDArray

from streamhawkes._numba.compiling import Hashes, Ints, kernel, prefetch
from streamhawkes._numba.hashing import bucket_of

Index = NDArray[np.int32]
_AHEAD = 16  # keys by which a hash is fetched early; its bucket is fetched twice as early


def build_index(hashes: Hashes, size: int) -> Index:
    """The index of the first `size` hashes. It is at most half full once `hashes` is full."""
    index = np.full(2 << (len(hashes) - 1).bit_length(), -1, np.int32)
    insert(index, hashes, 0, hashes[:size].copy(), np.empty(size, np.int64), 0)
    return index


@kernel
def insert(index: Index, hashes: Hashes, size: int, keys: Hashes, slots: Ints, start: int) -> tuple[int, Ints]:
    """Fill `slots` with the places of `keys` from `start` on, appending new ones to `hashes` while it has room.

    Returns the row reached, and the rows that brought new keys.
    """
    arrivals, new = np.empty(min(len(keys), len(hashes) - size), np.int64), 0
    last, last_row = np.uint64(len(index) - 1), len(keys) - 1
    for row in range(start, len(keys)):
        prefetch(index, keys[np.uint64(min(row + 2 * _AHEAD, last_row))] & last)
        prefetch(hashes, index[keys[np.uint64(min(row + _AHEAD, last_row))] & last])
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
