"""The columns inside nested records, whether those are Python objects or Arrow structs."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import orjson
import pyarrow as pa

from streamhawkes.events.fields import Column
from streamhawkes.events.values import Values, to_numpy, typed

Record = Mapping[Any, Any]

MAX_DEPTH = 16  # of names in a column's path
MAX_COLUMNS = 10_000
MAX_NAME_CHARACTERS = 256


def decode(messages: Sequence[bytes]) -> tuple[list[Record], dict[int, str]]:
    """Each JSON object, with an empty one in place of anything else, and what was wrong with those."""
    try:
        values = list(map(orjson.loads, messages))
    except (TypeError, ValueError):
        values = list(map(_decode_one, messages))
    return only_objects(values)


def _decode_one(message: bytes) -> object:
    for loads in (orjson.loads, json.loads):  # the second takes the NaN that Python and pandas write
        try:
            return loads(message)
        except UnicodeError:
            return ValueError("not UTF-8 text; see --encoding")
        except (RecursionError, TypeError, ValueError):
            continue
    return ValueError("not valid JSON")


def only_objects(values: Sequence[Any]) -> tuple[list[Record], dict[int, str]]:
    """Like `decode`, for values that are decoded already. A `ValueError` stands for one that could not be."""
    if set(map(type, values)) <= {dict}:
        return list(values), {}
    damaged = {
        row: str(value.args[0]) if isinstance(value, ValueError) else "not an object with named fields"
        for row, value in enumerate(values)
        if not isinstance(value, Mapping)
    }
    return [{} if row in damaged else value for row, value in enumerate(values)], damaged


def record_columns(records: Sequence[Record], depth: int = MAX_DEPTH) -> tuple[Column, ...]:
    """The path to every value in any record, in order of first appearance."""
    return table_columns(as_table(records) or present_values(records), depth)


def table_columns(table: Mapping[str, Values], depth: int = MAX_DEPTH) -> tuple[Column, ...]:
    """The path to every value in some named columns."""
    columns = [(name, *rest) for name, values in table.items() for rest in inner_columns(values, depth - 1)]
    return tuple(columns[:MAX_COLUMNS])


def as_table(records: Sequence[Record]) -> dict[str, Values] | None:
    """The records as columns, if they all have the same fields."""
    names = set().union(*records)
    if not records or sum(map(len, records)) < len(names) * len(records):
        return None
    return {name: typed(pluck(records, (name,))) for name in records[0] if _is_name(name)}


def present_values(records: Sequence[Record]) -> dict[str, list[Any]]:
    """Each field's values, without gaps for the records that lack it: there may be as many fields as records."""
    by_name: dict[str, list[Any]] = {}
    for record in records:
        for name, value in record.items():
            by_name.setdefault(name, []).append(value)
    return {name: values for name, values in by_name.items() if _is_name(name)}


def _is_name(name: object) -> bool:
    return isinstance(name, str) and len(name) <= MAX_NAME_CHARACTERS


def inner_columns(values: Values, depth: int = MAX_DEPTH) -> tuple[Column, ...]:
    """The paths inside a column. The empty path stands for the column itself, where it holds plain values."""
    if isinstance(values, pa.Array):
        return tuple(type_columns(values.type))
    kinds = set(map(type, values))
    if depth == 0 or not kinds & {dict, list}:
        return ((),)
    entries = [entry for value in values for entry in (value if isinstance(value, list) else (value,))]
    objects = [entry for entry in entries if isinstance(entry, dict)]
    has_plain = not objects or any(entry is not None and not isinstance(entry, dict) for entry in entries)
    return ((),) * has_plain + record_columns(objects, depth)


def type_columns(kind: pa.DataType) -> Iterator[Column]:
    if pa.types.is_struct(kind):
        yield from ((field.name, *rest) for field in kind for rest in type_columns(field.type))
    elif pa.types.is_list(kind) or pa.types.is_large_list(kind):
        yield from type_columns(kind.value_type)
    else:
        yield ()


def pluck(values: Values, path: Column) -> Values:
    """The value at `path` in each record. A path that leads through a list gives a list."""
    for name in path:
        if isinstance(values, pa.Array):
            values = _arrow_member(values, name)
            continue
        try:
            values = [value.get(name) for value in values]
        except AttributeError:
            values = [_member(value, name) for value in values]
    return values


def _member(value: object, name: str) -> object:
    if not isinstance(value, list):
        return value.get(name) if isinstance(value, dict) else None
    members = [entry.get(name) for entry in value if isinstance(entry, dict)]
    return [entry for member in members for entry in (member if isinstance(member, list) else (member,))]


def _arrow_member(values: pa.Array, name: str) -> Values:
    if pa.types.is_struct(values.type):
        return values.flatten()[values.type.names.index(name)]
    members = _arrow_member(values.flatten(), name)
    if not isinstance(members, pa.Array) or pa.types.is_nested(members.type):
        return [_member(value, name) for value in values.to_pylist()]
    offsets = np.append(0, np.cumsum(to_numpy(values.value_lengths().fill_null(0))))
    return pa.ListArray.from_arrays(offsets.astype(np.int32), members)
