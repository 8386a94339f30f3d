"""A snapshot's tables: the forecasters' figures, with the names, titles and words that people read."""

import unicodedata
from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streamhawkes.compiled import Bools, Ints
from streamhawkes.forecast.outlook import Outlook
from streamhawkes.forecast.trends import Trends
from streamhawkes.hashing import hash_strings
from streamhawkes.keyed import topic_keys
from streamhawkes.snapshot import CURVES, GROUPS, KINDS, SCHEMAS, Kind
from streamhawkes.topics import TopicModel

WORDS = 10  # that name a topic


class Tables:
    def __init__(self, trends: Trends, topics: TopicModel, at: float, exclude: Iterable[str] = ()) -> None:
        self._trends, self._topics, self._at = trends, topics, at
        # Terms are normalised and items are not, so both spellings are left out.
        self._excluded = {form.lower() for key in exclude for form in (key, unicodedata.normalize("NFKC", key))}

    def all(self, top: int | None, min_users: float) -> dict[str, pa.Table]:
        """`items`, `topics`, `terms` and `groups`."""
        tables, groups = {}, []
        for kind in KINDS:
            if kind in self._trends.forecasters:
                outlook, allowed = Outlook(self._trends.forecasters[kind], self._at), self._allowed(kind)
                tables[kind] = self._table(kind, outlook, outlook.choose(allowed, top, min_users), top is not None)
                groups += [row | {"kind": kind} for row in outlook.groups(allowed)]
            else:
                tables[kind] = _schema(kind, top is not None).empty_table()
        return {**tables, "groups": pa.Table.from_pylist(groups, GROUPS)}

    def row(self, kind: Kind, key: str) -> dict[str, Any] | None:
        if kind not in self._trends.forecasters:
            return None
        forecaster = self._trends.forecasters[kind]
        if kind == "topics":
            hashes = topic_keys(np.array([id for id in self._topics.live() if str(id) == key], np.int64))
        else:
            hashes = hash_strings(pa.array([key]))
        slots = forecaster.tracker.keys.find(hashes)
        if not (slots >= 0).any():
            return None
        row: dict[str, Any] = self._table(kind, Outlook(forecaster, self._at), slots, True).to_pylist()[0]
        return row

    def _allowed(self, kind: Kind) -> Bools:
        keys = self._trends.forecasters[kind].tracker.keys
        allowed = np.ones(keys.size, bool)
        if kind == "topics":
            allowed = np.isin(keys.hashes[: keys.size], topic_keys(np.asarray(self._topics.live())))
        if self._excluded:
            excluded = pc.is_in(pc.utf8_lower(keys.names), pa.array(self._excluded, keys.names.type))
            allowed &= ~excluded.to_numpy(zero_copy_only=False)
        return allowed

    def _table(self, kind: Kind, outlook: Outlook, slots: Ints, curves: bool) -> pa.Table:
        keys = self._trends.forecasters[kind].tracker.keys
        columns = outlook.figures(slots, curves) | {"key": keys.names.take(slots)}
        if kind == "items":
            columns["title"] = keys.titles[slots]
        elif kind == "terms":
            topic = self._topics.topic_of(keys.hashes[slots])
            columns["topic"] = pa.array(topic, mask=topic < 0)
        else:
            columns |= self._about_topics(keys.hashes[slots].astype(np.int64), columns)
        schema = _schema(kind, curves)
        return pa.Table.from_arrays([_column(columns[field.name], field.type) for field in schema], schema=schema)

    def _about_topics(self, ids: Ints, tracked: dict[str, Any]) -> dict[str, Any]:
        """Words, and LDA-Hawkes's own n* and N∞ (equations 9 and 10) where there are users to measure them on."""
        words = self._topics.words(ids, WORDS + len(self._excluded))
        branching = self._topics.branching(ids)
        size = np.divide(1, 1 - branching, out=np.full(len(ids), np.inf), where=branching < 1)
        return {
            "key": ids,
            "words": [[word for word in each if word not in self._excluded][:WORDS] for each in words],
            "branching": np.where(np.isnan(branching), tracked["branching"], branching),
            "cascade_size": np.where(np.isnan(branching), tracked["cascade_size"], size),
        }


def _schema(kind: Kind, curves: bool) -> pa.Schema:
    return pa.schema([*SCHEMAS[kind], *CURVES]) if curves else SCHEMAS[kind]


def _column(values: Any, kind: pa.DataType) -> pa.Array:
    """NaN and infinity become null."""
    if isinstance(values, pa.Array):
        return values.cast(kind)
    return pa.array(values, kind, mask=~np.isfinite(values) if kind == pa.float64() else None)
