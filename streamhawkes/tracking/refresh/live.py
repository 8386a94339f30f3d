"""A tracker's Hawkes model as the stream goes: the last refresh's parameters, and each group's excitation."""

from typing import TYPE_CHECKING, NamedTuple
from weakref import proxy

import numpy as np

from streamhawkes._numba.compiling import Floats, Ints, Records, lean_kernel
from streamhawkes.persistence.checkpoint import Tree
from streamhawkes.persistence.saved import Saved
from streamhawkes.tracking.accumulators import fades
from streamhawkes.tracking.clock import activities
from streamhawkes.tracking.occurrences import Counted
from streamhawkes.tracking.refresh.model import Inputs, Refresh, first_model, response_of
from streamhawkes.tracking.refresh.refresher import Refresher
from streamhawkes.tracking.schedule import Deadline

if TYPE_CHECKING:
    from streamhawkes.tracking.tracker import Tracker

PARAMETERS = np.dtype(
    [
        ("member", "i4"),  # the key's row in the model's groups, or -1
        ("own", "f4"),  # α, its self-excitation
        ("background", "f4"),  # the share of its events that no other event caused
        ("dispersion", "f4"),  # variance over mean of its count in a horizon, on Ogata's paths
    ],
    align=True,
)


class GroupCounts(NamedTuple):
    """The cooperative groups' decayed counts, G."""

    of_member: Ints
    decay: Floats
    decayed: Floats
    last: Floats  # the activity time of each `decayed`


class LiveModel(Saved):
    """The part of a tracker that fills the sliding window, and adopts each refresh."""

    SAVED = ("model", "groups", "refresher", "blank")

    def __init__(self, tracker: "Tracker", seed: int) -> None:
        self._tracker = proxy(tracker)
        self.blank = np.array([(-1, 0, 1, 1)], PARAMETERS)  # of a key that the last refresh did not see
        tracker.keys.add_column("hawkes", self.blank)
        self.model = first_model()
        self.response = response_of(self.model.process)
        self.groups = GroupCounts(np.zeros(0, np.int64), np.zeros(0), np.zeros(0), np.zeros(0))
        none = np.zeros(0), np.zeros(0, np.uint64)
        blank = Inputs(*none, *none, tracker.seasonality.clock, self.model.assignment, seed)
        self.refresher = Refresher(tracker.horizon, seed, blank)

    @property
    def parameters(self) -> Records:
        """By slot."""
        parameters: Records = self._tracker.keys.columns["hawkes"]
        return parameters

    def members(self) -> Ints:
        """The slot of each row of the model, or -1 for a key that has been evicted since the refresh."""
        slots = self._tracker.keys.find(self.model.assignment.keys[: len(self.model.process.own)])
        return np.where(self.parameters["member"][slots] >= 0, slots, -1)

    def deadlines(self) -> list[Deadline]:
        return self.refresher.deadlines()

    def step(self, coming: float) -> None:
        tracker = self._tracker
        if result := self.refresher.step(tracker.seasonality.clock, self.model.assignment, tracker.latest):
            self._adopt(result)

    def observe(self, counted: Counted) -> None:
        self.refresher.extend(counted.batch)
        if len(self.groups.decay):
            _excite_groups(self.groups, self.parameters, counted.slots, counted.now, counted.batch.weight)

    def restore(self, tree: Tree) -> None:
        super().restore(tree)
        self._tracker.keys.blanks["hawkes"] = self.blank
        self.response = response_of(self.model.process)

    def _adopt(self, result: Refresh) -> None:
        """Switch to a new model, and count its groups' excitation from the window as it is by now."""
        tracker = self._tracker
        parameters = self.parameters[: tracker.keys.size]
        slots = tracker.keys.find(result.keys)
        known = np.flatnonzero((slots >= 0) & ~tracker.seasonality.sharp[tracker.keys.live["profile"][slots]])
        for name, values in result.parameters.items():
            parameters[name] = self.blank[name] = values[-1]
            parameters[name][slots[known]] = values[known]
        self.model = result.model
        self.response = result.response
        process, assignment = result.model.process, result.model.assignment
        members = tracker.keys.find(assignment.keys[: len(process.own)])
        parameters["member"] = -1
        parameters["member"][members[members >= 0]] = np.flatnonzero(members >= 0)
        now = tracker.activity(tracker.latest)
        decayed = np.zeros(len(process.decay))
        if len(decayed):
            time, key = self.refresher.window.events()
            grouped = np.isin(key, assignment.keys)
            group = assignment.group[np.searchsorted(assignment.keys, key[grouped])]
            age = now - activities(tracker.seasonality.clock, time[grouped])
            np.add.at(decayed, group, np.exp(-process.decay[group] * np.maximum(age, 0)))
        self.groups = GroupCounts(assignment.group, process.decay, decayed, np.full(len(decayed), now))


@lean_kernel
def _excite_groups(groups: GroupCounts, parameters: Records, slots: Ints, now: Floats, weight: Ints) -> None:
    for n in range(len(slots)):
        row = parameters[slots[n]]
        if row.member >= 0:
            k = groups.of_member[row.member]
            kept, added = fades(now[n] - groups.last[k], groups.decay[k])
            groups.decayed[k] = groups.decayed[k] * kept + weight[n] * added
            groups.last[k] = max(groups.last[k], now[n])
