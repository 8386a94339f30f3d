"""Events from the tables and records that Python programs hold."""

from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any

import numpy as np
import pyarrow as pa

from streamhawkes.errors import InputError
from streamhawkes.events.batch import Events
from streamhawkes.events.fields import Column, Fields, Layout, find_layout
from streamhawkes.events.nesting import Record, as_table, only_objects, pluck, present_values, table_columns
from streamhawkes.events.parser import Columns, Reasons, parse_columns, times_of
from streamhawkes.events.times import TimeReader
from streamhawkes.events.values import Values

_ENOUGH_TO_JUDGE = 100  # rows; a smaller batch may be mostly bad by chance


def to_events(data: Any, fields: Fields | None = None, *, timezone: str = "UTC") -> Events:
    """Events from a dict of columns, a list of dicts, or a pandas, polars or Arrow table.

    Without `fields`, columns named `weight`, `segment` and `title` are taken too. `timezone` is that of times without
    one, unless `fields` names another than UTC. An event more than five minutes ahead of now is rejected.

    >>> events = to_events({"time": [0, 1, None], "item": [7, "007", "x"]})
    >>> events.item.to_pylist(), events.rejected
    (['7', '007'], 1)
    """
    if isinstance(data, Events):
        return data
    damaged: Reasons = {}
    records: list[Record] = []
    if (table := _named_columns(data)) is None:
        records, damaged = only_objects(list(data))
        table = as_table(records)
    count = len(records) or _length(table or {})
    available = table_columns(present_values(records) if table is None else table)
    if count == 0:
        return Events(np.empty(0))
    fields = fields or _own_names(available)
    layout = find_layout(fields, available)
    if problem := layout.problem():
        # Records name only the fields that they have, so a few of them may well lack one.
        is_sparse = 0 < len(records) < _ENOUGH_TO_JUDGE and "time" in layout.roles
        if not (is_sparse and set(available) <= set(layout.columns)):
            raise InputError(f"{problem} (in Python, with `Fields`)")
    columns = {
        column: pluck(table[column[0]], column[1:]) if table and column[0] in table else pluck(records, column)
        for column in layout.columns
    }
    zone = timezone if fields.timezone == "UTC" else fields.timezone
    clock = TimeReader(fields.time_format, zone, numbers_are_epochs=True)
    return _parse(columns, count, layout, clock, damaged)


def _parse(columns: Columns, count: int, layout: Layout, clock: TimeReader, damaged: Reasons) -> Events:
    clock.study(times_of(columns, count, layout))
    if clock.doubt:
        raise InputError(f"{clock.doubt} (in Python, with `Fields`)")
    events, reasons = parse_columns(columns, count, layout, clock, damaged=damaged)
    if count >= _ENOUGH_TO_JUDGE and len(reasons) > count / 2:
        row, reason = next(iter(reasons.items()))
        raise InputError(f"{len(reasons):,} of {count:,} rows cannot be used; row {row}: {reason}")
    return events


@lru_cache(maxsize=64)
def _own_names(available: tuple[Column, ...]) -> Fields:
    names: dict[str, Any] = {name: name for name in ("weight", "segment", "title") if (name,) in available}
    return Fields(**names)


def _named_columns(data: Any) -> dict[str, Values] | None:
    """A table's columns by name, or None for a sequence of records."""
    if isinstance(data, np.ndarray) and data.dtype.names:
        data = {name: data[name] for name in data.dtype.names}
    elif hasattr(data, "iloc") and hasattr(data, "columns"):  # pandas, whose index may hold the times
        index = {name or "timestamp": data.index.get_level_values(level) for level, name in _index_levels(data.index)}
        data = index | dict(data.items())
    elif hasattr(data, "__arrow_c_stream__") or hasattr(data, "__arrow_c_array__"):
        table = pa.table(data)
        data = dict(zip(table.column_names, table.columns, strict=True))
    if isinstance(data, Mapping):
        return {str(name): _column(name, values) for name, values in data.items()}
    if isinstance(data, str | bytes) or not isinstance(data, Iterable):
        raise InputError(f"events are a dict of columns, a list of dicts or a data frame, not {type(data).__name__}")
    return None


def _index_levels(index: Any) -> list[tuple[int, Any]]:
    return [(level, name) for level, name in enumerate(index.names) if name or index.dtype.kind == "M"]


def _column(name: object, values: Any) -> Values:
    if isinstance(values, list | pa.Array):
        return values
    if isinstance(values, pa.ChunkedArray):
        return values.combine_chunks()
    if isinstance(values, str | bytes | Mapping) or not isinstance(values, Iterable) or getattr(values, "ndim", 1) == 0:
        raise InputError(f"the column {name!r} is one value; give a list, or pass a single event to `learn_one`")
    kind = getattr(values, "dtype", None)
    if hasattr(values, "to_arrow"):  # polars
        return _column(name, values.to_arrow())
    try:
        # Objects may be of mixed types, which Arrow would bend to the first.
        return list(values) if kind is None or str(kind) == "object" else _column(name, pa.array(values))
    except (pa.ArrowException, UnicodeError):
        return list(values)


def _length(table: dict[str, Values]) -> int:
    sizes = {name: len(values) for name, values in table.items()}
    if len(set(sizes.values())) > 1:
        raise InputError(f"the columns differ in length: {sizes}")
    return max(sizes.values(), default=0)
