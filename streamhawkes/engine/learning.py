"""The half of an engine that takes events in, whether it works in this process or on a cluster.

This lets in one thread at a time, and cuts events into sorted batches. A subclass gives those to its pipelines.
"""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from datetime import timedelta
from operator import methodcaller
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streamhawkes._numba.compiling import Ints
from streamhawkes.alerts.settings import AlertSettings
from streamhawkes.engine.intake.admission import Admitted, Intake
from streamhawkes.engine.intake.ordering import Ordering
from streamhawkes.engine.news import News
from streamhawkes.engine.pipeline import Pipeline
from streamhawkes.engine.settings import Settings
from streamhawkes.engine.watches import warn_of_bad_lines
from streamhawkes.errors import InputError
from streamhawkes.events import Events, Fields, Fold, to_events
from streamhawkes.text.terms import Tokenizer
from streamhawkes.topics.settings import DEFAULT_TOPICS, TopicSettings
from streamhawkes.tracking.accumulators import TICKS

MOST_WAITING = 4096  # events that came one at a time, and are gathered to travel as columns
BATCH = 65_536  # rows learned at a time...
BATCH_BYTES = 1 << 20  # ...or bytes of text, so that a batch's terms stay in the processor's cache

Split = Callable[[str], Iterable[str]]
FieldNames = Fields | Mapping[str, Any] | None
Answer = TypeVar("Answer")


