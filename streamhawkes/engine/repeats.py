"""Events that were sent twice."""

import numpy as np

from streamhawkes._numba.compiling import Bools, Hashes
from streamhawkes._numba.hashing import MISSING
from streamhawkes._numba.key_table import build_index, insert
from streamhawkes.persistence.checkpoint import Tree
from streamhawkes.persistence.saved import Saved

REMEMBERED = 1_000_000  # ids, at least; at most twice as many


class Repeats(Saved):
    def __init__(self) -> None:
        self._remember(np.zeros(0, np.uint64))

    def firsts(self, ids: Hashes) -> Bools:
        """Which ids are seen for the first time. An event without an id is never a repeat."""
        first: Bools = ids == MISSING
        slots, done = np.empty(len(ids), np.int64), 0
        while True:
            done, arrivals = insert(self._index, self._ids, self._size, ids, slots, done)
            first[arrivals] = True
            self._size += len(arrivals)
            if done == len(ids):
                return first
            self._remember(self._ids[REMEMBERED:] if self._size == 2 * REMEMBERED else self._ids)

    def state(self) -> Tree:
        return {"ids": self._ids[: self._size].copy()}

    def restore(self, tree: Tree) -> None:
        self._remember(tree["ids"])

    def _remember(self, ids: Hashes) -> None:
        self._size, self._ids = len(ids), np.zeros(min(2 * len(ids) + 256, 2 * REMEMBERED), np.uint64)
        self._ids[: len(ids)] = ids
        self._index = build_index(self._ids, self._size)
