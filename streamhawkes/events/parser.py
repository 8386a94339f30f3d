"""The one path from a source's columns to events: map the fields, filter, read the times, reject what is damaged."""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike, NDArray

from streamhawkes.events.batch import Events
from streamhawkes.events.chunk import Columns
from streamhawkes.events.columns.items import as_items
from streamhawkes.events.columns.layout import Condition, Layout
from streamhawkes.events.columns.names import GONE
from streamhawkes.events.columns.values import (
    Mask,
    Values,
    as_key,
    as_keys,
    as_numbers,
    as_strings,
    as_text,
    empty_to_null,
    first_filled,
    lengths,
    matches,
    to_numpy,
)
from streamhawkes.events.messages.decoding import Reasons
from streamhawkes.events.times.future import why_ahead
from streamhawkes.events.times.reader import TimeReader, time_column
from streamhawkes.text.privacy import mask_value

MAX_KEY_BYTES = 8192  # of an item, a user, a segment or an id
MAX_TEXT_BYTES = 100_000  # of a text or a title
MAX_ITEMS = 1000  # in one record, and as many segments
MAX_WEIGHT = 1_000_000_000
MAX_SECONDS_AHEAD = 300  # of a record's arrival

_MISSING = ["", "NA", "None", "null", "NaN"]  # in a table, under the original of a post that repeats none
_READERS = {"item": as_keys, "text": as_text, "user": as_key, "segment": as_keys, "title": as_strings, "id": as_key}


class ParseResult(NamedTuple):
    events: Events
    reasons: Reasons
    empty: int  # skipped records that met every condition, but have neither item nor text


class _Verdicts:
    """What becomes of each record. The first verdict on a record stands."""

    def __init__(self, count: int, damaged: Reasons) -> None:
        self.reasons = dict(damaged)
        self.accepted = np.ones(count, bool)
        self.accepted[list(damaged)] = False

    def skip(self, rows: Mask) -> None:
        self.accepted &= ~rows

    def reject(self, rows: Mask | None, reason: str | Callable[[int], str]) -> None:
        if rows is not None and rows.any():
            for row in np.flatnonzero(rows & self.accepted).tolist():
                self.reasons[row] = reason if isinstance(reason, str) else reason(row)
            self.skip(rows)


def parse_columns(
    columns: Columns,
    count: int,
    layout: Layout,
    clock: TimeReader,
    *,
    damaged: Reasons | None = None,
    fallback: ArrayLike | None = None,
) -> ParseResult:
    """The events among `count` records, and why each rejected record was. Every other record is skipped.

    `damaged` are the records that could not be split into columns, and `fallback` the times of those that have none.
    """
    if layout.series:
        parse = partial(parse_columns, columns, count, clock=clock, damaged=damaged, fallback=fallback)
        return _interleaved([parse(layout.of_series(column)) for column in layout.series])
    verdicts = _Verdicts(count, damaged or {})
    columns = _with_constants(columns, count, layout)
    for condition in layout.conditions:
        verdicts.skip(~_meets(columns[condition.column], condition))
    roles = {role: columns[column] for role, column in layout.roles.items()}
    for role, originals in layout.originals.items():
        roles[role] = first_filled([*(_without(columns[each], _MISSING) for each in originals), roles[role]])
    if "heading" in roles:
        roles["text"] = _headed(roles["heading"], roles["text"])
    found: dict[str, Any] = {role: _strings(role, roles[role], layout, verdicts) for role in _READERS if role in roles}
    found = {role: strings for role, strings in found.items() if strings is not None}
    has_content = np.zeros(count, bool)
    for role in found.keys() & {"item", "text"}:
        has_content |= lengths(found[role]) > 0
    empty = int(np.count_nonzero(verdicts.accepted & ~has_content))
    verdicts.skip(~has_content)
    found["time"] = _times(times_of(columns, count, layout), layout, clock, fallback, verdicts)
    if "weight" in roles:
        found["weight"] = _weights(roles["weight"], layout, verdicts)
    fold = layout.fold if "item" in found and verdicts.accepted.any() else None
    private, private_items = "text" in found and layout.has_queries, "item" in found and layout.has_query_items
    found_rows = Events(**found, fold=fold, private=private, private_items=private_items, step=layout.step)
    if verdicts.accepted.all():
        return ParseResult(found_rows, {}, 0)
    rows = np.flatnonzero(verdicts.accepted)
    rejected = len(verdicts.reasons)
    events = replace(found_rows.take(rows), row=rows, skipped=count - len(rows) - rejected, rejected=rejected)
    return ParseResult(events, dict(sorted(verdicts.reasons.items())), empty)


def _interleaved(series: list[ParseResult]) -> ParseResult:
    """The results of each series of the same records, as one in the records' order."""
    reasons = {row: reason for each in series for row, reason in each.reasons.items()}
    joined = Events.concat([each.events for each in series])
    rows = np.concatenate([np.arange(len(each)) if each.row is None else each.row for each, _, _ in series])
    events = replace(joined, row=rows).take(np.argsort(rows, kind="stable"))
    return ParseResult(replace(events, skipped=joined.skipped, rejected=len(reasons)), dict(sorted(reasons.items())), 0)