class Learning(ABC):
    def __init__(
        self,
        horizon: float | str | timedelta | None = None,
        max_topics: int = DEFAULT_TOPICS,
        seed: int = 0,
        *,
        max_keys: int = 1_000_000,
        timezone: str = "UTC",
        query_min_users: int = 3,
        holidays: str | None = None,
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
        self.query_min_users = query_min_users
        self.holidays = holidays
        self.topic_settings = topic_settings
        self.alert_settings = alert_settings
        self.tokenizer = tokenizer

        self._settings = Settings.checked(vars(self) | {"horizon": "1h" if horizon is None else horizon})
        warn_of_bad_lines(self._settings.alert_settings.watchlist)
        self.fold: Fold | None = None  # how items are spelled alike, as in `Fields`. The first items decide it
        self.are_totals: bool | None = None  # whether tables hold totals. The first decides it
        about_text = self._settings.topic_settings
        self._terms_of = Tokenizer(about_text.stop_words, about_text.phrases, tokenizer)
        self._waiting: list[dict[str, Any]] = []
        self._lock = threading.RLock()
        self._start()

    def _start(self) -> None:
        """Make all that depends on the horizon."""
        self.horizon_seconds = self._settings.horizon
        self._ordering = Ordering(self.horizon_seconds / TICKS)
        self._intake = Intake(self.horizon_seconds)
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

    def learn_many(self, events: Any, fields: FieldNames = None) -> None:
        """Learn a dict of columns, a list of dicts, or a pandas, polars or Arrow table, in the order of time."""
        with self._lock:
            self._learn_waiting()
            self._learn_in_order(self._read(events, fields), hold=not self.tokenizer)  # its failure is raised here

    def learn_transform_many(self, events: Any, fields: FieldNames = None) -> pa.Table:
        """Learn, and return each row's `topic` and `story`: null for a row without one, or one that was left out.

        A story is found some events after it began, so a later call may add rows of this one to a story.
        """
        with self._lock:
            topics, numbers = self.learn_numbered(events, fields)
            return pa.table({"topic": topics, "story": self.stories_of(numbers)})

    def learn_numbered(self, events: Any, fields: FieldNames = None) -> tuple[pa.Array, Ints]:
        """Learn, and return each row's topic, and its number for `stories_of`."""
        with self._lock:
            self._catch_up()
            batch = self._read(events, fields)
            self._change_each(lambda pipeline: pipeline.news.keep_labels())
            labels = np.full((len(batch), 2), -1)
            self._learn_in_order(batch, hold=False, labels=labels)
        if batch.row is not None and not isinstance(events, Events):
            accepted = labels
            labels = np.full((len(batch) + batch.skipped + batch.rejected, 2), -1)
            labels[batch.row] = accepted
        return pa.array(labels[:, 0], mask=labels[:, 0] < 0), labels[:, 1]

    def stories_of(self, numbers: Ints) -> pa.Array:
        """The story of each of these events, as far as is known. Ask once for each, in the order of learning."""
        with self._lock:
            stories = self._ask_news(methodcaller("labels", numbers))
            self._change_each(lambda pipeline: pipeline.news.drop_labels(numbers.max(initial=-1)))
            return stories

    @abstractmethod
    def _begin(self) -> None:
        """Make the pipelines."""

    @abstractmethod
    def _learn(self, events: Events, labels: Ints | None) -> None:
        """Admit and learn a sorted batch, and write each event's topic and number to its row of any `labels`."""

    @abstractmethod
    def _settle(self) -> None:
        """See to it that what follows finds every batch learned."""

    @abstractmethod
    def _ask_each(self, question: Callable[[Pipeline], Answer]) -> list[Answer]:
        """Each pipeline's answer. The question may be put twice, so it must teach nothing."""

    @abstractmethod
    def _change_each(self, change: Callable[[Pipeline], None]) -> None: ...

    def _read(self, events: Any, fields: FieldNames = None) -> Events:
        batch = to_events(events, fields, timezone=self.timezone, fold=self.fold, are_totals=self.are_totals)
        self.fold = self.fold or batch.fold
        if self.are_totals is None and len(batch):
            self.are_totals = batch.step is not None
            if batch.step and self.horizon is None:
                self._settings = replace(self._settings, horizon=batch.step)
                self._start()
        return batch

    def _learn_in_order(self, events: Events, hold: bool, labels: Ints | None = None) -> None:
        """With `hold`, the last few events may wait for those of the next call."""
        present = -np.inf if self._intake.latest is None else self._intake.latest
        ordered, rows = self._ordering.arrange(events, present, hold)
        part = slice(0, 0)
        while (start := part.stop) < len(ordered):
            part = slice(start, start + self._intake.rows_at_once(_first_batch(ordered[start : start + BATCH])))
            self._learn(ordered[part], None if labels is None else labels[part])
        if labels is not None and rows is not None:
            labels[rows] = labels.copy()
        self._intake.skipped += events.skipped
        self._intake.rejected += events.rejected

    def _admit(self, events: Events) -> tuple[Admitted, Ints | slice]:
        """As `Intake.admit`, with the watchlist of the moment."""
        admitted, rows = self._intake.admit(events)
        return admitted._replace(watchlist=self._settings.alert_settings.watchlist), rows

    def _ask_news(self, question: Callable[[News], Answer]) -> Answer:
        """Catch up, and ask the stories, which the last pipeline has."""
        self._catch_up()
        return self._ask_each(lambda pipeline: question(pipeline.news))[-1]

    def _learn_waiting(self) -> None:
        if records := self._waiting[:]:
            del self._waiting[: len(records)]  # other threads may be adding to them
            self._learn_in_order(self._salvage(records), hold=True)

    def _salvage(self, records: list[dict[str, Any]]) -> Events:
        """Their callers have long returned, so a record that cannot be used is only counted as rejected."""
        try:
            return self._read(records)
        except InputError:
            if len(records) == 1:
                return Events(np.empty(0), rejected=1)
            return Events.concat([self._salvage([record]) for record in records])

    def _learn_all_given(self) -> None:
        self._learn_waiting()
        if self._ordering.is_holding:
            self._learn_in_order(Events(np.empty(0)), hold=False)

    def _catch_up(self) -> None:
        """Finish all learning, as is needed before the state is read."""
        self._learn_all_given()
        self._settle()


def _first_batch(events: Events) -> Events:
    """The first of equal parts, whose texts have about `BATCH_BYTES` or fewer."""
    size = 0 if events.text is None else pc.sum(pc.binary_length(events.text), min_count=0).as_py()
    return events[: -(-len(events) // (1 + size // BATCH_BYTES))]
