"""Events move from the source to the engine here, and a checkpoint holds both at one instant."""

import threading
import time
from dataclasses import replace
from typing import Any, Protocol

import numpy as np

from streamhawkes.engine.base import BaseEngine
from streamhawkes.events import Events, Fields
from streamhawkes.persistence.checkpoint import Tree
from streamhawkes.service.runtime.clock import ClockName, ServiceClock
from streamhawkes.service.runtime.journal import Journal
from streamhawkes_connectors.playback import Playback
from streamhawkes_connectors.reading import Reader

_REST_SECONDS = 0.05  # at the source's end, which lets events gather into batches
_BEHIND_SECONDS = 2.0


class Source(Protocol):
    """Where events come from. One thread at a time calls it, and any may read its attributes."""

    name: str  # a checkpoint keeps the position under this
    unit: str  # of `backlog`: "records" or "bytes"
    lost: int  # records that were deleted before they were read

    @property
    def backlog(self) -> int | None:
        """What is there and unread, or None while the source cannot be reached."""

    @property
    def problem(self) -> str | None:
        """What an operator should know."""

    def resume(self, position: Any) -> None:
        """Continue from a saved position. Called before any read."""

    def position(self) -> Any:
        """What has been read, as JSON values. None until a read, which gives no events, has found where to start."""

    def read(self) -> Events:
        """A bounded batch, or an empty one if nothing has come."""

    def close(self) -> None: ...


class Ingest:
    """`bookmarks` are a checkpoint's. A source that is new to them counts only the events later than `after`.

    `reader` is what turns a live source's records into events, and knows why any were rejected.
    """

    def __init__(
        self,
        engine: BaseEngine,
        source: Source,
        bookmarks: Tree,
        clock: ClockName,
        reader: Reader | None = None,
        after: float | None = None,
    ) -> None:
        self.engine = engine
        self.source = source
        self.reader = reader or Reader(Fields())
        self.is_played = isinstance(source, Playback)
        self.clock = ServiceClock(clock, engine.horizon_seconds)
        self.learning = threading.Lock()  # while another thread holds it, the engine and the position stand still
        self.changes = 0  # it grows whenever the engine has something new to save
        self.caught_up = threading.Event()  # set once the source has first been read to its end
        self._bookmarks: Tree = {source.name: {"position": None, "after": after}} | bookmarks
        self._bookmark = self._bookmarks[source.name]
        self._drained_at = time.monotonic()
        self._reading = threading.Lock()
        self.reader.restore(self._bookmark.get("mapping"))
        self.reader.failures.restore(self._bookmark.get("failures", []))
        if self.position is not None:
            source.resume(self.position)
        self.is_new = self.position is None or source.position() is None  # as a whole, or in one of its topics
        if self.is_new and after is None:
            self._bookmark["after"] = None
        self.after: float | None = self._bookmark["after"]

    @property
    def position(self) -> Any:
        """The source's, as of the last batch learned."""
        return self._bookmark["position"]

    @property
    def lag_seconds(self) -> float:
        """How long ago the source was last read to its end."""
        return time.monotonic() - self._drained_at

    @property
    def catching_up(self) -> bool:
        return not self.caught_up.is_set() or self.lag_seconds > _BEHIND_SECONDS

    @property
    def has_ended(self) -> bool:
        return isinstance(self.source, Playback) and self.source.finished

    def find_start(self) -> bool:
        """Whether the source knows where it starts."""
        if self.source.position() is None:
            self.source.read()
        if (position := self.source.position()) is not None:
            self._bookmark["position"] = position
        return position is not None

    def step(self) -> float:
        """Learn one batch, and return the seconds to rest. The source waits while the engine works."""
        with self._reading:
            events = self._new_part(self.source.read())
            arrival = time.time()
            read_at = time.monotonic()
            self._learn(self.clock.clamp(events, arrival))
            if not self.catching_up:
                self.clock.note_arrival(events, arrival)
            if self.source.backlog == 0:
                self._drained_at = read_at
                self.caught_up.set()
            return 0.0 if self.source.backlog else _REST_SECONDS

    def drain_journal(self) -> None:
        """Learn every POST that has been acknowledged, so that the files which hold them can be deleted."""
        if isinstance(self.source, Journal):
            end = self.source.seal()
            while (self.position or [0, 0]) < end:
                self.step()

    def checkpoint(self) -> Tree:
        with self.learning:
            self._bookmark |= {"mapping": self.reader.state(), "failures": self.reader.failures.state()}
            return {"engine": self.engine.state(), "sources": {name: dict(b) for name, b in self._bookmarks.items()}}

    def _learn(self, events: Events) -> None:
        with self.learning:
            if len(events) or events.skipped or events.rejected:
                self.engine.learn_many(events)
            self._bookmark["position"] = self.source.position()
            self.changes += len(events)

    def _new_part(self, events: Events) -> Events:
        if self.after is None or (is_new := events.time > self.after).all():
            return events
        kept = events.take(np.flatnonzero(is_new))
        return replace(kept, skipped=events.skipped + len(events) - len(kept), rejected=events.rejected)
