"""When to refresh, and the second thread that does it."""

import time
from concurrent.futures import Future

import numpy as np

from streamhawkes._numba.compiling import Floats, Hashes
from streamhawkes.persistence.checkpoint import Tree
from streamhawkes.persistence.saved import Saved, freeze, thaw
from streamhawkes.threads import in_background
from streamhawkes.tracking.clock import Clock
from streamhawkes.tracking.occurrences import Occurrences
from streamhawkes.tracking.refresh.model import GroupAssignment, Inputs, Refresh, refresh
from streamhawkes.tracking.refresh.panel import Panel
from streamhawkes.tracking.refresh.window import SIZE, Window
from streamhawkes.tracking.schedule import Deadline

FIRST = 64  # events before the first refresh
FEWEST_INSTANTS = 16  # in a window whose timing says anything
REST = 24  # horizons between refreshes of a full window, and one while it fills, unless...
GROWTH, LONGEST_REST = 8, 64 * SIZE  # ...the stream grows by this factor, or by this many events, sooner
LAG = 4  # horizons until a refresh is adopted, unless the stream grows sixfold sooner
SHORT = 16  # horizons; a window that spans fewer needs the panel beside it


def fit_to_learn(times: Floats) -> bool:
    return len(times) >= FIRST and bool(np.count_nonzero(np.diff(times)) >= FEWEST_INSTANTS)


class Refresher(Saved):
    """Starts a refresh, and adopts it, at points that only the stream defines, so the thread's speed changes nothing.

    Each step waits for both some events and some time, or else for many events. Ingest waits for a result that is due.
    """

    SAVED = ("window", "panel", "started", "due_events", "rest_until", "overdue_events")

    def __init__(self, horizon: float, seed: int, blank: Inputs) -> None:
        self._horizon, self._seed, self._blank = horizon, seed, blank
        self.window, self.panel = Window(), Panel(horizon)
        self.started = 0  # the events seen when the last one started
        self.due_events, self.rest_until, self.overdue_events = FIRST, -np.inf, FIRST
        self.seconds = 0.0  # that the last one took
        self._flight: tuple[Inputs, Future[Refresh]] | None = None

    def extend(self, batch: Occurrences) -> None:
        self.window.extend(batch)
        self.panel.extend(batch)

    def deadlines(self) -> list[Deadline]:
        return [Deadline(self.rest_until, self.due_events), Deadline(-np.inf, self.overdue_events)]

    def step(self, clock: Clock, assignment: GroupAssignment, latest: float) -> Refresh | None:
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
            self._launch(Inputs(times, keys, *self._longer_look(times), clock, assignment, self._seed + events))
            self.due_events, self.rest_until = events + min(events, SIZE) // 8, latest + self._horizon * LAG
            self.overdue_events = events + min(5 * events, LONGEST_REST // 4)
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
        self.overdue_events = max(min(GROWTH * self.started, self.started + LONGEST_REST), self.due_events)

    def _launch(self, inputs: Inputs) -> None:
        self._flight = inputs, in_background("refresh", lambda: self._run(inputs))

    def _run(self, inputs: Inputs) -> Refresh:
        start = time.perf_counter()
        result = refresh(inputs)
        self.seconds = time.perf_counter() - start
        return result
