"""The work of `streamhawkes replay`, apart from its options so that `--help` need not import it."""

import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import pyarrow as pa

from streamhawkes.alerts.settings import EVERY_SEGMENT
from streamhawkes.cli.logs import OpenLog
from streamhawkes.cli.output.results import (
    alert_writer,
    label_writer,
    print_snapshot,
    print_timeline,
    snapshot_writer,
    story_writer,
)
from streamhawkes.cli.output.terminal import note
from streamhawkes.cli.startup import announce_compiling
from streamhawkes.errors import InputError
from streamhawkes.events import Events, parse_duration, time_zone
from streamhawkes.snapshot import FORECASTS, FOUND_KINDS, KINDS, Ranking, Snapshot
from streamhawkes_connectors.files.writers import replacing

if TYPE_CHECKING:
    from streamhawkes.engine.base import BaseEngine

MAX_SNAPSHOTS = 1_000_000
NewEngine = Callable[[], "BaseEngine"]  # called late, so that the log is read while numba loads


class Request(NamedTuple):
    title: str
    as_json: bool
    top: int | None
    by: Ranking
    ahead: list[str]
    segment: str | None
    every: str | None
    out: Path | None
    stories: Path | None
    report: Path | None
    labels: Path | None
    alerts: Path | None
    state: Path | None


def run(log: OpenLog, new_engine: NewEngine, request: Request) -> None:
    def show(snapshot: Snapshot) -> None:
        print_snapshot(snapshot, request.as_json, request.by, request.top, log.fields.timezone)

    def checked_engine() -> "BaseEngine":
        engine = new_engine()
        if request.ahead:
            engine.forecast([], request.ahead)  # a distance out of range is refused before the log is learned
        return engine

    with ExitStack() as stack:
        save = _state_saver(request.state, stack) if request.state else None
        write = (
            stack.enter_context(snapshot_writer(request.out, request.by, bool(request.ahead))) if request.out else None
        )
        write_stories = stack.enter_context(story_writer(request.stories)) if request.stories else None
        report = stack.enter_context(replacing(request.report)) if request.report else None
        if request.every or request.labels or request.alerts:
            engine = _learn_and_report(log, checked_engine, request, write or show)
        else:
            engine = _learn(log, checked_engine)
        _check_segments(engine, request)
        final = _snapshot(engine, None, request)
        stories = engine.stories(limit=None, segment=request.segment)
        if write:
            write(final)
        if write_stories:
            write_stories(stories)
        if report:
            from streamhawkes.report.digest import digest

            report.write(digest(engine, stories, request.top, request.title, request.segment).encode())
        if save:
            save(engine)
    _tell_of(engine, request)
    if not request.as_json:
        print_timeline(stories, request.top, log.fields.timezone)
    show(final)


def _learn(log: OpenLog, new_engine: NewEngine) -> "BaseEngine":
    """Learn while the log is still being read, and start again if it turns out to need sorting or has strays."""
    announce_compiling()
    engine = new_engine()
    for events in log.early_batches("replaying"):
        engine.learn_many(events)
    if not log.as_written:
        engine = new_engine()
        for events in log.batches("replaying"):
            engine.learn_many(events)
    return engine


def _learn_and_report(
    log: OpenLog, new_engine: NewEngine, request: Request, report: Callable[[Snapshot], object]
) -> "BaseEngine":
    """Learn the log in order, writing labels, alerts and snapshots on the way."""
    announce_compiling()
    pauses = _pauses(log, parse_duration(request.every)) if request.every else ()
    engine = new_engine()
    label_of_bar = "replaying" if request.out or not request.every else None  # a bar would cut into printed snapshots
    with ExitStack() as stack:
        learn = stack.enter_context(label_writer(request.labels, engine)) if request.labels else engine.learn_many
        send = stack.enter_context(alert_writer(request.alerts, engine.alert_messages)) if request.alerts else None
        for step in _with_pauses(log.batches(label_of_bar), pauses):
            if not isinstance(step, Events):
                if request.segment is None or request.segment in engine.segments:
                    report(_snapshot(engine, step, request))
            else:
                learn(step)
            if send:
                send()
    return engine


