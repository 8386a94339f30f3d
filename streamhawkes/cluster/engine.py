"""The engine on a cluster.

    events in time order → intake ─┬→ split ─┬→ shard 0 … shard N−1   items and terms, by their hashes
        (this process, the driver) └→ split ─┴→ topic keeper          the topic model, and the topics

The driver does only what needs the whole stream in order. A batch then goes to Ray's object store, and its parts from
there to the workers. No worker waits for another while learning; they meet only in a snapshot, in `merging.py`.
"""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
import ray

from streamhawkes._numba.compiling import Ints
from streamhawkes.cluster import shards_of
from streamhawkes.cluster.actor_pool import Crew
from streamhawkes.cluster.merging import MergedTables
from streamhawkes.cluster.serialisation import pack
from streamhawkes.cluster.splitting import split
from streamhawkes.cluster.workers import Look, Shard, TopicKeeper
from streamhawkes.engine.base import BATCH, Front
from streamhawkes.engine.lists import Vitals
from streamhawkes.engine.trends import Plan
from streamhawkes.errors import InputError
from streamhawkes.events import Events
from streamhawkes.persistence.checkpoint import Tree
from streamhawkes.topics.online.model import TopicModel

MOST_HELD = 64  # small batches that travel together


class ClusterEngine(Front):
    """An engine with `shards` shards, and `Engine`'s other settings but `tokenizer`. Connect to Ray first.

    Its actors end when it is no longer referred to.
    """

    def __init__(self, shards: int, *, _saved: Tree | None = None, **settings: Any) -> None:
        self.shards, self._saved = shards, _saved
        super().__init__(**settings, tokenizer=None)

    @classmethod
    def from_state(cls, tree: Tree) -> Self:
        return cls(shards_of(tree), _saved=tree, **tree["settings"])

    def _begin(self, plan: Plan) -> None:
        if not ray.is_initialized():  # or Ray would start a cluster by itself, open to the network
            raise InputError("make a ClusterEngine within `with connect(address)`, or after `ray.init`")
        if not 1 <= self.shards <= plan.max_keys:
            raise InputError(f"shards must be from 1 to max_keys, which is {plan.max_keys}, not {self.shards}")
        TopicModel(self.max_topics, self.seed, self._about_text)  # refuses bad settings here, and not in a worker
        makers: list[Any] = [partial(Shard, plan, index, self.shards) for index in range(self.shards)]
        makers.append(partial(TopicKeeper, plan, self.max_topics, self._about_text))
        saved, self._saved = self._saved, None
        if saved:
            self._intake.restore(saved)
        states = [*saved["shards"], saved["topics"]] if saved else None
        self._crew = Crew(makers, partial(split, self.shards, self._about_text), states)
        self._held: list[bytes] = []
        self._held_events = 0

    def _learn(self, events: Events, labels: Ints | None) -> None:
        admitted, rows, seating = self._intake.admit(events)
        if not len(admitted):
            return
        self._held.append(pack((Events.concat([replace(admitted, id=None)]), seating)))  # a copy of just these rows
        self._held_events += len(admitted)
        if labels is not None and admitted.text is not None:
            self._settle()
            [labels[rows]] = self._crew.ask({self.shards: lambda topics: topics.labels})
        elif self._held_events >= BATCH or len(self._held) >= MOST_HELD:
            self._settle()

    def _settle(self) -> None:
        if held := self._held:
            self._held, self._held_events = [], 0
            self._crew.learn(held)

    def _tables(self, at: float | None, segment: str | None, exclude: Iterable[str]) -> MergedTables:
        look = Look(at, segment, exclude if isinstance(exclude, str) else list(exclude))
        return MergedTables(self._crew, self.shards, look)

    def _segments(self) -> list[str]:
        return list(self._crew.ask({0: lambda shard: shard.lists.segments()})[0])

    def _vitals(self) -> Vitals:
        each = self._crew.ask(dict.fromkeys(range(self.shards + 1), lambda worker: worker.vitals()))
        events, evicted, seconds, records = zip(*each, strict=True)
        return Vitals(events[0], sum(evicted), max(seconds), np.sum(records, 0))

    def _state(self) -> Tree:
        *shards, topics = self._crew.states()
        return self._intake.state() | {"shards": shards, "topics": topics}
