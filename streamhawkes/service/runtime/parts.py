"""The parts of a running service, and what they say of themselves."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from streamhawkes.service.outputs.alerts import AlertDelivery
from streamhawkes.service.outputs.sinks import Outlet, Sink
from streamhawkes.service.runtime.blocklist import Blocklist
from streamhawkes.service.runtime.ingest import Ingest
from streamhawkes.service.runtime.journal import Journal
from streamhawkes.service.runtime.predictor import Predictor, View, as_datetime
from streamhawkes.service.runtime.receiver import Receiver
from streamhawkes.service.runtime.saver import Saver
from streamhawkes.service.runtime.state import SideFile, StateFolder
from streamhawkes.service.runtime.status import RejectionCount, Status

SNAPSHOTS = ""  # their key among the outlets, where the others are addresses
_STALLED_SECONDS = 5.0  # without a new snapshot
_STALLED = "the figures are out of date, as the engine is busy; on a cluster, a host may be down or cut off"


@dataclass(frozen=True)
class Plan:
    """What a service does besides learning."""

    top: int = 100
    token: str | None = field(default=None, repr=False)
    blocklist: Blocklist = field(default_factory=lambda: Blocklist(None))
    watchlist: Path | None = None
    folder: StateFolder | None = None
    checkpoint_seconds: float = 30.0
    has_new_settings: bool = False  # so no checkpoint may stay, as it may hold what they forbid, such as examples
    out: Sink | None = None
    out_seconds: float = 10.0
    alerts: dict[str, Sink] = field(default_factory=dict, repr=False)  # by their addresses
    public_url: str | None = None
    duration: float | None = None
    on_ready: Callable[[], object] = lambda: None


class Service:
    def __init__(self, ingest: Ingest, plan: Plan) -> None:
        self.ingest = ingest
        self.plan = plan
        self.stopping = threading.Event()
        self.saver = Saver(ingest, plan.folder)
        self.predictor = Predictor(ingest, plan.blocklist, plan.top)
        targets = {address: Outlet(sink) for address, sink in plan.alerts.items()}
        self.outlets = {SNAPSHOTS: Outlet(plan.out)} | targets if plan.out else targets
        alerts_file = SideFile(plan.folder, "alerts.zip")
        self.alerts = AlertDelivery(ingest, plan.blocklist, alerts_file, targets, plan.public_url)
        if plan.has_new_settings and not ingest.engine.settings()["topic_settings"]["examples"]:
            self.alerts.drop_examples()
        self.receiver = None
        if isinstance(ingest.source, Journal):
            self.receiver = Receiver(ingest.source, ingest.reader, ingest.clock, SideFile(plan.folder, "mapping.zip"))

    def status(self, view: View) -> Status:
        """Nothing here waits for the engine."""
        ingest = self.ingest
        source = ingest.source
        problems = [
            source.problem,
            ingest.reader.problem,
            self.clock_problem(view),
            _STALLED if time.monotonic() - view.taken - view.seconds > _STALLED_SECONDS else None,
            self.saver.problem,
            *(outlet.problem for outlet in self.outlets.values()),
        ]
        figures: dict[str, Any] = view.health | view.snapshot.header()
        return Status(
            **figures,
            clock=ingest.clock.name,
            timezone=ingest.engine.timezone,
            segments=view.segments,
            needs_token=self.plan.token is not None,
            problems=list(dict.fromkeys(filter(None, problems))),
            events_per_second=view.events_per_second,
            rejections=[RejectionCount(**each) for each in ingest.reader.failures.by_reason()],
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
        return self.ingest.clock.problem(view.at, view.latest, self.ingest.reader.times_lack_zone)
