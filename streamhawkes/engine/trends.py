"""The forecasters of a whole stream, and of each of its segments."""

from collections.abc import Iterator
from typing import NamedTuple
from zoneinfo import ZoneInfo

from streamhawkes.forecast.forecaster import Forecaster
from streamhawkes.persistence.checkpoint import Tree
from streamhawkes.persistence.saved import Saved
from streamhawkes.snapshot import KINDS, Kind
from streamhawkes.tracking.occurrences import Occurrences
from streamhawkes.tracking.tracker import Tracker

MOST_TOPIC_KEYS = 4096  # retired topics make room for new ones; four times the most that can be live


class Plan(NamedTuple):
    horizon: float
    max_keys: int
    zone: ZoneInfo
    seed: int


class Trends(Saved):
    """A forecaster for each kind of key, from that kind's first event on."""

    SAVED = ("events",)

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self.events = 0
        self.forecasters: dict[Kind, Forecaster] = {}

    def __iter__(self) -> Iterator[Forecaster]:
        return (self.forecasters[kind] for kind in KINDS if kind in self.forecasters)

    @property
    def first(self) -> float:
        return min((each.tracker.grid.origin for each in self), default=float("inf"))

    def learn(self, batches: dict[Kind, Occurrences]) -> None:
        for kind, batch in batches.items():
            if len(batch):
                self.begin(kind, float(batch.time[0]))
                self.forecasters[kind].tracker.learn(batch)

    def state(self) -> Tree:
        kinds = {kind: {"start": each.tracker.grid.origin} | each.state() for kind, each in self.forecasters.items()}
        return super().state() | {"kinds": kinds}

    def restore(self, tree: Tree) -> None:
        super().restore(tree)
        for kind, saved in tree["kinds"].items():
            self.begin(kind, saved["start"])
            self.forecasters[kind].restore(saved)

    def begin(self, kind: Kind, start: float) -> None:
        """Start a kind's forecaster, if it has none."""
        if kind in self.forecasters:
            return
        horizon, max_keys, zone, seed = self._plan
        tracker = Tracker(horizon, MOST_TOPIC_KEYS if kind == "topics" else max_keys, zone, seed, start)
        self.forecasters[kind] = Forecaster(tracker, seed)
