"""What the actors hold: a shard's items and terms, or the topic model with the topics' trackers."""

from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from streamhawkes._numba.compiling import Floats, Ints
from streamhawkes._numba.hashing import hash_strings
from streamhawkes.cluster.splitting import ForShard, ForTopics
from streamhawkes.engine.key_batch import Keyed
from streamhawkes.engine.lists import Feed, Lists, Vitals, deal
from streamhawkes.engine.tables import Tables
from streamhawkes.engine.trends import Plan, Trends
from streamhawkes.forecast.forecaster import Forecaster
from streamhawkes.persistence.checkpoint import Tree
from streamhawkes.snapshot import Kind
from streamhawkes.topics.online.model import TopicModel
from streamhawkes.topics.settings import TopicSettings


class Look(NamedTuple):
    at: float | None
    segment: str | None
    exclude: Iterable[str]


class Shard:
    def __init__(self, plan: Plan, index: int, shards: int) -> None:
        self.lists = Lists(plan._replace(max_keys=(plan.max_keys + index) // shards))  # the shares add up to the whole
        self._index, self._shards = index, shards
        self._no_topics = TopicModel(1, plan.seed, TopicSettings())

    def learn(self, part: Sequence[ForShard]) -> None:
        """All shards begin at the stream's first event, so that their horizons have the same edges."""
        for changes, feeds, starts in part:
            self.lists.learn(changes, [])
            for segment, kind, start in starts:
                self.lists.of(segment).begin(kind, start)
            self.lists.learn([], feeds)

    def blends(self, segment: str | None) -> dict[Kind, tuple[Floats, int]]:
        """The weights of each kind's blend, and the outcomes that they rest on."""
        return {kind: (f.blend.weights, f.blend.taken) for kind, f in self.lists.of(segment).forecasters.items()}

    def tables(self, look: Look, weights: Mapping[Kind, Floats]) -> Tables:
        """The shard's own keys, forecast with the `weights` of all shards. Terms have no topics yet."""
        trends = copy(self.lists.of(look.segment))
        trends.forecasters = {kind: self._shown(each, weights[kind]) for kind, each in trends.forecasters.items()}
        return Tables(trends, self._no_topics, look.at, look.exclude)

    def vitals(self) -> Vitals:
        return self.lists.vitals()

    def state(self) -> Tree:
        return {"lists": self.lists.state()}

    def restore(self, tree: Tree) -> None:
        self.lists.restore(tree["lists"])

    def _shown(self, own: Forecaster, weights: Floats) -> Forecaster:
        """A shallow copy, since a look must change nothing, with ids for its groups that no other shard has."""
        shown, model = copy(own), own.tracker.hawkes.model
        shown.blend, shown.tracker = copy(own.blend), copy(own.tracker)
        shown.blend.weights = weights
        ids = model.assignment.ids * self._shards + self._index
        shown.tracker.hawkes = copy(own.tracker.hawkes)
        shown.tracker.hawkes.model = model._replace(assignment=model.assignment._replace(ids=ids))
        return shown


class TopicKeeper:
    def __init__(self, plan: Plan, max_topics: int, settings: TopicSettings) -> None:
        self._about = max_topics, plan.seed, settings
        self._lists, self._topics = Lists(plan), TopicModel(*self._about)
        self.labels: Ints = np.zeros(0, np.int64)  # the topics of the last events with texts

    def learn(self, part: Sequence[ForTopics]) -> None:
        for changes, texts in part:
            feeds: list[Feed] = []
            if texts:
                events, terms, seating = texts
                keyed = Keyed(events)
                self.labels = self._topics.learn(keyed.time, terms, keyed.user, keyed.weight)
                keyed.add_topics(self.labels)
                _, feeds = deal(keyed, seating)
            self._lists.learn(changes, feeds)

    def tables(self, look: Look, scores: Mapping[str, float]) -> Tables:
        """`scores` are the rising scores of the young topics' words, which only the shards know."""
        return _TopicTables(self._lists.of(look.segment), self._topics, look, scores)

    def topic_of(self, terms: list[str]) -> pa.Array:
        topics = self._topics.topic_of(hash_strings(pa.array(terms, pa.string())))
        return pa.array(topics, mask=topics < 0)

    def vitals(self) -> Vitals:
        vitals = self._lists.vitals()
        return vitals._replace(evicted=vitals.evicted + self._topics.evicted)

    def state(self) -> Tree:
        return {"lists": self._lists.state(), "model": self._topics.state()}

    def restore(self, tree: Tree) -> None:
        self._lists.restore(tree["lists"])
        self._topics = TopicModel.from_state(tree["model"], *self._about)


class _TopicTables(Tables):
    def __init__(self, trends: Trends, topics: TopicModel, look: Look, scores: Mapping[str, float]) -> None:
        super().__init__(trends, topics, look.at, look.exclude)
        self._scores = scores

    def word_scores(self, words: Sequence[str]) -> Floats:
        return np.array([self._scores[word] for word in words], float)
