"""When to refresh, when to search for groups, and the second thread that does both."""

import time
from concurrent.futures import Future

import numpy as np

from streamhawkes.chp.selection.groups import Search
from streamhawkes.persistence.checkpoint import Tree
from streamhawkes.persistence.saved import Saved, freeze, thaw
from streamhawkes.snapshot import Kind
from streamhawkes.threads import in_background
from streamhawkes.tracking.occurrences import Occurrences
from streamhawkes.tracking.refresh.model import Inputs, Model, Refresh, refresh
from streamhawkes.tracking.refresh.panel import Panel
from streamhawkes.tracking.refresh.rhythms import Rhythms
from streamhawkes.tracking.refresh.window import SIZE, Window, WindowEvents
from streamhawkes.tracking.schedule import Deadline, Stream

FIRST = 64  # events before the first refresh
SMALL = 1000  # events in a window most of whose cost is fixed
STRONG = 0.2  # the log-likelihood that strong groups add for each event. Planted ones add about 1, and public logs' 0.1
FEWEST_INSTANTS = 16  # in a window whose timing says anything
REST = 24  # the fewest horizons between refreshes of a full window, and one while it fills, unless...
RESTLESS = 8  # ...the stream grows by this factor sooner,
LONGEST_REST = 64 * SIZE  # or by this many events
GROUPED_REST = 4 * SIZE  # events between refreshes that find groups, which cost ten times as much as others
LAG = 4  # horizons until a refresh is adopted, unless the stream grows sixfold sooner
LAG_SHARE = 1 / 8, 1 / 2  # and events, in windows: without groups, and with. Less makes a replay wait; more is staler
SHORT = 16  # horizons; a window that spans fewer needs the panel beside it
SEARCH_REST = 16 * SIZE  # events between searches for new groups, unless the stream triples sooner


def can_be_fitted(events: WindowEvents) -> bool:
    return len(events.time) >= FIRST and bool(np.count_nonzero(np.diff(events.time)) >= FEWEST_INSTANTS)


class Refresher(Saved):
    """Starts a refresh, and adopts it, at points that only the stream defines, so the thread's speed changes nothing.

    Each step waits for both some events and some time, or else for many events. Ingest waits for a result that is due.
    """

    SAVED = ("window", "panel", "started", "due_events", "rest_until", "overdue_events", "searched")

    def __init__(self, horizon: float, seed: int, blank: Inputs, kind: Kind, of_segment: bool) -> None:
        # Segments are many, and watches are to cost a small part of the stream. Terms' forecasts gain nothing by more.
        self._is_sparing = of_segment or kind in ("watches", "terms")
        self._kind = kind
        self._horizon = horizon
        self._seed = seed
        self._blank = blank
        self.window = Window()
        self.panel = None if self._is_sparing else Panel(horizon)  # it takes more memory than the window
        self.started = 0  # the events seen when the last refresh started
        self.due_events = self.overdue_events = FIRST
        self.rest_until = -np.inf
        self.searched = 0  # the events seen when the last search for groups started
        self.seconds = 0.0  # that the last refresh took
        self._flight: tuple[Inputs, Future[Refresh]] | None = None

    def extend(self, batch: Occurrences) -> None:
        self.window.extend(batch)
        if self.panel:
            self.panel.extend(batch)

    def deadlines(self) -> list[Deadline]:
        return [Deadline(self.rest_until, self.due_events), Deadline(-np.inf, self.overdue_events)]

    def step(self, rhythms: Rhythms, model: Model, tracker: Stream) -> Refresh | None:
        """Start a refresh of the model or, if one is under way, wait for it and return it."""
        latest, events = tracker.latest, tracker.events
        if self._flight:
            result = self._flight[1].result()
            self._flight = None
            has_groups = len(result.model.process.decay) > 0
            # Weak groups cost ten times as much as none to refresh, and improve no forecast on the public logs.
            is_worth_less = self._is_sparing or self.started < SMALL or (has_groups and result.gain < STRONG)
            self._schedule(latest, events, 4 if is_worth_less else 2, GROUPED_REST if has_groups else SIZE)
            return result
        self.started = events
        window = self.window.events(tracker.start)
        if can_be_fitted(window):
            panel = self._panel_beside(window, tracker.start)
            search = self._search(model)
            self.searched = events if search == "several" else self.searched
            self._launch(Inputs(window, panel, rhythms, model.assignment, search, self._seed + events))
            self.due_events = events + int(LAG_SHARE[len(model.process.decay) > 0] * min(events, SIZE))
            self.rest_until = latest + self._horizon * LAG
            self.overdue_events = events + min(5 * events, LONGEST_REST // 4)
        else:
            self._schedule(latest, events, 2, SIZE)
        return None

    def state(self) -> Tree:
        return super().state() | {"flight": self._flight and freeze(self._flight[0])}

    def restore(self, tree: Tree) -> None:
        super().restore(tree | {"panel": self.panel and tree["panel"]})
        if tree["flight"]:
            self._launch(thaw(self._blank, tree["flight"]))

    def _panel_beside(self, window: WindowEvents, start: float) -> WindowEvents:
        """The panel's events if they show what the window cannot, and otherwise none."""
        span = np.ptp(window.time)
        if not self.panel or span >= SHORT * self._horizon:
            return WindowEvents.none()
        panel = self.panel.events(start)
        return panel if can_be_fitted(panel) and np.ptp(panel.time) > 1.5 * span else WindowEvents.none()

    def _search(self, model: Model) -> Search:
        if self._kind in ("terms", "watches"):  # they share their events, and groups of terms improve no forecast
            return "none"
        if self.started >= self.searched + min(2 * self.searched, SEARCH_REST):
            return "several"
        return "known" if len(model.process.decay) else "none"

    def _schedule(self, latest: float, events: int, growth: int, rest: int) -> None:
        """The next refresh comes when the stream has grown by this factor, or had `rest` more events."""
        self.due_events = max(min(growth * self.started, self.started + rest), events + 1)
        self.rest_until = latest + self._horizon * (REST if self.started >= SIZE else 1)
        self.overdue_events = max(min(RESTLESS * self.started, self.started + LONGEST_REST), self.due_events)

    def _launch(self, inputs: Inputs) -> None:
        self._flight = inputs, in_background("refresh", lambda: self._run(inputs))

    def _run(self, inputs: Inputs) -> Refresh:
        start = time.perf_counter()
        result = refresh(inputs, self._kind == "topics")
        self.seconds = time.perf_counter() - start
        return result
