"""Which values of the `segment` field have lists of their own: the busiest, as there is room for only so many."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from streamhawkes._numba.compiling import Floats, Ints, Records, kernel
from streamhawkes._numba.hashing import hash_strings
from streamhawkes._numba.key_table import KeyTable
from streamhawkes.engine.intake.lists import flatten
from streamhawkes.persistence.checkpoint import Tree
from streamhawkes.persistence.saved import Saved

MOST_SEGMENTS = 500
MOST_VALUES = 16 * MOST_SEGMENTS  # whose events are counted, to see whether they deserve lists
MEMORY = 168  # horizons, of those counts
MARGIN = np.log(2)  # a value replaces the quietest segment once it is twice as busy, so that lists seldom start again

_VALUE = np.dtype(
    [
        ("activity", "f8"),  # log Σ e^(t / MEMORY) over its events, which orders values as their decayed counts do
        ("listed", "?"),
    ],
    align=True,
)


class SegmentAssignment(NamedTuple):
    dropped: list[str]  # the segments whose lists are deleted before the batch is counted
    rows: dict[str, Ints]  # the events that count in each segment, in order


class Segments(Saved):
    def __init__(self, horizon: float) -> None:
        self._memory = MEMORY * horizon
        self._values = KeyTable(MOST_VALUES)
        self._values.add_column("record", np.array([(-np.inf, False)], _VALUE))
        self._values.add_column("name", np.full(1, None))
        self.unlisted = 0  # events whose segment had no lists

    def is_crowded_out(self, name: str) -> bool:
        """Whether this value has had events of late, and yet has no lists."""
        [slot] = self._values.find(hash_strings(pa.array([name])))
        return bool(slot >= 0 and not self._values.columns["record"]["listed"][slot])

    def assign(self, segment: pa.Array, time: Floats) -> SegmentAssignment:
        """`segment` holds a string, or a list of strings, for each event."""
        rows, names = flatten(segment)
        rows = np.arange(len(time))[rows]
        hashes = hash_strings(names)
        assignment = SegmentAssignment([], {})
        done = 0
        while done < len(rows):
            slots, arrivals = self._values.claim(hashes[done:])
            if len(slots) == 0:
                self._evict()
                continue
            self._values.columns["name"][slots[arrivals]] = names.take(done + arrivals).to_pylist()
            self._count(slots, rows[done : done + len(slots)], time, assignment)
            done += len(slots)
        return assignment

    def state(self) -> Tree:
        names = pa.array(self._values.copy_of("name"), pa.string())
        return {"unlisted": self.unlisted, "names": names, "records": self._values.copy_of("record")}

    def restore(self, tree: Tree) -> None:
        self.unlisted = tree["unlisted"]
        names = tree["names"].to_numpy(zero_copy_only=False)
        self._values.load(hash_strings(tree["names"]), {"record": tree["records"], "name": names})

    def _count(self, slots: Ints, rows: Ints, time: Floats, assignment: SegmentAssignment) -> None:
        """Count the values in `slots`, which are those of the events in `rows`, and add them to `assignment`."""
        values, names = self._values.columns["record"][: self._values.size], self._values.columns["name"]
        listed_from, dropped, unlisted = _choose(values, slots, time[rows] / self._memory)
        self.unlisted += unlisted
        for name in names[np.flatnonzero(dropped)]:
            assignment.dropped.append(name)
            assignment.rows.pop(name, None)
        kept = np.flatnonzero(np.arange(len(slots)) >= listed_from[slots])
        kept = kept[slots[kept].astype(np.uint16).argsort(kind="stable")]
        for same in np.split(kept, np.flatnonzero(np.diff(slots[kept])) + 1) if len(kept) else ():
            name = names[slots[same[0]]]
            assignment.rows[name] = np.concatenate([assignment.rows.get(name, rows[:0]), rows[same]])

    def _evict(self) -> None:
        values = self._values.columns["record"][: self._values.size]
        rank = np.argsort(np.where(values["listed"], np.inf, values["activity"]), kind="stable").argsort()
        self._values.keep(rank >= len(values) // 4)


@kernel
def _choose(values: Records, slots: Ints, time: Floats) -> tuple[Ints, Ints, int]:
    """Count each use of a value, at a `time` in memories, and give lists to those that earn them.

    Returns, for each value, the use from which it has had lists without a break (past the last if it has none), and
    how often it lost them; and the number of uses that found no lists.
    """
    listed_from = np.full(len(values), len(slots))
    dropped = np.zeros(len(values), np.int64)
    free = MOST_SEGMENTS
    for slot in range(len(values)):
        if values[slot].listed:
            listed_from[slot] = 0
            free -= 1
    lowest = -np.inf  # no segment's activity is under this, since activities only grow
    unlisted = 0
    for use in range(len(slots)):
        value = values[slots[use]]
        value.activity = np.logaddexp(value.activity, time[use])
        if value.listed:
            continue
        if free == 0 and value.activity > lowest + MARGIN:
            quietest, lowest = _quietest(values)
            if value.activity > lowest + MARGIN:
                values[quietest].listed = False
                listed_from[quietest] = len(slots)
                dropped[quietest] += 1
                free = 1
        if free:
            value.listed = True
            listed_from[slots[use]] = use
            free -= 1
        else:
            unlisted += 1
    return listed_from, dropped, unlisted


@kernel
def _quietest(values: Records) -> tuple[int, float]:
    quietest, lowest = -1, np.inf
    for slot in range(len(values)):
        if values[slot].listed and values[slot].activity < lowest:
            quietest, lowest = slot, values[slot].activity
    return quietest, lowest
