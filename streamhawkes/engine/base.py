"""An engine as its callers see it, whether it works in this process or on a cluster.

This checks arguments, lets in one thread at a time, and cuts events into sorted batches. A subclass does the learning.
"""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa

from streamhawkes._numba.compiling import Ints
from streamhawkes._numba.hashing import hash_strings
from streamhawkes.alerts.history import AlertHistory
from streamhawkes.alerts.settings import AlertSettings
from streamhawkes.engine.buffer import MOST_WAITING, take_waiting
from streamhawkes.engine.intake import Admitted, Intake
from streamhawkes.engine.ordering import Ordering
from streamhawkes.engine.pipeline import Pipeline
from streamhawkes.engine.segments import MOST_SEGMENTS
from streamhawkes.engine.settings import Settings, whole_number
from streamhawkes.engine.tables import Query, TableSource
from streamhawkes.errors import InputError
from streamhawkes.events import Events, Fields, parse_time, to_events
from streamhawkes.persistence.checkpoint import Tree
from streamhawkes.snapshot import KINDS, Kind, Snapshot
from streamhawkes.text.folding import Exclusions, term_keys
from streamhawkes.text.terms import Tokenizer
from streamhawkes.topics.settings import TopicSettings
from streamhawkes.tracking.accumulators import TICKS

BATCH = 65_536  # rows learned at a time
WARM = 4  # horizons until the engine knows what is usual

Time = float | datetime | str
Split = Callable[[str], Iterable[str]]
Answer = TypeVar("Answer")


