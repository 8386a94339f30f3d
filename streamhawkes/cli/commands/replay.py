"""`streamhawkes replay`. The engine and the tables are imported late, so that the log is read while they load."""

import math
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow as pa

from streamhawkes.alerts.settings import EVERY_SEGMENT
from streamhawkes.cli.logs import OpenLog, keep_apart
from streamhawkes.cli.options.offline import Replay
from streamhawkes.cli.output.results import alert_writer, label_writer, ranked_json, snapshot_writer
from streamhawkes.cli.output.terminal import note
from streamhawkes.cli.startup import announce_compiling
from streamhawkes.errors import InputError
from streamhawkes.events import Events, parse_duration, time_zone
from streamhawkes.snapshot import FORECASTS, FOUND_KINDS, KINDS, Snapshot
from streamhawkes_connectors.files.writers import replacing, table_writer

if TYPE_CHECKING:
    from streamhawkes.engine.base import BaseEngine

MAX_SNAPSHOTS = 1_000_000


def run(options: Replay) -> None:
    if options.alerts and "://" in options.alerts:
        raise InputError("replay writes --alerts only to a file, so that old news pages nobody; `serve` sends them")
    written = {
        "snapshots": options.out,
        "stories": options.stories,
        "the report": options.report,
        "labels": options.labels,
        "alerts": Path(options.alerts) if options.alerts else None,
        "the state": options.state,
    }
    settings = options.settings()
    settings["alert_settings"] |= _only_what_is_shown(options)
    keep_apart(options.files, [*written.values(), options.rejected])

    def new_engine() -> "BaseEngine":
        announce_compiling()
        engine = options.engine(settings | {"horizon": log.horizon})
        if options.ahead:
            engine.forecast([], options.distances)  # a distance out of range is refused before the log is learned
        return engine

    with ExitStack() as stack:
        log = stack.enter_context(OpenLog(options.files, options, settings.get("horizon"), options.connect(stack)))
        engine, stories, final = _replay(log, new_engine, options)
        if evicted := engine.health()["evicted"]:
            note(f"evicted: {evicted:,.0f} cold keys, whose counts start again if they return; see --max-keys")
        if engine.segments and options.show_segment is None:
            note(f"segments: {', '.join(engine.segments[:20])} (see --show-segment)")
    for what, path in written.items():
        if path:
            note(f"wrote {what} to {path}")
    if not options.as_json:
        from streamhawkes.cli.output.timeline import show_timeline

        show_timeline(stories, options.top or None, log.fields.timezone)
    _print(options, final)


def _only_what_is_shown(options: Replay) -> dict[str, object]:
    """Alert settings. A timeline shows no story's forecast, and a snapshot as JSON has no stories."""
    is_written = bool(options.alerts or options.state or options.stories or options.report)
    if options.as_json and not (is_written or options.labels):
        return {"kinds": ()}
    return {"figures": is_written, "in_segments": bool(options.state or options.show_segment)}


def _replay(
    log: OpenLog, new_engine: Callable[[], "BaseEngine"], options: Replay
) -> tuple["BaseEngine", pa.Table, Snapshot]:
    """Learn the log and write the files, which are all opened first. Returns the stories and the last snapshot too."""
    with ExitStack() as stack:
        if options.state:
            from streamhawkes.service.runtime.state import StateFolder

            folder = stack.enter_context(StateFolder(options.state))
            folder.require_empty()
        if options.stories:
            from streamhawkes.stories.story import STORIES

            write_stories = stack.enter_context(table_writer(options.stories, STORIES))
        write = options.out and stack.enter_context(snapshot_writer(options.out, options.by, bool(options.ahead)))
        report = options.report and stack.enter_context(replacing(options.report))
        if options.every or options.labels or options.alerts:
            engine = new_engine()
            _learn_and_report(log.finish(), engine, options, write or partial(_print, options))
        else:
            engine = _learn(log, new_engine)
        _check_segments(engine, options)
        final = _snapshot(engine, None, options)
        stories = engine.stories(limit=None, segment=options.show_segment)
        if write:
            write(final)
        if options.stories:
            write_stories(stories)
        if report:
            from streamhawkes.report.digest import digest

            report.write(digest(engine, stories, options.top or None, log.title, options.show_segment).encode())
        if options.state:
            folder.save({"engine": engine.state()})
    return engine, stories, final


def _learn(log: OpenLog, new_engine: Callable[[], "BaseEngine"]) -> "BaseEngine":
    """Learn while the log is still being read, and start again if it turns out to need sorting or has strays."""
    engine = new_engine()
    for events in log.with_progress(log.early_batches(), "replaying"):
        engine.learn_many(events)
    if not log.finish().as_written:
        engine = engine if engine.latest is None else new_engine()  # on a cluster, a new one takes seconds
        for events in log.with_progress(log.batches(), "replaying"):
            engine.learn_many(events)
    return engine


def _learn_and_report(
    log: OpenLog, engine: "BaseEngine", options: Replay, report: Callable[[Snapshot], object]
) -> None:
    """Learn the log in order, writing labels, alerts and snapshots on the way."""
    pauses = _pauses(log, parse_duration(options.every)) if options.every else ()
    label_of_bar = "replaying" if options.out or not options.every else None  # a bar would cut into printed snapshots
    with ExitStack() as stack:
        learn = stack.enter_context(label_writer(options.labels, engine)) if options.labels else engine.learn_many
        send = stack.enter_context(alert_writer(Path(options.alerts), engine)) if options.alerts else None
        for step in _with_pauses(log.with_progress(log.batches(), label_of_bar), pauses):
            if isinstance(step, Events):
                learn(step)
            elif options.show_segment in (None, *engine.segments):
                report(_snapshot(engine, step, options))
            if send:
                send()


def _print(options: Replay, snapshot: Snapshot) -> None:
    if options.as_json:
        sys.stdout.buffer.write(ranked_json(snapshot, options.by))
    else:
        from streamhawkes.cli.output.tables import show

        show(snapshot, options.by, options.top or None, options.timezone or "UTC")


def _snapshot(engine: "BaseEngine", at: float | None, options: Replay) -> Snapshot:
    """With `--ahead`, each table gains a column of `forecasts`, with one for each distance."""
    segment, ahead = options.show_segment, options.distances
    snapshot = engine.snapshot(at, options.top or None, segment, kinds=KINDS if options.watchlist else FOUND_KINDS)
    for kind in KINDS if ahead else ():
        table = getattr(snapshot, kind)
        forecasts = engine.forecast(table["key"], ahead, kind=kind, at=at, segment=segment)
        each = forecasts.select(FORECASTS.names).to_struct_array().combine_chunks()
        lists = pa.ListArray.from_arrays(pa.array(range(0, len(each) + 1, len(ahead)), pa.int32()), each)
        snapshot = replace(snapshot, **{kind: table.append_column("forecasts", lists)})
    return snapshot


def _check_segments(engine: "BaseEngine", options: Replay) -> None:
    """A segment that was named, to be shown or watched, must be in the log."""
    watched = [name for name in options.alert_segment or () if name != EVERY_SEGMENT]
    for option, names in (("--show-segment", [options.show_segment]), ("--alert-segment", watched)):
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
