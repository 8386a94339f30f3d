"""Values as a reader wants them."""

from typing import Any

from streamhawkes.events import format_duration

_LISTED = 5  # entries of a list
_LONGEST = 70  # characters of a text


def figure(value: float | None) -> str:
    """Three significant digits, or all that come before the point.

    >>> [figure(value) for value in (None, 7, 0.70312, 12345.6, 0.0000123)]
    ['-', '7', '0.703', '12,346', '1.23e-05']
    """
    if value is None:
        return "-"
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def cell(column: str, value: Any) -> str:
    """A value of any of the models' tables.

    >>> cell("half_life_seconds", 90.0), cell("members", list("abcdefg"))
    ('1m30s', 'a, b, c, d, e')
    """
    if isinstance(value, list):
        return ", ".join(cell(column, entry) for entry in value[:_LISTED])
    if isinstance(value, str):
        return value if len(value) <= _LONGEST else value[: _LONGEST - 3] + "..."
    return format_duration(value) if value is not None and column.endswith("_seconds") else figure(value)
