"""Tables of totals: they have no users, their times lie on a grid, and each key has at most one row a step."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa

from streamhawkes.events.columns.content import MOST, NUMBER, Sample
from streamhawkes.events.columns.layout import Layout
from streamhawkes.events.columns.names import Column, candidates, is_id
from streamhawkes.events.parser import parse_columns, times_of
from streamhawkes.events.times.durations import HOUR
from streamhawkes.events.times.grid import SOUND, grid_step
from streamhawkes.events.times.reader import TimeReader
from streamhawkes.events.times.zones import time_zone

_WHOLE = r"\d+([.,]0+)?|\d{1,3}([,.\s'’]\d{3})+|\d(\.\d+)?[eE]\+?\d+|<1"


def with_totals(layout: Layout, sample: Sample, are_totals: bool | None = None) -> Layout:
    """The layout with a table of totals' step, and with its count as the weight.

    `are_totals` is what the earlier rows of the same source showed, if there were any.
    """
    if not layout.unused and "weight" not in layout.roles:
        return layout
    has_users = "user" in layout.shown and len(sample.keys(layout.roles["user"])) > 0
    text = layout.shown.get("text")
    has_posts = text and text != layout.roles.get("item") and (layout.fields.text or candidates("text", [text]))
    if has_users or has_posts or "time" not in layout.shown or layout.absent:
        return layout
    free = [column for column in layout.unused if not is_id(column) and not candidates("no_count", [column])]
    numbers = [column for column in free if sample.holds(column, _WHOLE, MOST)]
    counts = [column for column in candidates("count", free) if sample.holds(column, NUMBER, MOST)][:1]
    if "weight" in layout.roles or layout.fields.weight:
        counts = numbers = [layout.roles["weight"]] if "weight" in layout.roles else []
    series = counts or numbers or candidates("maybe_count", free)  # the last are then rejected, with the reason
    counts = counts or candidates("maybe_count", numbers)
    for table in _keyed(layout, sample, free, series) if series and are_totals is not False else ():
        step = 0.0 if are_totals else _step(table, sample)
        if step is None or (table.series and not counts and 0 < step < HOUR):  # numbers by the minute may be ids
            continue
        if table.series:
            others = [("item", each, "no count") for each in free if each not in series and len(sample.keys(each))]
            return replace(table, step=step, passed=(*table.passed, *others))
        if len(counts) == 1:
            return replace(table.choosing(weight=counts[0]), step=step)
        if counts:
            return replace(table, step=step, uncounted=tuple(counts))  # which is a `Layout.problem`
        if table is layout:
            return replace(layout, uncounted=tuple(numbers))
    return layout if "weight" in layout.roles else replace(layout, uncounted=tuple(counts))


def _keyed(layout: Layout, sample: Sample, free: list[Column], series: list[Column]) -> Iterator[Layout]:
    """The ways in which totals may have keys: as the item, as the only column of ids or words, or a column each."""
    if "item" in layout.shown:
        yield layout
        return
    words = [column for column in free if not sample.holds(column, NUMBER, MOST)]
    words += [layout.roles["text"]] if "text" in layout.shown else []
    for group in ([column for column in layout.unused if is_id(column)], words):
        keys = [column for column in group if len(sample.keys(column).unique()) > 1] or group
        if len(keys) == 1 and len(sample.keys(keys[0])) > MOST * sample.count and not layout.fields.item:
            yield layout.choosing(item=keys[0])
    if "text" not in layout.shown:
        yield replace(layout, series=tuple(series))


def _step(layout: Layout, sample: Sample) -> float | None:
    """As `grid_step`, and None unless keys recur, once a step. A list of videos with their views has each once."""
    layout = layout.of_series(layout.series[0]) if layout.series else layout
    unweighted = {role: column for role, column in layout.roles.items() if role != "weight"}
    layout = replace(layout, fields=replace(layout.fields, fold="exact"), roles=unweighted)
    columns = {column: sample.values(column) for column in layout.columns}
    clock = TimeReader(layout.fields.time_format, layout.fields.timezone)
    clock.study(times_of(columns, sample.count, layout))
    if clock.doubt:  # later rows may settle it, and the dates lie on a grid either way
        clock = TimeReader("day-first" if "day first" in clock.doubt else "%Y%m%d", layout.fields.timezone)
    events = parse_columns(columns, sample.count, layout, clock).events
    rows = pa.table(events.to_arrow())
    keys = [name for name in ("time", "item", "segment") if name in rows.column_names]
    if events.item is None or not len(events) or any(pa.types.is_list(rows[name].type) for name in keys):
        return None
    times = np.unique(events.time)
    is_once_a_step = len(set(zip(*rows.select(keys).to_pydict().values(), strict=True))) >= SOUND * len(events)
    recurs = len(times) <= 2 or len(events.item.unique()) < len(events)
    return grid_step(times, time_zone(layout.fields.timezone)) if is_once_a_step and recurs else None
