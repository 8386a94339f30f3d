"""Time zones, as options, values and the names of columns give them."""

import re
from datetime import datetime, timedelta, timezone, tzinfo
from functools import cache, lru_cache
from zoneinfo import ZoneInfo, available_timezones

import numpy as np
from numpy.typing import NDArray

from streamhawkes.errors import InputError

# Hours east of UTC, for abbreviations with one common meaning. CST, IST and BST each have several.
_HOURS = {"z": 0, "utc": 0, "gmt": 0, "wet": 0, "west": 1, "cet": 1, "cest": 2, "eet": 2, "eest": 3, "msk": 3}
_HOURS |= {"hkt": 8, "sgt": 8, "jst": 9, "kst": 9, "aest": 10, "aedt": 11, "nzst": 12, "nzdt": 13}
_HOURS |= {"est": -5, "edt": -4, "cdt": -5, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7, "日本時間": 9}
_OFFSET = re.compile(r"([a-z]{3,4} ?)?(?P<sign>[+-])(?P<hours>\d\d?):?(?P<minutes>[0-5]\d)?")


def time_zone(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (KeyError, OSError, ValueError):
        raise InputError(f"unknown time zone {name!r}; use a name such as UTC, Asia/Tokyo or Europe/Paris") from None


@lru_cache(maxsize=1024)
def written_zone(text: str, default: tzinfo) -> tzinfo | None:
    """The zone that follows a time, or None if that is not certain. A remark counts only where it stands alone.

    >>> [str(written_zone(text, time_zone("UTC"))) for text in ("+0530 (IST)", "(JST)", "[Asia/Tokyo]", "IST")]
    ['UTC+05:30', 'UTC+09:00', 'Asia/Tokyo', 'None']
    """
    name = re.sub(r"(?<=[\w)])( ?[(\[].*| [a-z]{3,4})$", "", text.lower()).strip("()[] ")
    if offset := _OFFSET.fullmatch(name):
        minutes = int(offset["hours"]) * 60 + int(offset["minutes"] or 0)
        return timezone(timedelta(minutes=int(f"{offset['sign']}{minutes}"))) if minutes < 24 * 60 else None
    if "/" in name:
        return ZoneInfo(_regions()[name]) if name in _regions() else None
    for season in (datetime(2025, month, 1, tzinfo=default) for month in (1, 7)):
        if name == str(season.tzname()).lower():
            return timezone(season.utcoffset() or timedelta())
    return timezone(timedelta(hours=_HOURS[name])) if name in _HOURS else None


def zone_in_name(name: str, default: tzinfo) -> tzinfo | None:
    """The zone that a column's name states. `Time (PST)` is taken to mean `default` all year, if that has a PST."""
    if not (stated := re.search(r"[(\[（]([^()]+)[)\]）]$|(?:[_ ]|(?<=[a-z]))((?i:utc|gmt|jst))$", name)):
        return None
    text = stated[1] or stated[2]
    own = {datetime(2025, month, 1, tzinfo=default).tzname() for month in (1, 7)} - {"UTC", "GMT"}
    return None if text.upper() in own else written_zone(text, default)


def from_local(micros: NDArray[np.float64], zone: tzinfo) -> NDArray[np.float64]:
    """Microseconds on a zone's wall clock, as microseconds in UTC. An hour that comes twice is taken as the first."""
    if (fixed := zone.utcoffset(None)) is not None:
        return micros - fixed.total_seconds() * 1e6 if fixed else micros
    # Clocks change on a quarter of an hour; the bounds are those of `datetime`.
    quarters, which = np.unique(np.nan_to_num(micros).clip(-6e16, 2e17) // 900e6, return_inverse=True)
    walls = (datetime(1970, 1, 1) + timedelta(minutes=15 * quarter) for quarter in quarters)
    offsets: NDArray[np.float64] = np.array([(zone.utcoffset(wall) or timedelta()).total_seconds() for wall in walls])
    return micros - offsets.take(which) * 1e6


@cache
def _regions() -> dict[str, str]:
    return {name.lower(): name for name in available_timezones()}
