"""A column of any type, as strings, lists of strings or numbers."""

from collections.abc import Sequence
from datetime import date, time, timedelta
from decimal import Decimal
from typing import Any, NamedTuple
from uuid import UUID

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

Values = Any  # a column as it came: an Arrow array, or a list of Python objects
Mask = NDArray[np.bool_]

NAMING_FIELDS = ("name", "tag", "text")  # of a tag that is written as an object

_SIMPLE = {str: pa.string(), int: pa.int64(), float: pa.float64()}
_LISTS = (list, tuple, np.ndarray)
_NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"


class Strings(NamedTuple):
    array: pa.Array  # strings or lists of them, with null in place of the empty string
    unusable: Mask | None = None  # rows that hold something else, such as an object


def typed(values: Values) -> Values:
    """A plain Arrow array if the values are of one type, and otherwise the list as it is."""
    if isinstance(values, pa.Array):
        if not pa.types.is_dictionary(values.type):
            return values
        entries = values.dictionary  # polars gives views, from which Arrow cannot take
        return (entries.cast(pa.string()) if entries.type == pa.string_view() else entries).take(values.indices)
    kinds = set(map(type, values)) - {type(None)} or {str}
    try:
        return pa.array(values, _SIMPLE[kinds.pop()]) if len(kinds) == 1 else values
    except (KeyError, OverflowError, UnicodeError):
        return values


def as_strings(values: Values) -> Strings:
    """Each value as text: 7 and 7.0 are "7", and NaN is null."""
    values = typed(values)
    if not isinstance(values, pa.Array):
        return _spell_each(values)
    if pa.types.is_floating(values.type):
        numbers = to_numpy(values.cast(pa.float64()))
        if not ((np.abs(numbers) >= 2.0**63) | (np.floor(numbers) < numbers)).any():
            values = pa.array(np.nan_to_num(numbers).astype(np.int64), mask=np.isnan(numbers))
    if pa.types.is_boolean(values.type):
        values = values.cast(pa.string())
    if not is_string(values) and not pa.types.is_integer(values.type):
        return _spell_each(values.to_pylist())
    return Strings(empty_to_null(values if values.type == pa.string() else values.cast(pa.string())))


def as_text(values: Values) -> Strings:
    """Like `as_strings`, but a text may be a list of pieces: strings, or objects that each have a text."""
    values = typed(values)
    if holds_list(values).any():
        values = [_joined(list(value)) if isinstance(value, _LISTS) else value for value in as_list(values)]
    return as_strings(values)


def _joined(pieces: Sequence[object]) -> object:
    """Formatted pieces bring their own spaces, and plain words or paragraphs need one."""
    texts = [piece.get("text", "") if isinstance(piece, dict) else piece for piece in pieces if piece is not None]
    if len(strings := [text for text in texts if isinstance(text, str)]) < len(texts):
        return pieces
    has_spaces = any(isinstance(piece, dict) for piece in pieces) or any(text != text.strip() for text in strings)
    return ("" if has_spaces else " ").join(strings)


def as_list(values: Values) -> list[Any]:
    return list(values.to_pylist() if isinstance(values, pa.Array) else values)


def first_filled(columns: Sequence[Values]) -> Values:
    """In each row, the first of the columns' values that is not null or empty."""
    *firsts, last = columns
    if all(isinstance(each, pa.Array) and each.null_count == len(each) for each in firsts):
        return last
    if all(getattr(each, "type", None) == pa.string() for each in columns):
        return pc.coalesce(*columns)
    rows = zip(*map(as_list, columns), strict=True)
    return [next((each for each in row if each not in (None, "", [])), None) for row in rows]


def empty_to_null(strings: pa.Array) -> pa.Array:
    empty = lengths(strings) == 0
    return pc.if_else(empty, None, strings) if np.count_nonzero(empty) > strings.null_count else strings


def as_key(values: Values) -> Strings:
    """Like `as_strings`, without the differences that no one can see: spaces at the ends, and how accents are coded."""
    strings, unusable = as_strings(values)
    if strings.null_count == len(strings):
        return Strings(strings, unusable)
    start, stop = _offsets(strings)[[0, -1]].tolist()
    data = np.frombuffer(strings.buffers()[2], np.int8, stop - start, start)  # signed: beyond ASCII is negative
    if (lowest := data.min()) <= ord(" "):
        strings = empty_to_null(pc.utf8_trim_whitespace(pc.utf8_normalize(strings, "NFC") if lowest < 0 else strings))
    return Strings(strings, unusable)


