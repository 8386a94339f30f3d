"""A log: any number of files, in any order of time and of any size, parsed and given back in order."""

import math
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor, wait
from contextlib import ExitStack
from dataclasses import replace
from tempfile import TemporaryFile
from threading import Lock
from typing import IO, Self

import numpy as np
import orjson

from streamhawkes.errors import InputError
from streamhawkes.events import Events, Fields, time_zone
from streamhawkes.events.times.grid import grid_step
from streamhawkes.threads import THREADS
from streamhawkes_connectors.files.chunks import Rejection
from streamhawkes_connectors.files.finding import find_sources
from streamhawkes_connectors.files.formats.detection import open_readers
from streamhawkes_connectors.files.parsing import Elsewhere, Parsed, parse_files
from streamhawkes_connectors.files.runs import Run, Runs

_POLL_SECONDS = 0.002
_STRAY_SHARE = 100  # at most one row in this many is a stray


class Log:
    """A context manager, which starts to read on other threads. The figures are final once `wait` has returned True.

    `on_reject` is called on one of those threads. Events before `since`, and from `until` on, are skipped. With
    `elsewhere`, the files are parsed in other processes.
    """

    def __init__(
        self,
        names: Sequence[str],
        fields: Fields | None = None,
        *,
        encoding: str | None = None,
        since: float = -math.inf,
        until: float = math.inf,
        on_reject: Callable[[Rejection], object] = lambda _: None,
        elsewhere: Elsewhere | None = None,
    ) -> None:
        self.fields = fields or Fields()
        time_zone(self.fields.timezone)
        self._names = names
        self._encoding = encoding
        self._span = (since, until)
        self._on_reject = on_reject
        self.count = self.skipped = self.rejected = self._told = 0
        self.first = self.last = -math.inf  # epoch seconds
        self.as_written = True  # the events are in order in the files, and none is a stray
        self._elsewhere = elsewhere
        self._bet = Lock()  # on `as_written`, and the runs that are forgotten while it holds
        self._closing = False
        self._cleanup = ExitStack()

    def __enter__(self) -> Self:
        with self._cleanup as cleanup:
            self.sources = find_sources(self._names, self._encoding, cleanup)
            self.readers, self.passed_over = open_readers(self.sources, self.fields)
            self._fold_alike()
            self._runs = Runs(spill := cleanup.enter_context(TemporaryFile()))
            pool = cleanup.enter_context(ThreadPoolExecutor(THREADS + 1, "reader", _give_way))
            self._reading = pool.submit(self._read, pool, spill)
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing = True
        self._cleanup.close()

    def share_read(self) -> float:
        return sum(source.position for source in self.sources) / max(sum(source.size for source in self.sources), 1)

    def wait(self, timeout: float | None = None) -> bool:
        """Whether reading has finished within `timeout` seconds. Raises what stopped it, if anything did."""
        if done := bool(wait([self._reading], timeout).done):
            self._reading.result()
        return done

    def batches(self) -> Iterator[Events]:
        """The events by time, and last an empty batch with the counts of skipped and rejected records."""
        self.wait()
        if self._runs.forgotten:
            raise RuntimeError("`early_batches` has given the events already")
        yield from self._runs.merged(self.first, self.last)
        yield self._counts()

    def early_batches(self) -> Iterator[Events]:
        """What `batches` gives, but without waiting for the end of the files.

        That is a bet on `as_written`. If it is False afterwards, throw away all that was given, and use `batches`.
        Given events are not kept, so that a long log takes little memory. A lost bet reads them again.
        """
        runs = self._runs
        given = 0
        while self.as_written:
            is_read = self.wait(_POLL_SECONDS * (given == len(runs.all)))
            if given < len(runs.all):
                yield runs.between(runs.all[given], -math.inf, math.inf)
                with self._bet:
                    if self.as_written:
                        runs.forget(given)
                given += 1
            elif is_read:
                yield self._counts()
                return

    def usual_span(self) -> float:
        """The seconds that the log covers, without the few rows far from it that are too many to be strays."""
        first, last, _ = self._runs.without_strays(min(self.count // 10 + 1, (self.count - 1) // 2, 9999))
        return min(last - first or math.inf, self.last - self.first)

    def step(self) -> float | None:
        """The seconds between the rows, if the files are tables of totals and have several times."""
        if any(reader.layout.step is None for reader in self.readers):
            return None
        times = np.unique(np.concatenate([np.unique(self._runs.times(run)) for run in self._runs.all]))
        return grid_step(times[(times >= self.first) & (times <= self.last)], time_zone(self.fields.timezone)) or None

    def resolution(self) -> float:
        """The shortest time between two events that are not at once, in seconds."""
        return self._runs.resolution()

    def _fold_alike(self) -> None:
        """All files fold their items as the first one that has any."""
        folds = (reader.layout.fold for reader in self.readers if "item" in reader.layout.shown)
        self.fields = replace(self.fields, fold=next(folds, self.fields.fold or "exact"))
        for reader in self.readers:
            reader.layout = replace(reader.layout, fields=self.fields)

    def _counts(self) -> Events:
        return Events(np.empty(0), skipped=self.skipped, rejected=self.rejected)

    def _read(self, pool: Executor, spill: IO[bytes]) -> None:
        while not self._read_through(parse_files(self.readers, self._span, pool, self._elsewhere)):
            self._runs = Runs(spill)
            self.count = self.skipped = self.rejected = 0

    def _read_through(self, chunks: Iterator[Parsed]) -> bool:
        """False if the files must be read again."""
        for reader, events, place, skipped, rejections in chunks:
            if self._closing:
                return True
            self.skipped += skipped
            self._reject(rejections)
            if len(events):
                if not self._can_go_on(bool(events.time[0] >= self.last)):
                    return False
                self.count += len(events)
                self.last = float(events.time[-1])
                self._runs.add(events, reader, place)
        if not self.count:
            names = ", ".join(source.name for source in self.sources[:3]) + ", …" * (len(self.sources) > 3)
            why = f": all {self.skipped:,} records were filtered out or lack item and text" if self.skipped else ""
            raise InputError(f"{names}: no events{why}")
        return self._drop_strays()

    def _can_go_on(self, as_written: bool) -> bool:
        """Note whether the bet still stands. Once it is lost, all events are needed."""
        with self._bet:
            self.as_written &= as_written
            return self.as_written or not self._runs.forgotten

    def _reject(self, rejections: list[Rejection]) -> None:
        for rejection in rejections:
            self.rejected += 1
            if self.rejected > self._told:  # or else a first reading has told of it
                self._told += 1
                self._on_reject(rejection)

    def _drop_strays(self) -> bool:
        self.first, self.last, strays = self._runs.without_strays(self.count // _STRAY_SHARE)
        if not self._can_go_on(strays == 0):
            return False
        self.count -= strays
        for run in self._runs.all:
            if run.first < self.first or run.last > self.last:
                self._reject(self._strays(run))
        return True

    def _strays(self, run: Run) -> list[Rejection]:
        times = self._runs.times(run)
        indices = np.flatnonzero((times < self.first) | (times > self.last))
        batch = self._runs.load(run)
        records = batch.select([name for name in batch.schema.names if name != "user"]).take(indices).to_pylist()
        return [
            Rejection(
                run.reader.source.name,
                run.reader.unit,
                run.place + record.pop("row", index),
                f"the time {np.datetime64(int(record['time']), 's')}Z is far from all the rest of the log",
                orjson.dumps(record).decode(),
            )
            for index, record in zip(indices.tolist(), records, strict=True)
        ]


def _give_way() -> None:
    """Reading can use any core that is free, and learning only one. On Linux a thread has a priority of its own."""
    if sys.platform == "linux":
        os.nice(5)
