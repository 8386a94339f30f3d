"""What the actors hold: a pipeline that gets one shard's items and terms, or one that gets whole events."""

from collections.abc import Mapping, Sequence
from copy import copy
from functools import partial

from streamhawkes._numba.compiling import Ints, Records
from streamhawkes.cluster.splitting import Counts, Task
from streamhawkes.engine.answers.tables import Query, Tables
from streamhawkes.engine.key_batch import KeyBatch
from streamhawkes.engine.pipeline import Pipeline
from streamhawkes.engine.settings import Settings
from streamhawkes.forecast.forecaster import Forecaster
from streamhawkes.forecast.learner import Learner, LearnerSummary
from streamhawkes.snapshot import Kind


class PipelineWorker(Pipeline):
    labels: Ints  # the topics of the last events

    def learn(self, part: Sequence[Task]) -> None:
        for task in part:
            if isinstance(task, Counts):
                self.track_shares(*task)
            elif isinstance(task, KeyBatch):
                if task.typed:  # the topics' words are listed as the shards' terms are
                    self.query_users.note(task.typed, task.occurrences)
                self.labels = self.find_topics(task)
                self.track(task.topics_only())
                self.news.learn(task)
            else:
                task(self)


class Shard(PipelineWorker):
    def __init__(self, settings: Settings, index: int, shards: int) -> None:
        super().__init__(settings.with_max_keys((settings.max_keys + index) // shards))  # these add up to the whole
        self._shards = shards
        self._index = index

    def learners(self, segment: str | None) -> dict[Kind, LearnerSummary]:
        return {kind: each.learner.summary() for kind, each in self.trends(segment).forecasters.items()}

    def tables(self, query: Query, learners: Mapping[Kind, LearnerSummary], copies: dict[Kind, Records]) -> Tables:
        """The shard's own keys, with the pooled `learners` of all shards and the topic worker's `copies` of terms.

        Terms have no topics yet.
        """
        texts = self.text_models()._replace(copies=copies)
        return Tables(self.trends(query.segment), texts, query, partial(self._shown, learners))

    def _shown(self, learners: Mapping[Kind, LearnerSummary], own: Forecaster) -> Forecaster:
        """A shallow copy, since reading must change nothing, with ids for its groups that no other shard has."""
        shown, model = copy(own), own.tracker.hawkes.model
        shown.learner = Learner.pooled([learners[own.tracker.kind]])
        shown.tracker = copy(own.tracker)
        shown.tracker.hawkes = copy(own.tracker.hawkes)
        ids = model.assignment.ids * self._shards + self._index
        shown.tracker.hawkes.model = model._replace(assignment=model.assignment._replace(ids=ids))
        return shown


class TopicWorker(PipelineWorker):
    def tables(self, query: Query) -> Tables:
        return Tables(self.trends(query.segment), self.text_models(), query)
