"""Rows as lists give them: with the columns that were asked for, and with estimates rounded."""

import math
from typing import Any

from streamhawkes.service.runtime.blocklist import Row

_DIGITS = 4  # significant ones


def trimmed(row: Row, columns: list[str]) -> Any:
    return rounded({name: value for name, value in row.items() if not columns or name == "key" or name in columns})


def rounded(value: Any) -> Any:
    """Estimates lose the digits that mean nothing, but none before the point, so a mean stays inside its interval.

    >>> rounded({"users": 10.066666666666606, "history": [123456.7, 0.0], "seconds": 112.525})
    {'users': 10.07, 'history': [123457.0, 0.0], 'seconds': 112.525}
    """
    if isinstance(value, float) and value and math.isfinite(value):
        return round(value, max(_DIGITS - 1 - math.floor(math.log10(abs(value))), 0))
    if isinstance(value, list):
        return [rounded(each) for each in value]
    if isinstance(value, dict):
        return {name: each if name.endswith("seconds") else rounded(each) for name, each in value.items()}
    return value
