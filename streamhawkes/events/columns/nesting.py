"""The columns inside nested records, whether those are Python objects or Arrow structs."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from streamhawkes.events.columns.names import Column
from streamhawkes.events.columns.values import Values, is_string, to_numpy, typed

Record = Mapping[Any, Any]

MAX_DEPTH = 16  # of names in a column's path
MAX_COLUMNS = 10_000
MAX_NAME_CHARACTERS = 256
_HALF_A_CHARACTER = re.compile("[\ud800-\udfff]")  # a name with one could be neither printed nor saved
SURVEYED_MAPS = 1000  # rows in which to look for a map's keys, which its type does not tell
_SURVEYED_STRINGS = 20  # and in which to look for JSON inside a string


def record_columns(records: Sequence[Record], depth: int = MAX_DEPTH) -> tuple[Column, ...]:
    """The path to every value in any record, in order of first appearance."""
    return table_columns(present_values(records), depth)


def table_columns(table: Mapping[str, Values], depth: int = MAX_DEPTH) -> tuple[Column, ...]:
    """The path to every value in some named columns."""
    columns = [(name, *rest) for name, values in table.items() for rest in _inner_columns(values, depth - 1)]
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


def count_values(records: Sequence[Record], column: Column) -> int:
    """How many records have a value in a column. An empty list is one, and an object is not."""
    return sum(value is not None and not isinstance(value, dict) for value in pluck(records, column))


def is_pairs(value: object) -> bool:
    """Whether a value is a map that is written as a list of keys and values, as GA4's `event_params` is."""
    return (
        isinstance(value, list) and bool(value) and isinstance(value[0], dict) and value[0].keys() == {"key", "value"}
    )


def _as_map(pairs: list[Any]) -> dict[str, Any]:
    return {str(pair.get("key")): pair.get("value") for pair in pairs if isinstance(pair, dict)}


def _written_object(value: object) -> dict[str, Any]:
    """The JSON object inside a string, or else an empty one."""
    try:
        return dict(json.loads(value)) if isinstance(value, str) and value.startswith("{") else {}
    except (RecursionError, ValueError):
        return {}


def _is_name(name: object) -> bool:
    return isinstance(name, str) and len(name) <= MAX_NAME_CHARACTERS and not _HALF_A_CHARACTER.search(name)


def _inner_columns(values: Values, depth: int) -> tuple[Column, ...]:
    """The paths inside a column. The empty path stands for the column itself, where it holds plain values."""
    if isinstance(values, pa.Array):
        if not holds_map(values.type) and not is_string(values):
            return tuple(_type_columns(values.type))
        values = _as_objects(values[: _SURVEYED_STRINGS if is_string(values) else SURVEYED_MAPS])
    kinds = set(map(type, values))
    if depth and str in kinds and any(objects := list(map(_written_object, values[:_SURVEYED_STRINGS]))):
        return ((), *record_columns(objects, depth))
    if depth == 0 or not kinds & {dict, list}:
        return ((),)
    values = [_as_map(value) if is_pairs(value) else value for value in values]
    entries = [entry for value in values for entry in (value if isinstance(value, list) else (value,))]
    objects = [entry for entry in entries if isinstance(entry, dict)]
    has_plain = not objects or any(entry is not None and not isinstance(entry, dict) for entry in entries)
    return ((),) * has_plain + record_columns(objects, depth)


def _type_columns(kind: pa.DataType) -> Iterator[Column]:
    if pa.types.is_struct(kind):
        yield from ((field.name, *rest) for field in kind for rest in _type_columns(field.type))
    elif hasattr(kind, "value_field"):
        yield from _type_columns(kind.value_type)
    else:
        yield ()


def holds_map(kind: pa.DataType) -> bool:
    """Arrow's maps are lists of structs with a key and a value, like GA4's."""
    inner = [kind.field(number).type for number in range(kind.num_fields)]
    is_map = pa.types.is_map(kind) or (
        hasattr(kind, "value_field") and getattr(inner[0], "names", None) == ["key", "value"]
    )
    return is_map or any(map(holds_map, inner))


def _as_objects(values: pa.Array) -> list[Any]:
    return list(values.to_pylist(maps_as_pydicts="lossy"))


def pluck(values: Values, path: Column) -> Values:
    """The value at `path` in each record. It may lead into JSON inside a string. One through a list gives a list."""
    for name in path:
        if isinstance(values, pa.Array):
            values = _arrow_member(values, name)
            continue
        try:
            values = [value.get(name) for value in values]
        except AttributeError:
            values = [_member(value, name) for value in values]
    return _as_objects(values) if isinstance(values, pa.Array) and holds_map(values.type) else values


def _member(value: Any, name: str) -> object:
    if is_pairs(value) and name not in ("key", "value"):
        value = _as_map(value)
    if not isinstance(value, list):
        return (value if isinstance(value, dict) else _written_object(value)).get(name)
    members = [entry.get(name) for entry in value if isinstance(entry, dict)]
    return [entry for member in members for entry in (member if isinstance(member, list) else (member,))]


def _arrow_member(values: pa.Array, name: str) -> Values:
    if pa.types.is_struct(values.type) and name in values.type.names:
        return values.flatten()[values.type.names.index(name)]
    if is_string(values):
        return [_member(value, name) for value in values.to_pylist()]
    if not hasattr(values.type, "value_field") and not pa.types.is_map(values.type):
        return pa.nulls(len(values), pa.string())
    members = None if holds_map(values.type) else _arrow_member(values.flatten(), name)
    if not isinstance(members, pa.Array) or pa.types.is_nested(members.type):
        return [_member(value, name) for value in _as_objects(values)]
    offsets = np.append(0, np.cumsum(to_numpy(values.value_lengths().fill_null(0))))
    return pa.ListArray.from_arrays(offsets.astype(np.int32), members)
