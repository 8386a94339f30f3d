"""The engine: events in, snapshots out.

An event's path is `_learn`. Its text becomes terms, and its terms a topic. Then its items, terms and topic each go to a
forecaster, whose tracker counts them. Only that path learns; a snapshot just looks. The methods that users call to do
either are in `Front`.
"""

import os
from collections.abc import Iterable
from concurrent.futures import Future
from functools import partial
from typing import TYPE_CHECKING, Any, Self

from river import base

from streamhawkes._numba.compiling import Ints
from streamhawkes.engine.base import BATCH, Front, Split, known_kind
from streamhawkes.engine.key_batch import Keyed
from streamhawkes.engine.lists import Lists, Vitals, deal
from streamhawkes.engine.segments import Seating
from streamhawkes.engine.tables import Tables
from streamhawkes.engine.trends import Plan
from streamhawkes.errors import InputError
from streamhawkes.events import Events
from streamhawkes.persistence import checkpoint
from streamhawkes.snapshot import Kind
from streamhawkes.text.terms import Terms, Tokenizer
from streamhawkes.threads import in_background
from streamhawkes.topics.online.model import TopicModel

if TYPE_CHECKING:
    from streamhawkes.chp.models.cooperative import CHP


class Engine(Front, base.Estimator):
    """Learns from a stream of events, and tells what is trending. Any thread may call it.

    `horizon` is how far ahead it forecasts. `max_keys` bounds the items, and the terms, that it tracks. `timezone` is
    that of the daily rhythm and of times without a zone. `tokenizer` replaces the built-in way from a text to terms.

    >>> engine = Engine(horizon="1h")
    >>> engine.learn_many({"time": [0, 60, 120], "item": ["a", "b", "a"]})
    >>> engine.snapshot().items.select(["key", "count"]).to_pylist()
    [{'key': 'a', 'count': 2}, {'key': 'b', 'count': 1}]
    """

    def _begin(self, plan: Plan) -> None:
        self._terms_of = Tokenizer(self._about_text.stop_words, self._about_text.phrases, self.tokenizer)
        self._topics = TopicModel(self.max_topics, self.seed, self._about_text)
        self._lists = Lists(plan)
        self._tracking: Future[None] | None = None

    def _learn(self, events: Events, labels: Ints | None) -> None:
        terms = None if events.text is None else self._terms_of(events.text)  # first, as a user's tokenizer may fail
        admitted, rows, seating = self._intake.admit(events)
        if not len(admitted):
            return
        if terms is not None and len(admitted) < len(events):
            terms = self._terms_of(admitted.text)

        keyed, texts = Keyed(admitted), None
        if terms is not None:
            texts = terms, self._topics.learn(keyed.time, terms, keyed.user, keyed.weight)
            if labels is not None:
                labels[rows] = texts[1]
        track = partial(self._track, keyed, texts, seating)
        self._settle()
        if texts and len(admitted) >= BATCH // 8:  # the next batch's topics need not wait for it
            self._tracking = in_background("tracking", track)
        else:
            track()

    def _track(self, keyed: Keyed, texts: tuple[Terms, Ints] | None, seating: Seating | None) -> None:
        if texts:
            keyed.add_texts(*texts)
        self._lists.learn(*deal(keyed, seating))

    def _settle(self) -> None:
        if self._tracking:
            self._tracking.result()  # a failure stays, and is raised by every later call
            self._tracking = None

    def _tables(self, at: float | None, segment: str | None, exclude: Iterable[str]) -> Tables:
        return Tables(self._lists.of(segment), self._topics, at, exclude)

    def _segments(self) -> list[str]:
        return self._lists.segments()

    def _vitals(self) -> Vitals:
        vitals = self._lists.vitals()
        return vitals._replace(evicted=vitals.evicted + self._topics.evicted)

    def window(self, kind: Kind = "items") -> "CHP":
        """A `CHP` fitted to the sliding window as a refresh would be, with all of the paper's analyses."""
        from streamhawkes.engine.window_model import window_model  # with the batch models, which a stream does not need

        with self._lock:
            self._catch_up()
            forecasters = self._lists.of(None).forecasters
            if known_kind(kind) not in forecasters:
                raise InputError(f"the engine has seen no {kind}")
            return window_model(forecasters[kind].tracker)

    def _state(self) -> checkpoint.Tree:
        tree, trends = self._intake.state(), dict(self._lists.state())
        for segment in tree["segments"]["each"]:
            segment.append(trends[segment[0]])
        return tree | {"topics": self._topics.state(), "trends": trends[None]}

    @classmethod
    def from_state(cls, tree: checkpoint.Tree, tokenizer: Split | None = None) -> Self:
        if "shards" in tree:
            shards = len(tree["shards"])
            raise InputError(f"this state was learned on a cluster; continue it with --ray and --shards {shards}")
        if tree["own_tokenizer"] and not tokenizer:
            raise InputError("this engine had a tokenizer of its own, which cannot be saved; pass it as `tokenizer`")
        engine = cls(**tree["settings"], tokenizer=tokenizer)
        engine._intake.restore(tree)
        engine._topics = TopicModel.from_state(tree["topics"], engine.max_topics, engine.seed, engine._about_text)
        engine._lists.restore([(None, tree["trends"]), *((name, each) for name, _, each in tree["segments"]["each"])])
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
