"""What may be kept of a rejected record: nothing that could be a user's id."""

import json
import re

import pyarrow as pa

from streamhawkes.events.columns.layout import Layout
from streamhawkes.events.parser import Columns

_NAMES_A_USER = re.compile(rb'user|uid|author|customer|visitor|anon|account|mail|name"|"did"', re.IGNORECASE)
_KEPT_ROLES = ("date", "time", "item", "text", "segment", "title", "weight", "id")


def kept_text(original: bytes, layout: Layout, columns: Columns, row: int, *, is_damaged: bool) -> str | None:
    """The record as it was written, if its source has no users. Otherwise its other mapped fields, as JSON.

    In a damaged record no one can tell which part is the user, so of that nothing is kept.
    """
    if layout.available and not layout.has_users and not _NAMES_A_USER.search(original):
        return original.decode(errors="backslashreplace")
    if is_damaged:
        return None
    paths = {layout.roles.get(role) for role in _KEPT_ROLES} - {layout.roles.get("user")}
    values = {".".join(path): _value(columns[path], row) for path in columns if path in paths}
    return json.dumps({name: value for name, value in values.items() if value is not None}, default=str)


def _value(values: pa.Array | list[object], row: int) -> object:
    if isinstance(values, pa.Array):
        # Cast first, because a damaged time may lie outside the years that Python's datetime holds.
        value = (values[row].cast(pa.string()) if pa.types.is_temporal(values.type) else values[row]).as_py()
    else:
        value = values[row]
    entries = value if isinstance(value, list) else [value]
    return "{…}" if any(isinstance(entry, dict | list) for entry in entries) else value  # an object may hold anything
