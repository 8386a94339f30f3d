"""Which values of the `segment` field have lists of their own. There is room for only so many."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from streamhawkes._numba.compiling import Floats, Ints
from streamhawkes.persistence.checkpoint import Tree

MOST_SEGMENTS = 64
SILENCE = 168  # horizons without events, after which a segment gives way to a new one

Change = tuple[str | None, str]  # the segment that lost its place, if one did, and the one that got a place


class Seating(NamedTuple):
    """Where a batch's events count, once its `changes` are made."""

    names: list[str]
    seat: Ints  # each event's segment among `names`, or -1 if it counts only overall
    changes: list[Change]


class Places:
    """Once the limit is reached, a new value takes the place of a long-silent one, or else counts only overall."""

    def __init__(self, horizon: float) -> None:
        self._horizon = horizon
        self._latest: dict[str, float] = {}  # of each segment that has a place, in the order of their coming
        self.unplaced = 0  # events whose segment found no room

    def seat(self, segment: pa.Array, time: Floats) -> Seating:
        encoded = segment.dictionary_encode()
        names, codes = encoded.dictionary.to_pylist(), encoded.indices.fill_null(-1).to_numpy()
        seating, start = Seating(names, np.full(len(codes), -1), []), 0
        while start < len(codes):
            placed = np.array([name in self._latest for name in names] + [True])[codes]
            waiting = ~placed & (np.arange(len(codes)) >= start) & (time >= self._room_from())
            stop = int(waiting.argmax()) if waiting.any() else len(codes)
            seating.seat[start:stop] = np.where(placed, codes, -1)[start:stop]
            self._note_times(names, seating.seat[start:stop], time[start:stop])
            self.unplaced += int((~placed[start:stop]).sum())
            if stop < len(codes) and time[stop] >= self._room_from():
                self._place(names[codes[stop]], seating)
            start = stop
        return seating

    def state(self) -> Tree:
        return {"unplaced": self.unplaced, "each": [[name, latest] for name, latest in self._latest.items()]}

    def restore(self, tree: Tree) -> None:
        self.unplaced, self._latest = tree["unplaced"], {name: latest for name, latest, *_ in tree["each"]}

    def _room_from(self) -> float:
        """The time from which a new value finds a place, unless more events come."""
        if len(self._latest) < MOST_SEGMENTS:
            return -np.inf
        return min(self._latest.values()) + SILENCE * self._horizon

    def _note_times(self, names: list[str], seat: Ints, time: Floats) -> None:
        latest = np.full(len(names) + 1, -np.inf)
        np.maximum.at(latest, seat, time)
        for code in np.flatnonzero(latest[:-1] > -np.inf):
            self._latest[names[code]] = max(self._latest[names[code]], float(latest[code]))

    def _place(self, name: str, seating: Seating) -> None:
        stalest = None
        if len(self._latest) == MOST_SEGMENTS:
            del self._latest[stalest := min(self._latest, key=self._latest.__getitem__)]
            if stalest in seating.names:
                seating.seat[seating.seat == seating.names.index(stalest)] = -1
        self._latest[name] = -np.inf
        seating.changes.append((stalest, name))
