"""The parts of a running service, and what they say of themselves."""

import threading
import time
from dataclasses import dataclass
from typing import Any

from streamhawkes.service.outputs.alerts import AlertDelivery
from streamhawkes.service.outputs.sinks import Outlet
from streamhawkes.service.runtime.ingest import Ingest
from streamhawkes.service.runtime.predictor import Predictor, View, as_datetime
from streamhawkes.service.runtime.receiver import Receiver
from streamhawkes.service.runtime.saver import Saver
from streamhawkes.service.runtime.status import RejectionCount, Status

_STALLED_SECONDS = 5.0
_STALLED = "the figures are out of date, as the engine is busy; on a cluster, a host may be down or cut off"


@dataclass
class Service:
    ingest: Ingest
    receiver: Receiver | None  # None if the source is not POSTs
    saver: Saver
    predictor: Predictor
    alerts: AlertDelivery
    outlets: dict[str, Outlet]
    needs_token: bool
    stopping: threading.Event

    def status(self, view: View) -> Status:
        """Nothing here waits for the engine."""
        ingest = self.ingest
        source = ingest.source
        problems = [
            source.problem,
            ingest.reader.problem if ingest.reader else None,
            self.clock_problem(view),
            _STALLED if time.monotonic() - view.taken > _STALLED_SECONDS + 3 * view.seconds else None,
            self.saver.problem,
            *(outlet.problem for outlet in self.outlets.values()),
        ]
        figures: dict[str, Any] = view.health | view.snapshot.header()
        return Status(
            **figures,
            clock=ingest.clock.name,
            timezone=ingest.engine.timezone,
            segments=view.segments,
            needs_token=self.needs_token,
            problems=list(dict.fromkeys(filter(None, problems))),
            events_per_second=view.events_per_second,
            rejections=[RejectionCount(**each) for each in ingest.failures.by_reason()],
            lost=source.lost,
            latest=as_datetime(view.latest),
            lag_seconds=ingest.lag_seconds,
            catching_up=ingest.catching_up,
            backlog=source.backlog,
            backlog_unit=source.unit,
            ended=ingest.has_ended,
            silent=ingest.clock.is_silent(view.at, view.latest, bool(ingest.engine.are_totals)),
            stale=ingest.clock.is_stale(view.at, view.latest),
            rising=view.open_alerts,
            snapshot_age_seconds=time.monotonic() - view.taken,
            snapshot_seconds=view.seconds,
        )

    def clock_problem(self, view: View) -> str | None:
        reader = self.ingest.reader
        return self.ingest.clock.problem(view.at, view.latest, reader is not None and reader.times_lack_zone)
