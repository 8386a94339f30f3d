"""All that learns from a batch of keys. One process has one pipeline, and a cluster has one in each worker."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from streamhawkes._numba.compiling import Floats, Ints
from streamhawkes.engine.answers.kind_table import TextModels
from streamhawkes.engine.intake.segments import Division, SegmentChanges
from streamhawkes.engine.key_batch import KeyBatch, Share, key_hashes, topic_keys
from streamhawkes.engine.news import News
from streamhawkes.engine.settings import Settings
from streamhawkes.engine.trends import Trends
from streamhawkes.persistence.checkpoint import Tree
from streamhawkes.snapshot import Kind
from streamhawkes.text.folding import Exclusions
from streamhawkes.topics.online.model import TopicModel
from streamhawkes.topics.online.state import SEVERAL_USERS
from streamhawkes.tracking.keys import Keys
from streamhawkes.tracking.query_users import QueryUsers

NO_MERGES = np.zeros((0, 3), np.int64)


class Health(NamedTuple):
    evicted: int  # items, terms, and the topic model's words and users. Dropped topics' ids are no loss
    refresh_seconds: float
    record: Floats  # the sum of the whole stream's `Forecaster.record`


class Pipeline:
    """The topic model, the stories, and the trends of the whole stream and of each segment."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.topics = TopicModel(settings.max_topics, settings.seed, settings.topic_settings)
        self.query_users = QueryUsers(settings.query_min_users, settings.max_keys)
        self.news = News(settings)
        self._division = Division(1.0, {})
        self._trends: dict[str | None, Trends] = {None: Trends(settings)}

    def text_models(self) -> TextModels:
        originality = self.news.originality
        return TextModels(self.topics, self.query_users, {"terms": originality.terms, "topics": originality.topics})

    def find_topics(self, batch: KeyBatch) -> Ints:
        """Learn from the texts, and add their topics to the batch. Returns each event's topic, or -1."""
        if batch.terms is None:
            return np.full(len(batch.time), -1)
        # The topic model takes a query for an example once `SEVERAL_USERS` have typed it.
        texts = None if batch.private and self._settings.query_min_users > SEVERAL_USERS else batch.text
        assigned = self.topics.assign(batch.time, batch.terms, batch.user, batch.weight, texts, batch.private)
        batch.add_topics(*assigned)
        return assigned.topic

    def track(self, batch: KeyBatch) -> None:
        """Count the batch's keys, overall and in their segments."""
        self.track_shares(batch.shares(), batch.segments.changes if batch.segments else None, batch.merges)

    def track_shares(self, shares: Sequence[Share], changes: SegmentChanges | None, merges: Ints = NO_MERGES) -> None:
        if changes:
            self._change_segments(changes)
        for share in shares:
            if share.typed:
                self.query_users.note(share.typed, share.occurrences)
            if share.segment not in self._trends:
                self._trends[share.segment] = self.trends(share.segment)
            self._trends[share.segment].learn(share, merges)
        for quiet in self._trends.keys() - {share.segment for share in shares} if len(merges) else ():
            self._trends[quiet].learn(Share(quiet, 0, {}, {}), merges)

    def trends(self, segment: str | None) -> Trends:
        """A segment's trends, which are empty if it has no lists."""
        if segment in self._trends:
            return self._trends[segment]
        max_keys = self._division.keys_of(str(segment), self._settings.max_keys)
        return Trends(self._settings.with_max_keys(max_keys), self._trends[None])

    def segments(self) -> list[str]:
        """Busiest first."""
        names = (name for name in self._trends if name is not None)
        return sorted(names, key=lambda name: (-self._trends[name].events, name))

    def health(self) -> Health:
        trackers = [each.tracker for trends in self._trends.values() for each in trends]
        return Health(
            sum(tracker.evicted for tracker in trackers if tracker.kind != "topics") + self.topics.evicted,
            max((tracker.hawkes.refresher.seconds for tracker in trackers), default=0.0),
            sum((each.record for each in self._trends[None]), np.zeros(4)),
        )

    def forget(self, kind: Kind, keys: Sequence[str]) -> None:
        """Delete these keys' rows, overall and in every segment."""
        hashes = key_hashes(kind, keys)
        if kind == "topics":
            hashes = topic_keys(ids := self.topics.resolve(hashes.astype(np.int64)))
            for topic in ids[ids >= 0].tolist():
                self.topics.forget_topic(topic)
        if kind == "terms":
            self.topics.forget_terms(keys)
        self.query_users.forget(kind, hashes)
        self.news.forget(kind, keys)
        for trends in self._trends.values():
            trends.forget(kind, hashes)

    def blocked_keys(self, hidden: Exclusions) -> list[tuple[Kind, str]]:
        """The terms that hold these words, and the items that do if they are words too."""
        from streamhawkes.text.matching import blocks_column  # with the scanner, which a stream of items is spared

        return [
            (kind, name)
            for kind, keys in self._key_tables()
            if hidden.reads(kind)
            for name in keys.names.filter(blocks_column(hidden, keys.names, kind)).to_pylist()
        ]

    def forget_titles(self, hidden: Exclusions) -> None:
        """Delete the titles of items and stories, and the stories' examples, that hold these words."""
        from streamhawkes.text.matching import occur_in_column

        self.news.forget_words(hidden)
        for keys in (keys for kind, keys in self._key_tables() if kind == "items"):
            titles = keys.titles[: keys.size]
            titles[occur_in_column(hidden, pa.array(titles, pa.large_string()))] = None

    def own_queries(self, user: int) -> list[tuple[Kind, str]]:
        """The unlisted queries and words that no other user has typed."""
        own = self.query_users.typed_only_by(user)
        return [
            (kind, name)
            for kind, keys in self._key_tables()
            if kind in own and ((slots := keys.find(own[kind])) >= 0).any()
            for name in keys.names.take(slots[slots >= 0]).to_pylist()
        ]

    def forget_user(self, user: int) -> None:
        """Delete what is kept under a user's hash."""
        self.topics.forget_user(user)
        self.query_users.forget_user(user)
        self.news.forget_user(user)
        for trends in self._trends.values():
            for forecaster in trends:
                forecaster.tracker.forget_user(user)

    def state(self) -> Tree:
        trends = [[name, each.state()] for name, each in self._trends.items()]
        return {
            "topics": self.topics.state(),
            "query_users": self.query_users.state(),
            "news": self.news.state(),
            "division": self._division,
            "trends": trends,
        }

    def restore(self, tree: Tree) -> None:
        settings = self._settings
        if tree["topics"]:
            self.topics = TopicModel.from_state(
                tree["topics"], settings.max_topics, settings.seed, settings.topic_settings
            )
        self.query_users.restore(tree["query_users"])
        if tree["news"]:
            self.news.restore(tree["news"])
        self._division = Division(*tree["division"])
        for segment, saved in tree["trends"]:
            self._trends.setdefault(segment, self.trends(segment)).restore(saved)

    def _change_segments(self, changes: SegmentChanges) -> None:
        for segment in changes.dropped:
            self._trends.pop(segment, None)
        if changes.division != self._division:
            self._division = changes.division
            for segment in self.segments():
                self._trends[segment].limit_keys(self._division.keys_of(segment, self._settings.max_keys))

    def _key_tables(self) -> list[tuple[Kind, Keys]]:
        return [(each.tracker.kind, each.tracker.keys) for trends in self._trends.values() for each in trends]
