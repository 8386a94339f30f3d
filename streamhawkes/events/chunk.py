"""Records split into columns, and what may be kept of a rejected one: nothing that could be a user's id."""

import json
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Self

import pyarrow as pa

from streamhawkes.events.columns.layout import Layout
from streamhawkes.events.columns.names import Column
from streamhawkes.events.columns.nesting import pluck
from streamhawkes.events.columns.values import Values
from streamhawkes.events.messages.decoding import Reasons, encode, only_objects

Columns = Mapping[Column, Values]

_NAMES_A_USER = re.compile(rb'user|uid|author|customer|visitor|anon|account|mail|name"|"did"', re.IGNORECASE)
_KEPT_ROLES = ("date", "time", "item", "text", "segment", "title", "weight", "id")


class Chunk(NamedTuple):
    """Consecutive records, split into the columns that are wanted."""

    columns: Columns
    places: Sequence[int]  # each record's line or number in its file, or its row in its batch
    damaged: Reasons  # of the records that could not be split
    originals: Callable[[list[int]], Iterable[bytes]]  # some rows as they were written

    @classmethod
    def of(cls, values: Sequence[Any], columns: Sequence[Column], first: int = 0) -> Self:
        """From what `decode_values` gives."""
        records, damaged = only_objects(values)
        split = {column: pluck(records, column) for column in columns}
        return cls(split, range(first, first + len(values)), damaged, lambda rows: (encode(values[n]) for n in rows))

    def rejections(self, reasons: Reasons, layout: Layout) -> list[tuple[int, str, str | None]]:
        """Each rejected record's place, its reason, and what may be kept of it."""
        written = zip(reasons, self.originals(list(reasons)) if reasons else (), strict=True)
        return [(self.places[row], reasons[row], self._kept(row, original, layout)) for row, original in written]

    def _kept(self, row: int, original: bytes, layout: Layout) -> str | None:
        """The record as it was written, if its source has no users. Otherwise its other mapped fields, as JSON.

        In a damaged record no one can tell which part is the user, so of that nothing is kept.
        """
        if layout.available and not layout.has_users and not _NAMES_A_USER.search(original):
            return original.decode(errors="backslashreplace")
        if row in self.damaged:
            return None
        paths = {layout.roles.get(role) for role in _KEPT_ROLES} - {layout.roles.get("user")}
        values = {".".join(path): _value(column, row) for path, column in self.columns.items() if path in paths}
        return json.dumps({name: value for name, value in values.items() if value is not None}, default=str)


def _value(values: pa.Array | list[object], row: int) -> object:
    if isinstance(values, pa.Array):
        # Cast first, because a damaged time may lie outside the years that Python's datetime holds.
        value = (values[row].cast(pa.string()) if pa.types.is_temporal(values.type) else values[row]).as_py()
    else:
        value = values[row]
    entries = value if isinstance(value, list) else [value]
    return "{…}" if any(isinstance(entry, dict | list) for entry in entries) else value  # an object may hold anything
