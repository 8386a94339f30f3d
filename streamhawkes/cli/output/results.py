"""Where a replay's snapshots, stories, alerts and labels go."""

from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from streamhawkes.cli.output.terminal import note
from streamhawkes.events import Events
from streamhawkes.snapshot import FIGURES, FORECASTS, INSTANT, KINDS, Ranking, Snapshot, to_json
from streamhawkes_connectors.files.writers import format_of, replacing, table_writer

if TYPE_CHECKING:
    from streamhawkes.engine.base import BaseEngine

_TEXT = pa.string()
_ROWS = pa.schema(
    [
        *[("at", INSTANT), ("horizon_seconds", pa.float64()), ("segment", _TEXT), ("kind", _TEXT), ("key", _TEXT)],
        *[("title", _TEXT), ("words", pa.list_(_TEXT)), ("topic", pa.int64()), *FIGURES],
        ("examples", pa.list_(_TEXT)),
    ]
)
_LABELS = pa.schema(
    [("time", INSTANT), ("id", _TEXT), ("user", _TEXT), ("text", _TEXT), ("topic", pa.int64()), ("story", _TEXT)]
)


def ranked_json(snapshot: Snapshot, by: Ranking) -> bytes:
    """The snapshot's JSON form, as one line, with each table's rows highest first."""
    return replace(snapshot, **{kind: snapshot.ranked(kind, by) for kind in KINDS}).to_json() + b"\n"


@contextmanager
def alert_writer(path: Path, engine: "BaseEngine") -> Iterator[Callable[[], None]]:
    """A function that adds the engine's new messages to a file of JSON Lines. The engine keeps only so many."""
    written = 0

    def add() -> None:
        nonlocal written
        for number, message in engine.alert_messages(written):
            if number > written + 1:
                note(f"{number - written - 1:,} alert messages came too fast to be kept; lower --alert-budget")
            file.write(to_json(message) + b"\n")
            written = number

    with replacing(path) as file:
        yield add


@contextmanager
def snapshot_writer(path: Path, by: Ranking, has_forecasts: bool) -> Iterator[Callable[[Snapshot], object]]:
    """JSON Lines gets a whole snapshot a line. CSV and Parquet get a row for each item, topic and term."""
    if format_of(path) == "json":
        with replacing(path) as file:
            yield lambda snapshot: file.write(ranked_json(snapshot, by))
    else:
        schema = _ROWS.append(pa.field("forecasts", pa.list_(pa.struct(FORECASTS)))) if has_forecasts else _ROWS
        with table_writer(path, schema) as write:
            yield lambda snapshot: write(_rows(snapshot, by, schema))


def _rows(snapshot: Snapshot, by: Ranking, schema: pa.Schema) -> pa.Table:
    rows = [
        snapshot.header() | row | {"kind": kind, "key": str(row["key"])}
        for kind in KINDS
        for row in snapshot.ranked(kind, by).to_pylist()
    ]
    return pa.Table.from_pylist(rows, schema)


@contextmanager
def label_writer(path: Path, engine: "BaseEngine") -> Iterator[Callable[[Events], None]]:
    """A function that has the engine learn events, and writes each with its topic and story once that is final."""
    from streamhawkes.stories.finder import REACH

    waiting: deque[tuple[Events, pa.Array, Any]] = deque()

    def write_until(left: int) -> None:
        while waiting and sum(len(events) for events, _, _ in waiting) - len(waiting[0][0]) >= left:
            events, topics, numbers = waiting.popleft()
            micros = np.round(events.time * 1e6).astype(np.int64)
            strings = [column or pa.nulls(len(events), _TEXT) for column in (events.id, events.user, events.text)]
            write(pa.table([micros, *strings, topics, engine.stories_of(numbers)], schema=_LABELS))

    def learn(events: Events) -> None:
        waiting.append((events, *engine.learn_numbered(events)))
        write_until(2 * REACH[1])

    with table_writer(path, _LABELS) as write:
        yield learn
        write_until(0)
