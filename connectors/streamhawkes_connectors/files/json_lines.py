"""JSON Lines. Arrow parses a block whose lines are all regular, and orjson any other, line by line."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.json

from streamhawkes.errors import InputError
from streamhawkes.events.fields import Column, Fields, Layout, find_layout
from streamhawkes.events.nesting import Record, decode, pluck, record_columns
from streamhawkes_connectors.files.chunks import Chunk, usable
from streamhawkes_connectors.files.sources import Source

_SURVEYED_BLOCKS = 16  # how far to look for a field that the first records lack
_CACHED_BYTES = 1 << 18  # Arrow parses this much at a time, which stays in the processor's cache


class JsonLines:
    unit = "line"

    def __init__(self, source: Source, fields: Fields) -> None:
        self.source = source
        self.layout, sample = survey((self._records(block, 1)[0] for block in source.blocks()), fields, source)
        self._attempts = _attempts(self.layout, sample)

    def tasks(self) -> Iterator[Callable[[], Chunk]]:
        line = 1
        for block in self.source.blocks():
            count = int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")))
            yield partial(self._chunk, block, line, count)
            line += count

    def _chunk(self, block: bytes, line: int, count: int) -> Chunk:
        if (table := self._regular_table(block, count)) is not None:
            named = {name: table[name].combine_chunks() for name in table.column_names}
            nothing = pa.nulls(count, pa.string())
            columns = {path: pluck(named.get(path[0], nothing), path[1:]) for path in self.layout.columns}
            return Chunk(columns, range(line, line + count), {}, block.splitlines)
        records, damaged, places, lines = self._records(block, line)
        return Chunk({path: pluck(records, path) for path in self.layout.columns}, places, damaged, lambda: lines)

    def _regular_table(self, block: bytes, count: int) -> pa.Table | None:
        """The block, if each line is one object with the types that the first records had."""
        # No JSON value holds `}` and `{` with only a newline between them, so such lines cannot share a record.
        if _count_pairs(block, b"}\n") < count or _count_pairs(block, b"\n{") < count - 1:
            return None
        reading = pyarrow.json.ReadOptions(use_threads=False, block_size=_CACHED_BYTES)
        for options in self._attempts:
            with suppress(pa.ArrowException):
                table = pyarrow.json.read_json(pa.BufferReader(block), reading, options)
                return table if table.num_rows == count else None
        return None

    def _records(self, block: bytes, line: int) -> tuple[list[Record], dict[int, str], list[int], list[bytes]]:
        lines = block.splitlines()
        places = [place for place, text in enumerate(lines, line) if text.strip()]
        lines = [lines[place - line] for place in places]
        records, damaged = decode([text.rstrip(b", ") for text in lines])  # as cut from an array, or typed
        if damaged:
            self.source.check_encoding(lines)
        return records, damaged, places, lines


def _count_pairs(block: bytes, pair: bytes) -> int:
    """`block.count(pair)`, several times faster."""
    views = (np.frombuffer(block, "<u2", (len(block) - start) // 2, start) for start in (0, 1))
    return sum(int(np.count_nonzero(view == int.from_bytes(pair, "little"))) for view in views)


def survey(batches: Iterable[list[Record]], fields: Fields, source: Source) -> tuple[Layout, list[Record]]:
    """The layout that a file's first records show, and the last of those records."""
    layout, records = find_layout(fields, ()), []
    for records in islice(batches, _SURVEYED_BLOCKS):
        layout = find_layout(fields, tuple(dict.fromkeys(layout.available + record_columns(records))))
        if not layout.problem():
            break
    if not layout.available:
        raise InputError(f"{source.name}: no events: nothing in it is a JSON object with fields")
    # Records may leave fields out, so one that has a role's own name is taken however late it first comes.
    seen = {column[0] for column in layout.available}
    late = {role: (role,) for role in ("item", "text", "user") if getattr(fields, role) is None and role not in seen}
    return replace(usable(layout, source), roles=late | layout.roles), records


def _attempts(layout: Layout, sample: list[Record]) -> list[Any]:
    """Ways for Arrow to read the wanted columns as the types they have in the sample. None if those are mixed.

    The first is the fastest, because it spends nothing on columns that have not been seen, and stops at any.
    """
    keys = set(layout.columns) - {layout.roles["time"], layout.roles.get("weight")}
    if any(float in map(type, pluck(sample, column)) for column in keys):
        return []  # read as floats, long ids among them would lose digits
    seen = [column for column in layout.columns if column in layout.available]
    try:
        return [
            pyarrow.json.ParseOptions(pa.schema(_struct(columns, sample)), unexpected_field_behavior=behavior)
            for columns, behavior in ((seen, "error"), (layout.columns, "ignore"))
        ]
    except TypeError:
        return []


def _struct(columns: Sequence[Column], objects: list[Any]) -> pa.DataType:
    names = dict.fromkeys(column[0] for column in columns)
    inner = {name: [column[1:] for column in columns if column[0] == name] for name in names}
    return pa.struct({name: _type(paths, pluck(objects, (name,))) for name, paths in inner.items()})


def _type(paths: Sequence[Column], values: list[Any]) -> pa.DataType:
    kinds = set(map(type, values)) - {type(None)}
    if kinds == {list}:
        return pa.list_(_type(paths, [entry for value in values if value for entry in value]))
    if all(paths):
        return _struct(paths, values)
    if any(paths) or not (kinds <= {str} or kinds <= {int, float}):
        raise TypeError(kinds)
    return pa.float64() if float in kinds else pa.int64() if kinds == {int} else pa.string()
