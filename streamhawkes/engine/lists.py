"""The trends of the whole stream and of each segment, and how a batch is dealt out to them."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from streamhawkes._numba.compiling import Floats
from streamhawkes.engine.key_batch import Keyed
from streamhawkes.engine.segments import Change, Seating
from streamhawkes.engine.trends import Plan, Trends
from streamhawkes.persistence.checkpoint import Tree
from streamhawkes.snapshot import Kind
from streamhawkes.tracking.occurrences import Occurrences

KEYS_SHARE = 16  # a segment keeps this many times fewer keys than the whole stream...
FEWEST_KEYS = 1024  # ...but no fewer than this


class Feed(NamedTuple):
    """What a batch holds for the whole stream, which is the segment None, or for one segment."""

    segment: str | None
    events: int
    occurrences: dict[Kind, Occurrences]


class Vitals(NamedTuple):
    events: int
    evicted: int
    refresh_seconds: float
    record: Floats  # the sum of the whole stream's `Forecaster.record`


def deal(keyed: Keyed, seating: Seating | None) -> tuple[list[Change], list[Feed]]:
    """The arguments of `Lists.learn`."""
    feeds = [Feed(None, len(keyed.time), keyed.occurrences)]
    if seating is None:
        return [], feeds
    counts = np.bincount(seating.seat + 1)[1:]
    for code in np.flatnonzero(counts):
        feeds.append(Feed(seating.names[code], int(counts[code]), keyed.within(seating.seat == code)))
    return seating.changes, feeds


class Lists:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan._replace(max_keys=max(plan.max_keys // KEYS_SHARE, min(FEWEST_KEYS, plan.max_keys)))
        self._trends: dict[str | None, Trends] = {None: Trends(plan)}

    def learn(self, changes: Iterable[Change], feeds: Iterable[Feed]) -> None:
        for old, new in changes:
            if old is not None:
                del self._trends[old]
            self._trends[new] = Trends(self._plan)
        for segment, events, occurrences in feeds:
            self._trends[segment].events += events
            self._trends[segment].learn(occurrences)

    def of(self, segment: str | None) -> Trends:
        """A segment's trends, which are empty if it has had no events or no place."""
        return self._trends[segment] if segment in self._trends else Trends(self._plan)

    def segments(self) -> list[str]:
        """Busiest first."""
        return sorted((name for name in self._trends if name is not None), key=lambda name: -self.of(name).events)

    def vitals(self) -> Vitals:
        trackers = [each.tracker for trends in self._trends.values() for each in trends]
        return Vitals(
            self.of(None).events,
            sum(tracker.evicted for tracker in trackers),
            max((tracker.hawkes.refresher.seconds for tracker in trackers), default=0.0),
            sum((each.record for each in self.of(None)), np.zeros(4)),
        )

    def state(self) -> list[tuple[str | None, Tree]]:
        return [(segment, trends.state()) for segment, trends in self._trends.items()]

    def restore(self, states: Iterable[tuple[str | None, Tree]]) -> None:
        for segment, tree in states:
            self._trends.setdefault(segment, self.of(segment)).restore(tree)
