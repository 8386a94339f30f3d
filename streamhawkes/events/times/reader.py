"""A column of times as epoch seconds, with nothing guessed that could be read two ways."""

from copy import copy
from datetime import date, timedelta, timezone, tzinfo
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streamhawkes.errors import InputError
from streamhawkes.events.columns.values import Mask, Values, as_numbers, as_strings, is_numeric, matches, typed
from streamhawkes.events.times.dates import Numbers, Order, read_dates, read_timestamps
from streamhawkes.events.times.patterns import check_pattern, read_pattern
from streamhawkes.events.times.zones import from_local, time_zone, zone_in_name

_TICKS = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}  # in a second
_ORDERS: tuple[Order, ...] = ("day-first", "month-first")
_FORMATS = ("epoch", *_TICKS, "excel", *_ORDERS)
_PACKED = {8: "%Y%m%d", 10: "%Y%m%d%H", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}
_PACKED_DATE = r"^(19[7-9]|20\d)\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])(([01]\d|2[0-3])([0-5]\d){0,2})?$"
_DAY_AND_MONTH = r"^\D*\d\d?[-/.]\d\d?[-/.]\d\d"
_SPREADSHEET_DAYS = (32874, 73051)  # 1990 to 2100
_SPREADSHEET_EPOCH = 25569  # the day number of 1970-01-01
_EARLIEST, _LATEST = -3e10, 1e11  # about the years 1000 and 5000
_NO_REAL_ZONE = timezone(timedelta(minutes=1))


def parse_time(value: float | str | date, timezone: str = "UTC") -> float:
    """One epoch number, datetime or string as epoch seconds. `timezone` is for a value that has none.

    >>> parse_time("2025-01-12 09:00", "Asia/Tokyo"), parse_time(1736640000000)
    (1736640000.0, 1736640000.0)
    """
    reader = TimeReader(None, timezone, numbers_are_epochs=True)
    column = time_column([value])
    reader.study(column)
    seconds = float(reader.read(column)[0])
    if np.isnan(seconds):
        raise InputError(f"cannot read {value!r} as one certain time; write it like 2025-01-31 or 2025-01-31T09:30Z")
    return seconds


def time_column(values: Values) -> pa.Array:
    """Times as an array of numbers, timestamps or strings."""
    values = typed(values)
    if is_numeric(values) or (isinstance(values, pa.Array) and pa.types.is_timestamp(values.type)):
        return values
    if isinstance(values, pa.Array) and pa.types.is_date(values.type):
        return values.cast(pa.timestamp("ms"))
    strings, unusable = as_strings(values)
    return strings if unusable is None else pc.if_else(unusable, "{…}", strings)