def as_keys(values: Values) -> Strings:
    """Like `as_key`, but a column that holds lists becomes lists of distinct strings."""
    values = typed(values)
    if isinstance(values, pa.Array):
        if not hasattr(values, "value_lengths"):
            return as_key(values)
        sizes = to_numpy(values.value_lengths().fill_null(0))
        entries = values.flatten()
    elif any(isinstance(value, _LISTS) for value in values):
        lists = [value if isinstance(value, _LISTS) else (value,) for value in values]
        sizes = np.array([len(each) for each in lists])
        entries = [entry for each in lists for entry in each]
    else:
        return as_key(values)
    rows = np.repeat(np.arange(len(values)), sizes)
    strings, unusable = as_key(entries)
    if unusable is not None and unusable.any():
        strings, unusable = as_key(_names(entries, holds_list(values)[rows]))
    bad_rows = None if unusable is None else np.bincount(rows[unusable], minlength=len(values)) > 0
    return Strings(distinct_lists(strings, rows, len(values)), bad_rows)


def holds_list(values: Values) -> Mask:
    """Which rows of a column are lists."""
    if isinstance(values, pa.Array):
        return np.full(len(values), hasattr(values, "value_lengths"))
    return np.array([isinstance(value, _LISTS) for value in values], bool)


def _names(entries: Values, is_listed: Mask) -> list[object]:
    """An object in a list stands for its name, as a tag does on Mastodon and Twitter."""
    names = as_list(entries)
    for place in np.flatnonzero(is_listed):
        if isinstance(entry := names[place], dict):
            names[place] = next((entry[field] for field in NAMING_FIELDS if entry.get(field)), entry)
    return list(names)


def distinct_lists(entries: pa.Array, rows: NDArray[np.int64], count: int) -> pa.Array:
    """For each of `count` rows, a list of its entries without nulls and repeats. `rows` ascends."""
    codes = to_numpy(entries.dictionary_encode().indices.fill_null(-1))
    firsts = np.sort(np.unique(rows.astype(np.int64) * (len(entries) + 1) + codes, return_index=True)[1])
    kept = firsts[codes[firsts] >= 0]
    offsets = np.searchsorted(rows[kept], np.arange(count + 1)).astype(np.int32)
    return pa.ListArray.from_arrays(offsets, entries.take(kept))


def _spell_each(values: Sequence[object]) -> Strings:
    texts: list[bytes | None] = [None] * len(values)
    unusable = np.zeros(len(values), bool)
    for row, value in enumerate(values):
        try:
            texts[row] = _encode(spell(value)) or None
        except (TypeError, ValueError):
            unusable[row] = True
    return Strings(pa.array(texts, pa.string()), unusable)


def _encode(text: str) -> bytes:
    try:
        return text.encode()
    except UnicodeError:  # half an emoji, left by a program that cut a text between two UTF-16 units
        return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace").encode()


def spell(value: object) -> str:
    """One value as text. Raises `TypeError` for a list or an object."""
    if isinstance(value, str):
        return value
    if value is None or type(value).__name__ in ("NAType", "NaTType"):  # pandas' missing values
        return ""
    if isinstance(value, bool | np.bool_):
        return str(value).lower()
    if isinstance(value, float | np.floating):
        return "" if np.isnan(value) else str(int(value) if value.is_integer() else value)
    if isinstance(value, np.datetime64):
        return "" if np.isnat(value) else str(value)
    if isinstance(value, bytes):
        return value.decode()
    if isinstance(value, Decimal):
        digits = "" if value.is_nan() else f"{value:f}"
        return digits.rstrip("0").removesuffix(".") if "." in digits else digits
    if isinstance(value, int | np.integer | date | time | timedelta | UUID):
        return str(value)
    raise TypeError(type(value))


def is_string(values: Values) -> bool:
    return isinstance(values, pa.Array) and values.type in (pa.string(), pa.large_string(), pa.string_view())


def is_numeric(values: Values) -> bool:
    return isinstance(values, pa.Array) and (pa.types.is_floating(values.type) or pa.types.is_integer(values.type))


def as_numbers(values: pa.Array) -> NDArray[np.float64]:
    """Numbers, or strings that spell them, as floats. Anything else is NaN."""
    try:
        if not is_numeric(values):
            values[:8].cast(pa.float64())  # a cast that fails is slow to say so
        numbers = values if values.type == pa.float64() else values.cast(pa.float64(), safe=False)
    except pa.ArrowInvalid:
        numbers = pc.if_else(pc.match_substring_regex(values, _NUMBER), values, None).cast(pa.float64())
    return np.array(to_numpy(numbers), np.float64)


def lengths(array: pa.Array) -> NDArray[np.int32]:
    """The bytes in each string, or the entries in each list."""
    if not len(array):
        return np.empty(0, np.int32)
    offsets = _offsets(array)
    sizes = offsets[1:] - offsets[:-1]
    return sizes * to_numpy(array.is_valid()) if array.null_count else sizes


def _offsets(array: pa.Array) -> NDArray[np.int32]:
    return np.frombuffer(array.buffers()[1], np.int32, len(array) + 1, 4 * array.offset)


def matches(strings: pa.Array, pattern: str) -> Mask:
    return to_numpy(pc.match_substring_regex(strings, pattern).fill_null(False))


def to_numpy(array: pa.Array) -> NDArray[Any]:
    return np.asarray(array.to_numpy(zero_copy_only=False))
