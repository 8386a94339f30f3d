"""Files parsed into events, a chunk at a time, on several threads."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np

from streamhawkes.errors import InputError
from streamhawkes.events import Events, Fields
from streamhawkes.events.chunk import Chunk
from streamhawkes.events.parser import parse_columns, times_of
from streamhawkes.events.times.reader import TimeReader
from streamhawkes.threads import THREADS
from streamhawkes_connectors.files.chunks import FileReader, Rejection, for_a_file
from streamhawkes_connectors.files.formats.detection import open_reader
from streamhawkes_connectors.files.sources import InputFile

Span = tuple[float, float]  # events before the first time, and from the second on, are skipped
Job = Callable[[], Iterator[Any]]

_ENOUGH_TO_JUDGE = 100_000  # rejected records, after which a mostly bad file is refused without reading on


class Parsed(NamedTuple):
    """One chunk's outcome."""

    reader: FileReader
    events: Events  # by time; `row`, or else the index, counts from `place`
    place: int
    skipped: int
    rejections: list[Rejection]


class Elsewhere(Protocol):
    """Runs jobs in other processes: those where `probe` gives what it gives here."""

    def streams(self, jobs: Iterable[Job], probe: Callable[[], object]) -> Iterator[Iterator[Any]]: ...


def parse_files(
    readers: Sequence[FileReader], span: Span, pool: Executor, elsewhere: Elsewhere | None
) -> Iterator[Parsed]:
    """Each chunk in the order of the files, which may be parsed `elsewhere`, a file to each process."""
    if not elsewhere:
        for reader, clock in _clocks(readers):
            yield from _parse_file(reader, clock, span, pool)
        return
    jobs = (partial(_job, each.source.afresh(), each.layout.fields, clock, span) for each, clock in _clocks(readers))
    streams = elsewhere.streams(jobs, partial(_stamps, [reader.source.path.resolve() for reader in readers]))
    for reader, chunks in zip(readers, streams, strict=True):
        for reader.source.position, outcome in chunks:
            yield Parsed(reader, *outcome)


def _job(source: InputFile, fields: Fields, clock: TimeReader, span: Span) -> Iterator[tuple[int, tuple[Any, ...]]]:
    if reader := open_reader(source, fields):
        with ThreadPoolExecutor(THREADS, "reader") as pool:
            for parsed in _parse_file(reader, clock, span, pool):
                yield source.position, parsed[1:]


def _stamps(paths: Sequence[Path]) -> list[tuple[int, int]]:
    """Another machine may have another file under the same name."""
    return [(status.st_size, int(status.st_mtime)) for status in map(Path.stat, paths)]


def _parse_file(reader: FileReader, clock: TimeReader, span: Span, pool: Executor) -> Iterator[Parsed]:
    records = rejected = 0
    first = None
    for parsed in _in_turn(pool, (partial(_parse, task, reader, clock, span) for task in reader.tasks())):
        records += len(parsed.events) + parsed.skipped + len(parsed.rejections)
        rejected += len(parsed.rejections)
        first = first or next(iter(parsed.rejections), None)
        yield parsed
        if rejected > max(_ENOUGH_TO_JUDGE, 0.9 * records):
            break
    if rejected > records / 2:
        raise InputError(f"{rejected:,} of {records:,} records cannot be used. The first is {first}")


def _in_turn(pool: Executor, tasks: Iterator[Callable[[], Parsed]]) -> Iterator[Parsed]:
    """Like `Executor.map`, but with only a few tasks in memory at a time."""
    waiting: deque[Future[Parsed]] = deque()
    for task in tasks:
        waiting.append(pool.submit(task))
        if len(waiting) > THREADS:
            yield waiting.popleft().result()
    while waiting:
        yield waiting.popleft().result()


def _clocks(readers: Sequence[FileReader]) -> Iterator[tuple[FileReader, TimeReader]]:
    """How each file's times are to be read. A file that leaves a doubt, such as one day's, follows the others."""
    common = None
    for reader in readers:
        clock = TimeReader(reader.layout.fields.time_format, reader.layout.fields.timezone)
        if not _settle(clock, reader):
            if common is None and not any(_settle(clock, other) for other in readers if other is not reader):
                raise InputError(f"{reader.source.name}: {clock.doubt}")
            clock = common = common or clock
        yield reader, clock


def _settle(clock: TimeReader, reader: FileReader) -> bool:
    """Study a file's times until there is no doubt left, which seldom takes more than its first chunk."""
    for task in reader.tasks():
        chunk = task()
        times = times_of(chunk.columns, len(chunk.places), reader.layout)
        clock.study(times)
        if not clock.doubt and times.null_count < len(times):
            break
    return not clock.doubt


def _parse(task: Callable[[], Chunk], reader: FileReader, clock: TimeReader, span: Span) -> Parsed:
    chunk = task()
    places = chunk.places
    events, reasons, _ = parse_columns(chunk.columns, len(places), reader.layout, clock, damaged=chunk.damaged)
    kept_or_skipped = len(events) + events.skipped
    rejections = [
        Rejection(reader.source.name, reader.unit, place, for_a_file(reason), kept)
        for place, reason, kept in chunk.rejections(reasons, reader.layout)
    ]
    place = places[0] if places else 0
    if events.row is not None or not isinstance(places, range) or not events.in_order():
        rows = np.arange(len(events)) if events.row is None else events.row
        offsets = rows if isinstance(places, range) else np.array(places, np.int64)[rows] - place
        events = replace(events, row=offsets).sorted()
    start, stop = events.time.searchsorted(span).tolist()
    if stop - start < len(events):
        place += start if events.row is None else 0
        events = events.take(np.arange(start, stop))  # a copy, which lets the rest go
    return Parsed(reader, events, place, kept_or_skipped - len(events), rejections)
