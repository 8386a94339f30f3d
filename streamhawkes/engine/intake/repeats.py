"""Events that were sent twice."""

import numpy as np

from streamhawkes._numba.compiling import Bools, Hashes
from streamhawkes._numba.hashing import MISSING
from streamhawkes._numba.key_table import KeyTable
from streamhawkes.persistence.checkpoint import Tree
from streamhawkes.persistence.saved import Saved

REMEMBERED = 1_000_000  # ids, at least; at most twice as many


class Repeats(Saved):
    def __init__(self) -> None:
        self._ids = KeyTable(2 * REMEMBERED)

    def firsts(self, ids: Hashes) -> Bools:
        """Which ids are seen for the first time. An event without an id is never a repeat."""
        first: Bools = ids == MISSING
        done = 0
        while True:
            slots, arrivals = self._ids.claim(ids[done:])
            first[done + arrivals] = True
            done += len(slots)
            if done == len(ids):
                return first
            self._ids.keep(np.arange(self._ids.size) >= REMEMBERED)

    def state(self) -> Tree:
        return {"ids": self._ids.hashes[: self._ids.size].copy()}

    def restore(self, tree: Tree) -> None:
        self._ids.load(tree["ids"], {})
