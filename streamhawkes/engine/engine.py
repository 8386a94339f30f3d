"""The engine in one process, and the path of an event through it.

1. A connector, or `learn_many`, turns records into columns of `Events`.
2. `Ordering` sorts them by time, and `Intake` drops repeats and assigns segments. `Learning` does both.
3. `Engine._learn` turns texts into terms, has the topic model find their topics, and tracks the three kinds of key.
4. A `Tracker` counts each key. Its parts learn the seasonality, the Hawkes model and the forecasts as it goes.
5. `News` has a `Finder` give the event to a story, or open one, and the `Alerter` decide whether to tell of it.
6. `snapshot` reads the trackers, through `Tables`, and `stories` reads `News`. Reading changes nothing.
"""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from river import base

from streamhawkes._numba.compiling import Ints
from streamhawkes.engine.answers.tables import Query, Row, Tables
from streamhawkes.engine.base import BaseEngine, known_kind
from streamhawkes.engine.intake.lists import flatten
from streamhawkes.engine.key_batch import KeyBatch
from streamhawkes.engine.learning import Answer, Split
from streamhawkes.engine.pipeline import Pipeline
from streamhawkes.errors import InputError
from streamhawkes.events import Events, to_events
from streamhawkes.persistence import checkpoint
from streamhawkes.snapshot import Kind
from streamhawkes.threads import in_background

if TYPE_CHECKING:
    from streamhawkes.chp.models.cooperative import CHP

FEATURES = ("count", "recent", "usual", "forecast", "rising_score")
LARGE = 16_384  # occurrences of keys, from which a batch is tracked and searched for stories on a second thread