def times_of(columns: Columns, count: int, layout: Layout) -> pa.Array:
    """The time column, with the date put in front of any value that is only a time of day."""
    if "time" not in layout.roles:
        return pa.nulls(count, pa.float64())
    columns = _with_constants(columns, count, layout)
    times = time_column(columns[layout.roles["time"]])
    if "date" not in layout.roles or times.type != pa.string():
        return times
    dated = pc.binary_join_element_wise(as_strings(columns[layout.roles["date"]]).array, times, " ")
    return pc.if_else(matches(times, r"^\d\d?:\d\d"), dated, times)


def _with_constants(columns: Columns, count: int, layout: Layout) -> Columns:
    constants = {column: pa.repeat(pa.scalar(value, pa.string()), count) for column, value in layout.constants}
    return {**constants, **columns} if constants else columns


def _headed(headings: Values, bodies: Values) -> pa.Array:
    parts = (_without_gone(as_text(each).array).fill_null("") for each in (headings, bodies))
    return empty_to_null(pc.utf8_trim_whitespace(pc.binary_join_element_wise(*parts, "\n")))


def _without_gone(strings: pa.Array) -> pa.Array:
    """Null in place of a mark such as `[deleted]`."""
    return _without(strings, GONE) if pc.starts_with(strings, "[").true_count else strings


def _without(values: Values, marks: list[str]) -> Values:
    is_plain = isinstance(values, pa.Array) and values.type == pa.string()
    return pc.if_else(pc.is_in(values, pa.array(marks)), None, values) if is_plain else values


def _meets(values: Values, condition: Condition) -> Mask:
    keys = as_keys(values).array
    wanted = as_key(list(condition.values)).array.drop_null()
    found = _any_entry(keys, lambda entries: to_numpy(pc.is_in(entries, wanted)))
    if "" in condition.values:
        found = found | (lengths(keys) == 0)
    return found if condition.wanted else ~found


def _any_entry(keys: pa.Array, test: Callable[[pa.Array], Mask]) -> Mask:
    if not pa.types.is_list(keys.type):
        return test(keys)
    return np.bincount(to_numpy(keys.value_parent_indices())[test(keys.flatten())], minlength=len(keys)) > 0


def _strings(role: str, values: Values, layout: Layout, verdicts: _Verdicts) -> pa.Array | None:
    if isinstance(values, pa.Array) and values.null_count == len(values):
        return None
    strings, unusable = as_items(values, layout.fold) if role == "item" else _READERS[role](values)
    if role in ("text", "user"):
        strings = _without_gone(strings)
    if role in ("item", "text") or getattr(layout.fields, role):  # no event is lost to a field that no one asked for
        verdicts.reject(unusable, f"the {role} is not text or a number; name a field inside it, as in --{role} a.b")
    limit = MAX_TEXT_BYTES if role in ("text", "title") else MAX_KEY_BYTES
    if strings.null_count == len(strings):
        return None
    verdicts.reject(_any_entry(strings, lambda each: lengths(each) > limit), f"the {role} is over {limit:,} bytes")
    if pa.types.is_list(strings.type):
        verdicts.reject(lengths(strings) > MAX_ITEMS, f"more than {MAX_ITEMS:,} {role}s")
    return strings


def _times(
    column: pa.Array, layout: Layout, clock: TimeReader, fallback: ArrayLike | None, verdicts: _Verdicts
) -> NDArray[np.float64]:
    def unreadable(row: int) -> str:
        if not column[row].is_valid:
            return "no time"
        value = column[row].value if pa.types.is_timestamp(column.type) else column[row].as_py()
        return clock.doubt or f"cannot read the time {mask_value(value)!r}; see --time and --time-format"

    clock = clock.for_column(layout.roles.get("time", ()))
    seconds = clock.read(column)
    if fallback is not None and column.null_count:
        seconds = np.where(to_numpy(column.is_null()), np.asarray(fallback, np.float64), seconds)
    verdicts.reject(np.isnan(seconds), unreadable)
    now = time.time()
    if (is_ahead := (seconds > now + MAX_SECONDS_AHEAD) & verdicts.accepted).any():
        rows = np.flatnonzero(is_ahead)
        reasons = why_ahead(column.take(rows), seconds[rows], now, clock, is_live=fallback is not None)
        verdicts.reject(is_ahead, dict(zip(rows.tolist(), reasons, strict=True)).__getitem__)
    return seconds


def _weights(values: Values, layout: Layout, verdicts: _Verdicts) -> NDArray[np.int64]:
    texts, unusable = as_strings(values)
    weights = np.where(to_numpy(texts.is_null()), 1.0, as_numbers(texts))
    verdicts.reject(unusable, "the weight is not a number")
    if not layout.fields.weight:  # a total that is missing is unknown
        verdicts.skip(to_numpy(texts.is_null()))
    whole = (weights >= 0) & (weights <= MAX_WEIGHT) & (np.floor(weights) == weights)
    whole &= ~matches(texts, r"^[1-9]\d{0,2}\.000$")  # one or a thousand, depending on the country
    advice = f"is not a whole number from 0 to {MAX_WEIGHT:,}, written without separators"
    verdicts.reject(~whole, lambda row: f"the weight {mask_value(texts[row])!r} {advice}")
    if layout.roles.keys() & {"text", "user"}:  # elsewhere it is a total, which tells that there was nothing
        verdicts.skip(weights == 0)
    return np.where(whole, weights, 1).astype(np.int64)
