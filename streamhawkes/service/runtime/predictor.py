"""A fresh view of the engine each second. Readers take the newest view, and never wait for the next."""

import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import islice
from typing import Any

import pyarrow.compute as pc

from streamhawkes.events.columns.items import fold_keys
from streamhawkes.service.runtime.blocklist import Blocklist, Row, censor_alert, censor_row
from streamhawkes.service.runtime.ingest import Ingest
from streamhawkes.snapshot import ForecastKind, Kind, Snapshot


@dataclass(frozen=True)
class View:
    snapshot: Snapshot
    at: float | None  # as the engine was asked: None for the time of its newest event
    latest: float | None  # the time of the newest event in the snapshot
    catching_up: bool
    segments: list[str]
    health: dict[str, float]
    open_alerts: int
    events_per_second: float
    taken: float  # on the monotonic clock
    seconds: float  # that it took

    def header(self, at: float | None, segment: str | None = None) -> dict[str, Any]:
        """The snapshot's header, for figures that the engine gave for the time `at`."""
        return self.snapshot.header() | {"at": as_datetime(at), "segment": segment}

    def row(self, kind: Kind, key: str | int) -> Row | None:
        """A key's row, if the snapshot lists it."""
        table = getattr(self.snapshot, kind)
        return next(iter(table.filter(pc.equal(table["key"], key)).to_pylist()), None)


class Predictor:
    """Every output reads the engine through this, so the clock and the blocklist apply to all."""

    def __init__(self, ingest: Ingest, blocklist: Blocklist, top: int) -> None:
        self.view: View | None = None
        self.ready = False  # a view has shown all that the source held at the start
        self.top = top
        self.blocklist = blocklist
        self._ingest = ingest
        self._engine = ingest.engine
        self._lock = threading.Lock()

    def predict(self) -> View:
        with self._lock:
            has_caught_up = self._ingest.caught_up.is_set()
            self.blocklist.refresh(self._engine.fold)
            self.view = self._next_view(self.view)
            self.ready = has_caught_up
            return self.view

    @contextmanager
    def frozen(self, view: View, asked: datetime | None = None) -> Iterator[float | None]:
        """Hold up learning, and give the time that figures will be for.

        That is the time asked for, or the view's if that is earlier. The engine keeps no earlier states, so it is never
        before the newest event.
        """
        with self._ingest.learning:
            at = min(view.at, asked.timestamp()) if view.at and asked else view.at
            yield max((each for each in (at, self._engine.latest) if each is not None), default=None)

    def snapshot(
        self, at: float | None, top: int, segment: str | None = None, min_users: int = 0, exclude: Iterable[str] = ()
    ) -> Snapshot:
        hidden = (*self.blocklist.keys, *exclude)
        return self._engine.snapshot(at, top, segment, min_users=min_users, exclude=hidden)

    def lookup(self, at: float | None, kind: Kind, key: str | int, segment: str | None = None) -> Row | None:
        return censor_row(self._engine.lookup(kind, key, at, segment), kind, self.blocklist.hidden)

    def search(self, at: float | None, kind: Kind, text: str, limit: int, segment: str | None) -> list[Row]:
        return list(self._engine.search(kind, text, limit, at, segment, self.blocklist.keys).to_pylist())

    def forecast(
        self, at: float | None, kind: ForecastKind, keys: list[str | int], ahead: list[str], **options: Any
    ) -> list[Row]:
        """A blocked key looks like one that is not tracked."""
        table = self._engine.forecast(keys, ahead or self._engine.horizon_seconds, kind=kind, at=at, **options)
        counted = fold_keys(keys, self._engine.fold if kind == "items" else None)
        hidden = self.blocklist.hidden
        blocked = {str(key) for key, spelling in zip(keys, counted, strict=True) if hidden.blocks(spelling, kind)}
        unknown = dict.fromkeys(("mean", "quantiles", "chance"))
        return [row | unknown if str(row["key"]) in blocked else row for row in table.to_pylist()]

    def stories(self, at: float | None, *choice: Any) -> list[Row]:
        """`choice` holds the arguments of `Engine.stories`."""
        return list(self._engine.stories(*choice, at=at, exclude=self.blocklist.keys).to_pylist())

    def story(self, at: float | None, story_id: str) -> Row | None:
        return self._engine.story(story_id, at, self.blocklist.keys)

    def alerts(self, since: datetime | None, limit: int) -> list[Row]:
        """The newest alerts that have a key which is not blocked, oldest first."""
        batches = self._engine.alerts(since).to_batches(limit)
        newest = (alert for batch in reversed(batches) for alert in reversed(batch.to_pylist()))
        censored = (censor_alert(alert, self.blocklist.hidden) for alert in newest)
        return list(islice((alert for alert in censored if alert["key"] is not None), limit))[::-1]

    def _next_view(self, last: View | None) -> View:
        began = time.monotonic()
        with self._ingest.learning:
            catching_up = self._ingest.catching_up
            at = time.time() if self._ingest.clock.is_wall and not catching_up else None
            snapshot = self.snapshot(at, self.top)
            return View(
                snapshot=snapshot,
                at=at,
                latest=self._engine.latest,
                catching_up=catching_up,
                segments=self._engine.segments,
                health=self._engine.health(),
                open_alerts=self._engine.alerts(snapshot.at)["state"].to_pylist().count("rising"),
                events_per_second=(snapshot.events - last.snapshot.events) / (began - last.taken) if last else 0.0,
                taken=began,
                seconds=time.monotonic() - began,
            )


def as_datetime(seconds: float | None) -> datetime | None:
    return None if seconds is None else datetime.fromtimestamp(seconds, UTC)
