"""A snapshot's tables: the forecasters' figures, with the names, titles and words that people read."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streamhawkes._numba.compiling import Bools, Floats, Ints
from streamhawkes.engine.forecast_table import ForecastRequest
from streamhawkes.engine.key_batch import topic_keys
from streamhawkes.engine.outlook import Outlook
from streamhawkes.engine.pipeline import key_hashes
from streamhawkes.engine.trends import Trends
from streamhawkes.forecast.distribution import Forecasts
from streamhawkes.snapshot import CURVES, GROUPS, KINDS, SCHEMAS, Kind
from streamhawkes.text.folding import Exclusions, match_quality
from streamhawkes.topics.online.model import TopicModel
from streamhawkes.tracking.keys import Keys

WORDS = 10  # that name a topic
YOUNG = 24  # horizons for which a topic has too little past to say what is usual
MEMBERS = 20  # that name a group


class Query(NamedTuple):
    """The time, the segment and the exclusions that tables are made for."""

    at: float | None  # None only while there are no events
    segment: str | None
    exclude: Exclusions


class Contents(NamedTuple):
    events: int
    start: float  # of the stream, in epoch seconds
    tables: dict[str, pa.Table]  # `items`, `topics`, `terms` and `groups`


class TableSource(Protocol):
    """What can be asked about the whole stream, or one segment, at one time."""

    def contents(self, top: int | None, min_users: float) -> Contents: ...

    def row(self, kind: Kind, key: str) -> dict[str, Any] | None: ...

    def forecast(self, kind: Kind, keys: Sequence[str], request: ForecastRequest) -> Forecasts: ...

    def search(self, kind: Kind, text: str, limit: int) -> pa.Table: ...


class Tables:
    def __init__(self, trends: Trends, topics: TopicModel, query: Query) -> None:
        self.trends = trends
        self.at = query.at
        self._topics = topics
        self._excluded = query.exclude
        self._outlooks: dict[Kind, Outlook] = {}

    def contents(self, top: int | None, min_users: float) -> Contents:
        tables, groups = {kind: _schema(kind, top is not None).empty_table() for kind in KINDS}, []
        for kind in sorted(self.trends.forecasters):
            outlook, allowed = self._outlook(kind), self._allowed(kind)
            tables[kind] = self._table(kind, outlook, outlook.choose(allowed, top, min_users), top is not None)
            groups += [self._group(kind, row, allowed) for row in outlook.groups()]
        named = {str(kind): table for kind, table in tables.items()} | {"groups": pa.Table.from_pylist(groups, GROUPS)}
        return Contents(self.trends.events, self.trends.start, named)

    def row(self, kind: Kind, key: str) -> dict[str, Any] | None:
        if kind not in self.trends.forecasters:
            return None
        if kind == "topics":
            hashes = topic_keys(np.array([id for id in self._topics.live() if str(id) == key], np.int64))
        else:
            hashes = key_hashes(kind, [key])
        slots = self._keys(kind).find(hashes)
        rows: list[dict[str, Any]] = self._table(kind, self._outlook(kind), slots[slots >= 0], True).to_pylist()
        return rows[0] if rows else None

    def search(self, kind: Kind, text: str, limit: int) -> pa.Table:
        if kind not in self.trends.forecasters:
            return _schema(kind, True).empty_table()
        slots, outlook = np.flatnonzero(self._allowed(kind)), self._outlook(kind)
        quality = np.zeros(self._keys(kind).size, np.int8)
        quality[slots] = match_quality(text, self._keys(kind).names.take(slots), self._titles(kind, slots))
        chosen = [outlook.choose(quality == level, limit, 0) for level in np.unique(quality[quality > 0])]
        return best_matches(self._table(kind, outlook, np.concatenate([slots[:0], *chosen]), True), text, limit)

    def forecast(self, kind: Kind, keys: Sequence[str], request: ForecastRequest) -> Forecasts:
        forecasts = request.unknown(len(keys))
        if kind in self.trends.forecasters and len(
            known := np.flatnonzero((slots := self._keys(kind).find(key_hashes(kind, keys))) >= 0)
        ):
            for figure, values in zip(forecasts, self._outlook(kind).forecast(slots[known], *request), strict=True):
                figure[known] = values
        return forecasts

    def young_words(self) -> dict[int, list[str]]:
        """The first words of each young topic, by its slot."""
        if "topics" not in self.trends.forecasters:
            return {}
        keys, horizon = self._keys("topics"), self.trends.forecasters["topics"].tracker.horizon
        ids = keys.hashes[: keys.size].astype(np.int64)
        young = np.flatnonzero(
            (keys.live["since"] > (self.at or 0) - YOUNG * horizon) & np.isin(ids, self._topics.live())
        )
        return dict(zip(young.tolist(), self._topics.words(ids[young], WORDS // 2), strict=True))

    def word_scores(self, words: Sequence[str]) -> Floats:
        """The rising score of each of these terms, and 0 for one that is not tracked."""
        scores = np.zeros(len(words))
        if words and "terms" in self.trends.forecasters:
            slots = self._keys("terms").find(key_hashes("terms", words))
            scores[slots >= 0] = self._outlook("terms").scores(slots[slots >= 0])
        return scores

    def _keys(self, kind: Kind) -> Keys:
        return self.trends.forecasters[kind].tracker.keys

    def _outlook(self, kind: Kind) -> Outlook:
        if kind not in self._outlooks:
            ceiling = self._news_in_words() if kind == "topics" else None
            self._outlooks[kind] = Outlook(self.trends.forecasters[kind], self.at or 0.0, ceiling)
        return self._outlooks[kind]

    def _news_in_words(self) -> Floats:
        """By slot, the highest rising score among a young topic's words: an old subject under a new id is no news."""
        ceiling = np.full(self._keys("topics").size, np.inf)
        for slot, words in self.young_words().items():
            ceiling[slot] = self.word_scores(words).max(initial=0.0)
        return ceiling

    def _words(self, ids: Ints) -> list[list[str]]:
        words = self._topics.words(ids, WORDS + len(self._excluded))
        return [[word for word in each if not self._excluded.blocks(word, "terms")][:WORDS] for each in words]

    def _titles(self, kind: Kind, slots: Ints) -> pa.Array:
        """An item's title, a topic's words, and for a term null."""
        keys = self._keys(kind)
        if kind == "topics":
            return pa.array([" ".join(each) for each in self._words(keys.hashes[slots].astype(np.int64))], pa.string())
        return pa.array(keys.titles[slots], pa.string())

    def _group(self, kind: Kind, row: dict[str, Any], allowed: Bools) -> dict[str, Any]:
        slots = row["members"][allowed[row["members"]]][:MEMBERS]
        named = {"members": self._keys(kind).names.take(slots), "titles": self._titles(kind, slots)}
        return row | {"kind": kind} | {column: values.to_pylist() for column, values in named.items()}

    def _allowed(self, kind: Kind) -> Bools:
        keys = self._keys(kind)
        allowed = np.ones(keys.size, bool)
        if kind == "topics":
            allowed = np.isin(keys.hashes[: keys.size], topic_keys(np.asarray(self._topics.live())))
        if self._excluded:
            allowed &= ~self._excluded.blocks_column(keys.names, kind)
        return allowed

    def _table(self, kind: Kind, outlook: Outlook, slots: Ints, curves: bool) -> pa.Table:
        keys = self._keys(kind)
        columns = outlook.figures(slots, curves) | {"key": keys.names.take(slots)}
        if kind == "items":
            columns["title"] = self._titles(kind, slots)
        elif kind == "terms":
            topic = self._topics.topic_of(keys.hashes[slots])
            columns["topic"] = pa.array(topic, mask=topic < 0)
        else:
            columns |= self._about_topics(keys.hashes[slots].astype(np.int64), columns)
        schema = _schema(kind, curves)
        return pa.Table.from_arrays([_column(columns[field.name], field.type) for field in schema], schema=schema)

    def _about_topics(self, ids: Ints, tracked: dict[str, Any]) -> dict[str, Any]:
        """Words, and LDA-Hawkes's own n* and N∞ (equations 9 and 10) where there are users to measure them on."""
        branching = self._topics.branching(ids)
        size = np.divide(1, 1 - branching, out=np.full(len(ids), np.inf), where=branching < 1)
        return {
            "key": ids,
            "words": self._words(ids),
            "branching": np.where(np.isnan(branching), tracked["branching"], branching),
            "cascade_size": np.where(np.isnan(branching), tracked["cascade_size"], size),
        }


def best_matches(rows: pa.Table, text: str, limit: int) -> pa.Table:
    """The first `limit` of some rows that match a search: by how well they do, and then by forecast."""
    labels = [rows[name].combine_chunks().cast(pa.string()) for name in ("key", "title") if name in rows.column_names]
    if "words" in rows.column_names:
        labels.append(pc.binary_join(rows["words"].combine_chunks(), " "))
    return rows.take(np.lexsort((-rows["forecast"].to_numpy(), -match_quality(text, *labels)))[:limit])


def _schema(kind: Kind, curves: bool) -> pa.Schema:
    return pa.schema([*SCHEMAS[kind], *CURVES]) if curves else SCHEMAS[kind]


def _column(values: Any, kind: pa.DataType) -> pa.Array:
    """NaN and infinity become null."""
    if isinstance(values, pa.Array):
        return values.cast(kind)
    return pa.array(values, kind, mask=~np.isfinite(values) if kind == pa.float64() else None)
