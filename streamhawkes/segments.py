"""Each value of the `segment` field has lists of its own, up to a limit."""

import numpy as np
import pyarrow as pa

from streamhawkes.checkpoint import Tree
from streamhawkes.compiled import Ints
from streamhawkes.forecast.trends import Plan, Trends
from streamhawkes.keyed import Keyed
from streamhawkes.saved import Saved

MOST_SEGMENTS = 64
KEYS_SHARE = 16  # a segment keeps this many times fewer keys than the whole stream...
FEWEST_KEYS = 1024  # ...but no fewer than this
SILENCE = 168  # horizons without events, after which a segment gives way to a new one


class Segments(Saved):
    """Once the limit is reached, a new value takes the place of a long-silent one, or else counts only overall."""

    SAVED = ("unplaced",)

    def __init__(self, plan: Plan) -> None:
        self._plan = plan._replace(max_keys=max(plan.max_keys // KEYS_SHARE, min(FEWEST_KEYS, plan.max_keys)))
        self.trends: dict[str, Trends] = {}
        self._latest: dict[str, float] = {}
        self.unplaced = 0  # events whose segment found no room

    def of(self, name: str) -> Trends:
        """A segment's trends, which are empty if it has had no events or no place."""
        return self.trends[name] if name in self.trends else Trends(self._plan)

    def learn(self, segment: pa.Array, keyed: Keyed) -> None:
        encoded = segment.dictionary_encode()
        names, codes = encoded.dictionary.to_pylist(), encoded.indices.fill_null(-1).to_numpy()
        start = 0
        while start < len(codes):
            placed = np.array([name in self.trends for name in names] + [True])[codes]
            waiting = ~placed & (np.arange(len(codes)) >= start) & (keyed.time >= self._room_from())
            stop = int(waiting.argmax()) if waiting.any() else len(codes)
            self._feed(names, codes, keyed, start, stop)
            self.unplaced += int((~placed[start:stop]).sum())
            if stop < len(codes) and keyed.time[stop] >= self._room_from():
                self._place(names[codes[stop]])
            start = stop

    def state(self) -> Tree:
        each = [[name, self._latest[name], trends.state()] for name, trends in self.trends.items()]
        return super().state() | {"each": each}

    def restore(self, tree: Tree) -> None:
        super().restore(tree)
        for name, latest, saved in tree["each"]:
            self.trends[name], self._latest[name] = Trends(self._plan), latest
            self.trends[name].restore(saved)

    def _room_from(self) -> float:
        """The time from which a new value finds a place, unless more events come."""
        if len(self.trends) < MOST_SEGMENTS:
            return -np.inf
        return min(self._latest.values()) + SILENCE * self._plan.horizon

    def _place(self, name: str) -> None:
        if len(self.trends) == MOST_SEGMENTS:
            stalest = min(self._latest, key=self._latest.__getitem__)
            del self.trends[stalest], self._latest[stalest]
        self.trends[name], self._latest[name] = Trends(self._plan), -np.inf

    def _feed(self, names: list[str], codes: Ints, keyed: Keyed, start: int, stop: int) -> None:
        for code in np.unique(codes[start:stop]):
            if code >= 0 and (name := names[code]) in self.trends:
                chosen = codes == code
                chosen[:start] = chosen[stop:] = False
                self.trends[name].events += int(chosen.sum())
                self._latest[name] = max(self._latest[name], float(keyed.time[chosen].max()))
                self.trends[name].learn(keyed.within(chosen))
