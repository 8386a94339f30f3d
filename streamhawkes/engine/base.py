"""An engine as its callers see it, whether it works in this process or on a cluster.

This checks arguments, lets in one thread at a time, and cuts events into batches. A subclass does the learning.
"""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict
from datetime import UTC, datetime, timedelta
from typing import Any

import numpy as np
import pyarrow as pa

from streamhawkes._numba.compiling import Ints
from streamhawkes.engine.buffer import MOST_WAITING, take_waiting
from streamhawkes.engine.intake import Intake
from streamhawkes.engine.lists import Vitals
from streamhawkes.engine.tables import Answers
from streamhawkes.engine.trends import Plan
from streamhawkes.errors import InputError
from streamhawkes.events import Events, Fields, parse_duration, parse_time, time_zone, to_events
from streamhawkes.persistence.checkpoint import Tree
from streamhawkes.snapshot import KINDS, Kind, Snapshot
from streamhawkes.topics.settings import TopicSettings

BATCH = 65_536  # rows learned at a time
WARM = 4  # horizons until the engine knows what is usual
HORIZONS = (0.001, 10 * 366 * 86400)  # the shortest and the longest, in seconds
Time = float | datetime | str
Split = Callable[[str], Iterable[str]]


class Front(ABC):
    def __init__(
        self,
        horizon: float | str | timedelta = "1h",
        max_topics: int = 32,
        seed: int = 0,
        *,
        max_keys: int = 1_000_000,
        timezone: str = "UTC",
        topic_settings: TopicSettings | Mapping[str, Any] | None = None,
        tokenizer: Split | None = None,
    ) -> None:
        self.horizon, self.max_topics, self.seed, self.max_keys = horizon, max_topics, seed, max_keys
        self.timezone, self.topic_settings, self.tokenizer = timezone, topic_settings, tokenizer
        self.horizon_seconds = parse_duration(horizon)
        if not HORIZONS[0] <= self.horizon_seconds <= HORIZONS[1]:
            raise InputError(f"the horizon must be from a millisecond to ten years, not {horizon!r}")
        plan = Plan(self.horizon_seconds, _whole("max_keys", max_keys, 1), time_zone(timezone), _whole("seed", seed, 0))
        given = topic_settings or {}
        self._about_text = given if isinstance(given, TopicSettings) else TopicSettings(**given)
        self._intake = Intake(self.horizon_seconds)
        self._waiting: list[dict[str, Any]] = []
        self._lock = threading.RLock()
        self._begin(plan)

    def learn_one(self, x: Mapping[str, Any]) -> None:
        """Learn one event, such as `{"time": 1735689600, "item": "a"}`."""
        if self._intake.latest is None:  # the first is learned at once, so that wrong field names are an error here
            self.learn_many([x])
            return
        self._waiting.append(dict(x))
        if len(self._waiting) >= MOST_WAITING:
            with self._lock:
                self._learn_waiting()

    def learn_many(self, events: Any, fields: Fields | None = None) -> None:
        """Learn a dict of columns, a list of dicts, or a pandas, polars or Arrow table, in the order of its rows."""
        self._learn_all(to_events(events, fields, timezone=self.timezone))

    def learn_transform_many(self, events: Any, fields: Fields | None = None) -> pa.Table:
        """Learn, and return each row's `topic`, which is null for a row without terms or one that was left out."""
        batch = to_events(events, fields, timezone=self.timezone)
        self._learn_all(batch, topics := np.full(len(batch), -1))
        if batch.row is not None and batch is not events:
            topics, accepted = np.full(len(batch) + batch.skipped + batch.rejected, -1), topics
            topics[batch.row] = accepted
        return pa.table({"topic": pa.array(topics, mask=topics < 0)})

    def snapshot(
        self,
        at: Time | None = None,
        top: int | None = None,
        segment: str | None = None,
        *,
        min_users: float = 0,
        exclude: Iterable[str] = (),
    ) -> Snapshot:
        """Every key's figures at a time, which is that of the newest event by default and at the earliest.

        `top` keeps each table's first keys by rising score and by forecast, and adds their `history` and `path`. Keys
        with fewer than `min_users` recent users, and those in `exclude` in any letter case, are left out before that.
        """
        top = None if top is None else _whole("top", top, 0)
        with self._lock:
            now = self._now(at)
            contents = self._tables(now, segment, exclude).contents(top, min_users)
            return Snapshot(
                at=None if now is None else datetime.fromtimestamp(0, UTC) + timedelta(seconds=now),
                horizon_seconds=self.horizon_seconds,
                segment=segment,
                warming=now is None or now < contents.first + WARM * self.horizon_seconds,
                events=contents.events,
                skipped=self._intake.skipped,
                rejected=self._intake.rejected,
                **contents.tables,
            )

    def lookup(
        self, kind: Kind, key: str | int, at: Time | None = None, segment: str | None = None
    ) -> dict[str, Any] | None:
        """One key's row, with its `history` and `path`, or None if it is not tracked."""
        with self._lock:
            return self._tables(self._now(at), segment, ()).row(known_kind(kind), str(key))

    def search(
        self, kind: Kind, text: str, limit: int = 20, at: Time | None = None, segment: str | None = None,
        exclude: Iterable[str] = (),
    ) -> pa.Table:  # fmt: skip
        """The keys with the highest forecasts among those whose name, title or words hold `text`, in any case."""
        with self._lock:
            tables = self._tables(self._now(at), segment, exclude)
            return tables.search(known_kind(kind), text, _whole("limit", limit, 0))

    @property
    def latest(self) -> float | None:
        """The time of the newest event, in epoch seconds."""
        with self._lock:
            self._learn_waiting()
            return self._intake.latest

    @property
    def segments(self) -> list[str]:
        """The segments that have lists of their own, busiest first."""
        with self._lock:
            self._catch_up()
            return self._segments()

    def health(self) -> dict[str, float]:
        """Counters, and how right recent forecasts of five events or more were (NaN until there are any)."""
        with self._lock:
            self._catch_up()
            vitals, intake = self._vitals(), self._intake
            judged, covered, events, error = vitals.record.tolist()
            return {
                "events": vitals.events,
                "skipped": intake.skipped,
                "rejected": intake.rejected,
                "late": intake.late,
                "evicted": vitals.evicted,
                "unsegmented": intake.places.unplaced,
                "refresh_seconds": vitals.refresh_seconds,
                "forecast_error": error / events if events else np.nan,
                "coverage": covered / judged if judged else np.nan,
            }

    def settings(self) -> dict[str, Any]:
        """The constructor's arguments but the tokenizer, as JSON values."""
        about_text = {name: list(v) if isinstance(v, tuple) else v for name, v in asdict(self._about_text).items()}
        plain = {name: getattr(self, name) for name in ("max_topics", "seed", "max_keys", "timezone")}
        return {"horizon": self.horizon_seconds, **plain, "topic_settings": about_text}

    def state(self) -> Tree:
        """A copy of all that the engine has learned."""
        with self._lock:
            self._catch_up()
            return {"settings": self.settings(), "own_tokenizer": bool(self.tokenizer), **self._state()}

    @abstractmethod
    def _begin(self, plan: Plan) -> None:
        """Make the parts that learn."""

    @abstractmethod
    def _learn(self, events: Events, labels: Ints | None) -> None:
        """Learn a batch, and write its events' topics to `labels`, if they are wanted."""

    @abstractmethod
    def _settle(self) -> None:
        """See to it that what follows finds every batch learned."""

    @abstractmethod
    def _tables(self, at: float | None, segment: str | None, exclude: Iterable[str]) -> Answers: ...

    @abstractmethod
    def _segments(self) -> list[str]: ...

    @abstractmethod
    def _vitals(self) -> Vitals: ...

    @abstractmethod
    def _state(self) -> Tree: ...

    def _learn_all(self, events: Events, labels: Ints | None = None) -> None:
        with self._lock:
            self._learn_waiting()
            self._learn_in_batches(events, labels)

    def _learn_in_batches(self, events: Events, labels: Ints | None = None) -> None:
        for start in range(0, len(events), BATCH):
            rows = slice(start, start + BATCH)
            self._learn(events[rows], None if labels is None else labels[rows])
        self._intake.skipped += events.skipped
        self._intake.rejected += events.rejected

    def _learn_waiting(self) -> None:
        if self._waiting:
            self._learn_in_batches(take_waiting(self._waiting, self.timezone))

    def _catch_up(self) -> None:
        """Finish all learning, as is needed before a look at the state."""
        self._learn_waiting()
        self._settle()

    def _now(self, at: Time | None) -> float | None:
        """Catch up, and give the time of a look. It is None only while there are no events."""
        self._catch_up()
        times = [self._intake.latest, None if at is None else parse_time(at, self.timezone)]
        return max((time for time in times if time is not None), default=None)


def known_kind(kind: Kind) -> Kind:
    if kind not in KINDS:
        raise InputError(f"kind must be one of {', '.join(KINDS)}, not {kind!r}")
    return kind


def _whole(name: str, value: object, least: int) -> int:
    if isinstance(value, bool) or not isinstance(value, int | np.integer) or not least <= value < 2**62:
        raise InputError(f"{name} must be a whole number, {least} or more, not {value!r}")
    return int(value)
