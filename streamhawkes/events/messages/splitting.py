"""A live source's messages, split into the columns that its mapping wants."""

from collections.abc import Callable, Sequence

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from streamhawkes.events.columns.mapping import FieldMapping, sample_rows
from streamhawkes.events.columns.names import FOUND_BY_NAME, Column, candidates
from streamhawkes.events.columns.nesting import Record, pluck
from streamhawkes.events.columns.values import Values, as_list, first_filled, typed
from streamhawkes.events.messages.arrow_json import ArrowReader, as_lines, bare_objects
from streamhawkes.events.messages.decoding import Reasons, decode
from streamhawkes.events.parser import Columns

Rows = NDArray[np.intp]

_PART = 1000  # messages that are decoded one by one if Arrow declines any of them


class Splitter:
    """Shows a sample of each batch to the mapping, and then reads the columns that the mapping has."""

    def __init__(self, mapping: FieldMapping) -> None:
        self._mapping = mapping
        self.sample: list[Record] = []  # of the last batch

    def split_records(self, records: list[Record]) -> Columns:
        self._survey(len(records), lambda rows: [records[row] for row in rows])
        wanted, spares = self._wanted()
        return _filled({column: pluck(records, column) for column in wanted}, spares)

    def split_array(self, messages: pa.Array) -> tuple[Columns, Reasons]:
        """What `decode` and `split_records` give, for `large_binary` values without nulls."""
        self._survey(len(messages), lambda rows: decode(messages.take(pa.array(rows, pa.int64())).to_pylist())[0])
        wanted, spares = self._wanted()
        parts, declined = _read_regular(messages, ArrowReader(self._mapping.layout, wanted, self.sample))
        if len(parts) == 1 and not len(declined):
            return _filled(parts[0][1], spares), {}
        records, damaged = decode(messages.take(declined).to_pylist())
        parts.append((declined, {column: pluck(records, column) for column in wanted}))
        order = np.argsort(np.concatenate([rows for rows, _ in parts]), kind="stable")
        columns = {column: _joined([part[column] for _, part in parts], order) for column in wanted}
        return _filled(columns, spares), {int(declined[row]): reason for row, reason in damaged.items()}

    def _survey(self, count: int, pick: Callable[[Sequence[int]], list[Record]]) -> None:
        self.sample = pick(sample_rows(count))
        self._mapping.notice(self.sample)
        if len(self.sample) < count and self._mapping.layout.problem(needs_time=False):
            self.sample = pick(range(count))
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


def _read_regular(messages: pa.Array, reader: ArrowReader) -> tuple[list[tuple[Rows, Columns]], Rows]:
    """The parts that Arrow reads, each with its rows, and the rows that are left."""
    objects, is_regular = bare_objects(messages)
    rows = np.flatnonzero(is_regular)
    if len(rows) < len(objects):
        objects = objects.take(rows)
    parts: list[tuple[Rows, Columns]] = []
    if len(rows) and (whole := reader.read(as_lines(objects), len(rows), use_threads=True)) is not None:
        return [(rows, whole)], np.flatnonzero(~is_regular)
    for start in range(0, len(rows), _PART):
        part = slice(start, start + _PART)
        if (columns := reader.read(as_lines(objects[part]), len(rows[part]))) is None:
            is_regular[rows[part]] = False
        else:
            parts.append((rows[part], columns))
    return parts, np.flatnonzero(~is_regular)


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


def _filled(columns: Columns, spares: list[tuple[Column, Column]]) -> Columns:
    filled = dict(columns)
    for own, spare in spares:
        if not isinstance(filled[own], pa.Array) or filled[own].null_count:
            filled[own] = first_filled([filled[own], filled[spare]])
    return filled
