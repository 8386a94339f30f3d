"""The table of one kind of key: its forecaster's figures, with the names and titles that people read."""

from collections.abc import Sequence
from functools import cached_property, partial
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streamhawkes._numba.compiling import Bools, Floats, Ints, Records
from streamhawkes.engine.answers.forecast_table import ForecastRequest
from streamhawkes.engine.answers.outlook import Outlook
from streamhawkes.engine.key_batch import key_hashes, topic_keys
from streamhawkes.forecast.distribution import Forecasts
from streamhawkes.forecast.forecaster import Forecaster
from streamhawkes.snapshot import CURVES, SCHEMAS, Kind
from streamhawkes.stories.originality import of_keys
from streamhawkes.text.folding import Exclusions, fold_entry
from streamhawkes.topics.online.model import TopicModel
from streamhawkes.tracking.query_users import QueryUsers

ALL_WORDS = 1000  # more than a topic keeps


class TextModels(NamedTuple):
    """What has been learned of the whole stream's texts."""

    topics: TopicModel
    query_users: QueryUsers
    copies: dict[Kind, Records]  # `Originality`'s tables


class ItemTable:
    kind: Kind = "items"

    def __init__(self, forecaster: Forecaster, at: float, excluded: Exclusions, texts: TextModels) -> None:
        self._topics, self._query_users, self._copies = texts
        self.keys = forecaster.tracker.keys
        self._forecaster = forecaster
        self._at = at
        self._excluded = excluded

    @cached_property
    def outlook(self) -> Outlook:
        copies = self._copies.get(self.kind)
        return Outlook(self._forecaster, self._at, None if copies is None else partial(of_keys, copies))

    @cached_property
    def shown(self) -> Bools:
        """By slot, whether a key may be listed."""
        shown = self._query_users.listable(self.kind, self.keys.hashes[: self.keys.size])
        if self._excluded:
            from streamhawkes.text.matching import blocks_column  # with the scanner, which a stream of items is spared

            shown &= ~blocks_column(self._excluded, self.keys.names, self.kind)
        return shown

    def find(self, keys: Sequence[str]) -> Ints:
        """The slots of keys as users name them, or -1."""
        return self.keys.find(key_hashes(self.kind, keys))

    def labels(self, slots: Ints) -> pa.Array:
        """What the keys are searched for and recognised by, besides their names."""
        titles = pa.array(self.keys.titles[slots], pa.string())
        if self._excluded:
            from streamhawkes.text.matching import occur_in_column

            titles = pc.if_else(occur_in_column(self._excluded, titles), None, titles)
        return titles

    def searched(self, slots: Ints, text: str) -> list[pa.Array]:
        """The columns in which a search for `text` looks, besides the names."""
        return [self.labels(slots)]

    def rows(self, slots: Ints, curves: bool) -> pa.Table:
        columns = self.outlook.figures(slots, curves)
        columns |= self._about(slots)
        schema = schema_of(self.kind, curves)
        return pa.Table.from_arrays([_column(columns[field.name], field.type) for field in schema], schema=schema)

    def forecast(self, slots: Ints, request: ForecastRequest) -> Forecasts:
        seconds, levels, reach, model = request
        if model == "hawkes":
            return self.outlook.paths(slots, seconds, levels, reach, self._run_size(slots))
        return self.outlook.forecast(slots, seconds, levels, reach)

    def _run_size(self, slots: Ints) -> Floats:
        """The mean size of the runs of events that the tracker's Hawkes model takes as one."""
        return np.ones(len(slots))

    def _about(self, slots: Ints) -> dict[str, Any]:
        """The columns that are this kind's own."""
        return {"key": self.keys.names.take(slots), "title": self.labels(slots)}


class WatchTable(ItemTable):
    kind: Kind = "watches"


