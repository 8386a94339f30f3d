"""Where a replay's snapshots, alerts and labels go."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from streamhawkes.cli.output.terminal import note
from streamhawkes.events import Events
from streamhawkes.snapshot import FIGURES, FORECASTS, INSTANT, KINDS, Ranking, Snapshot, to_json
from streamhawkes_connectors.files.writers import format_of, replacing, table_writer

_TEXT = pa.string()
_ROWS = pa.schema(
    [
        *[("at", INSTANT), ("horizon_seconds", pa.float64()), ("segment", _TEXT), ("kind", _TEXT), ("key", _TEXT)],
        *[("title", _TEXT), ("words", pa.list_(_TEXT)), ("topic", pa.int64()), *FIGURES],
        ("examples", pa.list_(_TEXT)),
    ]
)
_LABELS = pa.schema([("time", INSTANT), ("id", _TEXT), ("user", _TEXT), ("text", _TEXT), ("topic", pa.int64())])


def ranked_json(snapshot: Snapshot, by: Ranking) -> bytes:
    """The snapshot's JSON form, as one line, with each table's rows highest first."""
    return replace(snapshot, **{kind: snapshot.ranked(kind, by) for kind in KINDS}).to_json() + b"\n"


def print_snapshot(snapshot: Snapshot, as_json: bool, by: Ranking, top: int | None, timezone: str) -> None:
    if as_json:
        sys.stdout.buffer.write(ranked_json(snapshot, by))
        return
    from streamhawkes.cli.output.tables import show

    show(snapshot, by, top, timezone)


def print_timeline(alerts: pa.Table, timezone: str) -> None:
    from streamhawkes.cli.output.timeline import show_timeline

    show_timeline(alerts, timezone)


@contextmanager
def alert_writer(path: Path, messages: Callable[[int], list[tuple[int, Any]]]) -> Iterator[Callable[[], None]]:
    """A function that adds the engine's new `messages` to a file of JSON Lines. The engine keeps only so many."""
    written = 0

    def add() -> None:
        nonlocal written
        for number, message in messages(written):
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
def label_writer(path: Path) -> Iterator[Callable[[Events, pa.Table], object]]:
    """A row for each event: its topic, and enough of it to find it in the log."""

    def add(events: Events, labels: pa.Table) -> None:
        micros = np.round(events.time * 1e6).astype(np.int64)
        strings = [column or pa.nulls(len(events), _TEXT) for column in (events.id, events.user, events.text)]
        write(pa.table([micros, *strings, labels["topic"]], schema=_LABELS))

    with table_writer(path, _LABELS) as write:
        yield add
