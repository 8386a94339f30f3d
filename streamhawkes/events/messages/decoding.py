"""JSON as Python objects, with nothing lost that the fastest decoder would lose or refuse."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

import orjson
import pyarrow as pa
import pyarrow.compute as pc

from streamhawkes.events.columns.nesting import Record

Reasons = dict[int, str]  # why each rejected record was, by its row

NOT_TEXT = "not UTF-8 text"

_LONG_INTEGER = r"[:,\[]\s*(\d{20}|-\d{19})"  # orjson makes a float of one that is past 64 bits


def loads(message: bytes) -> Any:
    """One JSON value. Raises `ValueError`.

    >>> loads(b'[18446744073709551617, NaN]')
    [18446744073709551617, nan]
    """
    if not _has_long_integer([message]):
        try:
            return orjson.loads(message)
        except ValueError:
            pass  # the standard library takes the NaN that pandas writes, and half an emoji
    try:
        return json.loads(message.decode("utf-8-sig"))
    except RecursionError:
        raise ValueError("nested too deeply") from None


def encode(value: object) -> bytes:
    """The inverse of `decode_values`, for one of them."""
    if isinstance(value, ValueError):
        return bytes(value.args[1])
    return json.dumps(value, ensure_ascii=False, default=lambda _: None).encode(errors="backslashreplace")


def decode_values(messages: Sequence[bytes]) -> list[Any]:
    """Each JSON value, or in its place a `ValueError` with what is wrong and the message."""
    if _has_long_integer(messages):
        return list(map(_decode_one, messages))
    try:
        return list(map(orjson.loads, messages))
    except ValueError:
        return list(map(_decode_quickly, messages))


def _decode_quickly(message: bytes) -> object:
    try:
        return orjson.loads(message)
    except ValueError:
        return _decode_one(message)


def only_objects(values: Sequence[Any]) -> tuple[list[Record], Reasons]:
    """Each JSON object, with an empty one in place of anything else, and what was wrong with those."""
    if set(map(type, values)) <= {dict}:
        return list(values), {}
    damaged = {
        row: str(value.args[0]) if isinstance(value, ValueError) else "not an object with named fields"
        for row, value in enumerate(values)
        if not isinstance(value, Mapping)
    }
    return [{} if row in damaged else value for row, value in enumerate(values)], damaged


def _has_long_integer(messages: Sequence[bytes]) -> bool:
    text = b"\n".join(messages)
    if len(text) < 2000:  # Arrow is faster by the byte, but slow to start
        return bool(re.search(_LONG_INTEGER.encode(), text))
    return bool(pc.match_substring_regex(pa.scalar(text, pa.large_binary()), _LONG_INTEGER).as_py())


def _decode_one(message: bytes) -> object:
    try:
        return loads(message)
    except ValueError as error:
        if message.startswith(b"Obj\x01"):
            return ValueError("an Avro file, not JSON; send each record as JSON, or with a schema registry", message)
        return ValueError(NOT_TEXT if isinstance(error, UnicodeError) else "not valid JSON", message)
