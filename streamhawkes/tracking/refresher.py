"""When to refresh, and the second thread that does it."""

import time
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np

from streamhawkes.checkpoint import Tree
from streamhawkes.compiled import Floats, Hashes
from streamhawkes.saved import Saved, freeze, thaw
from streamhawkes.tracking.clock import Clock
from streamhawkes.tracking.model import Inputs, Refresh, Roster, refresh
from streamhawkes.tracking.occurrences import Occurrences
from streamhawkes.tracking.panel import Panel
from streamhawkes.tracking.window import SIZE, Window

FIRST = 64  # events before the first refresh
FEWEST_INSTANTS = 16  # in a window whose timing says anything
REST = 24  # horizons between refreshes of a full window (one while it fills), unless...
LONGEST_REST = 32 * SIZE  # ...the stream grows fourfold, or this many events come, sooner
SHORT = 16  # horizons; a window that spans fewer needs the panel beside it


def fit_to_learn(times: Floats) -> bool:
    return len(times) >= FIRST and bool(np.count_nonzero(np.diff(times)) >= FEWEST_INSTANTS)


class Refresher(Saved):
    """Starts a refresh, and adopts it, at points that only the stream defines, so the thread's speed changes nothing.

    While the window fills, a refresh starts each time it has grown by half. Its result is due a quarter of the way to
    the next, and ingest waits for it if it must.
    """

    SAVED = ("window", "panel", "started", "due_events", "rest_until")

    def __init__(self, horizon: float, seed: int, blank: Inputs) -> None:
        self._horizon, self._seed, self._blank = horizon, seed, blank
        self.window, self.panel = Window(), Panel(horizon)
        self.started = 0  # the events seen when the last one started
        self.due_events, self.rest_until = FIRST, -np.inf
        self.seconds = 0.0  # that the last one took
        self._flight: tuple[Inputs, Future[Refresh]] | None = None

    def extend(self, batch: Occurrences) -> None:
        self.window.extend(batch)
        self.panel.extend(batch)

    def appointments(self) -> list[tuple[float, int]]:
        """Times and event counts: the next step is due once both of any pair have passed."""
        return [
            (self.rest_until, self.due_events),
            (-np.inf, self.started + min(max(3 * self.started, FIRST), LONGEST_REST)),
        ]

    def step(self, clock: Clock, roster: Roster, latest: float) -> Refresh | None:
        """Start a refresh or, if one is under way, wait for it and return it."""
        events = self.window.written
        if self._flight:
            result, self._flight = self._flight[1].result(), None
            self._schedule(latest)
            return result
        self.started = events
        times, keys = self.window.events()
        if not fit_to_learn(times):
            self._schedule(latest)
        else:
            self._launch(Inputs(times, keys, *self._longer_look(times), clock, roster, self._seed + events))
            self.due_events, self.rest_until = events + min(events, SIZE) // 8, -np.inf
        return None

    def state(self) -> Tree:
        return super().state() | {"flight": self._flight and freeze(self._flight[0])}

    def restore(self, tree: Tree) -> None:
        super().restore(tree)
        if tree["flight"]:
            self._launch(thaw(self._blank, tree["flight"]))

    def _longer_look(self, window: Floats) -> tuple[Floats, Hashes]:
        """The panel's events if they show what the window cannot, and otherwise none."""
        times, keys = self.panel.events()
        span = window[-1] - window[0]
        useful = span < SHORT * self._horizon and fit_to_learn(times) and times[-1] - times[0] > 1.5 * span
        return (times, keys) if useful else (times[:0], keys[:0])

    def _schedule(self, latest: float) -> None:
        self.due_events = max(self.started + min(self.started, SIZE) // 2, self.window.written + 1)
        self.rest_until = latest + self._horizon * (REST if self.started >= SIZE else 1)

    def _launch(self, inputs: Inputs) -> None:
        pool = ThreadPoolExecutor(1, "refresh")
        self._flight = inputs, pool.submit(self._run, inputs)
        pool.shutdown(wait=False)

    def _run(self, inputs: Inputs) -> Refresh:
        start = time.perf_counter()
        result = refresh(inputs)
        self.seconds = time.perf_counter() - start
        return result
