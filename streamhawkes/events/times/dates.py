"""The usual spellings of dates, times of day and zones, read a column at a time."""

from datetime import tzinfo
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from streamhawkes.events.columns.values import as_numbers, to_numpy
from streamhawkes.events.times.zones import from_local, written_zone

Order = Literal["day-first", "month-first"]
Numbers = NDArray[np.float64]

_DAY_NAME = r"(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?"
_WEEKDAY = f"(?:{_DAY_NAME},? )?"
_BRACKETED_WEEKDAY = rf"(?: ?\((?:{_DAY_NAME}|[^z])\))?"  # (Mon) or (月)
_MONTH = r"(?P<month>[a-z]{3,9})\.?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_CLOCK = (
    r"(?:(?:t|_|:|,? |,? at )(?P<hour>\d\d?)(?:時|[:時](?P<minute>\d\d?)分?"
    r"(?::?(?P<second>\d\d)秒?(?:[.,](?P<fraction>\d{1,6})\d*)?)?)? ?(?P<half>[ap]\.?m\.?)?)?"
)
_ZONE = rf"{_BRACKETED_WEEKDAY} ?(?P<zone>[a-z(\[+-].*?)?"
_DATES = (
    rf"(?P<year>\d{{4}})[-/.年] ?(?P<month>\d\d?)[-/.月] ?(?P<day>\d\d?)日?{_BRACKETED_WEEKDAY}",
    r"(?P<first>\d\d?)[-/.](?P<other>\d\d?)[-/.](?P<year>\d{4}|\d\d\b)",
    rf"{_DAY}\.?[-/ ]{_MONTH}[-/, ] ?(?P<year>\d{{4}}|\d\d\b)",
    rf"{_MONTH} {_DAY},? (?P<year>\d{{4}})",
)
_SPELLINGS = (
    *(f"^{_WEEKDAY}{date}{_CLOCK}{_ZONE}$" for date in _DATES),
    rf"^{_WEEKDAY}{_MONTH} {_DAY}{_CLOCK}{_ZONE} (?P<year>\d{{4}})$",  # Twitter's, and that of `date`
    r"^(?P<year>\d{4})(?P<month>\d\d)(?P<day>\d\d)t(?P<hour>\d\d):?(?P<minute>\d\d)"
    rf"(?::?(?P<second>\d\d)(?:[.,](?P<fraction>\d{{1,6}})\d*)?)?{_ZONE}$",
    r"^(?P<year>\d{4})[-/年m](?P<month>\d\d?)月?$",  # a month stands for its first day
    rf"^{_MONTH}[-, ] ?(?P<year>\d{{4}})$",
)
_UNWRITTEN = {"day": "1", "hour": "", "minute": "", "second": "", "fraction": "", "half": "", "zone": ""}

_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTHS = {
    spelling: number
    for number, name in enumerate(_MONTH_NAMES.split(), 1)
    for spelling in (name, name[:3], name[:4], str(number), f"{number:02}")
}


def read_dates(texts: pa.Array, zone: tzinfo, order: Order | None) -> Numbers:
    """Epoch seconds, or NaN. Without an `order`, so are all dates such as 01/02/2025."""
    for kind in (pa.timestamp("ns", "UTC"), pa.timestamp("ns")):
        try:
            texts[:8].cast(kind)  # a cast that fails is slow to say so
            return read_timestamps(texts.cast(kind), zone)  # ISO 8601 throughout: many times faster
        except pa.ArrowInvalid:
            continue
    coded = texts.dictionary_encode(null_encoding="encode")
    return _read_spellings(coded.dictionary, zone, order).take(to_numpy(coded.indices))


def read_timestamps(stamps: pa.Array, zone: tzinfo) -> Numbers:
    """Arrow timestamps as epoch seconds, to the microsecond."""
    ticks = to_numpy(stamps.view(pa.int64()).fill_null(0))
    unit = stamps.type.unit
    micros = ticks // 1000 * 1.0 if unit == "ns" else ticks * {"s": 1e6, "ms": 1e3, "us": 1.0}[unit]
    micros[to_numpy(stamps.is_null())] = np.nan
    return (micros if stamps.type.tz else from_local(micros, zone)) / 1e6