def _snapshot(engine: "BaseEngine", at: float | None, request: Request) -> Snapshot:
    """With `--ahead`, each table gains a column of `forecasts`, with one for each distance."""
    kinds = KINDS if engine.settings()["alert_settings"]["watchlist"] else FOUND_KINDS
    snapshot = engine.snapshot(at, request.top, request.segment, kinds=kinds)
    for kind in KINDS if request.ahead else ():
        table = getattr(snapshot, kind)
        forecasts = engine.forecast(table["key"], request.ahead, kind=kind, at=at, segment=request.segment)
        each = forecasts.select(FORECASTS.names).to_struct_array().combine_chunks()
        offsets = pa.array(range(0, len(each) + 1, len(request.ahead)), pa.int32())
        snapshot = replace(
            snapshot, **{kind: table.append_column("forecasts", pa.ListArray.from_arrays(offsets, each))}
        )
    return snapshot


def _check_segments(engine: "BaseEngine", request: Request) -> None:
    """A segment that was named, to be shown or watched, must be in the log."""
    watched = [name for name in engine.settings()["alert_settings"]["segments"] if name != EVERY_SEGMENT]
    for option, names in (("--show-segment", [request.segment]), ("--alert-segment", watched)):
        for name in (name for name in names if name is not None and name not in engine.segments):
            if not engine.segments:
                raise InputError(f"{option} needs --segment, to name the column that holds the segments")
            raise InputError(f"no segment {name!r}; the log has {', '.join(engine.segments[:40])}")


def _pauses(log: OpenLog, every: float) -> Iterator[float]:
    """The round times within the log. Whole days are counted on the local clock, and so stay at midnight."""
    if (log.last - log.first) / every > MAX_SNAPSHOTS:
        raise InputError(f"--every would take over {MAX_SNAPSHOTS:,} snapshots of this log; make it longer")
    start = datetime.fromtimestamp(log.first, time_zone(log.fields.timezone))
    midnight = start.replace(hour=0, minute=0, second=0, microsecond=0)
    passed = math.floor((log.first - midnight.timestamp()) / every)
    steps = range(passed, passed + MAX_SNAPSHOTS + 3)
    if every % 86400:
        times = (midnight.timestamp() + step * every for step in steps)
    else:
        times = ((midnight + timedelta(seconds=min(step * every, 1e11))).timestamp() for step in steps)
    return (time for time in times if time > log.first)


def _with_pauses(batches: Iterable[Events], pauses: Iterable[float]) -> Iterator[Events | float]:
    """The batches, cut so that each pause comes after the events that are earlier than it and before the rest."""
    coming = iter(pauses)
    pause = next(coming, math.inf)
    for events in batches:
        while len(events) and pause <= events.time[-1]:
            before = int(events.time.searchsorted(pause))
            yield events[:before]
            yield pause
            events, pause = events[before:], next(coming, math.inf)
        yield events


def _state_saver(path: Path, stack: ExitStack) -> Callable[["BaseEngine"], None]:
    from streamhawkes.service.runtime.state import StateFolder

    folder = stack.enter_context(StateFolder(path))
    folder.require_empty()
    return lambda engine: folder.save({"engine": engine.state()})


def _tell_of(engine: "BaseEngine", request: Request) -> None:
    if evicted := engine.health()["evicted"]:
        note(f"evicted: {evicted:,.0f} cold keys, whose counts start again if they return; see --max-keys")
    if engine.segments and request.segment is None:
        note(f"segments: {', '.join(engine.segments[:20])} (see --show-segment)")
    written = {
        "snapshots": request.out,
        "stories": request.stories,
        "the report": request.report,
        "labels": request.labels,
        "alerts": request.alerts,
        "the state": request.state,
    }
    for what, path in written.items():
        if path:
            note(f"wrote {what} to {path}")
