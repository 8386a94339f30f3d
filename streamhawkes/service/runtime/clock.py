"""Event times beside the wall clock: none is later than its arrival, and a stream that is hours behind is reported."""

import time
from dataclasses import replace
from typing import Literal

import numpy as np

from streamhawkes.events import Events

ClockName = Literal["wall", "event"]

_HOUR = 3600
_BEHIND_SECONDS = 50 * 60  # a little under the step from one time zone to the next
_BEHIND_EVENTS = 10  # in a row, since a few late events say nothing of the stream
_ZONE_HOURS = 26  # the most by which two time zones differ
_STALE_HORIZONS = 24  # a row's whole history
_SILENCE_SECONDS = 300, 6 * _HOUR  # the least and the most after which a feed is silent. Between them, two horizons


class ServiceClock:
    """On the event clock, the present is the newest event's time, and nothing here applies."""

    def __init__(self, name: ClockName, horizon: float) -> None:
        self.name = name
        self.is_wall = name == "wall"
        self._horizon = horizon
        self._delay = 0.0  # from the newest event of the last batch to its arrival
        self._delayed_events = 0

    def clamp(self, events: Events, arrival: float) -> Events:
        """Times from a client whose clock is a little fast become the time of arrival."""
        if self.is_wall and len(events) and events.time.max() > arrival:
            return replace(events, time=np.minimum(events.time, arrival))
        return events

    def note_arrival(self, events: Events, arrival: float) -> None:
        """Call this with events that were not part of a backlog."""
        if self.is_wall and len(events):
            self._delay = arrival - float(events.time.max())
            is_delayed = self._delay > max(_BEHIND_SECONDS, self._horizon / 8)
            self._delayed_events = self._delayed_events + len(events) if is_delayed else 0

    def is_stale(self, at: float | None, latest: float | None) -> bool:
        """Whether figures for `at`, a time on the wall clock, show nothing of a stream that ends at `latest`."""
        return at is not None and latest is not None and at - latest > _STALE_HORIZONS * self._horizon

    def is_silent(self, at: float | None, latest: float | None, are_totals: bool) -> bool:
        """Whether the feed seems to have stopped. A row of totals comes only after its step, however long that is."""
        patience = 2 * self._horizon if are_totals else float(np.clip(2 * self._horizon, *_SILENCE_SECONDS))
        return self.is_stale(at, latest) or (at is not None and latest is not None and at - latest > patience)

    def problem(self, at: float | None, latest: float | None, times_lack_zone: bool) -> str | None:
        """It holds no running figure, so that it can be logged, and read aloud, whenever it changes."""
        hours = round(2 * self._delay / _HOUR) / 2
        if self._delayed_events >= _BEHIND_EVENTS and hours <= _ZONE_HOURS:
            zone = "their times name no zone, so give the zone that they are in with --timezone; or "
            return (
                f"events arrive with times about {hours:g} h in the past, so counts are too low and news is missed: "
                f"{zone if times_lack_zone else ''}use --time none to date them by their arrival, "
                "or --clock event to forecast from the newest event"
            )
        if self.is_stale(at, latest) or self._delayed_events >= _BEHIND_EVENTS:
            day = time.strftime("%Y-%m-%d", time.gmtime(max(latest or 0, 0)))
            cause = f"the newest event is from {day}" if self.is_stale(at, latest) else "events arrive days late"
            return f"{cause}, so on the wall clock the figures have cooled down; for an old log, use --clock event"
        return None
