"""Follows one kind of key through the stream."""

from zoneinfo import ZoneInfo

import numpy as np

from streamhawkes._numba.compiling import Floats, Hashes, Ints, kernel
from streamhawkes.persistence.checkpoint import Tree
from streamhawkes.persistence.saved import Saved
from streamhawkes.snapshot import Kind
from streamhawkes.tracking.accumulators import (
    DECAYS,
    KEY,
    TICKS,
    Grid,
    accumulate,
    count_distinct,
    forget_user,
    merge_rows,
)
from streamhawkes.tracking.clock import activity
from streamhawkes.tracking.closures import Closures
from streamhawkes.tracking.keys import Keys
from streamhawkes.tracking.occurrences import Counted, Occurrences
from streamhawkes.tracking.origin import Origin
from streamhawkes.tracking.refresh.live import LiveModel
from streamhawkes.tracking.schedule import Part, first_due
from streamhawkes.tracking.seasonality import Seasonality
from streamhawkes.tracking.totals import Totals

EVICTED_SHARE = 0.25  # of a full table, at one go


class Tracker(Saved):
    """Counters that every event updates, and the `parts` that learn beside them. `TrackerView` reads them all.

    A part holds its tracker through a weak proxy, so that a dropped engine frees its memory at once.
    """

    SAVED = (
        *("keys", "total", "origin", "totals", "seasonality", "closures", "hawkes"),
        *("events", "latest", "previous", "instants", "evicted"),
    )

    def __init__(
        self,
        horizon: float,
        max_keys: int,
        zone: ZoneInfo,
        seed: int,
        start: float,
        kind: Kind = "items",
        of_segment: bool = False,
        holidays: str | None = None,
    ) -> None:
        self.kind = kind
        self._fewest_user_bits = 12 if of_segment else 15  # segments are many
        self.horizon = horizon
        self.grid = Grid(start, horizon / TICKS)
        self.keys = Keys(max_keys, are_terms=kind == "terms")
        self.total = np.zeros(1, KEY)  # the decayed counts of all keys together
        self.seen_users: Hashes = np.zeros(0, np.uint64)  # the cache of `count_distinct`; empty until a user is seen
        self.events = 0
        self.latest = start  # the newest time so far
        self.previous = start  # the time of the last row
        self.instants = 1  # the rows at another time than the one before
        self.evicted = 0
        self.origin = Origin(horizon, start)
        self.totals = Totals(horizon, zone)
        self.seasonality = Seasonality(self, zone, holidays, start)
        self.closures = Closures(self, self.seasonality, start)
        self.hawkes = LiveModel(self, self.seasonality, seed, kind, of_segment)
        # Of two parts that are due at once, the first steps first.
        self.parts: list[Part] = [self.closures, self.seasonality, self.hawkes]

    @property
    def has_users(self) -> bool:
        return len(self.seen_users) > 0

    @property
    def start(self) -> float:
        """When the bulk of the events begins, in epoch seconds."""
        return self.origin.start(self.latest)

    def activity(self, time: float) -> float:
        return activity(self.seasonality.clock, time)

    def learn(self, batch: Occurrences) -> None:
        """Count the rows, and stop at each part's deadlines on the way. Where a batch ends makes no difference."""
        for piece in self.totals.evenly_spaced(batch):
            self.seasonality.follow_step()
            self._learn(piece)
        self.keys.store_strings()

    def _learn(self, batch: Occurrences) -> None:
        done = 0
        while done < len(batch):
            due = [(part, deadline) for part in self.parts for deadline in part.deadlines()]
            deadlines = np.array([number for _, deadline in due for number in deadline], float).reshape(-1, 3)
            rows, which = first_due(batch.time[done:], batch.weight[done:], self.latest, self.events, deadlines)
            stop = done + rows
            while done < stop:
                done += self._admit(batch if stop - done == len(batch) else batch[done:stop])
            if which >= 0:
                due[which][0].step(float(batch.time[done]))

    def merge(self, lost: int, survivor: int, name: str) -> None:
        """Move the counts of the key with the hash `lost` to another, which has this `name` if it is new."""
        pair = np.array([lost, survivor], np.uint64)
        slots = self.keys.find(pair)
        if slots[0] < 0:
            return
        if slots[1] < 0:
            self.keys.rename(int(slots[0]), survivor, name)
        else:
            merge_rows(self.keys.rows, slots[0], slots[1])  # the emptied row is the first to be evicted

    def forget(self, keys: Hashes) -> None:
        """Delete these keys' rows."""
        slots = self.keys.find(keys)
        if (slots >= 0).any():
            self.keys.keep(~np.isin(np.arange(self.keys.size), slots))

    def forget_user(self, user: int) -> None:
        if self.has_users:
            forget_user(self.seen_users, self.keys.hashes[: self.keys.size], np.uint64(user))

    def state(self) -> Tree:
        used = np.flatnonzero(self.seen_users).astype(np.uint32)  # few, in a small segment
        return super().state() | {"seen_users": [len(self.seen_users), used, self.seen_users[used]]}

    def restore(self, tree: Tree) -> None:
        """The limit on keys, and the time zone, may have changed since the state was saved."""
        super().restore(tree)
        size, used, entries = tree["seen_users"]
        self.seen_users = np.zeros(size, np.uint64)
        self.seen_users[used] = entries
        self.seasonality.follow_zone()
        self.limit_keys(self.keys.limit)

    def limit_keys(self, max_keys: int) -> None:
        while self.keys.size > max_keys:
            self._evict()
        self.keys.set_limit(max_keys)
        if self.has_users:
            self._make_room_for_users()

    def _admit(self, batch: Occurrences) -> int:
        """Count the rows whose keys there is room for, and say how many. If there are none, make room."""
        slots = self.keys.admit(batch)
        if len(slots) == 0:
            self._evict()
            return 0
        if len(slots) < len(batch):
            batch = batch[: len(slots)]
        if not self.has_users and batch.user.any():
            self._make_room_for_users()
        distinct = count_distinct(self.seen_users, self.grid, batch.time, batch.key, batch.user, batch.weight)
        self.keys.note_titles(slots, batch.title)
        now = np.empty(len(batch))
        hours, gains = self.seasonality.for_counting(float(batch.time[0]))
        counters = self.keys.rows, self.total, hours, self.seasonality.clock, self.grid, DECAYS, gains
        accumulate(*counters, slots, batch.time, batch.weight, distinct, now)
        self.latest, changes, events = _advance(self.latest, self.previous, batch.time, batch.weight)
        self.previous = float(batch.time[-1])
        self.instants += changes
        self.events += events
        counted = Counted(batch, slots, now, distinct)
        for part in self.parts:
            part.observe(counted)
        return len(slots)

    def _make_room_for_users(self) -> None:
        """The cache has about an entry for each key that there may be. One that has to grow starts empty."""
        size = 1 << min(max(self.keys.limit.bit_length() - 1, self._fewest_user_bits), 22)
        if len(self.seen_users) < size:
            self.seen_users = np.zeros(size, np.uint64)

    def _evict(self) -> None:
        """Drop the coldest keys, by a short and a long memory together: newcomers stay, and so do old favourites."""
        rows = self.keys.live
        idle = np.maximum(self.activity(self.latest) - rows["last"], 0)
        decayed = sum(rows["decayed"][:, s] * np.exp(-idle * DECAYS[s]) for s in (3, -1))
        coldest = np.argsort(np.float32(decayed), kind="stable")[: max(int(len(rows) * EVICTED_SHARE), 1)]
        kept = np.ones(len(rows), bool)
        kept[coldest] = False
        self.keys.keep(kept)
        self.evicted += len(coldest)


@kernel
def _advance(latest: float, previous: float, time: Floats, weight: Ints) -> tuple[float, int, int]:
    """The newest time, how often the time changes, and the number of events."""
    changes = events = 0
    for row in range(len(time)):
        latest = max(latest, time[row])
        changes += time[row] != previous
        previous = time[row]
        events += max(weight[row], 1)
    return latest, changes, events
