"""The workers' tables as one."""

from collections.abc import Callable, Sequence
from functools import cached_property
from operator import methodcaller

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streamhawkes._numba.compiling import Records
from streamhawkes.cluster.actor_pool import ActorPool
from streamhawkes.engine.answers.forecast_table import ForecastRequest
from streamhawkes.engine.answers.kind_table import topics_of
from streamhawkes.engine.answers.tables import Contents, Query, Row, Tables, best_matches
from streamhawkes.engine.learning import Answer
from streamhawkes.forecast.distribution import Forecasts
from streamhawkes.forecast.learner import Learner, LearnerSummary
from streamhawkes.snapshot import Kind


class MergedTables:
    """The pool's last worker keeps the topics, and the others are shards."""

    def __init__(self, pool: ActorPool, shards: int, query: Query) -> None:
        self._pool = pool
        self._shards = shards
        self._query = query

    def contents(self, top: int | None, min_users: float, kinds: Sequence[Kind]) -> Contents:
        question: Callable[[Tables], Contents] = methodcaller("contents", top, min_users, kinds)
        parts, topics = self._ask_shards(question, kinds), self._ask_topics(question)
        tables = {"topics": topics.tables["topics"]}
        for kind in ("items", "terms", "watches"):
            merged = _oldest_first([part.tables[kind] for part in parts])
            if top is not None:
                rising = "forecast" if merged["rising_score"].null_count else "rising_score"
                merged = merged.take(np.union1d(_highest(merged, rising, top), _highest(merged, "forecast", top)))
            tables[kind] = merged
        groups = pa.concat_tables(part.tables["groups"] for part in (*parts, topics))
        tables["groups"] = groups.sort_by([("kind", "ascending"), ("forecast", "descending")])
        return parts[0]._replace(tables=tables | {"terms": self._with_topics(tables["terms"])})

    def rows(self, kind: Kind, keys: Sequence[str], curves: bool) -> list[Row | None]:
        if kind == "topics":
            return self._ask_topics(lambda tables: tables.rows(kind, keys, curves))
        answers = self._ask_shards(lambda tables: tables.rows(kind, keys, curves), [kind])
        rows = [next(filter(None, candidates), None) for candidates in zip(*answers, strict=True)]
        if kind == "terms" and (found := [row for row in rows if row]):
            for row, topic in zip(found, self._topic_of([row["key"] for row in found]).to_pylist(), strict=True):
                row["topic"] = topic
        return rows

    def forecast(self, kind: Kind, keys: Sequence[str], request: ForecastRequest) -> Forecasts:
        if kind == "topics":
            return self._ask_topics(lambda tables: tables.forecast(kind, keys, request))
        merged = request.unknown(len(keys))
        for own in self._ask_shards(lambda tables: tables.forecast(kind, keys, request), scored=[]):
            is_own = ~np.isnan(own.mean[:, 0])
            for figure, values in zip(merged, own, strict=True):
                figure[is_own] = values[is_own]
        return merged

    def search(self, kind: Kind, text: str, limit: int) -> pa.Table:
        if kind == "topics":
            return self._ask_topics(lambda tables: tables.search(kind, text, limit))
        merged = _oldest_first(self._ask_shards(lambda tables: tables.search(kind, text, limit), [kind]))
        merged = best_matches(merged, text, limit)
        return self._with_topics(merged) if kind == "terms" else merged

    @cached_property
    def _learners(self) -> dict[Kind, LearnerSummary]:
        """The shards' learners pooled, since each has seen only some of the outcomes."""
        segment = self._query.segment
        each = self._pool.ask(dict.fromkeys(range(self._shards), lambda shard: shard.learners(segment)))
        return {kind: Learner.pooled([shard[kind] for shard in each]).summary() for kind in each[0]}

    def _ask_shards(self, question: Callable[[Tables], Answer], scored: Sequence[Kind]) -> list[Answer]:
        """`scored` are the kinds whose rising scores are read. Terms' copies are known only to the topic worker."""
        copies: dict[Kind, Records] = {}
        if "terms" in scored:
            [copies["terms"]] = self._pool.ask({self._shards: lambda own: own.news.originality.terms})
        shared = self._query, self._learners, copies
        return self._pool.ask(dict.fromkeys(range(self._shards), lambda shard: question(shard.tables(*shared))))

    def _ask_topics(self, question: Callable[[Tables], Answer]) -> Answer:
        query = self._query
        answer: Answer = self._pool.ask({self._shards: lambda worker: question(worker.tables(query))})[0]
        return answer

    def _topic_of(self, terms: list[str]) -> pa.Array:
        return self._pool.ask({self._shards: lambda own: topics_of(own.topics, pa.array(terms, pa.string()))})[0]

    def _with_topics(self, terms: pa.Table) -> pa.Table:
        if not len(terms):
            return terms
        topics = self._topic_of(terms["key"].to_pylist())
        return terms.set_column(terms.schema.get_field_index("topic"), "topic", topics)


def _oldest_first(tables: list[pa.Table]) -> pa.Table:
    """One process lists keys as they came. Arrow's sorts are stable, so keys of one instant are in shard order."""
    return pa.concat_tables(tables).sort_by("tracked_since")


def _highest(table: pa.Table, column: str, count: int) -> pa.Array:
    """The places of the `count` highest values; among equals, the first."""
    return pc.sort_indices(table, [(column, "descending")])[:count]
