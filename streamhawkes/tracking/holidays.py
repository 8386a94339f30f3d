"""A country's public holidays, from the `holidays` package, which is imported only once a stream needs it."""

from datetime import date
from functools import cache
from importlib.resources import files
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from streamhawkes._numba.compiling import Ints
from streamhawkes.errors import InputError

if TYPE_CHECKING:
    from holidays import HolidayBase

NONE = "none"  # in place of a country
_EPOCH = date(1970, 1, 1)


class NearestHoliday(NamedTuple):
    """For each of some days. Names are numbered."""

    offset: Ints  # days since the holiday; negative before it
    name: Ints  # that it shares with the day on which it is observed
    full_name: Ints


def checked_country(country: object) -> str:
    """A country such as `US`, one with its subdivision such as `DE-BY`, or `none`."""
    if str(country).lower() == NONE:
        return NONE
    if _calendar(str(country)) is None:
        raise InputError(
            f"no holidays are known for {country!r}; give a country's ISO code such as US, "
            f"one with its subdivision such as DE-BY, or {NONE}"
        )
    return str(country)


@cache
def country_of(zone: str) -> str:
    """By the time zone database.

    >>> country_of("Europe/Berlin"), country_of("US/Eastern"), country_of("UTC")
    ('DE', 'US', 'none')
    """
    countries = {row[2]: row[0] for row in _rows("zone.tab") if not row[0].startswith("#")}
    links = {row[2]: row[1] for row in _rows("tzdata.zi") if row[0] == "L"}
    return countries.get(zone) or countries.get(links.get(zone, ""), NONE)


def nearest_holiday(country: str, days: Ints) -> NearestHoliday:
    """`days` count from 1970, and rise. Without holidays, each is a year from the nearest."""
    first, last = (days[[0, -1]] + [-7, 7]).astype("datetime64[D]").astype("datetime64[Y]").astype(int) + 1970
    named = sorted(each for year in range(first, last + 1) for each in _holidays_in(country, year))
    if not named:
        return NearestHoliday(*np.full((3, len(days)), 365))
    dates = np.array([day for day, _ in named])
    full_names = np.array([name for _, name in named])
    names = np.strings.partition(full_names, " (")[0]
    nearest = np.searchsorted((dates[:-1] + dates[1:]) / 2, days)
    numbers = (np.unique(each, return_inverse=True)[1][nearest] for each in (names, full_names))
    return NearestHoliday(days - dates[nearest], *numbers)


@cache
def _holidays_in(country: str, year: int) -> list[tuple[int, str]]:
    """Each one's day since 1970, and its name; of two on one day, the first."""
    calendar = None if country == NONE else _calendar(country, year)
    return [((day - _EPOCH).days, calendar.get_list(day)[0]) for day in list(calendar)] if calendar else []


def _calendar(country: str, year: int | None = None) -> "HolidayBase | None":
    import holidays

    code, _, subdivision = country.partition("-")
    subdivision = subdivision.upper() if len(subdivision) <= 3 else subdivision  # a code, or else a name
    try:
        return holidays.country_holidays(code.upper(), subdivision or None, year, language="en_US")
    except NotImplementedError:
        return None


def _rows(name: str) -> list[list[str]]:
    return [line.split() for line in files("tzdata.zoneinfo").joinpath(name).read_text("utf-8").splitlines()]