class BaseEngine(ABC):
    def __init__(
        self,
        horizon: float | str | timedelta = "1h",
        max_topics: int = 32,
        seed: int = 0,
        *,
        max_keys: int = 1_000_000,
        timezone: str = "UTC",
        topic_settings: TopicSettings | Mapping[str, Any] | None = None,
        alert_settings: AlertSettings | Mapping[str, Any] | None = None,
        tokenizer: Split | None = None,
    ) -> None:
        # river's `clone` reads the arguments back from these attributes.
        self.horizon = horizon
        self.max_topics = max_topics
        self.seed = seed
        self.max_keys = max_keys
        self.timezone = timezone
        self.topic_settings = topic_settings
        self.alert_settings = alert_settings
        self.tokenizer = tokenizer

        self._settings = Settings.checked(horizon, max_topics, seed, max_keys, timezone, topic_settings, alert_settings)
        self.horizon_seconds = self._settings.horizon
        self._waiting: list[dict[str, Any]] = []
        self._ordering = Ordering(self.horizon_seconds / TICKS)
        self._intake = Intake(self.horizon_seconds)
        about_text = self._settings.topic_settings
        self._terms_of = Tokenizer(about_text.stop_words, about_text.phrases, tokenizer)
        self._alerts = AlertHistory(self.horizon_seconds, self._terms_of)
        self._lock = threading.RLock()
        self._begin()

    def learn_one(self, x: Mapping[str, Any]) -> None:
        """Learn one event, such as `{"time": 1735689600, "item": "a"}`."""
        if self._intake.latest is None and not self._ordering.is_holding:
            self.learn_many([x])  # the first is read at once, so that wrong field names are an error here
            return
        self._waiting.append(dict(x))
        if len(self._waiting) >= MOST_WAITING:
            with self._lock:
                self._learn_waiting()

    def learn_many(self, events: Any, fields: Fields | None = None) -> None:
        """Learn a dict of columns, a list of dicts, or a pandas, polars or Arrow table, in the order of time."""
        batch = to_events(events, fields, timezone=self.timezone)
        with self._lock:
            self._learn_waiting()
            self._learn_in_order(batch, hold=not self.tokenizer)  # a failure of a user's tokenizer is raised here

    def learn_transform_many(self, events: Any, fields: Fields | None = None) -> pa.Table:
        """Learn, and return each row's `topic`, which is null for a row without terms or one that was left out."""
        batch = to_events(events, fields, timezone=self.timezone)
        topics = np.full(len(batch), -1)
        with self._lock:
            self._learn_all_given()
            self._learn_in_order(batch, hold=False, labels=topics)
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
        with fewer than `min_users` recent users, and those in `exclude` however spelled, are left out before that.
        """
        top = None if top is None else whole_number("top", top, 0)
        with self._lock:
            query = self._query(at, segment, exclude)
            now, contents = query.at, self._tables(query).contents(top, min_users)
            return Snapshot(
                at=None if now is None else datetime.fromtimestamp(0, UTC) + timedelta(seconds=now),
                horizon_seconds=self.horizon_seconds,
                segment=segment,
                warming=now is None or now < contents.start + WARM * self.horizon_seconds,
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
            return self._tables(self._query(at, segment)).row(known_kind(kind), str(key))

    def search(
        self, kind: Kind, text: str, limit: int = 20, at: Time | None = None, segment: str | None = None,
        exclude: Iterable[str] = (),
    ) -> pa.Table:  # fmt: skip
        """The keys whose name, title or words hold each word of `text`: the best matches first, then by forecast."""
        with self._lock:
            tables = self._tables(self._query(at, segment, exclude))
            return tables.search(known_kind(kind), text, whole_number("limit", limit, 0))

    def alerts(self, since: Time | None = None) -> pa.Table:
        """The kept alerts, oldest first: all of them, or those that were open at or after `since`."""
        with self._lock:
            return self._current_alerts().table(None if since is None else parse_time(since, self.timezone))

    def alert_messages(self, after: int = 0) -> list[tuple[int, dict[str, Any]]]:
        """The messages that start and stop alerts, each with its number, from the one after `after` on."""
        with self._lock:
            return self._current_alerts().messages(after)

    def adopt_alerts(self, rises: Iterable[dict[str, Any]]) -> None:
        """Take over the open alerts that a state of format 1 or 2 kept beside the engine."""
        with self._lock:
            self._current_alerts().adopt(rises, self._intake.latest or 0.0)

    @property
    def latest(self) -> float | None:
        """The time of the newest event, in epoch seconds."""
        with self._lock:
            self._learn_all_given()
            return self._intake.latest

    @property
    def segments(self) -> list[str]:
        """The segments that have lists of their own, busiest first."""
        with self._lock:
            self._catch_up()
            return self._ask_each(Pipeline.segments)[0]

    def health(self) -> dict[str, float]:
        """Counters, and how right recent forecasts of five events or more were (NaN until there are any)."""
        with self._lock:
            self._catch_up()
            evicted, refresh_seconds, records = zip(*self._ask_each(Pipeline.health), strict=True)
            judged, covered, events, error = np.sum(records, 0).tolist()
            intake = self._intake
            return {
                "events": intake.events,
                "skipped": intake.skipped,
                "rejected": intake.rejected,
                "late": intake.late,
                "evicted": sum(evicted),
                "unsegmented": intake.segments.unlisted,
                "refresh_seconds": max(refresh_seconds),
                "forecast_error": error / events if events else np.nan,
                "coverage": covered / judged if judged else np.nan,
            }

    def forget(self, kind: Kind, key: str | int) -> None:
        """Delete a key's row and all else that names it, in every segment. New events for it start from zero."""
        keys = sorted(term_keys(str(key)) | {str(key)}) if known_kind(kind) == "terms" else [str(key)]
        with self._lock:
            self._catch_up()
            self._change_each(lambda pipeline: pipeline.forget(kind, keys))

    def forget_user(self, user: str | int) -> None:
        """Delete a user's examples and recent texts. Their events stay in the counts, which name no user."""
        hashed = int(hash_strings(pa.array([str(user)]))[0])
        with self._lock:
            self._catch_up()
            self._change_each(lambda pipeline: pipeline.forget_user(hashed))

    def settings(self) -> dict[str, Any]:
        """The constructor's arguments but the tokenizer, as JSON values."""
        return self._settings.to_dict()

    @staticmethod
    def changed_settings(state: Tree, changes: Mapping[str, Any]) -> dict[str, Any]:
        """The settings of a saved engine with `changes`, or an `InputError` if one cannot be made in place."""
        return Settings.checked(**state["settings"]).changed(changes).to_dict()

    def state(self) -> Tree:
        """A copy of all that the engine has learned."""
        with self._lock:
            alerts = self._current_alerts().state()
            shared = {
                "settings": self.settings(),
                "own_tokenizer": bool(self.tokenizer),
                "intake": self._intake.state(),
            }
            return shared | {"alerts": alerts} | self._state()

    @abstractmethod
    def _begin(self) -> None:
        """Make the pipelines."""

    @abstractmethod
    def _learn(self, events: Events, labels: Ints | None) -> None:
        """Learn a sorted batch, and write its events' topics to `labels`, if they are wanted."""

    @abstractmethod
    def _settle(self) -> None:
        """See to it that what follows finds every batch learned."""

    @abstractmethod
    def _tables(self, query: Query) -> TableSource: ...

    @abstractmethod
    def _ask_each(self, question: Callable[[Pipeline], Answer]) -> list[Answer]:
        """Each pipeline's answer. The question must change nothing."""

    @abstractmethod
    def _change_each(self, change: Callable[[Pipeline], None]) -> None: ...

    @abstractmethod
    def _state(self) -> Tree:
        """That of the pipelines."""

    def _restore(self, tree: Tree) -> None:
        """Take up a saved state, once the pipelines have theirs. Words that have since become stop words go."""
        self._intake.restore(tree["intake"])
        if tree["alerts"]:
            self._alerts.restore(tree["alerts"])
        for word in set(self._settings.topic_settings.stop_words) - set(
            tree["settings"]["topic_settings"]["stop_words"]
        ):
            self.forget("terms", word)

    def _admit(self, events: Events) -> tuple[Admitted, Ints | slice]:
        """As `Intake.admit`. The history of alerts sees the events too, for its titles and examples."""
        if self._alerts.wants_merge:
            self._merge_rises()
        admitted, rows = self._intake.admit(events)
        if len(admitted.events):
            self._alerts.note(admitted.events, admitted.first)
        return admitted, rows

    def _current_alerts(self) -> AlertHistory:
        self._learn_all_given()
        self._merge_rises()
        return self._alerts

    def _merge_rises(self) -> None:
        self._settle()
        reports = self._ask_each(partial(Pipeline.rises, since=self._alerts.merged))
        self._alerts.merge([report for each in reports for report in each])

    def _learn_in_order(self, events: Events, hold: bool, labels: Ints | None = None) -> None:
        """With `hold`, the last few events may wait for those of the next call."""
        present = -np.inf if self._intake.latest is None else self._intake.latest
        ordered, rows = self._ordering.arrange(events, present, hold)
        for start in range(0, len(ordered), BATCH):
            part = slice(start, start + BATCH)
            self._learn(ordered[part], None if labels is None else labels[part])
        if labels is not None and rows is not None:
            labels[rows] = labels.copy()
        self._intake.skipped += events.skipped
        self._intake.rejected += events.rejected

    def _learn_waiting(self) -> None:
        if self._waiting:
            self._learn_in_order(take_waiting(self._waiting, self.timezone), hold=True)

    def _learn_all_given(self) -> None:
        self._learn_waiting()
        if self._ordering.is_holding:
            self._learn_in_order(Events(np.empty(0)), hold=False)

    def _catch_up(self) -> None:
        """Finish all learning, as is needed before the state is read."""
        self._learn_all_given()
        self._settle()

    def _query(self, at: Time | None, segment: str | None, exclude: Iterable[str] = ()) -> Query:
        """Catch up, and check what is asked. The time is None only while there are no events."""
        self._catch_up()
        if segment is not None and self._intake.segments.is_crowded_out(segment):
            raise InputError(
                f"segment {segment!r} has no lists of its own, as only the busiest {MOST_SEGMENTS} have; "
                "its events count in the overall lists"
            )
        times = [self._intake.latest, None if at is None else parse_time(at, self.timezone)]
        return Query(max((time for time in times if time is not None), default=None), segment, Exclusions(exclude))


def known_kind(kind: Kind) -> Kind:
    if kind not in KINDS:
        raise InputError(f"kind must be one of {', '.join(KINDS)}, not {kind!r}")
    return kind


Front = BaseEngine
