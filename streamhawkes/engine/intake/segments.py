"""Which values of the `segment` field have lists of their own: the busiest, as there is room for only so many.

All segments together keep `max_keys` keys of a kind. Half of these are divided evenly, and half by activity.
"""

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
FEWEST_PROVIDED_FOR = 8  # segments, so that the first few cause no division each
SHORTEST_DIVISION, LONGEST_DIVISION = 1 << 12, 1 << 20  # events for which one holds: until the stream has doubled

_VALUE = np.dtype(
    [
        ("activity", "f8"),  # log Σ e^(t / MEMORY) over its events, which orders values as their decayed counts do
        ("listed", "?"),
    ],
    align=True,
)


class Division(NamedTuple):
    """The fraction of `max_keys` that each segment may keep."""

    even: float  # which a segment that is new since the division gets too
    earned: dict[str, float]

    def keys_of(self, segment: str, max_keys: int) -> int:
        """Rounded down to two binary digits, so that a small change of activity moves no table in memory."""
        keys = max(int(max_keys * (self.even + self.earned.get(segment, 0.0))), 1)
        dropped = max(keys.bit_length() - 2, 0)
        return keys >> dropped << dropped


class SegmentChanges(NamedTuple):
    """What becomes of the segments' lists before a batch is counted."""

    dropped: list[str]
    division: Division


class SegmentAssignment(NamedTuple):
    changes: SegmentChanges
    rows: dict[str, Ints]  # the events that count in each segment, in order


class Segments(Saved):
    def __init__(self, horizon: float) -> None:
        self._memory = MEMORY * horizon
        self._values = KeyTable(MOST_VALUES)
        self._values.add_column("record", np.array([(-np.inf, False)], _VALUE))
        self._values.add_column("name", np.full(1, None))
        self.unlisted = 0  # events whose segment had no lists
        self._division = Division(1.0, {})
        self._provided_for = 0  # the segments among which the even half is divided
        self._due = 0  # the number of the event before which the keys are divided again

    def is_crowded_out(self, name: str) -> bool:
        """Whether this value has had events of late, and yet has no lists."""
        [slot] = self._values.find(hash_strings(pa.array([name])))
        return bool(slot >= 0 and not self._values.columns["record"]["listed"][slot])

    def undivided_rows(self, segment: pa.Array, first: int) -> int:
        """How many of these events can be assigned at once, with no division due among them.

        `first` is the number of the first. The keys are divided anew if that is due before it.
        """
        self._divide_if_due(first)
        most = min(len(segment), self._due - first)
        if self._provided_for == MOST_SEGMENTS:
            return most
        rows, names = flatten(segment[:most])
        hashes = hash_strings(names)
        new = np.flatnonzero(self._values.find(hashes) < 0)
        arrivals = np.sort(np.arange(most)[rows][new[np.unique(hashes[new], return_index=True)[1]]])
        free = self._provided_for - self._values.size
        return int(arrivals[free - 1]) + 1 if len(arrivals) >= free else most

    def assign(self, segment: pa.Array, time: Floats) -> SegmentAssignment:
        """`segment` holds a string, or a list of strings, for each event."""
        rows, names = flatten(segment)
        rows = np.arange(len(time))[rows]
        hashes = hash_strings(names)
        assignment = SegmentAssignment(SegmentChanges([], self._division), {})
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
        division = [self._division, self._provided_for, self._due]
        return {
            "unlisted": self.unlisted,
            "names": names,
            "records": self._values.copy_of("record"),
            "division": division,
        }

    def restore(self, tree: Tree) -> None:
        self.unlisted = tree["unlisted"]
        division, self._provided_for, self._due = tree["division"]
        self._division = Division(*division)
        names = tree["names"].to_numpy(zero_copy_only=False)
        self._values.load(hash_strings(tree["names"]), {"record": tree["records"], "name": names})

    def _divide_if_due(self, event: int) -> None:
        """That is also when all the segments that were provided for have come."""
        if event < self._due and (self._values.size < self._provided_for or self._provided_for == MOST_SEGMENTS):
            return
        values = self._values.columns["record"][: self._values.size]
        listed = np.flatnonzero(values["listed"])
        activity = np.exp(values["activity"][listed] - values["activity"].max(initial=-np.inf))
        earned = zip(self._values.columns["name"][listed], (activity / activity.sum() / 2).tolist(), strict=True)
        self._provided_for = min(max(1 << len(listed).bit_length(), FEWEST_PROVIDED_FOR), MOST_SEGMENTS)
        self._division = Division(1 / 2 / self._provided_for, dict(earned))
        step = min(max(1 << max(event.bit_length() - 1, 0), SHORTEST_DIVISION), LONGEST_DIVISION)
        self._due = (event // step + 1) * step

    def _count(self, slots: Ints, rows: Ints, time: Floats, assignment: SegmentAssignment) -> None:
        """Count the values in `slots`, which are those of the events in `rows`, and add them to `assignment`."""
        values, names = self._values.columns["record"][: self._values.size], self._values.columns["name"]
        listed_from, dropped, unlisted = _choose(values, slots, time[rows] / self._memory)
        self.unlisted += unlisted
        for name in names[np.flatnonzero(dropped)]:
            assignment.changes.dropped.append(name)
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
            quietest = np.where(values["listed"], values["activity"], np.inf).argmin()
            lowest = values[quietest].activity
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
