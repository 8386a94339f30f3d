"""Accepted events, as columns."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike, NDArray

from streamhawkes.events.columns.items import Fold, as_items

_STRINGS = ("item", "text", "user", "segment", "title", "id")


@dataclass(frozen=True)
class Events:
    """Rows that each have a finite time and an item, a text or both. A column that the source lacks is None."""

    time: NDArray[np.float64]  # epoch seconds
    item: pa.Array | None = None  # strings, or lists of distinct strings; a null or an empty list is no item
    text: pa.Array | None = None  # this and the next four are strings, null where unknown
    user: pa.Array | None = None
    segment: pa.Array | None = None  # or lists, like `item`
    title: pa.Array | None = None
    id: pa.Array | None = None
    weight: NDArray[np.int64] | None = None  # 1 or more; a total, which has no text and no user, may be 0
    row: NDArray[np.int64] | None = None  # each event's row among the records given; None if all were accepted
    skipped: int = 0  # records left out on purpose: filtered, or without item and text
    rejected: int = 0  # damaged records
    fold: Fold | None = None  # how the items were folded, if there are any
    private: bool = False  # the texts are search queries, which their writers did not publish
    private_items: bool = False  # and the items
    step: float | None = None  # seconds between the rows of a table of totals; 0 if they do not show it

    def __len__(self) -> int:
        return len(self.time)

    def __getitem__(self, rows: slice) -> Self:
        """A run of events, sharing memory with these. Like `take`, it counts nothing as skipped or rejected."""
        return type(self)(**{name: column[rows] for name, column in self._columns().items()}, **self._marks())

    def take(self, indices: ArrayLike) -> Self:
        """A copy of the events at `indices`, in that order."""
        rows = np.asarray(indices, np.int64)
        return type(self)(**{name: column.take(rows) for name, column in self._columns().items()}, **self._marks())

    def in_order(self) -> bool:
        return bool((self.time[1:] >= self.time[:-1]).all())

    def sorted(self) -> Self:
        """The events by time; those at one time keep their order."""
        return self[:] if self.in_order() else self.take(np.argsort(self.time, kind="stable"))

    def folded(self, fold: Fold) -> Self:
        """The events with their items folded this way. What another fold has joined stays joined."""
        if self.item is None or self.fold == fold:
            return self
        return replace(self, item=as_items(self.item, fold).array, fold=fold)

    @classmethod
    def concat(cls, batches: Sequence[Self]) -> Self:
        """One batch after another, with their counts added up and without `row`. The first fold holds for all."""
        if fold := next((batch.fold for batch in batches if batch.fold), None):
            batches = [batch.folded(fold) for batch in batches]
        columns: dict[str, Any] = {name: _join(batches, name) for name in _STRINGS}
        if any(batch.weight is not None for batch in batches):
            weights = [np.ones(len(batch), np.int64) if batch.weight is None else batch.weight for batch in batches]
            columns["weight"] = np.concatenate(weights)
        return cls(
            np.concatenate([np.empty(0), *(batch.time for batch in batches)]),
            skipped=sum(batch.skipped for batch in batches),
            rejected=sum(batch.rejected for batch in batches),
            fold=fold,
            private=any(batch.private for batch in batches),
            step=next((batch.step for batch in batches if batch.step is not None), None),
            private_items=any(batch.private_items for batch in batches),
            **columns,
        )

    def to_arrow(self) -> pa.RecordBatch:
        """The columns that are present, with `time` still in epoch seconds."""
        return pa.record_batch(self._columns(), metadata={"marks": json.dumps(self._marks())})

    @classmethod
    def from_arrow(cls, batch: pa.RecordBatch) -> Self:
        """The inverse of `to_arrow`. Columns from anywhere else go through `to_events`, which checks them."""
        columns: dict[str, Any] = dict(zip(batch.schema.names, batch.columns, strict=True))
        # Copied because Arrow's memory is read-only, and kernels are compiled once, for writable arrays.
        numbers = {name: column.to_numpy().copy() for name, column in columns.items() if name not in _STRINGS}
        return cls(**columns | numbers, **json.loads((batch.schema.metadata or {}).get(b"marks", b"{}")))

    def _marks(self) -> dict[str, Any]:
        """What holds for every event, and so for any part of the batch."""
        return {"fold": self.fold, "private": self.private, "private_items": self.private_items, "step": self.step}

    def _columns(self) -> dict[str, Any]:
        names = ("time", *_STRINGS, "weight", "row")
        return {name: column for name in names if (column := getattr(self, name)) is not None}


def _join(batches: Sequence[Events], name: str) -> pa.Array | None:
    columns = [getattr(batch, name) for batch in batches]
    kinds = {column.type for column in columns if column is not None}
    if not kinds:
        return None
    if len(kinds) > 1:
        columns = [_as_lists(column) if column is not None else None for column in columns]
    kind = next(column.type for column in columns if column is not None)
    pairs = zip(batches, columns, strict=True)
    return pa.concat_arrays([pa.nulls(len(batch), kind) if column is None else column for batch, column in pairs])


def _as_lists(items: pa.Array) -> pa.Array:
    if pa.types.is_list(items.type):
        return items
    offsets = np.append(0, np.cumsum(items.is_valid().to_numpy(zero_copy_only=False)))
    return pa.ListArray.from_arrays(offsets.astype(np.int32), items.drop_null())
