"""The files of a command line as events in time order, with what was read told to the user."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from streamhawkes.cli.options import without_none
from streamhawkes.cli.options.records import RecordOptions
from streamhawkes.cli.output.terminal import inert, note, progress
from streamhawkes.errors import InputError
from streamhawkes.events import Events, format_duration, parse_duration, time_zone
from streamhawkes.snapshot import to_json
from streamhawkes_connectors.appending import open_private
from streamhawkes_connectors.failures import Failures
from streamhawkes_connectors.files import Log, Rejection
from streamhawkes_connectors.files.finding import expand
from streamhawkes_connectors.files.parsing import Elsewhere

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


class OpenLog(Log):
    """A context manager that prints a log's mapping, and once it is read, its rejected records and its span.

    `horizon` is the user's, in seconds.
    """

    def __init__(
        self,
        files: Sequence[str],
        options: RecordOptions,
        horizon: float | None = None,
        elsewhere: Elsewhere | None = None,
    ) -> None:
        since, until = options.instant(options.since), options.instant(options.until)
        if since is not None and until is not None and since >= until:
            raise InputError(f"--since {options.since} is not before --until {options.until}")
        keep_apart(files, [options.rejected])
        reading: dict[str, Any] = without_none(encoding=options.encoding, since=since, until=until)
        super().__init__(files, options.fields(), on_reject=self._keep, elsewhere=elsewhere, **reading)
        self.title = ", ".join(Path(name).name for name in files[:3]) + ", …" * (len(files) > 3)
        self.failures = Failures()
        self._horizon = horizon
        self._file = options.rejected and self._cleanup.enter_context(open_private(options.rejected, "wb"))
        self._first_rejections: list[Rejection] = []
        self._is_told = False

    def __enter__(self) -> Self:
        super().__enter__()
        for layout in list(dict.fromkeys(str(reader.layout) for reader in self.readers))[:_SHOWN]:
            note(f"fields: {layout}")
        for reason in self.passed_over[:_SHOWN]:
            note(f"passed over: {reason}")
        if len(self.passed_over) > _SHOWN:
            note(f"passed over: {len(self.passed_over) - _SHOWN:,} more files that hold no events")
        return self

    def finish(self) -> Self:
        """Wait until the log is read, and so its figures are final."""
        if not self._is_told:
            with progress("reading") as advance:
                while not self.wait(0.1):
                    advance(self.share_read(), self.count)
            self._is_told = True
            self._tell()
        return self

    @cached_property
    def horizon(self) -> float:
        """The user's, or else one that suits the log, which must then be read first."""
        horizon, origin = self._horizon, ""
        if not horizon:
            step = self.finish().step()
            origin = f" ({'the step of the totals' if step else 'chosen to suit the log'}; see --horizon)"
            horizon = step or suited_horizon(self.usual_span(), self.count, self.resolution())
        note(f"horizon: {format_duration(horizon)}{origin}")
        return horizon

    def all(self) -> Events:
        return Events.concat(list(self.finish().batches()))

    def with_progress(self, batches: Iterator[Events], label: str | None) -> Iterator[Events]:
        done = 0
        with progress(label) as advance:
            for batch in batches:
                yield batch
                done += len(batch)
                advance(self.share_read() * done / max(self.count, 1), done)

    def _keep(self, rejection: Rejection) -> None:
        self.failures.count(rejection.reason)
        if len(self._first_rejections) < _SHOWN:
            self._first_rejections.append(rejection)
        if self._file:
            name, unit, place, reason, record = rejection
            self._file.write(to_json({"file": inert(name), unit: place, "reason": reason, "record": record}) + b"\n")

    def _tell(self) -> None:
        for rejection in self._first_rejections:
            note(f"rejected: {rejection}")
        if self.rejected > _SHOWN:
            where = f"all are in {self._file.name}" if self._file else "--rejected FILE lists them all"
            note(f"rejected: {self.rejected - _SHOWN:,} more; {where}")
        zone = time_zone(self.fields.timezone)
        first, last = (f"{datetime.fromtimestamp(time, zone):%Y-%m-%d %H:%M:%S}" for time in (self.first, self.last))
        note(f"times: {first} to {last} {zone.key} ({format_duration(self.last - self.first)})")
        counts = [f"{self.count:,} accepted"]
        counts += [f"{self.skipped:,} skipped (filtered out, or without item and text)"] * bool(self.skipped)
        counts += [f"{self.rejected:,} rejected"] * bool(self.rejected)
        note(f"records: {', '.join(counts)}")


def keep_apart(files: Sequence[str], outputs: Sequence[Path | None]) -> None:
    """Refuse to write over a file that is being read, or to write two things to one file."""
    paths = [path.resolve() for path in outputs if path and not path.is_char_device()]
    inputs = {Path(name).resolve() for given in files for name in expand(given)} if paths else set()
    for path in paths:
        if path in inputs or paths.count(path) > 1:
            raise InputError(f"{path} is already an input or an output of this command; choose another name")
