"""The parts of a running service, and what they say of themselves."""

import threading
import time
from dataclasses import dataclass
from typing import Any

from streamhawkes.events import Fields
from streamhawkes.service.outputs.alerts import Alerts
from streamhawkes.service.outputs.sinks import Outlet
from streamhawkes.service.runtime.ingest import Ingest
from streamhawkes.service.runtime.predictor import Predictor, View
from streamhawkes.service.runtime.saver import Saver


@dataclass
class Service:
    fields: Fields  # for POSTs
    timezone: str
    ingest: Ingest
    saver: Saver
    predictor: Predictor
    alerts: Alerts
    outlets: dict[str, Outlet]
    stopping: threading.Event

    def status(self, view: View) -> dict[str, Any]:
        """docs/http.md explains each entry. Nothing here waits for the engine."""
        source = self.ingest.source
        problems = [source.problem, self.saver.problem, *(outlet.problem for outlet in self.outlets.values())]
        return {
            **view.health,
            **{name: value for name, value in view.snapshot.header().items() if name != "segment"},
            "latest": view.latest,
            "clock": self.predictor.clock,
            "timezone": self.timezone,
            "segments": view.segments,
            "catching_up": self.ingest.catching_up,
            "lag_seconds": self.ingest.lag_seconds,
            "backlog": source.backlog,
            "backlog_unit": source.unit,
            "lost": source.lost,
            "events_per_second": view.events_per_second,
            "snapshot_age_seconds": time.monotonic() - view.taken,
            "snapshot_seconds": view.seconds,
            "rising": len(self.alerts.rises),
            "problems": [problem for problem in problems if problem],
        }
