"""The workers' tables as one."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streamhawkes.cluster.actor_pool import ActorPool
from streamhawkes.engine.forecast_table import ForecastRequest
from streamhawkes.engine.tables import Contents, Query, Tables, best_matches
from streamhawkes.forecast.distribution import Forecasts
from streamhawkes.forecast.learner import Learner, LearnerSummary
from streamhawkes.snapshot import Kind

Answer = TypeVar("Answer")


class MergedTables:
    """The pool's last worker keeps the topics, and the others are shards."""

    def __init__(self, pool: ActorPool, shards: int, query: Query) -> None:
        self._pool = pool
        self._shards = shards
        self._query = query

    def contents(self, top: int | None, min_users: float) -> Contents:
        parts, topics = self._ask_all(lambda tables: tables.contents(top, min_users))
        tables = {"topics": topics.tables["topics"]}
        for kind in ("items", "terms"):
            merged = _oldest_first([part.tables[kind] for part in parts])
            if top is not None:
                rising = "forecast" if merged["rising_score"].null_count else "rising_score"
                merged = merged.take(np.union1d(_highest(merged, rising, top), _highest(merged, "forecast", top)))
            tables[kind] = merged
        groups = pa.concat_tables(part.tables["groups"] for part in (*parts, topics))
        tables["groups"] = groups.sort_by([("kind", "ascending"), ("forecast", "descending")])
        return parts[0]._replace(tables=tables | {"terms": self._with_topics(tables["terms"])})

    def row(self, kind: Kind, key: str) -> dict[str, Any] | None:
        if kind == "topics":
            return self._ask_topics(lambda tables: tables.row(kind, key))
        row = next(filter(None, self._ask_shards(lambda tables: tables.row(kind, key))), None)
        return row | {"topic": self._topic_of([key])[0].as_py()} if row and kind == "terms" else row

    def forecast(self, kind: Kind, keys: Sequence[str], request: ForecastRequest) -> Forecasts:
        if kind == "topics":
            return self._ask_topics(lambda tables: tables.forecast(kind, keys, request))
        merged = request.unknown(len(keys))
        for own in self._ask_shards(lambda tables: tables.forecast(kind, keys, request)):
            is_own = ~np.isnan(own.mean[:, 0])
            for figure, values in zip(merged, own, strict=True):
                figure[is_own] = values[is_own]
        return merged

    def search(self, kind: Kind, text: str, limit: int) -> pa.Table:
        if kind == "topics":
            return self._ask_topics(lambda tables: tables.search(kind, text, limit))
        merged = _oldest_first(self._ask_shards(lambda tables: tables.search(kind, text, limit)))
        merged = best_matches(merged, text, limit)
        return self._with_topics(merged) if kind == "terms" else merged

    @cached_property
    def _common(self) -> tuple[dict[Kind, LearnerSummary], list[str]]:
        """The shards' learners pooled, since each has seen only some outcomes; and the young topics' words."""
        query = self._query
        questions = dict.fromkeys(range(self._shards), lambda shard: shard.learners(query.segment))
        *each, young = self._pool.ask(questions | {self._shards: lambda own: own.tables(query, {}).young_words()})
        learners = {kind: Learner.pooled([shard[kind] for shard in each]).summary() for kind in each[0]}
        return learners, sorted({word for words in young.values() for word in words})

    def _ask_shards(self, question: Callable[[Tables], Answer]) -> list[Answer]:
        query, (learners, _) = self._query, self._common
        return self._pool.ask(dict.fromkeys(range(self._shards), lambda shard: question(shard.tables(query, learners))))

    def _ask_topics(self, question: Callable[[Tables], Answer]) -> Answer:
        return self._ask_all(question, of_shards=lambda _: None)[1]

    def _ask_all(
        self, question: Callable[[Tables], Answer], of_shards: Callable[[Tables], object] | None = None
    ) -> tuple[list[Answer], Answer]:
        """The shards' answers and then the topics', which needs the words' scores from them."""
        query, (_, words), first = self._query, self._common, of_shards or question
        answers, each = zip(*self._ask_shards(lambda t: (first(t), t.word_scores(words))), strict=True)
        scores = dict(zip(words, np.sum(each, 0), strict=True))  # a word is 0 in every shard but its own
        return list(answers), self._pool.ask({self._shards: lambda own: question(own.tables(query, scores))})[0]

    def _topic_of(self, terms: list[str]) -> pa.Array:
        return self._pool.ask({self._shards: lambda own: own.topic_of(terms)})[0]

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
