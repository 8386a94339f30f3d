"""Lengths of time as people type them."""

import math
import re
from datetime import timedelta

from streamhawkes.errors import InputError

HOUR = 3600.0
DAY = 24 * HOUR
MONTH = 2_629_746.0  # the mean of the Gregorian calendar: 30.436875 days

_UNITS = {
    MONTH: ("mo", "month", "months"),
    604800.0: ("w", "week", "weeks"),
    86400.0: ("d", "day", "days"),
    3600.0: ("h", "hr", "hrs", "hour", "hours"),
    60.0: ("m", "min", "mins", "minute", "minutes"),
    1.0: ("s", "sec", "secs", "second", "seconds"),
    0.001: ("ms",),
}
_SECONDS = {name: seconds for seconds, names in _UNITS.items() for name in names}
_PART = r"(\d+(?:\.\d+)?|\.\d+) *([a-z]+) *"


def parse_duration(value: float | str | timedelta) -> float:
    """A positive length of time, in seconds.

    >>> parse_duration("1h30m"), parse_duration(90), parse_duration(timedelta(days=1))
    (5400.0, 90.0, 86400.0)
    """
    try:
        seconds = value.total_seconds() if isinstance(value, timedelta) else _read(str(value).strip().lower())
    except (KeyError, ValueError):
        seconds = math.nan
    if not 0 < seconds < math.inf:
        raise InputError(f"{value!r} is not a positive length of time; write it like 90s, 15m, 1h30m, 1d or 2w")
    return seconds


def _read(text: str) -> float:
    if not re.fullmatch(f"(?:{_PART})+", text):
        return float(text)
    return sum(float(amount) * _SECONDS[unit] for amount, unit in re.findall(_PART, text))


def format_duration(seconds: float) -> str:
    """A length of time in its two largest units.

    >>> format_duration(5400), format_duration(86400 * 7), format_duration(0.25)
    ('1h30m', '7d', '0.25s')
    """
    if seconds and seconds % MONTH == 0:
        return f"{seconds // MONTH:.0f}mo"
    for large, small in ((86400, 3600), (3600, 60), (60, 1)):
        if seconds >= large:
            whole, rest = divmod(round(seconds / small), large // small)
            return f"{whole}{_UNITS[large][0]}" + (f"{rest}{_UNITS[small][0]}" if rest else "")
    return f"{seconds:.3g}s"
