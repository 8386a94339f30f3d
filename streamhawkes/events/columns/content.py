"""What a source's first rows say of its columns, beyond their names."""

import re
from collections.abc import Callable
from functools import cache, partial

import numpy as np
import pyarrow as pa

from streamhawkes.events.columns.layout import Layout
from streamhawkes.events.columns.names import Column, candidates
from streamhawkes.events.columns.values import Values, as_key
from streamhawkes.events.times.durations import HOUR
from streamhawkes.events.times.reader import TimeReader, time_column

SURVEYED_ROWS = 2000
MOST = 0.75  # of a column's values. The rest may be damage, or a word for a missing value
NUMBER = r"[-+]?[$€£¥]?\d+([,. '’]\d{3})*([.,]\d+)? ?%?"

_FLAG = "(?i)true|false"
_LINK = r"(https?://|www\.|/)\S*"
_FEWEST_DISTINCT = 3  # rows that can show that a link never recurs
_COMPARED_TIMES = 100


class Sample:
    """The first `count` rows of a source, of which `values` gives any column."""

    def __init__(self, count: int, values: Callable[[Column], Values]) -> None:
        self.count = count
        self.values = cache(values)
        self.keys = cache(lambda column: as_key(self.values(column)).array.drop_null())

    def holds(self, column: Column, pattern: str, share: float = 1) -> bool:
        """Whether a column has values, and that `share` of them match."""
        allowed = (1 - share) * len(keys := self.keys(column))
        for key in keys:
            allowed -= not re.fullmatch(pattern, key.as_py(), re.DOTALL)
            if allowed < 0:
                return False
        return len(keys) > 0


def without_misfits(layout: Layout, sample: Sample, *, is_file: bool = False) -> Layout:
    """Pass over each column that was found by its name, and whose values do not suit its role.

    The role needs another column to take, unless this one holds flags, or is the item of a file that has a text.
    """
    for role, column in layout.shown.items():
        if getattr(layout.fields, role, None) or not (reason := _misfit(role, column, layout, sample, is_file)):
            continue
        other = layout.without(role, column, reason)
        if role in other.shown or sample.holds(column, _FLAG) or (is_file and role == "item" and not other.problem()):
            return without_misfits(other, sample, is_file=is_file)
    return layout


def _misfit(role: str, column: Column, layout: Layout, sample: Sample, is_file: bool) -> str | None:
    holds = partial(sample.holds, column)
    if role == "time":
        others = [other for other in candidates("time", layout.available) if other != column]
        if others and holds(r"\d{1,4}(\.\d+)?"):
            return "small numbers"
        return "no zone" if any(_is_local_form(column, other, layout, sample) for other in others) else None
    if role not in ("item", "text", "user") or layout.roles.get("item") == column == layout.roles.get("text"):
        return None
    if holds(_FLAG) and column != (role,):
        return "true or false"
    if holds(r"\{.*\}") and any(other[:-1] == column for other in layout.available):
        return "JSON"
    if role == "text" and holds(NUMBER):
        return "numbers"
    # One batch of a stream cannot show this, as the next may have the same links.
    if role == "item" and is_file and column != (role,) and (holds(_LINK) or column == ("key",)):
        keys = sample.keys(column)
        return "different in every row" if len(keys.unique()) == len(keys) >= _FEWEST_DISTINCT else None
    return None


def _is_local_form(column: Column, other: Column, layout: Layout, sample: Sample) -> bool:
    """Whether a column holds, without a zone, the times that another holds as epochs or with a zone."""
    clock = TimeReader("day-first", layout.fields.timezone)
    local, exact = (time_column(sample.values(each)[:_COMPARED_TIMES]) for each in (column, other))
    if layout.fields.time_format or not clock.for_column(column).lacks_zone(local).any():
        return False
    readings = [TimeReader(order, "UTC").read(local) for order in ("day-first", "month-first")]
    offsets = np.fmin(*np.abs(readings - clock.for_column(other).read(exact)))
    is_offset = (offsets <= 14 * HOUR) & ((offsets + 60) % 900 < 120)  # the local time may lack its seconds
    return bool(np.mean(is_offset & ~clock.for_column(other).lacks_zone(exact)) > MOST)


def with_dates(layout: Layout, sample: Sample) -> Layout:
    """Where no name is that of a time, the only column of written dates is the time."""
    if "time" in layout.shown or layout.fields.time:
        return layout
    named = [each for each in layout.unused if not candidates("no_time", [each])]
    words = [each for each in named if not sample.holds(each, NUMBER, MOST)]
    dated = [each for each in words if _are_dates(sample.keys(each)[:_COMPARED_TIMES], layout.fields.time_format)]
    return layout.choosing(time=dated[0]) if len(dated) == 1 else layout


def _are_dates(values: pa.Array, time_format: str | None) -> bool:
    clocks = (TimeReader(time_format or order, "UTC") for order in ("day-first", "month-first"))
    return any(np.isfinite(clock.read(values)).sum() > MOST * len(values) for clock in clocks)
