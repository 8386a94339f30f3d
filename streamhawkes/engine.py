"""The engine: events in, snapshots out.

An event's path is `_learn`. Its text becomes terms, and its terms a topic. Then its items, terms and topic each go to a
forecaster, whose tracker counts them. Only that path learns; a snapshot just looks.
"""

import os
import threading
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Future
from dataclasses import asdict
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any, Self

import numpy as np
import pyarrow as pa
from river import base

from streamhawkes import checkpoint
from streamhawkes.background import in_background
from streamhawkes.chp import CHP
from streamhawkes.compiled import Ints
from streamhawkes.errors import InputError
from streamhawkes.events import Events, Fields, parse_duration, parse_time, time_zone, to_events
from streamhawkes.forecast.trends import Plan, Trends
from streamhawkes.hashing import hash_strings
from streamhawkes.keyed import Keyed
from streamhawkes.segments import Segments
from streamhawkes.singles import MOST_WAITING, take_waiting
from streamhawkes.snapshot import KINDS, Kind, Snapshot
from streamhawkes.tables import Tables
from streamhawkes.topics import Terms, Tokenizer, TopicModel, TopicSettings
from streamhawkes.tracking.analysis import window_model
from streamhawkes.tracking.repeats import Repeats

BATCH = 65_536  # rows learned at a time
WARM = 4  # horizons until the engine knows what is usual
HORIZONS = (0.001, 10 * 366 * 86400)  # the shortest and the longest, in seconds
Time = float | datetime | str
Split = Callable[[str], Iterable[str]]


