"""The engine on a cluster.

    events in time order → intake ─┬→ split ─┬→ shard 0 … shard N−1   items and terms, by their hashes
        (this process, the driver) └→ split ─┴→ topic worker          the topic model, the topics and the stories

The driver does only what needs the whole stream in order. A batch then goes to Ray's object store, and its parts from
there to the workers. No worker waits for another while learning; they meet only in a snapshot, in `merging.py`.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
import ray

from streamhawkes._numba.compiling import Ints
from streamhawkes.cluster import shards_of
from streamhawkes.cluster.actor_pool import ActorPool
from streamhawkes.cluster.merging import MergedTables
from streamhawkes.cluster.serialisation import pack
from streamhawkes.cluster.splitting import split
from streamhawkes.cluster.workers import Shard, TopicWorker
from streamhawkes.engine.answers.tables import Query
from streamhawkes.engine.base import BaseEngine
from streamhawkes.engine.learning import BATCH, Answer
from streamhawkes.engine.pipeline import Pipeline
from streamhawkes.errors import InputError
from streamhawkes.events import Events
from streamhawkes.persistence.checkpoint import Tree

MOST_UNSENT = 64  # small batches that travel together


class ClusterEngine(BaseEngine):
    """An engine with `shards` shards, and `Engine`'s other settings but `tokenizer`. Connect to Ray first.

    Its actors end when it is no longer referred to.
    """

    def __init__(self, shards: int, *, _states: list[Tree] | None = None, **settings: Any) -> None:
        self.shards = shards
        self._states = _states  # of the workers, until they have them
        super().__init__(**settings, tokenizer=None)

    @classmethod
    def from_state(cls, tree: Tree, **changes: Any) -> Self:
        """The engine whose `state` this is. `changes` are settings that differ from now on."""
        shards = shards_of(tree)
        engine = cls(shards, _states=[*tree["shards"], tree["topic_worker"]], **cls.changed_settings(tree, changes))
        engine._restore(tree)
        return engine

    def _begin(self) -> None:
        settings = self._settings
        if not ray.is_initialized():  # or Ray would start a cluster by itself, open to the network
            raise InputError("make a ClusterEngine within `with connect(address)`, or after `ray.init`")
        if not 1 <= self.shards <= settings.max_keys:
            raise InputError(f"shards must be from 1 to max_keys, which is {settings.max_keys}, not {self.shards}")
        makers: list[Any] = [partial(Shard, settings, index, self.shards) for index in range(self.shards)]
        makers.append(partial(TopicWorker, settings))
        self._pool = ActorPool(makers, partial(split, self.shards, settings.topic_settings), self._states)
        self._states = None
        self._unsent: list[bytes] = []
        self._unsent_events = 0

    def _learn(self, events: Events, labels: Ints | None) -> None:
        admitted, rows = self._admit(events)
        if not len(admitted.events):
            return
        own_rows = Events.concat([replace(admitted.events, id=None, segment=None)])  # a slice would take all along
        self._unsent.append(pack(admitted._replace(events=own_rows)))
        self._unsent_events += len(own_rows)
        if labels is not None:
            self._settle()
            [topics] = self._pool.ask({self.shards: lambda worker: worker.labels})
            labels[rows] = np.c_[topics, admitted.first + np.arange(len(topics))]
        elif self._unsent_events >= BATCH or len(self._unsent) >= MOST_UNSENT:
            self._settle()

    def _settle(self) -> None:
        if unsent := self._unsent:
            self._unsent = []
            self._unsent_events = 0
            self._pool.learn(unsent)

    def _tables(self, query: Query) -> MergedTables:
        return MergedTables(self._pool, self.shards, query)

    def _ask_each(self, question: Callable[[Pipeline], Answer]) -> list[Answer]:
        return self._pool.ask(dict.fromkeys(range(self.shards + 1), question))

    def _change_each(self, change: Callable[[Pipeline], None]) -> None:
        """A change travels as a batch does, so that a restarted worker gets it again."""
        self._unsent.append(pack(change))
        self._settle()

    def _state(self) -> Tree:
        *shards, topic_worker = self._pool.states()
        return {"shards": shards, "topic_worker": topic_worker}
