"""The events that a batch model is fitted to, or scored on."""

from dataclasses import dataclass
from datetime import date
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streamhawkes._numba.compiling import Floats, Ints
from streamhawkes.errors import InputError
from streamhawkes.events import Events, Fold, parse_time, to_events
from streamhawkes.hawkes.ties import spread_ties

Moment = float | str | date | None

MAX_EVENTS = 100_000_000


@dataclass(frozen=True)
class History:
    """Every event of some items from `start` to `end`, in epoch seconds."""

    keys: pa.Array  # (A)
    titles: pa.Array  # (A), null where unknown
    time: Floats  # (N): sorted, counted from `start`, with ties spread
    item: Ints  # (N): positions in `keys`
    start: float
    end: float
    fold: Fold = "exact"  # how the keys were folded, and so how later events' items must be

    @property
    def span(self) -> float:
        """The time observed. Spreading the last ties can carry it a little past `end`."""
        return max(self.end - self.start, float(self.time[-1]))


def read_history(data: Any, start: Moment, end: Moment, rng: np.random.Generator) -> History:
    """The events from `start` to `end`, which are the first and the last by default."""
    data, known = _read(data, None)
    time, names, titles, weight = _occurrences(data, start, end)
    first, last = (float(time[row]) if given is None else parse_time(given) for row, given in ((0, start), (-1, end)))
    if first == last:
        raise InputError("all events are at one time, which says nothing of their rate; give `start` and `end`")
    keys, item = _number(known, names)
    titles = _latest(titles, item, len(keys))
    return History(keys, titles, *_spread(time - first, item, weight, rng), first, last, data.fold or "exact")


def continued(history: History, data: Any, end: Moment, rng: np.random.Generator) -> History:
    """The history and then later events, up to `end` or the last. New items are numbered after the old."""
    time, names, _, weight = _occurrences(_read(data, history.fold)[0], None, end)
    if time[0] < history.end:
        early = int(np.searchsorted(time, history.end))
        raise InputError(f"{early:,} events come before the end of the fitted ones; score only later events")
    keys, item = _number(history.keys, names)
    last = float(time[-1]) if end is None else parse_time(end)
    time, item = _spread(time - history.start, item, weight, rng)
    time = np.concatenate([history.time, time.clip(history.span)])
    item = np.concatenate([history.item, item])
    return History(keys, pa.nulls(len(keys), pa.string()), time, item, history.start, last, history.fold)


def _read(data: Any, fold: Fold | None) -> tuple[Events, pa.Array]:
    """The events, and the items that are known even if they have none. Array n of a list is the item "n"."""
    if not (isinstance(data, list | tuple) and data and all(isinstance(each, np.ndarray | list) for each in data)):
        return to_events(data, fold=fold), pa.array([], pa.string())
    problem = "give a list with one array of finite times, in seconds, for each item"
    try:
        time = np.concatenate([np.asarray(each) for each in data], dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{problem}: {error}") from None
    if time.ndim != 1 or not np.isfinite(time).all():
        raise InputError(problem)
    keys = pa.array(np.arange(len(data))).cast(pa.string())
    return Events(time, keys.take(np.arange(len(data)).repeat([len(each) for each in data]))), keys


def _number(known: pa.Array, names: pa.Array) -> tuple[pa.Array, Ints]:
    """The known keys followed by the new ones among `names`, and each name's position among them."""
    coded = (pa.concat_arrays([known, names]) if len(known) else names).dictionary_encode()
    return coded.dictionary, coded.indices.to_numpy()[len(known) :].astype(np.int64)


def _occurrences(data: Events, start: Moment, end: Moment) -> tuple[Floats, pa.Array, pa.Array | None, Ints | None]:
    """The time, item, title and weight of each item of each event, in time order."""
    events = without_repeats(data.sorted())
    first = 0 if start is None else int(np.searchsorted(events.time, parse_time(start)))
    stop = None if end is None else int(np.searchsorted(events.time, parse_time(end), "right"))
    events = events[first:stop]
    if events.weight is not None:
        events = events.take(np.flatnonzero(events.weight))  # a total of zero is no event
    names = pa.nulls(len(events), pa.string()) if events.item is None else events.item
    rows: slice | Ints = slice(None)
    if pa.types.is_list(names.type):
        rows = pc.list_parent_indices(names).to_numpy()
        names = names.flatten()
    elif names.null_count:
        rows = np.flatnonzero(names.is_valid().to_numpy(zero_copy_only=False))
        names = names.drop_null()
    if not len(names):
        between = "" if start is None and end is None else " from `start` to `end`"
        raise InputError(f"there is no event with a time and an item{between}")
    events = events if isinstance(rows, slice) else events.take(rows)
    return events.time, names.cast(pa.string()), events.title, events.weight


def without_repeats(events: Events) -> Events:
    """Only the first event with each id."""
    if events.id is None:
        return events
    code = events.id.dictionary_encode().indices.fill_null(-1).to_numpy()
    kept = code < 0
    kept[np.unique(code, return_index=True)[1]] = True
    return events.take(np.flatnonzero(kept))


def _latest(titles: pa.Array | None, item: Ints, items: int) -> pa.Array:
    if titles is None:
        return pa.nulls(items, pa.string())
    row = np.full(items, -1)
    known = np.flatnonzero(titles.is_valid().to_numpy(zero_copy_only=False))
    np.maximum.at(row, item[known], known)
    return titles.take(pa.array(row, mask=row < 0))


def _spread(time: Floats, item: Ints, weight: Ints | None, rng: np.random.Generator) -> tuple[Floats, Ints]:
    """A row for each event that a weight stands for, with rounded times made distinct."""
    if (events := len(time) if weight is None else weight.sum()) > MAX_EVENTS:
        raise InputError(f"these are {events:,} events, and a batch model takes {MAX_EVENTS:,}; use a shorter span")
    if weight is not None:
        time = time.repeat(weight)
        item = item.repeat(weight)
    spread = spread_ties(time, rng)
    if spread is time:
        return time, item
    order = np.argsort(spread, kind="stable")
    return spread[order], item[order]