class Engine(base.Estimator):
    """Learns from a stream of events, and tells what is trending. Any thread may call it.

    `horizon` is how far ahead it forecasts. `max_keys` bounds the items, and the terms, that it tracks. `timezone` is
    that of the daily rhythm and of times without a zone. `tokenizer` replaces the built-in way from a text to terms.

    >>> engine = Engine(horizon="1h")
    >>> engine.learn_many({"time": [0, 60, 120], "item": ["a", "b", "a"]})
    >>> engine.snapshot().items.select(["key", "count"]).to_pylist()
    [{'key': 'a', 'count': 2}, {'key': 'b', 'count': 1}]
    """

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
        self._terms_of = Tokenizer(self._about_text, tokenizer)
        self._topics = TopicModel(max_topics, seed, self._about_text)
        self._trends, self._segments, self._repeats = Trends(plan), Segments(plan), Repeats()
        self._latest: float | None = None
        self._skipped = self._rejected = self._late = 0
        self._waiting: list[dict[str, Any]] = []
        self._tracking: Future[None] | None = None
        self._lock = threading.RLock()

    def learn_one(self, x: Mapping[str, Any]) -> None:
        """Learn one event, such as `{"time": 1735689600, "item": "a"}`."""
        if self._latest is None:  # the first is learned at once, so that wrong field names are an error here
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
        topics = self._learn_all(batch)
        if batch.row is not None and batch is not events:
            topics, accepted = np.full(len(batch) + batch.skipped + batch.rejected, -1), topics
            topics[batch.row] = accepted
        return pa.table({"topic": pa.array(topics, mask=topics < 0)})

    def _learn(self, events: Events) -> Ints:
        """Learn a batch, and return each event's topic or -1."""
        terms = None if events.text is None else self._terms_of(events.text)  # first, as a user's tokenizer may fail
        topics, rows = np.full(len(events), -1), np.arange(len(events))
        if events.id is not None and not (first := self._repeats.firsts(hash_strings(events.id))).all():
            self._skipped += int((~first).sum())
            if not first.any():
                return topics
            events, rows = events.take(rows[first]), rows[first]
            terms = None if events.text is None else self._terms_of(events.text)

        keyed = Keyed(events)
        if terms is not None:
            topics[rows] = self._topics.learn(keyed.time, terms, keyed.user, keyed.weight)
        track = partial(self._track, keyed, terms, topics[rows], events.segment)
        self._finish_tracking()
        if terms is not None and len(events) >= BATCH // 8:  # the next batch's topics need not wait for it
            self._tracking = in_background("tracking", track)
        else:
            track()
        self._trends.events += len(events)
        newest = np.maximum.accumulate(events.time).clip(min=-np.inf if self._latest is None else self._latest)
        self._latest, self._late = float(newest[-1]), self._late + int((events.time < newest).sum())
        return topics

    def _track(self, keyed: Keyed, terms: Terms | None, topics: Ints, segment: pa.Array | None) -> None:
        if terms is not None:
            keyed.add_texts(terms, topics)
        self._trends.learn(keyed.occurrences)
        if segment is not None:
            self._segments.learn(segment, keyed)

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
            tables = self._tables(at, segment, exclude)
            now, trends = tables.at, tables.trends
            return Snapshot(
                at=None if now is None else datetime.fromtimestamp(0, UTC) + timedelta(seconds=now),
                horizon_seconds=self.horizon_seconds,
                segment=segment,
                warming=now is None or now < trends.first + WARM * self.horizon_seconds,
                events=trends.events,
                skipped=self._skipped,
                rejected=self._rejected,
                **tables.all(top, min_users),
            )

    def lookup(
        self, kind: Kind, key: str | int, at: Time | None = None, segment: str | None = None
    ) -> dict[str, Any] | None:
        """One key's row, with its `history` and `path`, or None if it is not tracked."""
        with self._lock:
            return self._tables(at, segment).row(_kind(kind), str(key))

    def search(
        self, kind: Kind, text: str, limit: int = 20, at: Time | None = None, segment: str | None = None,
        exclude: Iterable[str] = (),
    ) -> pa.Table:  # fmt: skip
        """The keys with the highest forecasts among those whose name, title or words hold `text`, in any case."""
        with self._lock:
            return self._tables(at, segment, exclude).search(_kind(kind), text, _whole("limit", limit, 0))

    def window(self, kind: Kind = "items") -> CHP:
        """A `CHP` fitted to the sliding window as a refresh would be, with all of the paper's analyses."""
        with self._lock:
            self._catch_up()
            if _kind(kind) not in self._trends.forecasters:
                raise InputError(f"the engine has seen no {kind}")
            return window_model(self._trends.forecasters[kind].tracker)

    @property
    def latest(self) -> float | None:
        """The time of the newest event, in epoch seconds."""
        with self._lock:
            self._learn_waiting()
            return self._latest

    @property
    def segments(self) -> list[str]:
        """The segments that have lists of their own, busiest first."""
        with self._lock:
            self._catch_up()
            return sorted(self._segments.trends, key=lambda name: -self._segments.trends[name].events)

    def health(self) -> dict[str, float]:
        """Counters, and how right recent forecasts of five events or more were (NaN until there are any)."""
        with self._lock:
            self._catch_up()
            trackers = [each.tracker for trends in (self._trends, *self._segments.trends.values()) for each in trends]
            judged, covered, events, error = sum((each.record for each in self._trends), np.zeros(4)).tolist()
            return {
                "events": self._trends.events,
                "skipped": self._skipped,
                "rejected": self._rejected,
                "late": self._late,
                "evicted": sum(tracker.evicted for tracker in trackers) + self._topics.evicted,
                "unsegmented": self._segments.unplaced,
                "refresh_seconds": max((tracker.refresher.seconds for tracker in trackers), default=0.0),
                "forecast_error": error / events if events else np.nan,
                "coverage": covered / judged if judged else np.nan,
            }

    def settings(self) -> dict[str, Any]:
        """The constructor's arguments but the tokenizer, as JSON values."""
        about_text = {name: list(v) if isinstance(v, tuple) else v for name, v in asdict(self._about_text).items()}
        plain = {name: getattr(self, name) for name in ("max_topics", "seed", "max_keys", "timezone")}
        return {"horizon": self.horizon_seconds, **plain, "topic_settings": about_text}

    def state(self) -> checkpoint.Tree:
        """A copy of all that the engine has learned."""
        with self._lock:
            self._catch_up()
            parts = {name: getattr(self, f"_{name}").state() for name in ("topics", "trends", "segments", "repeats")}
            counts = [self._latest, self._skipped, self._rejected, self._late]
            return {"settings": self.settings(), "own_tokenizer": bool(self.tokenizer), "counts": counts, **parts}

    @classmethod
    def from_state(cls, tree: checkpoint.Tree, tokenizer: Split | None = None) -> Self:
        if tree["own_tokenizer"] and not tokenizer:
            raise InputError("this engine had a tokenizer of its own, which cannot be saved; pass it as `tokenizer`")
        engine = cls(**tree["settings"], tokenizer=tokenizer)
        engine._topics = TopicModel.from_state(tree["topics"], engine.max_topics, engine.seed, engine._about_text)
        for name in ("trends", "segments", "repeats"):
            getattr(engine, f"_{name}").restore(tree[name])
        engine._latest, engine._skipped, engine._rejected, engine._late = tree["counts"]
        return engine

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the state to one file, atomically. It holds no raw user ids."""
        checkpoint.write(path, {"engine": self.state()})

    @classmethod
    def load(cls, path: str | os.PathLike[str], tokenizer: Split | None = None) -> Self:
        """An engine that goes on exactly as the saved one would have."""
        tree = checkpoint.read(path)
        if "engine" not in tree:
            raise InputError(f"{path}: a saved model, not an engine; open it with that model's `load`")
        return cls.from_state(tree["engine"], tokenizer)

    def __reduce__(self) -> tuple[Any, ...]:
        return self.from_state, (self.state(), self.tokenizer)

    @property
    def _supervised(self) -> bool:
        return False

    def _unit_test_skips(self) -> set[str]:
        return {"check_learn_one_constant"}  # its sample has features, but no time

    def _learn_all(self, events: Events) -> Ints:
        with self._lock:
            self._learn_waiting()
            return self._learn_in_batches(events)

    def _learn_in_batches(self, events: Events) -> Ints:
        batches = [events[start : start + BATCH] for start in range(0, len(events), BATCH)]
        topics = np.concatenate([np.zeros(0, np.int64), *map(self._learn, batches)])
        self._skipped, self._rejected = self._skipped + events.skipped, self._rejected + events.rejected
        return topics

    def _catch_up(self) -> None:
        """Finish all learning, as is needed before a look at the state."""
        self._learn_waiting()
        self._finish_tracking()

    def _finish_tracking(self) -> None:
        if self._tracking:
            self._tracking.result()  # a failure stays, and is raised by every later call
            self._tracking = None

    def _learn_waiting(self) -> None:
        if self._waiting:
            self._learn_in_batches(take_waiting(self._waiting, self.timezone))

    def _tables(self, at: Time | None, segment: str | None, exclude: Iterable[str] = ()) -> Tables:
        self._catch_up()
        times = [self._latest, None if at is None else parse_time(at, self.timezone)]
        now = max((time for time in times if time is not None), default=None)
        return Tables(self._trends if segment is None else self._segments.of(segment), self._topics, now, exclude)


def _kind(kind: Kind) -> Kind:
    if kind not in KINDS:
        raise InputError(f"kind must be one of {', '.join(KINDS)}, not {kind!r}")
    return kind


def _whole(name: str, value: object, least: int) -> int:
    if isinstance(value, bool) or not isinstance(value, int | np.integer) or not least <= value < 2**62:
        raise InputError(f"{name} must be a whole number, {least} or more, not {value!r}")
    return int(value)
