"""The table of live keys. A key has a slot from its first event until it is evicted."""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from streamhawkes._numba.compiling import Bools, Hashes, Ints, Records
from streamhawkes._numba.key_table import build_index, find, insert
from streamhawkes.persistence.checkpoint import Tree
from streamhawkes.persistence.saved import Saved
from streamhawkes.tracking.accumulators import KEY
from streamhawkes.tracking.occurrences import Occurrences

FIRST_ROOM = 256


class Keys(Saved):
    """Slots 0 to `size` − 1 are in use, in the order of arrival. Eviction renumbers them, so others keep hashes."""

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self.size = 0
        self.rows: Records = np.zeros(0, KEY)
        self.hashes: Hashes = np.zeros(0, np.uint64)
        self.titles: NDArray[np.object_] = np.zeros(0, object)
        self._names: list[pa.Array] = []  # in pieces, as they came
        self._resize(min(FIRST_ROOM, limit))

    @property
    def live(self) -> Records:
        return self.rows[: self.size]

    @property
    def names(self) -> pa.Array:
        if len(self._names) != 1:
            self._names = [pa.concat_arrays(self._names or [pa.array([], pa.large_string())])]
        return self._names[0]

    def admit(self, batch: Occurrences, blank: Records) -> Ints:
        """The slots of the first rows, up to the new key that the limit has no room for. New keys start as `blank`."""
        slots, done = np.empty(len(batch), np.int64), 0
        while True:
            done, arrivals = insert(self._index, self.hashes, self.size, batch.key, slots, done)
            if len(arrivals):
                _as_bytes(self.rows)[self.size : self.size + len(arrivals)] = _as_bytes(blank)
                self._names.append(batch.name.take(arrivals).cast(pa.large_string()))
                self.size += len(arrivals)
                if len(self._names) > 1000:
                    self._names = [self.names]
            if done == len(batch) or self.size == self.limit:
                break
            self._resize(min(4 * self.size, self.limit))
        if batch.title is not None:
            self._retitle(slots[:done], batch.title[:done])
        return slots[:done]

    def find(self, hashes: Hashes) -> Ints:
        """Each key's slot, or -1."""
        return find(self._index, self.hashes, hashes)

    def keep(self, kept: Bools) -> None:
        """Evict every key that is not `kept`."""
        self._names = [self.names.filter(pa.array(kept))]
        slots = np.flatnonzero(kept)
        for start in range(0, len(slots), 8192):  # in pieces, so that the table is never in memory twice
            piece = slots[start : start + 8192]
            for column in (_as_bytes(self.rows), self.hashes, self.titles):
                column[start : start + len(piece)] = column.take(piece)
        self.size = len(slots)
        self.titles[self.size :] = None
        self._index = build_index(self.hashes, self.size)

    def state(self) -> Tree:
        titles = pa.array(self.titles[: self.size], pa.large_string())
        rows = _as_bytes(self.live).copy().view(KEY)
        return {"rows": rows, "hashes": self.hashes[: self.size].copy(), "names": self.names, "titles": titles}

    def restore(self, tree: Tree) -> None:
        self.rows, self.hashes, self.size = tree["rows"], tree["hashes"], len(tree["rows"])
        self._names, self.titles = [tree["names"]], tree["titles"].to_numpy(zero_copy_only=False)
        self._resize(min(max(2 * self.size, FIRST_ROOM), self.limit))

    def _retitle(self, slots: Ints, titles: pa.Array) -> None:
        """A key's newest title is its title."""
        titled = np.flatnonzero(titles.is_valid().to_numpy(zero_copy_only=False))[::-1]
        slots, newest = np.unique(slots[titled], return_index=True)
        self.titles[slots] = titles.take(titled[newest]).to_numpy(zero_copy_only=False)

    def _resize(self, room: int) -> None:
        rows, hashes, titles = np.zeros(room, KEY), np.zeros(room, np.uint64), np.empty(room, object)
        _as_bytes(rows)[: self.size], hashes[: self.size] = _as_bytes(self.live), self.hashes[: self.size]
        titles[: self.size] = self.titles[: self.size]
        self.rows, self.hashes, self.titles = rows, hashes, titles
        self._index = build_index(self.hashes, self.size)


def _as_bytes(rows: Records) -> NDArray[np.void]:
    """Records are copied field by field, which is several times slower."""
    return rows.view(f"V{KEY.itemsize}")
