"""Follows one kind of key through the stream."""

from zoneinfo import ZoneInfo

import numpy as np

from streamhawkes._numba.compiling import Floats, Hashes, Ints, kernel
from streamhawkes.persistence.checkpoint import Tree
from streamhawkes.persistence.saved import Saved
from streamhawkes.tracking.accumulators import DECAYS, KEY, TICKS, Grid, Groups, accumulate, count_voices
from streamhawkes.tracking.clock import activities, activity
from streamhawkes.tracking.keys import Keys
from streamhawkes.tracking.occurrences import Occurrences
from streamhawkes.tracking.refresh.model import Inputs, Refresh, first_model, response_of
from streamhawkes.tracking.refresh.refresher import Refresher
from streamhawkes.tracking.seasonality import Rhythm

EVICTED_SHARE = 0.25  # of a full table, at one go


class Tracker(Saved):
    """Accumulators that every event updates, and a Hawkes model that a refresh on the window replaces now and then."""

    SAVED = (
        *("keys", "total", "blank", "heard", "groups", "members", "model", "rhythm", "refresher"),
        *("latest", "instants", "previous", "evicted"),
    )

    def __init__(self, horizon: float, max_keys: int, zone: ZoneInfo, seed: int, start: float) -> None:
        self.horizon, self.grid = horizon, Grid(start, horizon / TICKS)
        self.keys = Keys(max_keys)
        self.total = np.zeros(1, KEY)  # the decayed counts of all keys together
        self.blank = np.zeros(1, KEY)  # a new key's row
        self.blank["member"], self.blank["background"], self.blank["clumping"] = -1, 1, 1
        self.heard: Hashes = np.zeros(0, np.uint64)  # empty until a user is seen
        self.model = first_model()
        self.response = response_of(self.model.process)
        self.groups = Groups(np.zeros(0, np.int64), np.zeros(0), np.zeros(0), np.zeros(0))
        self.members: Ints = np.zeros(0, np.int64)  # the slot of each row of the model, or -1
        self.rhythm = Rhythm(horizon, zone, start)
        none = np.zeros(0), self.heard[:0]
        self.refresher = Refresher(horizon, seed, Inputs(*none, *none, self.rhythm.clock, self.model.roster, seed))
        self.latest, self.previous, self.evicted = start, start, 0
        self.instants = 1  # the events at another time than the one before

    @property
    def events(self) -> int:
        return self.refresher.window.written

    @property
    def has_users(self) -> bool:
        return len(self.heard) > 0

    def activity(self, time: float) -> float:
        return activity(self.rhythm.clock, time)

    def learn(self, batch: Occurrences) -> None:
        """Add the rows, stopping at each appointment on the way. Where a batch ends makes no difference."""
        while len(batch):
            study = batch.rows_before(self.latest, self.rhythm.due_time, self.rhythm.due_events - self.events)
            refresh = min(
                batch.rows_before(self.latest, time, events - self.events)
                for time, events in self.refresher.appointments()
            )
            if study == 0:
                self.rhythm.study(self.keys.live, self.latest, batch.time[0], self.events)
            elif refresh == 0:
                if result := self.refresher.step(self.rhythm.clock, self.model.roster, self.latest):
                    self._adopt(result)
            elif (added := self._add(batch, min(study, refresh))) < len(batch):
                batch = batch[added:]
            else:
                return

    def restore(self, tree: Tree) -> None:
        super().restore(tree)
        self.response = response_of(self.model.process)

    def _add(self, batch: Occurrences, rows: int) -> int:
        """Add up to `rows` rows, and say how many."""
        batch = batch if rows == len(batch) else batch[:rows]
        slots = self.keys.admit(batch, self.blank)
        if len(slots) == 0:
            self._evict()
            return 0
        batch = batch if len(slots) == len(batch) else batch[: len(slots)]
        if not self.has_users and batch.user.any():
            self.heard = np.zeros(1 << min(max(self.keys.limit.bit_length() - 1, 15), 22), np.uint64)
        voices = count_voices(self.heard, self.grid, batch.time, batch.key, batch.user, batch.weight)
        where = self.rhythm.hours, self.rhythm.clock, self.grid, DECAYS
        accumulate(self.keys.rows, self.total, self.groups, *where, slots, batch.time, batch.weight, voices)
        self.refresher.extend(batch)
        self.latest, changes = _advance(self.latest, self.previous, batch.time)
        self.instants, self.previous = self.instants + changes, float(batch.time[-1])
        return len(slots)

    def _evict(self) -> None:
        """Drop the coldest keys, by a short and a long memory together: newcomers stay, and so do old favourites."""
        rows = self.keys.live
        idle = np.maximum(self.activity(self.latest) - rows["last"], 0)
        warmth = sum(rows["decayed"][:, s] * np.exp(-idle * DECAYS[s]) for s in (3, -1))
        coldest = np.argsort(np.float32(warmth), kind="stable")[: max(int(len(rows) * EVICTED_SHARE), 1)]
        kept = np.ones(len(rows), bool)
        kept[coldest] = False
        self.keys.keep(kept)
        self.evicted += len(coldest)
        self.members = np.where(kept[self.members] & (self.members >= 0), kept.cumsum()[self.members] - 1, -1)

    def _adopt(self, result: Refresh) -> None:
        """Switch to a new model, and count its groups' excitation from the window as it is by now."""
        rows, slots = self.keys.live, self.keys.find(result.keys)
        known = np.flatnonzero((slots >= 0) & ~self.rhythm.sharp[rows["regular"][slots]])
        for name, values in result.traits.items():
            rows[name] = self.blank[name] = values[-1]
            rows[name][slots[known]] = values[known]
        self.model, self.response = result.model, result.response
        process, roster = result.model.process, result.model.roster
        self.members = self.keys.find(roster.keys[: len(process.own)])
        rows["member"] = -1
        rows["member"][self.members[self.members >= 0]] = np.flatnonzero(self.members >= 0)

        now, decayed = self.activity(self.latest), np.zeros(len(process.decay))
        if len(decayed):
            time, key = self.refresher.window.events()
            grouped = np.isin(key, roster.keys)
            group = roster.group[np.searchsorted(roster.keys, key[grouped])]
            age = now - activities(self.rhythm.clock, time[grouped])
            np.add.at(decayed, group, np.exp(-process.decay[group] * np.maximum(age, 0)))
        self.groups = Groups(roster.group, process.decay, decayed, np.full(len(decayed), now))


@kernel
def _advance(latest: float, previous: float, time: Floats) -> tuple[float, int]:
    """The newest time, and how often the time changes."""
    changes = 0
    for row in range(len(time)):
        latest, previous, changes = max(latest, time[row]), time[row], changes + (time[row] != previous)
    return latest, changes
