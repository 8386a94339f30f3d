"""The answers that one pipeline gives about the whole stream, or one segment, at one time."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NamedTuple, Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streamhawkes.engine.answers.forecast_table import ForecastRequest
from streamhawkes.engine.answers.kind_table import TABLES, ItemTable, TextModels, schema_of
from streamhawkes.engine.trends import Trends
from streamhawkes.forecast.distribution import Forecasts
from streamhawkes.forecast.forecaster import Forecaster
from streamhawkes.snapshot import GROUPS, KINDS, Kind
from streamhawkes.text.folding import Exclusions, match_quality

MEMBERS = 20  # that name a group

Row = dict[str, Any]


class Query(NamedTuple):
    """The time, the segment and the exclusions that tables are made for."""

    at: float | None  # None only while there are no events
    segment: str | None
    exclude: Exclusions


class Contents(NamedTuple):
    events: int
    start: float  # of the stream, in epoch seconds
    tables: dict[str, pa.Table]  # each kind's, and `groups`


class TableSource(Protocol):
    """What `Tables` offers, and a cluster's merged tables too."""

    def contents(self, top: int | None, min_users: float, kinds: Sequence[Kind]) -> Contents: ...

    def rows(self, kind: Kind, keys: Sequence[str], curves: bool) -> list[Row | None]:
        """Each key's row, or None if it is not tracked."""

    def forecast(self, kind: Kind, keys: Sequence[str], request: ForecastRequest) -> Forecasts: ...

    def search(self, kind: Kind, text: str, limit: int) -> pa.Table: ...


class Tables:
    def __init__(
        self,
        trends: Trends,
        texts: TextModels,
        query: Query,
        shown: Callable[[Forecaster], Forecaster] = lambda own: own,
    ) -> None:
        """`shown` gives the forecaster to read in place of each of the trends' own."""
        self._trends = trends
        self._texts = texts
        self._query = query
        self._shown = shown
        self._to_read = cache(trends.to_read)  # which keeps alive a tracker that a shown copy refers to weakly

    def contents(self, top: int | None, min_users: float, kinds: Sequence[Kind]) -> Contents:
        curves = top is not None
        tables = {str(kind): schema_of(kind, curves).empty_table() for kind in KINDS}
        groups = []
        for table in filter(None, map(self._table, sorted(set(kinds)))):
            tables[table.kind] = table.rows(table.outlook.choose(table.shown, top, min_users), curves)
            groups += [_named_group(table, row) for row in table.outlook.groups()]
        tables["groups"] = pa.Table.from_pylist(groups, GROUPS)
        return Contents(self._trends.events, self._trends.start, tables)

    def rows(self, kind: Kind, keys: Sequence[str], curves: bool) -> list[Row | None]:
        if (table := self._table(kind)) is None:
            return [None] * len(keys)
        slots = table.find(keys)
        found = iter(table.rows(slots[slots >= 0], curves).to_pylist() if (slots >= 0).any() else ())
        return [next(found) if slot >= 0 else None for slot in slots]

    def search(self, kind: Kind, text: str, limit: int) -> pa.Table:
        if (table := self._table(kind)) is None:
            return schema_of(kind, True).empty_table()
        slots = np.flatnonzero(table.shown)
        quality = np.zeros(table.keys.size, np.int8)
        quality[slots] = match_quality(text, table.keys.names.take(slots), *table.searched(slots, text))
        chosen = [table.outlook.choose(quality == level, limit, 0) for level in np.unique(quality[quality > 0])]
        return best_matches(table.rows(np.concatenate([slots[:0], *chosen]), True), text, limit)

    def forecast(self, kind: Kind, keys: Sequence[str], request: ForecastRequest) -> Forecasts:
        forecasts = request.unknown(len(keys))
        if (table := self._table(kind)) and (is_tracked := (slots := table.find(keys)) >= 0).any():
            for figure, values in zip(forecasts, table.forecast(slots[is_tracked], request), strict=True):
                figure[is_tracked] = values
        return forecasts

    def _table(self, kind: Kind) -> ItemTable | None:
        if kind not in self._trends.forecasters:
            return None
        forecaster = self._shown(self._to_read(kind))
        return TABLES[kind](forecaster, self._query.at or 0.0, self._query.exclude, self._texts)


def best_matches(rows: pa.Table, text: str, limit: int) -> pa.Table:
    """The first `limit` of some rows that match a search: by how well they do, and then by forecast."""
    labels = [rows[name].combine_chunks().cast(pa.string()) for name in ("key", "title")]
    if "words" in rows.column_names:
        labels.append(pc.binary_join(rows["words"].combine_chunks(), " "))
    return rows.take(np.lexsort((-rows["forecast"].to_numpy(), -match_quality(text, *labels)))[:limit])


def _named_group(table: ItemTable, row: Row) -> Row:
    slots = row["members"][table.shown[row["members"]]][:MEMBERS]
    named = {"members": table.keys.names.take(slots).to_pylist(), "titles": table.labels(slots).to_pylist()}
    return row | {"kind": table.kind} | named
