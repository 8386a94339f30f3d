"""A fresh view of the engine each second. Readers take the newest view, and never wait for the next."""

import logging
import time
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Literal

from streamhawkes.events import format_duration
from streamhawkes.service.runtime.blocklist import Blocklist
from streamhawkes.service.runtime.ingest import Ingest
from streamhawkes.snapshot import Kind, Snapshot

log = logging.getLogger(__name__)

Clock = Literal["wall", "event"]
_STALE_HORIZONS = 24


@dataclass(frozen=True)
class View:
    snapshot: Snapshot
    at: float | None  # as the engine was asked: None for the time of its newest event
    latest: datetime | None
    catching_up: bool
    segments: list[str]
    health: dict[str, float]
    events_per_second: float
    taken: float  # on the monotonic clock
    seconds: float  # that it took


class Predictor:
    """Every output reads the engine through this, so the clock and the blocklist apply to all."""

    def __init__(self, ingest: Ingest, blocklist: Blocklist, clock: Clock, top: int) -> None:
        self.view: View | None = None
        self.ready = False  # a view has shown all that the source held at the start
        self.clock, self.top, self.blocklist = clock, top, blocklist
        self._ingest, self._engine = ingest, ingest.engine
        self._has_hinted = False

    def predict(self) -> View:
        began, catching_up, has_caught_up = time.monotonic(), self._ingest.catching_up, self._ingest.has_caught_up
        self.blocklist.refresh()
        at = time.time() if self.clock == "wall" and not catching_up else None
        snapshot, latest = self.snapshot(at, self.top), self._engine.latest
        rate = (snapshot.events - self.view.snapshot.events) / (began - self.view.taken) if self.view else 0.0
        self.view = View(
            snapshot=snapshot,
            at=at,
            latest=None if latest is None else datetime.fromtimestamp(latest, UTC),
            catching_up=catching_up,
            segments=self._engine.segments,
            health=self._engine.health(),
            events_per_second=rate,
            taken=began,
            seconds=time.monotonic() - began,
        )
        self.ready = has_caught_up
        if at and latest and at - latest > _STALE_HORIZONS * snapshot.horizon_seconds and not self._has_hinted:
            self._has_hinted = True
            age = format_duration(at - latest)
            log.warning("The newest event is %s old, so all has cooled down. For an old log, use --clock event.", age)
        return self.view

    def snapshot(
        self, at: float | None, top: int, segment: str | None = None, min_users: int = 0, exclude: tuple[str, ...] = ()
    ) -> Snapshot:
        return self._engine.snapshot(at, top, segment, min_users=min_users, exclude=(*self.blocklist.keys, *exclude))

    def lookup(self, at: float | None, kind: Kind, key: str | int, segment: str | None = None) -> dict[str, Any] | None:
        return self.blocklist.censor(self._engine.lookup(kind, key, at, segment))

    def search(self, at: float | None, kind: Kind, text: str, limit: int, segment: str | None) -> list[dict[str, Any]]:
        return list(self._engine.search(kind, text, limit, at, segment, self.blocklist.keys).to_pylist())
