"""What a source's first rows say of its columns, beyond their names."""

import re
from collections.abc import Callable
from functools import cache, partial

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from streamhawkes.events.columns.layout import Layout
from streamhawkes.events.columns.names import Column, candidates
from streamhawkes.events.columns.values import Values, as_key, is_string, typed
from streamhawkes.events.times.durations import HOUR
from streamhawkes.events.times.reader import TimeReader, time_column

SURVEYED_ROWS = 2000
MOST = 0.75  # of a column's values. The rest may be damage, or a word for a missing value
NUMBER = r"[-+<]?[$€£¥]?\d+([,.\s'’]\d{3})*([.,]\d+)?([eE][-+]?\d+| ?%)?"

_FLAG = "(?i)true|false|yes|no|[tfyn]"
_EXACT_TIME = r"\d{10,19}(\.\d+)?|.*:\d.*(Z|UTC|[+-]\d\d:?\d\d)"
_LINK = r"(https?://|www\.|/)\S*"
_FEWEST_ROWS = 3  # that can show whether values recur
_COMPARED_TIMES = 100
_IS_FLAG = "true or false"
_IS_NUMBER = "plain numbers"


class Sample:
    """The first `count` rows of a source, of which `values` gives any column."""

    def __init__(self, count: int, values: Callable[[Column], Values]) -> None:
        self.count = count
        self.values = cached = cache(values)  # a cycle through `self` would keep the caller's batch in memory
        self.keys = cache(lambda column: as_key(cached(column)).array.drop_null())

    def times(self, column: Column) -> pa.Array:
        return time_column(self.values(column)[:_COMPARED_TIMES])

    def distinct(self, column: Column) -> float:
        """The share of a column's values that are distinct, or NaN if they are too few to tell."""
        return len(keys.unique()) / len(keys) if len(keys := self.keys(column)) >= _FEWEST_ROWS else np.nan

    def holds(self, column: Column, pattern: str, share: float = 1) -> bool:
        """Whether a column has values, and that `share` of them match."""
        allowed = (1 - share) * len(keys := self.keys(column))
        for key in keys:
            allowed -= not re.fullmatch(pattern, key.as_py(), re.DOTALL)
            if allowed < 0:
                return False
        return len(keys) > 0


def by_content(layout: Layout, sample: Sample, *, is_file: bool = False) -> Layout:
    """The layout that names gave, without the columns whose values do not suit their roles, and with the best time.

    What only all the rows together can show counts only in a file, as a stream's next batch may be unlike this one.
    """
    for role in ("item", "text", "user", "time"):
        if getattr(layout.fields, role) or not (column := layout.shown.get(role)):
            continue
        if reason := _misfit(role, column, layout, sample, is_file):
            other = layout.without(role, column, reason)
            if role in other.shown or reason == _IS_FLAG or (reason != _IS_NUMBER and not other.problem()):
                return by_content(other, sample, is_file=is_file)
    title = layout.shown.get("title")
    if is_file and title and "item" not in layout.shown and 0 < sample.distinct(title) < MOST:
        layout = layout.choosing(item=title)  # such as that of a page which is edited
    return layout if layout.fields.time or not sample.count else _with_time(layout, sample)


def _misfit(role: str, column: Column, layout: Layout, sample: Sample, is_file: bool) -> str | None:
    holds = partial(sample.holds, column)
    if role == "time":
        return _IS_NUMBER if len(candidates("time", layout.available)) > 1 and holds(r"\d{1,4}(\.\d+)?") else None
    if layout.roles.get("item") == column == layout.roles.get("text") or (column == (role,) and role != "text"):
        return None
    if holds(r"\{.*\}") and any(other[:-1] == column for other in layout.available):
        return "JSON"
    if is_file or not is_string(typed(sample.values(column))):  # one message may well be "no" or "42"
        if holds(_FLAG) and (sample.count >= _FEWEST_ROWS or holds("(?i)true|false")):
            return _IS_FLAG
        if role == "text" and holds(NUMBER):
            return _IS_NUMBER
    if column == ("key",) and candidates("envelope", layout.available):
        return "a message's key"
    is_address = role == "item" and is_file and (holds(_LINK) or column == ("key",))
    return "different in every row" if is_address and sample.distinct(column) == 1 else None


def _with_time(layout: Layout, sample: Sample) -> Layout:
    """An exact time beats its local form. Where no name is that of a time, the only column of dates is the time."""
    others = [column for column in layout.unused if not candidates("no_time", [column])]
    if not (own := layout.shown.get("time")):
        words = [column for column in others if not sample.holds(column, NUMBER, MOST)]
        dated = [column for column in words if np.isfinite(_either_way(sample, column, layout)).any(0).mean() > MOST]
        return layout.choosing(time=dated[0]) if len(dated) == 1 else layout
    clock = TimeReader("day-first", layout.fields.timezone)
    if layout.fields.time_format or not others or not clock.for_column(own).lacks_zone(sample.times(own)).any():
        return layout
    for other in (column for column in others if sample.holds(column, _EXACT_TIME)):
        offsets = np.fmin(*np.abs(_either_way(sample, own, layout) - clock.read(sample.times(other))))
        quarters, seconds = np.divmod(offsets + 60, HOUR / 4)  # the local time may lack its seconds
        is_offset = (offsets <= 14 * HOUR) & (seconds < 120)
        if is_offset.mean() > MOST and np.ptp(quarters[is_offset]) <= 4:  # summer time moves it by an hour
            return layout.without("time", own, "no zone").choosing(time=other)
    return layout


def _either_way(sample: Sample, column: Column, layout: Layout) -> NDArray[np.float64]:
    """(2, rows): a column's times as if in UTC, with days first and with months first."""
    formats = (layout.fields.time_format or order for order in ("day-first", "month-first"))
    return np.array([TimeReader(each, "UTC").read(sample.times(column)) for each in formats])
