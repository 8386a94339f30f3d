"""Every occurrence of one kind of key: what forecasts are checked against, and all that the baselines know."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from streamhawkes._numba.compiling import Floats, Hashes, Ints
from streamhawkes.tracking.occurrences import Occurrences


class KeyEvents(NamedTuple):
    """Occurrences in time order, of keys that are numbered from 0."""

    time: Floats
    key: Ints
    weight: Ints
    keys: int

    def between(self, start: float, stop: float) -> "KeyEvents":
        """From `start` on, and before `stop`."""
        rows = slice(*self.time.searchsorted([start, stop]))
        return KeyEvents(self.time[rows], self.key[rows], self.weight[rows], self.keys)

    def counts(self) -> Floats:
        return np.asarray(np.bincount(self.key, self.weight, self.keys), float)

    def decayed(self, origins: Floats, memories: Floats) -> Iterator[Floats]:
        """At each origin, the counts (memories, keys) of what came before, each faded by e^(−age / memory)."""
        counts, before = np.zeros((len(memories), self.keys)), -np.inf
        for origin in origins:
            new = self.between(before, origin)
            for row, memory in zip(counts, memories, strict=True):
                row *= np.exp(-(origin - before) / memory) if before > -np.inf else 0
                row += new._replace(weight=new.weight * np.exp((new.time - origin) / memory)).counts()
            before = origin
            yield counts


class EventRecorder:
    """Builds a `KeyEvents`. A key that comes in a later batch gets a higher number."""

    def __init__(self) -> None:
        self._hashes: Hashes = np.zeros(0, np.uint64)  # sorted
        self._numbers: Ints = np.zeros(0, np.int64)
        self._batches = [(np.zeros(0), self._numbers, self._numbers)]

    def __len__(self) -> int:
        return len(self._hashes)

    def numbers(self, hashes: Hashes) -> Ints:
        """Each key's number, which a new key is given here."""
        distinct, rows = np.unique(hashes, return_inverse=True)
        place = self._hashes.searchsorted(distinct)
        new = place == self._hashes.searchsorted(distinct, "right")
        self._numbers = np.insert(self._numbers, place[new], len(self) + np.arange(new.sum()))
        self._hashes = np.insert(self._hashes, place[new], distinct[new])
        return self._numbers[self._hashes.searchsorted(distinct)][rows]

    def add(self, batch: Occurrences) -> KeyEvents:
        """Record a batch, and return it numbered."""
        self._batches.append((batch.time, self.numbers(batch.key), batch.weight))
        return KeyEvents(*self._batches[-1], len(self))

    def events(self) -> KeyEvents:
        time, key, weight = map(np.concatenate, zip(*self._batches, strict=True))
        return KeyEvents(time, key, weight, len(self))