class TimeReader:
    """Reads one source's times. What a single value leaves open, `study` settles from the values around it."""

    def __init__(self, time_format: str | None, timezone: str, *, numbers_are_epochs: bool = False) -> None:
        if time_format is not None and time_format not in _FORMATS:
            check_pattern(time_format, others=_FORMATS)
        self._format = time_format
        self._zone: tzinfo = time_zone(timezone)
        self._is_zone_stated = False
        self._order = next((order for order in _ORDERS if order == time_format), None)
        self._numbers_are_epochs = numbers_are_epochs
        self._has_epochs = time_format is not None and self._order is None
        self.doubt: str | None = None  # why the values studied so far cannot be read

    def for_column(self, name: tuple[str, ...]) -> Self:
        """The reader for a column whose name may state its zone, as `Time (JST)` and `created_utc` do."""
        if not name or not (zone := zone_in_name(name[-1], self._zone)):
            return self
        reader = copy(self)
        reader._zone = zone
        reader._is_zone_stated = True
        return reader

    def lacks_zone(self, column: pa.Array) -> Mask:
        """Which values `--timezone` has a say in."""
        elsewhere = copy(self)
        if not self._is_zone_stated:
            elsewhere._zone = _NO_REAL_ZONE
        return np.abs(elsewhere.read(column) - self.read(column)) > 0

    def study(self, column: pa.Array) -> None:
        """Look for a value that shows whether days come first, and whether numbers count from 1970."""
        if pa.types.is_timestamp(column.type) or (is_numeric(column) and self._numbers_are_epochs):
            self._has_epochs |= is_numeric(column)
            return
        if not self._has_epochs:
            self._study_numbers(as_numbers(column))
        if self._format is None and self._order is None and not is_numeric(column):
            self._study_order(column.filter(matches(column, _DAY_AND_MONTH)))

    def _study_numbers(self, numbers: Numbers) -> None:
        numbers = numbers[np.isfinite(numbers)]
        if not len(numbers):
            return
        packed, serial = _could_be_dates(numbers)
        example = np.format_float_positional(numbers[np.argmax(packed | serial)], trim="-")
        if np.mean(packed | serial) < 0.9:  # a few damaged values, such as 0, prove nothing
            self._has_epochs = True
            self.doubt = None
        elif packed.any():
            self.doubt = _doubt(example, "a packed date or an epoch time", repr(_PACKED.get(len(example))), "epoch")
        else:
            self.doubt = _doubt(example, "a spreadsheet's day number or an epoch time", "excel", "epoch")

    def _study_order(self, dates: pa.Array) -> None:
        if not len(dates):
            return
        by_day, by_month = (np.isfinite(read_dates(dates, self._zone, order)) for order in _ORDERS)
        only_day, only_month = np.count_nonzero(by_day & ~by_month), np.count_nonzero(by_month & ~by_day)
        if only_day != only_month:
            self._order = _ORDERS[int(only_month > only_day)]
            self.doubt = None
        elif (either := by_day | by_month).any():
            self.doubt = _doubt(dates[int(np.argmax(either))].as_py(), "day first or month first", *_ORDERS)

    def read(self, column: pa.Array) -> Numbers:
        """Epoch seconds, with NaN for a value that is missing, damaged or still in doubt."""
        if pa.types.is_timestamp(column.type):
            seconds = read_timestamps(column, self._zone)
        elif self._format and "%" in self._format:
            seconds = read_pattern(as_strings(column).array, self._format, self._zone)
        else:
            seconds = self._read_numbers(as_numbers(column))
            if not is_numeric(column) and (rest := np.isnan(seconds)).any():
                seconds[rest] = read_dates(column.filter(rest), self._zone, self._order)
        seconds[(seconds < _EARLIEST) | (seconds > _LATEST)] = np.nan
        return seconds

    def _read_numbers(self, numbers: Numbers) -> Numbers:
        if self._format == "excel":  # rounded to the millisecond, which is all that a day number holds
            days = numbers.clip(-1e9, 1e9) - _SPREADSHEET_EPOCH
            return from_local(np.round(days * 86400e3) * 1e3, self._zone) / 1e6
        if self._format in _TICKS:
            return numbers / _TICKS[self._format]
        if self.doubt and not self._has_epochs:
            return np.full(len(numbers), np.nan)
        # Each number shows its unit by its size, whatever its neighbours: 1e11 is 1973 in ms, and 5138 in seconds.
        sizes = np.abs(numbers)
        if (sizes >= 1e11).any():
            numbers /= np.array([*_TICKS.values()])[np.searchsorted([1e11, 1e14, 1e17], sizes, side="right")]
        return numbers


def _could_be_dates(numbers: Numbers) -> tuple[Mask, Mask]:
    """Which numbers could be dates packed like 20250131, and which a spreadsheet's count of days."""
    whole = pa.array(numbers.clip(0, 1e15).astype(np.int64)).cast(pa.string())
    packed = matches(whole, _PACKED_DATE) & (np.floor(numbers) == numbers)
    return packed, (numbers >= _SPREADSHEET_DAYS[0]) & (numbers < _SPREADSHEET_DAYS[1])


def _doubt(example: str, readings: str, one: str, other: str) -> str:
    return f"the time {example!r} could be {readings}; say which with --time-format {one} or --time-format {other}"
