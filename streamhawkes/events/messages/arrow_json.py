"""Many JSON objects read as columns by Arrow, with no Python object for each. It declines whatever is irregular."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json

from streamhawkes.events.columns.layout import Layout
from streamhawkes.events.columns.names import Column
from streamhawkes.events.columns.nesting import Record, is_pairs, pluck
from streamhawkes.events.columns.values import Mask, Values, to_numpy

_CACHED_BYTES = 1 << 18  # Arrow parses this much at a time, which stays in the processor's cache


class ArrowReader:
    """Reads some columns as the types that they have in a sample of records."""

    def __init__(self, layout: Layout, columns: Sequence[Column], sample: list[Record]) -> None:
        self._columns = columns
        self._attempts: list[Any] = []
        keys = {column for role, column in layout.roles.items() if role not in ("time", "weight")}
        keys |= {condition.column for condition in layout.conditions}
        seen = [column for column in columns if column in layout.available]
        # The first attempt is the fastest: it spends nothing on columns that have not been seen, and stops at any.
        with suppress(TypeError):
            self._attempts = [
                pyarrow.json.ParseOptions(pa.schema(_struct(wanted, sample)), unexpected_field_behavior=behavior)
                for wanted, behavior in ((seen, "error"), (columns, "ignore"))
            ]
        if any(float in map(type, _entries(pluck(sample, column))) for column in keys):
            self._attempts = []  # read as floats, long ids among them would lose digits

    def read(self, lines: bytes | pa.Buffer, count: int, *, use_threads: bool = False) -> dict[Column, Values] | None:
        """The columns of `count` lines that each begin with `{` and end with `}`, or None.

        No JSON value holds `}` and `{` with only a newline between them, so such lines cannot share a record. If
        Arrow finds as many records as lines, each line is one.
        """
        reading = pyarrow.json.ReadOptions(use_threads=use_threads, block_size=_CACHED_BYTES)
        for options in self._attempts:
            with suppress(pa.ArrowException):
                table = pyarrow.json.read_json(pa.BufferReader(lines), reading, options)
                if table.num_rows != count:
                    return None
                named = {name: table[name].combine_chunks() for name in table.column_names}
                nothing = pa.nulls(count, pa.string())
                return {path: pluck(named.get(path[0], nothing), path[1:]) for path in self._columns}
        return None


def bare_objects(messages: pa.Array) -> tuple[pa.Array, Mask]:
    """Binary messages without final newlines, and which of them look like one object."""
    if (has_newline := pc.ends_with(messages, "\n")).true_count:
        messages = pc.if_else(has_newline, pc.binary_slice(messages, 0, -1), messages)
    return messages, to_numpy(pc.and_(pc.starts_with(messages, "{"), pc.ends_with(messages, "}")))


def as_lines(messages: pa.Array) -> pa.Buffer:
    """Binary messages, none of them null, a line each."""
    lines = pa.LargeListArray.from_arrays([0, len(messages)], messages)
    return pc.binary_join(lines, pa.scalar(b"\n", messages.type))[0].as_buffer()


def _entries(values: list[Any]) -> list[Any]:
    return [entry for value in values for entry in (value if isinstance(value, list) else (value,))]


def _struct(columns: Sequence[Column], objects: list[Any]) -> pa.DataType:
    names = dict.fromkeys(column[0] for column in columns)
    inner = {name: [column[1:] for column in columns if column[0] == name] for name in names}
    return pa.struct({name: _type(paths, pluck(objects, (name,))) for name, paths in inner.items()})


def _type(paths: Sequence[Column], values: list[Any]) -> pa.DataType:
    """Raises `TypeError` for values of mixed types."""
    kinds = set(map(type, values)) - {type(None)}
    if kinds == {list} and not any(map(is_pairs, values)):
        return pa.list_(_type(paths, [entry for value in values if value for entry in value]))
    if kinds == {str}:
        return pa.string()  # the paths, if any, lead into JSON inside it
    if all(paths) and kinds <= {dict}:
        return _struct(paths, values)
    if any(paths) or not (kinds <= {int, float} or kinds == {bool}):
        raise TypeError(kinds)
    return pa.float64() if float in kinds else pa.int64() if int in kinds else pa.bool_() if kinds else pa.string()
