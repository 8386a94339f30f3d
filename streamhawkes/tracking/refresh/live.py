"""A tracker's Hawkes model as the stream goes: the last refresh's parameters, and each group's excitation."""

from dataclasses import replace
from typing import NamedTuple
from weakref import proxy

import numpy as np

from streamhawkes._numba.compiling import Floats, Ints, Records, lean_kernel
from streamhawkes.persistence.saved import Saved
from streamhawkes.snapshot import Kind
from streamhawkes.tracking.accumulators import fades
from streamhawkes.tracking.clock import activities
from streamhawkes.tracking.occurrences import Counted
from streamhawkes.tracking.refresh.model import Inputs, Refresh, first_model
from streamhawkes.tracking.refresh.parameters import NEW, PARAMETERS, UNGROUPED
from streamhawkes.tracking.refresh.refresher import Refresher
from streamhawkes.tracking.refresh.rhythms import Rhythms
from streamhawkes.tracking.refresh.window import WindowEvents
from streamhawkes.tracking.schedule import Deadline, Stream
from streamhawkes.tracking.seasonality import Seasonality

FEWEST_EVENTS = 8  # that a key needs for parameters of its own


class GroupCounts(NamedTuple):
    """The cooperative groups' decayed counts, G."""

    of_member: Ints
    decay: Floats
    decayed: Floats
    last: Floats  # the activity time of each `decayed`


class LiveModel(Saved):
    """The part of a tracker that fills the sliding window, and adopts each refresh."""

    SAVED = ("model", "groups", "refresher")

    def __init__(self, tracker: Stream, seasonality: Seasonality, seed: int, kind: Kind, of_segment: bool) -> None:
        self._seasonality = seasonality
        self._tracker = proxy(tracker)
        blank = np.array([(NEW, 0, 1, 1)], PARAMETERS)  # of a key that has just been admitted
        tracker.keys.add_column("hawkes", blank)
        self.model = first_model()
        self.groups = GroupCounts(np.zeros(0, np.int64), np.zeros(0), np.zeros(0), np.zeros(0))
        none = WindowEvents.none()
        inputs = Inputs(none, none, self.rhythms(), self.model.assignment, "none", seed)
        self.refresher = Refresher(tracker.horizon, seed, inputs, kind, of_segment)

    @property
    def parameters(self) -> Records:
        """By slot."""
        parameters: Records = self._tracker.keys.columns["hawkes"]
        return parameters

    def members(self) -> Ints:
        """The slot of each row of the model, or -1 for a key that has been evicted since the refresh."""
        slots = self._tracker.keys.find(self.model.assignment.keys[: len(self.model.process.own)])
        return np.where(self.parameters["member"][slots] >= 0, slots, -1)

    def rhythms(self) -> Rhythms:
        """A copy of the rhythms learned so far."""
        keys, seasonality = self._tracker.keys, self._seasonality
        column = keys.live["profile"]
        slots = np.flatnonzero(seasonality.profile_of[column])
        slots = slots[np.argsort(keys.hashes[slots])]
        return Rhythms(seasonality.clock, keys.hashes[slots], seasonality.hours.seasonal.T[column[slots]])

    def deadlines(self) -> list[Deadline]:
        return self.refresher.deadlines()

    def step(self, coming: float) -> None:
        if result := self.refresher.step(self.rhythms(), self.model, self._tracker):
            self._adopt(result)

    def observe(self, counted: Counted) -> None:
        batch, slots, now = counted.batch, counted.slots, counted.now
        if batch.prompted is not None:  # the topic model accounts for texts that the same user's earlier ones prompted
            batch = replace(batch, weight=batch.weight * ~batch.prompted)
        self.refresher.extend(batch)
        if len(self.groups.decay):
            _excite_groups(self.groups, self.parameters, slots, now, batch.weight)

    def _adopt(self, result: Refresh) -> None:
        tracker = self._tracker
        rows = tracker.keys.live
        self.model = result.model
        parameters = self.parameters[: tracker.keys.size]
        parameters[:] = result.parameters[-1]
        slots = tracker.keys.find(result.keys)
        # A profile has a floor, so a key with a very sharp one, such as a weekday's tag, still looks like cascades.
        fitted = np.flatnonzero(slots >= 0)
        fitted = fitted[~self._seasonality.sharp[rows["profile"][slots[fitted]]]]
        parameters[slots[fitted]] = result.parameters[fitted]
        is_new = (rows["count"] < FEWEST_EVENTS) | (rows["since"] > result.end)
        parameters["member"] = np.where(is_new, NEW, UNGROUPED)
        members = tracker.keys.find(self.model.assignment.keys[: len(self.model.process.own)])
        parameters["member"][members[members >= 0]] = np.flatnonzero(members >= 0)
        self.groups = self._count_groups()

    def _count_groups(self) -> GroupCounts:
        """The groups' excitation, from the window as it is by now."""
        decay, assignment = self.model.process.decay, self.model.assignment
        now = self._tracker.activity(self._tracker.latest)
        decayed = np.zeros(len(decay))
        if len(decay):
            events = self.refresher.window.events()
            events = events.take(np.isin(events.key, assignment.keys))
            group = assignment.group[np.searchsorted(assignment.keys, events.key)]
            age = now - activities(self._seasonality.clock, events.time)
            np.add.at(decayed, group, np.exp(-decay[group] * np.maximum(age, 0)))
        return GroupCounts(assignment.group, decay, decayed, np.full(len(decay), now))


@lean_kernel
def _excite_groups(groups: GroupCounts, parameters: Records, slots: Ints, now: Floats, weight: Ints) -> None:
    for n in range(len(slots)):
        row = parameters[slots[n]]
        if row.member >= 0:
            k = groups.of_member[row.member]
            kept, added = fades(now[n] - groups.last[k], groups.decay[k])
            groups.decayed[k] = groups.decayed[k] * kept + weight[n] * added
            groups.last[k] = max(groups.last[k], now[n])