class Engine(BaseEngine, base.Transformer):
    """Learns from a stream of events, and tells what is trending. Any thread may call it.

    `horizon` is the unit of its lists: how far `recent` looks back, and `forecast` ahead. It is an hour by default,
    or the step of a first table that holds totals. `max_keys` bounds the items, and the terms, that it tracks.
    `timezone` is that of the daily rhythm and of times without a zone. `holidays` is a country such as `US` or
    `DE-BY`, or `none`; by default it is the time zone's. `tokenizer` replaces the built-in way from a text to terms.
    A search query, or a word of one, is listed once `query_min_users` have typed it.

    >>> engine = Engine(horizon="1h")
    >>> engine.learn_many({"time": [0, 60, 120], "item": ["a", "b", "a"]})
    >>> engine.snapshot().items.select(["key", "count"]).to_pylist()
    [{'key': 'a', 'count': 2}, {'key': 'b', 'count': 1}]
    """

    def _begin(self) -> None:
        self._pipeline = Pipeline(self._settings)
        self._following: Future[None] | None = None
        self.on_batch: Callable[[KeyBatch], object] | None = None  # sees the keys that are learned, as a backtest must

    def _learn(self, events: Events, labels: Ints | None) -> None:
        terms = None if events.text is None else self._terms_of(events.text)  # first, as a user's tokenizer may fail
        admitted, rows = self._admit(events)
        if not len(admitted.events):
            return
        if terms is not None and len(admitted.events) < len(events):
            terms = self._terms_of(admitted.events.text)
        batch = KeyBatch.of(admitted, terms)
        topics = self._pipeline.find_topics(batch)
        if labels is not None:
            labels[rows] = np.c_[topics, admitted.first + np.arange(len(topics))]
        if self.on_batch:
            self.on_batch(batch)
        self._settle()
        if sum(map(len, batch.occurrences.values())) >= LARGE:  # the next batch's topics need not wait for this
            self._following = in_background("following", lambda: self._follow(batch))
        else:
            self._follow(batch)

    def _follow(self, batch: KeyBatch) -> None:
        """Both stop often for Python, so on a thread each they would wait for each other's GIL."""
        self._pipeline.track(batch)
        self._pipeline.news.learn(batch)

    def _settle(self) -> None:
        if self._following:
            self._following.result()  # a failure stays, and is raised by every later call
            self._following = None

    def _tables(self, query: Query) -> Tables:
        return Tables(self._pipeline.trends(query.segment), self._pipeline.text_models(), query)

    def _ask_each(self, question: Callable[[Pipeline], Answer]) -> list[Answer]:
        return [question(self._pipeline)]

    def _change_each(self, change: Callable[[Pipeline], None]) -> None:
        self._settle()
        change(self._pipeline)

    def _state(self) -> checkpoint.Tree:
        return {"pipeline": self._pipeline.state()}

    def transform_one(self, x: dict[Any, Any]) -> dict[Any, float]:
        """Features of an event for a river model: the figures of its item, terms and topic at its time.

        The topic itself is one-hot, as `{"topic=17": 1.0}`. The event is not learned.
        """
        with self._lock:
            event = to_events([x], timezone=self.timezone, fold=self.fold)
            if not len(event):
                return {}
            tables = self._tables(self._query(float(event.time[0]), None))
            found: dict[str, float] = {}
            if event.item is not None:
                found |= _features("item", tables.rows("items", flatten(event.item)[1].to_pylist(), curves=False))
            if event.text is not None:
                terms = self._terms_of(event.text)
                [topic] = tables.rows("topics", [str(self._pipeline.topics.classify(terms)[0])], curves=False)
                found |= _features("terms", tables.rows("terms", terms.strings.to_pylist(), curves=False))
                found |= _features("topic", [topic]) | ({f"topic={topic['key']}": 1.0} if topic else {})
            return found

    def window(self, kind: Kind = "items") -> "CHP":
        """A `CHP` fitted to the sliding window as a refresh would be, with all of the paper's analyses."""
        from streamhawkes.engine.answers.window_model import window_model  # with the batch models

        with self._lock:
            self._catch_up()
            trends = self._pipeline.trends(None)
            if known_kind(kind) not in trends.forecasters:
                raise InputError(f"the engine has seen no {kind}")
            return window_model(trends.to_read(kind).tracker, self._pipeline.query_users)

    @classmethod
    def from_state(cls, tree: checkpoint.Tree, tokenizer: Split | None = None, **changes: Any) -> Self:
        """The engine whose `state` this is. `changes` are settings that differ from now on."""
        if "shards" in tree:
            shards = len(tree["shards"])
            raise InputError(f"this state was learned on a cluster; continue it with --ray and --shards {shards}")
        if tree["own_tokenizer"] and not tokenizer:
            raise InputError("this engine had a tokenizer of its own, which cannot be saved; pass it as `tokenizer`")
        engine = cls(**cls.changed_settings(tree, changes), tokenizer=tokenizer)
        engine._pipeline.restore(tree["pipeline"])
        engine._restore(tree)
        return engine

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the state to one file, atomically. It holds no raw user ids."""
        checkpoint.write(path, {"engine": self.state()})

    @classmethod
    def load(cls, path: str | os.PathLike[str], tokenizer: Split | None = None, **changes: Any) -> Self:
        """An engine that goes on exactly as the saved one would have, but for any `changes` to its settings."""
        tree = checkpoint.read(path)
        if "engine" not in tree:
            raise InputError(f"{path}: a saved model, not an engine; open it with that model's `load`")
        return cls.from_state(tree["engine"], tokenizer, **changes)

    def __reduce__(self) -> tuple[Any, ...]:
        return self.from_state, (self.state(), self.tokenizer)

    def clone(self, new_params: dict[str, Any] | None = None, include_attributes: bool = False) -> Self:
        """As in river: an engine with the same settings but for `new_params`, and perhaps with all that was learned."""
        if not include_attributes:
            return super().clone(new_params)
        return self.from_state(self.state(), **{"tokenizer": self.tokenizer} | (new_params or {}))


def _features(prefix: str, rows: Sequence[Row | None]) -> dict[str, float]:
    """Each figure's highest value among some keys. It is 0 for a key that is not tracked, and while it is not known."""
    table = np.array([[(row and row[name]) or 0 for name in FEATURES] for row in rows or [None]], float)
    return {f"{prefix}_{name}": value for name, value in zip(FEATURES, table.max(0).tolist(), strict=True)}
