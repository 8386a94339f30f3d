"""A log as sorted runs of events, held in memory up to a bound and on disk past it, and their merge."""

import mmap
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import IO

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from streamhawkes.events import Events
from streamhawkes_connectors.files.chunks import FileReader

MEMORY_BYTES = 512 << 20
SLAB_BYTES = 32 << 20  # about this much is sorted at a time
_STEP = 128  # a run's samples are the times of every so-manyth event
_WIDEST = 100  # of the gaps at either end, only so many are tried
_INSTANT = 86400.0  # a rest that is all at one time counts as lasting this long, in seconds

Times = NDArray[np.float64]


@dataclass(frozen=True)
class Run:
    """The events of one chunk, by time. An event's place in its file is `place` plus its `row`, or else its index."""

    reader: FileReader
    place: int
    count: int
    size: int  # in bytes
    samples: Times  # these end with the last time
    stored: pa.RecordBatch | int  # or where it starts in the file of spilled runs

    @property
    def first(self) -> float:
        return float(self.samples[0])

    @property
    def last(self) -> float:
        return float(self.samples[-1])


class Runs:
    """One thread may add runs while another loads those that are there."""

    def __init__(self, spill: IO[bytes]) -> None:
        self.all: list[Run] = []
        self._spill = spill
        self._size = 0
        self.forgotten = 0  # bytes

    def add(self, events: Events, reader: FileReader, place: int) -> None:
        stored = batch = events.to_arrow()
        self._size += (size := batch.get_total_buffer_size())
        if self._size - self.forgotten > MEMORY_BYTES:
            stored = self._spill.tell()
            with pa.ipc.new_stream(self._spill, batch.schema) as writer:
                writer.write_batch(batch)
            self._spill.flush()
        samples = np.append(events.time[::_STEP], events.time[-1])
        self.all.append(Run(reader, place, len(events), size, samples, stored))

    def forget(self, number: int) -> None:
        """Keep only the times of a run that is in memory."""
        if not isinstance((run := self.all[number]).stored, int):
            self.all[number] = replace(run, stored=run.stored.select(["time"]))
            self.forgotten += run.size - 8 * run.count

    def load(self, run: Run) -> pa.RecordBatch:
        """A spilled run is mapped, not read: only the pages that are touched count, and only while it is held."""
        if not isinstance(run.stored, int):
            return run.stored
        mapped = mmap.mmap(self._spill.fileno(), 0, access=mmap.ACCESS_READ)
        return pa.ipc.open_stream(pa.py_buffer(mapped).slice(run.stored)).read_next_batch()

    def times(self, run: Run) -> Times:
        return np.asarray(self.load(run)["time"])

    def between(self, run: Run, first: float, last: float) -> Events:
        """The run's events from `first` to `last`, both included."""
        batch = self.load(run)
        times = np.asarray(batch["time"])
        start, stop = int(times.searchsorted(first)), int(times.searchsorted(last, "right"))
        part = batch.select([name for name in batch.schema.names if name != "row"]).slice(start, stop - start)
        # A map holds a file descriptor, and a slab may draw on thousands of runs.
        return Events.from_arrow(part.take(np.arange(len(part))) if isinstance(run.stored, int) else part)

    def merged(self, first: float, last: float) -> Iterator[Events]:
        """The events from `first` to `last` by time. Those at one time come in the order in which they were added."""
        for start, stop in self._slabs(first, last):
            runs = [run for run in self.all if run.first <= stop and run.last >= start]
            parts = (self.between(run, start, stop) for run in runs)
            if start == stop or all(one.last <= other.first for one, other in pairwise(runs)):
                yield from filter(len, parts)
            elif len(slab := Events.concat(list(parts))):
                yield slab.sorted()

    def _slabs(self, first: float, last: float) -> Iterator[tuple[float, float]]:
        """Spans of time that each hold a slab's worth. A time that more events share is a span of its own."""
        events_a_slab = SLAB_BYTES * sum(run.count for run in self.all) // self._size
        stride = max(events_a_slab // _STEP, 1)
        cuts, repeats = np.unique(self._samples()[stride::stride], return_counts=True)
        for cut, is_crowded in zip(cuts.tolist(), repeats > 1, strict=True):
            if first <= cut <= last:
                yield from [(first, np.nextafter(cut, -np.inf)), (cut, cut)] if is_crowded else [(first, cut)]
                first = np.nextafter(cut, np.inf)
        yield first, last

    def _samples(self) -> Times:
        return np.sort(np.concatenate([run.samples for run in self.all]))

    def without_strays(self, most: int) -> tuple[float, float, int]:
        """The first and the last time that remain, and the number of strays, which is at most `most`."""
        samples, count = self._samples(), most + 1
        reach = count // _STEP + 2 * len(self.all) + 1  # all but two of a run's samples stand for `_STEP` events
        low, high = (samples[reach], samples[-1 - reach]) if reach < len(samples) else (np.inf, -np.inf)
        early = [times[times <= low][:count] for times in (self.times(run) for run in self.all if run.first <= low)]
        late = [times[times >= high][-count:] for times in (self.times(run) for run in self.all if run.last >= high)]
        earliest, latest = np.sort(np.concatenate(early))[:count], np.sort(np.concatenate(late))[::-1][:count]
        before, after = count_strays(earliest, latest)
        return float(earliest[before]), float(latest[after]), before + after

    def resolution(self) -> float:
        """The shortest time between two events that are not at once, or 0 if all are."""
        gaps = (np.diff(times) for times in map(self.times, self.all))
        shortest = [gap[gap > 0].min(initial=np.inf) for gap in gaps]
        return float(np.nan_to_num(np.diff(np.unique(self._samples())).min(initial=min(shortest)), posinf=0))


def count_strays(earliest: Times, latest: Times) -> tuple[int, int]:
    """The most rows at each end that are further from the rest than the rest's whole span.

    Both arrays run from the outside in, and have one more time than there may be strays.
    """
    early_gap, late_gap = np.append(np.inf, np.diff(earliest)), np.append(np.inf, -np.diff(latest))
    early, late = np.meshgrid(_widest(early_gap), _widest(late_gap))
    span = latest[late] - earliest[early]
    is_apart = np.minimum(early_gap[early], late_gap[late]) > np.where(span > 0, span, _INSTANT)
    best = np.argmax(np.where(is_apart & (early + late < len(earliest)), early + late, -1))
    return int(early.flat[best]), int(late.flat[best])


def _widest(gaps: Times) -> NDArray[np.intp]:
    return np.argpartition(-gaps, min(_WIDEST, len(gaps)) - 1)[:_WIDEST]