class TermTable(ItemTable):
    kind: Kind = "terms"

    def find(self, keys: Sequence[str]) -> Ints:
        """A term may be named in any of its spellings."""
        exact = super().find(keys)
        return np.where(exact >= 0, exact, super().find([fold_entry(key) for key in keys]))

    def _about(self, slots: Ints) -> dict[str, Any]:
        names = self.keys.names.take(slots).cast(pa.string())
        return {"key": names, "title": pc.coalesce(self.labels(slots), names), "topic": topics_of(self._topics, names)}


class TopicTable(ItemTable):
    kind: Kind = "topics"

    @cached_property
    def _ids(self) -> Ints:
        return self.keys.hashes[: self.keys.size].astype(np.int64)

    @cached_property
    def shown(self) -> Bools:
        """A topic of queries is listed once one of its words is."""
        shown: Bools = super().shown & np.isin(self._ids, self._topics.listed())
        if self._query_users.guards("terms"):
            ids = self._ids[shown]
            shown[shown] = [bool(words) for words in self._topics.words(ids, 1, self._hidden(ids))]
        return shown

    def find(self, keys: Sequence[str]) -> Ints:
        """The id of a topic that was merged leads to the survivor."""
        ids = self._topics.resolve(key_hashes(self.kind, keys).astype(np.int64))
        return np.where(np.isin(ids, self._topics.listed()), self.keys.find(topic_keys(ids)), -1)

    def labels(self, slots: Ints) -> pa.Array:
        words = self._topics.words(self._ids[slots], blocked=self._hidden(self._ids[slots]))
        return pa.array([" ".join(each) for each in words], pa.string())

    def searched(self, slots: Ints, text: str) -> list[pa.Array]:
        """A title is costly, so it is made only for the topics that have one of their words in `text`."""
        labels, query = self.labels(slots), fold_entry(text)
        stems = ([word.lstrip("#").removesuffix("s") for word in each.split()] for each in labels.to_pylist())
        is_near = np.array([any(stem in query for stem in own) for own in stems], bool)
        ids, titles = self._ids[slots[is_near]], np.full(len(slots), None)
        titles[is_near] = [each.title for each in self._topics.describe(ids, self._hidden(ids))]
        return [labels, pa.array(titles, pa.string())]

    def _about(self, slots: Ints) -> dict[str, Any]:
        """A text begins a run of texts by its own user, and each run may set off runs by other users.

        LDA-Hawkes measures the first (its equations 9 and 10), and the tracker, which sees only the runs' first texts,
        the second. So the two cascade sizes multiply.
        """
        ids = self._ids[slots]
        described = self._topics.describe(ids, self._hidden(ids))
        size = self.outlook.cascade_size(slots, self._run_size(slots))
        return {
            "key": ids,
            **{name: [getattr(each, name) for each in described] for name in ("title", "words", "examples")},
            "branching": 1 - 1 / size,
            "cascade_size": size,
        }

    def _hidden(self, ids: Ints) -> Exclusions:
        """What is excluded, and those words of these topics that too few users have typed."""
        if not self._query_users.guards("terms"):
            return self._excluded
        words = list({word for own in self._topics.words(ids, ALL_WORDS) for word in own})
        return self._excluded.with_terms(
            compress(words, ~self._query_users.listable("terms", key_hashes("terms", words)))
        )

    def _run_size(self, slots: Ints) -> Floats:
        return 1 / (1 - np.nan_to_num(self._topics.branching(self._ids[slots])))


TABLES: dict[Kind, type[ItemTable]] = {table.kind: table for table in (ItemTable, TermTable, TopicTable, WatchTable)}


def topics_of(model: TopicModel, terms: pa.Array) -> pa.Array:
    """Each term's listed topic, or null."""
    topics = model.topics_of(terms)
    return pa.array(topics, pa.int64(), mask=topics < 0)


def schema_of(kind: Kind, curves: bool) -> pa.Schema:
    return pa.schema([*SCHEMAS[kind], *CURVES]) if curves else SCHEMAS[kind]


def _column(values: Any, kind: pa.DataType) -> pa.Array:
    """NaN and infinity become null."""
    if isinstance(values, pa.Array):
        return values.cast(kind)
    return pa.array(values, kind, mask=~np.isfinite(values) if kind == pa.float64() else None)
