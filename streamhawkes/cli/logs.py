"""The files of a command line as events in time order, with what was read told to the user."""

import math
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from datetime import datetime
from pathlib import Path
from typing import IO

import orjson

from streamhawkes.cli.options.records import FieldOptions, FileOptions
from streamhawkes.cli.output.terminal import inert, note, progress
from streamhawkes.errors import InputError
from streamhawkes.events import Events, format_duration, parse_duration, parse_time, time_zone
from streamhawkes_connectors.appending import open_private
from streamhawkes_connectors.failures import Failures
from streamhawkes_connectors.files import Log, Rejection
from streamhawkes_connectors.files.elsewhere import Elsewhere
from streamhawkes_connectors.files.finding import expand

_ROUND_HORIZONS = [parse_duration(text) for text in ("1s", "10s", "1m", "5m", "15m", "1h", "6h", "1d", "7d", "30d")]
_SHOWN = 5  # rejected records and mappings


def suited_horizon(span: float, events: int, resolution: float) -> float:
    """The shortest round horizon that is a 200th of the span or a day, holds 20 events, and is no finer than the times.

    >>> suited_horizon(7 * 86400, 1_000_000, 0.001), suited_horizon(7 * 86400, 1_000_000, 86400)
    (3600.0, 86400.0)
    """
    if span == 0:
        return 3600.0
    least = max(min(span / 200, 86400), min(20 * span / events, span / 10), resolution - 1e-3)
    return next((horizon for horizon in _ROUND_HORIZONS if horizon >= least), _ROUND_HORIZONS[-1])


class _Rejections:
    """Keeps the first few to show, and writes them all to a file if there is one."""

    def __init__(self, file: IO[bytes] | None) -> None:
        self.failures = Failures()
        self._file = file
        self._count = 0
        self._first: list[Rejection] = []

    def add(self, rejection: Rejection) -> None:
        self.failures.count(rejection.reason)
        self._count += 1
        if self._count <= _SHOWN:
            self._first.append(rejection)
        if self._file:
            name, unit, place, reason, record = rejection
            row = {"file": inert(name), unit: place, "reason": reason, "record": record}
            self._file.write(orjson.dumps(row, option=orjson.OPT_APPEND_NEWLINE))

    def tell(self) -> None:
        for rejection in self._first:
            note(f"rejected: {rejection}")
        if self._count > _SHOWN:
            where = f"all are in {self._file.name}" if self._file else "--rejected FILE lists them all"
            note(f"rejected: {self._count - _SHOWN:,} more; {where}")


class OpenLog:
    """A log that is being read. Asking for one of its figures waits for the reading to end."""

    def __init__(self, log: Log, horizon: float | None, rejections: _Rejections, has_horizon: bool) -> None:
        self.fields = log.fields
        self.failures = rejections.failures
        self.has_weights = any("weight" in reader.layout.roles or reader.layout.series for reader in log.readers)
        self._log = log
        self._rejections = rejections
        self._horizon = horizon or 0.0
        self._has_horizon = has_horizon
        self._is_told = False

    @property
    def horizon(self) -> float:
        """In seconds: the user's, or else one that suits the log."""
        if not self._horizon:
            self._finished()
        return self._horizon

    @property
    def first(self) -> float:
        return self._finished().first

    @property
    def last(self) -> float:
        return self._finished().last

    @property
    def count(self) -> int:
        return self._finished().count

    @property
    def as_written(self) -> bool:
        """Whether what `early_batches` gave stands."""
        return self._finished().as_written

    def batches(self, label: str | None = None) -> Iterator[Events]:
        """The events by time, under a progress bar if there is a label. The last batch holds only counts."""
        return self._with_progress(self._finished().batches(), label)

    def early_batches(self, label: str | None = None) -> Iterator[Events]:
        """The events as they are read, for as long as they prove to be in order: see `as_written`."""
        return self._with_progress(self._log.early_batches(), label)

    def all(self) -> Events:
        return Events.concat(list(self.batches()))

    def _with_progress(self, batches: Iterator[Events], label: str | None) -> Iterator[Events]:
        done = 0
        with progress(label) as advance:
            for batch in batches:
                yield batch
                done += len(batch)
                advance(self._log.share_read() * done / max(self._log.count, 1), done)

    def _finished(self) -> Log:
        if not self._is_told:
            with progress("reading") as advance:
                while not self._log.wait(0.1):
                    advance(self._log.share_read(), self._log.count)
            self._is_told = True
            self._tell(self._log)
        return self._log

    def _tell(self, log: Log) -> None:
        self._rejections.tell()
        zone = time_zone(self.fields.timezone)
        first, last = (f"{datetime.fromtimestamp(time, zone):%Y-%m-%d %H:%M:%S}" for time in (log.first, log.last))
        note(f"times: {first} to {last} {zone.key} ({format_duration(log.last - log.first)})")
        counts = [f"{log.count:,} accepted"]
        counts += [f"{log.skipped:,} skipped (filtered out, or without item and text)"] * bool(log.skipped)
        counts += [f"{log.rejected:,} rejected"] * bool(log.rejected)
        note(f"records: {', '.join(counts)}")
        if self._has_horizon:
            self._settle_horizon(log)

    def _settle_horizon(self, log: Log) -> None:
        origin = ""
        if not self._horizon:
            step = log.step()
            origin = f" ({'the step of the totals' if step else 'chosen to suit the log'}; see --horizon)"
            self._horizon = step or suited_horizon(log.usual_span(), log.count, log.resolution())
        note(f"horizon: {format_duration(self._horizon)}{origin}")


@contextmanager
def open_log(
    files: Sequence[str],
    fields: FieldOptions,
    reading: FileOptions,
    horizon: float | None = None,
    *,
    has_horizon: bool = True,
    elsewhere: Elsewhere | None = None,
) -> Iterator[OpenLog]:
    """Start to read a log, and print its mapping, its rejected records, its span and any horizon."""
    mapping = fields.fields()
    since = parse_time(reading.since, mapping.timezone) if reading.since else -math.inf
    until = parse_time(reading.until, mapping.timezone) if reading.until else math.inf
    if since >= until:
        raise InputError(f"--since {reading.since} is not before --until {reading.until}")
    keep_apart(files, [reading.rejected])
    with ExitStack() as stack:
        file = stack.enter_context(open_private(reading.rejected, "wb")) if reading.rejected else None
        rejections = _Rejections(file)
        log = Log(
            files,
            mapping,
            encoding=reading.encoding,
            since=since,
            until=until,
            on_reject=rejections.add,
            elsewhere=elsewhere,
        )
        stack.enter_context(log)
        for layout in list(dict.fromkeys(str(reader.layout) for reader in log.readers))[:_SHOWN]:
            note(f"fields: {layout}")
        for reason in log.passed_over[:_SHOWN]:
            note(f"passed over: {reason}")
        if len(log.passed_over) > _SHOWN:
            note(f"passed over: {len(log.passed_over) - _SHOWN:,} more files that hold no events")
        yield OpenLog(log, horizon, rejections, has_horizon)


def keep_apart(files: Sequence[str], outputs: Sequence[Path | None]) -> None:
    """Refuse to write over a file that is being read, or to write two things to one file."""
    paths = [path.resolve() for path in outputs if path and not path.is_char_device()]
    inputs = {Path(name).resolve() for given in files for name in expand(given)} if paths else set()
    for path in paths:
        if path in inputs or paths.count(path) > 1:
            raise InputError(f"{path} is already an input or an output of this command; choose another name")
