"""A live source's messages, split into the columns that its mapping wants."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from streamhawkes.events.chunk import Chunk, Columns
from streamhawkes.events.columns.mapping import FieldMapping, sample_rows
from streamhawkes.events.columns.names import FOUND_BY_NAME, Column, candidates
from streamhawkes.events.columns.nesting import Record
from streamhawkes.events.columns.values import Values, as_list, first_filled, typed
from streamhawkes.events.messages.arrow_json import ArrowReader, as_lines, bare_objects
from streamhawkes.events.messages.decoding import decode_values, only_objects

Rows = NDArray[np.intp]

_PART = 1000  # messages that are decoded one by one if Arrow declines any of them


class Splitter:
    """Shows a sample of each batch to the mapping, and then reads the columns that the mapping has."""

    def __init__(self, mapping: FieldMapping) -> None:
        self._mapping = mapping
        self.sample: list[Record] = []  # of the last batch

    def split(self, messages: pa.Array | Sequence[Any]) -> Chunk:
        """Of JSON messages as an Arrow array of binary values, where a null is empty, or of decoded ones in a list."""
        if isinstance(messages, pa.Array):
            messages = messages.cast(pa.large_binary()).fill_null(b"{}")
        self._survey(messages, sample_rows(len(messages)))
        if len(self.sample) < len(messages) and self._mapping.layout.problem(needs_time=False):
            self._survey(messages, range(len(messages)))
        wanted, spares = self._wanted()
        if isinstance(messages, pa.Array):
            chunk = _read(messages, wanted, ArrowReader(self._mapping.layout, wanted, self.sample))
        else:
            chunk = Chunk.of(messages, wanted)
        filled = dict(chunk.columns)
        for own, spare in spares:
            if not isinstance(filled[own], pa.Array) or filled[own].null_count:
                filled[own] = first_filled([filled[own], filled[spare]])
        return chunk._replace(columns=filled)

    def _survey(self, messages: pa.Array | Sequence[Any], rows: Sequence[int]) -> None:
        self.sample = only_objects(_decoded(messages, rows))[0]
        self._mapping.notice(self.sample)

    def _wanted(self) -> tuple[list[Column], list[tuple[Column, Column]]]:
        """The columns to read, and the pairs of a role's column and a spare for the records that lack it.

        Another writer to the same stream may call the time otherwise, or use a role's own name.
        """
        layout = self._mapping.layout
        spares = []
        used = list(layout.roles.values())
        for role in FOUND_BY_NAME:
            if getattr(layout.fields, role) is None and used.count(own := layout.roles.get(role, ())) == 1:
                others = candidates(role, layout.available) if role == "time" else {(role,)} & set(layout.available)
                spares += [(own, other) for other in others if other not in used]
        return list(dict.fromkeys([*layout.columns, *(spare for _, spare in spares)])), spares


def _decoded(messages: pa.Array | Sequence[Any], rows: Sequence[int] | Rows) -> list[Any]:
    if isinstance(messages, pa.Array):
        return decode_values(messages.take(pa.array(rows, pa.int64())).to_pylist())
    return [messages[row] for row in rows]


def _read(messages: pa.Array, wanted: list[Column], reader: ArrowReader) -> Chunk:
    """Arrow reads all the regular messages at once, or else in parts. What it declines is decoded one by one."""
    objects, is_regular = bare_objects(messages)
    rows = np.flatnonzero(is_regular)
    if len(rows) < len(objects):
        objects = objects.take(rows)
    parts: list[tuple[Rows, Columns]] = []
    if len(rows) and (whole := reader.read(as_lines(objects), len(rows), use_threads=True)) is not None:
        if is_regular.all():
            return Chunk(whole, range(len(messages)), {}, lambda rows: messages.take(rows).to_pylist())
        parts.append((rows, whole))
    for start in () if parts else range(0, len(rows), _PART):
        part = slice(start, start + _PART)
        if (columns := reader.read(as_lines(objects[part]), len(rows[part]))) is None:
            is_regular[rows[part]] = False
        else:
            parts.append((rows[part], columns))
    declined = np.flatnonzero(~is_regular)
    rest = Chunk.of(_decoded(messages, declined), wanted)
    parts.append((declined, rest.columns))
    order = np.argsort(np.concatenate([rows for rows, _ in parts]), kind="stable")
    columns = {column: _joined([part[column] for _, part in parts], order) for column in wanted}
    damaged = {int(declined[row]): reason for row, reason in rest.damaged.items()}
    return Chunk(columns, range(len(messages)), damaged, lambda rows: messages.take(rows).to_pylist())


def _joined(parts: list[Values], order: Rows) -> Values:
    """One column from its parts: an Arrow array if they are all of one type."""
    arrays = list(map(typed, parts))
    if all(isinstance(array, pa.Array) for array in arrays):
        kinds = {array.type for array in arrays if array.null_count < len(array)} or {pa.string()}
        if len(kinds) == 1:
            (kind,) = kinds
            alike = [array if array.type == kind else pa.nulls(len(array), kind) for array in arrays]
            return pa.concat_arrays(alike).take(order)
    values = [value for part in parts for value in as_list(part)]
    return [values[place] for place in order.tolist()]
