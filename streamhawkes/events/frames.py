"""Events from the tables and records that Python programs hold."""

import warnings
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from streamhawkes.errors import InputError
from streamhawkes.events.batch import Events
from streamhawkes.events.chunk import Columns
from streamhawkes.events.columns.content import SURVEYED_ROWS, Sample, by_content
from streamhawkes.events.columns.items import Fold
from streamhawkes.events.columns.layout import Layout, find_layout, listed
from streamhawkes.events.columns.mapping import FieldMapping
from streamhawkes.events.columns.names import FOUND_BY_NAME, Column, candidates
from streamhawkes.events.columns.nesting import Record, as_table, pluck, present_values, table_columns
from streamhawkes.events.columns.values import Values
from streamhawkes.events.fields import Fields, as_fields
from streamhawkes.events.messages.decoding import Reasons, only_objects
from streamhawkes.events.parser import parse_columns, times_of
from streamhawkes.events.times.reader import TimeReader
from streamhawkes.events.totals import with_totals

_ENOUGH_TO_JUDGE = 100  # rows; a smaller batch may be mostly bad by chance
_PLAIN = Fields()
_WEIGHTED = Fields(weight="weight")


def to_events(
    data: Any,
    fields: Fields | Mapping[str, Any] | None = None,
    *,
    timezone: str = "UTC",
    fold: Fold | None = None,
    are_totals: bool | None = None,
) -> Events:
    """Events from a dict of columns, a list of dicts, or a pandas, polars or Arrow table.

    `fields` are `Fields` or a dict of their arguments; without them, a column named `weight` is taken too. `timezone`
    is that of times without one, unless `fields` name another than UTC. `fold` and `are_totals` are those of the events
    which these will join. An event more than five minutes ahead of now is rejected.

    >>> events = to_events({"time": [0, 1, None], "item": [7, "007", "x"]})
    >>> events.item.to_pylist(), events.rejected
    (['7', '007'], 1)
    """
    if isinstance(data, Events):
        return _refolded(data, fold)
    given = None if fields is None else as_fields(fields)
    if given and fold and given.fold not in (None, fold):
        raise InputError(f"the items so far were learned with fold={fold!r}; fold={given.fold!r} needs a new engine")
    damaged: Reasons = {}
    records: list[Record] = []
    if (table := _named_columns(data)) is None:
        records, damaged = only_objects(list(data))
        table = as_table(records)
    count = len(records) or _length(table or {})
    if count == 0:
        return Events(np.empty(0))
    available = table_columns(present_values(records) if table is None else table)
    given = given or (_WEIGHTED if ("weight",) in available else _PLAIN)
    given = replace(given, fold=fold or given.fold, timezone=timezone if given.timezone == "UTC" else given.timezone)

    def values(column: Column, rows: slice) -> Values:
        return (
            pluck(table[column[0]][rows], column[1:]) if table and column[0] in table else pluck(records[rows], column)
        )

    sample = Sample(min(count, SURVEYED_ROWS), lambda column: values(column, slice(SURVEYED_ROWS)))
    layout = _layout(given, available, records, sample, are_totals)
    columns = {column: values(column, slice(None)) for column in layout.columns}
    clock = TimeReader(given.time_format, given.timezone, numbers_are_epochs=True)
    return _parse(columns, count, layout, clock, damaged)


def _refolded(events: Events, fold: Fold | None) -> Events:
    if fold == "exact" and events.fold not in (None, fold):
        advice = "make the events with Fields(fold='exact') to keep them so"
        warnings.warn(f"these items were folded as {events.fold}, and earlier ones are exact; {advice}", stacklevel=4)
    return events.folded(fold) if fold else events


def _layout(
    fields: Fields, available: tuple[Column, ...], records: list[Record], sample: Sample, are_totals: bool | None
) -> Layout:
    layout = find_layout(fields, available)
    if records and any(len(candidates(role, available)) > 1 for role in FOUND_BY_NAME):
        mapping = FieldMapping(fields)  # so that one odd record does not choose for the rest
        mapping.notice(records)
        layout = mapping.layout
    if len(available) > len(layout.columns):  # or else there is nothing to choose
        layout = by_content(layout, sample)
    layout = with_totals(layout, sample, are_totals)
    if layout.uncounted and not layout.problem():
        advice = "name the count with Fields(weight=...), or say Fields(weight='none')"
        warnings.warn(f"each row counts once, whatever its {listed(layout.uncounted)}; {advice}", stacklevel=5)
    if problem := layout.problem():
        # Records name only the fields that they have, so a few of them may well lack one.
        is_sparse = 0 < len(records) < _ENOUGH_TO_JUDGE and "time" in layout.roles
        if not (is_sparse and set(available) <= set(layout.columns)):
            raise InputError(f"{problem} (in Python, with `Fields`)")
    return layout


def _parse(columns: Columns, count: int, layout: Layout, clock: TimeReader, damaged: Reasons) -> Events:
    clock.study(times_of(columns, count, layout))
    if clock.doubt:
        raise InputError(f"{clock.doubt} (in Python, with `Fields`)")
    events, reasons, _ = parse_columns(columns, count, layout, clock, damaged=damaged)
    if count >= _ENOUGH_TO_JUDGE and len(reasons) > count / 2:
        row, reason = next(iter(reasons.items()))
        raise InputError(f"{len(reasons):,} of {count:,} rows cannot be used; row {row}: {reason}")
    return events


def _named_columns(data: Any) -> dict[str, Values] | None:
    """A table's columns by name, or None for a sequence of records."""
    if hasattr(data, "iloc") and data.ndim == 1 and data.index.dtype.kind == "M":  # one series of pandas
        data = data.to_frame(data.name or "y")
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
    kind = getattr(values, "dtype", None)
    if str(kind).startswith("period"):  # pandas' months, which Arrow would give as their numbers
        return pa.array(values.array.to_timestamp())
    if isinstance(values, str | bytes | Mapping) or not isinstance(values, Iterable) or getattr(values, "ndim", 1) == 0:
        raise InputError(f"the column {name!r} is one value; give a list, or pass a single event to `learn_one`")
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