def _read_spellings(texts: pa.Array, zone: tzinfo, order: Order | None) -> Numbers:
    texts = pc.utf8_lower(pc.utf8_normalize(texts, "NFKC"))
    texts = pc.utf8_trim_whitespace(pc.replace_substring_regex(texts, r"\s\s+|([日)])(\d)", r"\1 \2"))
    seconds = np.full(len(texts), np.nan)
    waiting = np.arange(len(texts))
    for spelling in _SPELLINGS:
        found = pc.extract_regex(texts.take(waiting), spelling)
        matched = to_numpy(found.is_valid())
        if matched.any():
            parts = {name: pa.repeat(value, int(matched.sum())) for name, value in _UNWRITTEN.items()}
            parts |= zip(found.type.names, found.drop_null().flatten(), strict=True)
            seconds[waiting[matched]] = _to_utc(_day(parts, order) * 86400e6 + _clock(parts), parts, zone) / 1e6
        waiting = waiting[~matched]
    return seconds


def _day(parts: dict[str, pa.Array], order: Order | None) -> Numbers:
    """Days since 1970, or NaN for a day that the calendar lacks."""
    if "first" in parts:
        if order is None:
            return np.full(len(parts["year"]), np.nan)
        names = ("day", "month") if order == "day-first" else ("month", "day")
        parts = parts | dict(zip(names, (parts["first"], parts["other"]), strict=True))
    year, month, day = _number(parts, "year"), _look_up(parts["month"], _MONTHS), _number(parts, "day")
    year += (to_numpy(pc.binary_length(parts["year"])) == 2) * np.where(year < 69, 2000, 1900)  # as POSIX has it
    months = np.nan_to_num((year - 1970) * 12 + month - 1).astype(np.int64).astype("M8[M]")
    first, following = (start.astype("M8[D]").astype(np.int64) for start in (months, months + np.timedelta64(1, "M")))
    return np.where((month >= 1) & (day >= 1) & (day <= following - first), first + day - 1, np.nan)


def _clock(parts: dict[str, pa.Array]) -> Numbers:
    """Microseconds since midnight, or NaN."""
    hour, minute, second = (_number(parts, name) for name in ("hour", "minute", "second"))
    added = _look_up(pc.utf8_slice_codeunits(parts["half"], 0, 1), {"a": 0, "p": 12})
    hour = np.where(np.isnan(added) | (hour > 12), hour, hour % 12 + added)
    fraction = as_numbers(pc.utf8_rpad(parts["fraction"], 6, "0"))
    seconds = hour * 3600 + minute * 60 + second
    return np.where((seconds <= 86400) & (minute < 60) & (second <= 60), seconds * 1e6 + fraction, np.nan)


def _to_utc(micros: Numbers, parts: dict[str, pa.Array], zone: tzinfo) -> Numbers:
    """NaN for a time whose zone is not known for certain."""
    coded = parts["zone"].dictionary_encode()
    result = np.full(len(micros), np.nan)
    codes = to_numpy(coded.indices)
    for code, text in enumerate(coded.dictionary.to_pylist()):
        if found := written_zone(text, zone) if text else zone:
            result[codes == code] = from_local(micros[codes == code], found)
    # The end of 2025-01-13-10 is more likely an hour than an offset.
    is_doubtful = pc.and_(pc.equal(parts["hour"], ""), pc.match_substring_regex(parts["zone"], "^[+-]"))
    return np.where(to_numpy(is_doubtful), np.nan, result)


def _number(parts: dict[str, pa.Array], name: str) -> Numbers:
    return as_numbers(pc.utf8_lpad(parts[name], 1, "0"))


def _look_up(names: pa.Array, table: dict[str, float] | dict[str, int]) -> Numbers:
    positions = pc.index_in(names, pa.array(list(table))).fill_null(len(table))
    return np.array([*table.values(), np.nan]).take(to_numpy(positions))
