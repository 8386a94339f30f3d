"""Texts and numbers as they fit in a table's cell."""

from collections.abc import Sequence

from rich.cells import cell_len, set_cell_size
from rich.console import Console

_BARS = "▁▂▃▄▅▆▇█"


def shortened(text: str, width: int, console: Console) -> str:
    return text if cell_len(text) <= width else set_cell_size(text, width - 1).rstrip() + printable("…", console)


def printable(text: str, console: Console) -> str:
    """A pipe on Windows, or an old locale, has only some characters."""
    if not console.encoding.startswith("utf"):
        text = text.replace("–", "-").replace("∞", "inf").replace("…", "~")
    return text.encode(console.encoding, "backslashreplace").decode(console.encoding)


def sparkline(counts: Sequence[float | None], merged: int = 1) -> str:
    """Bars from zero to the highest count, each for `merged` counts.

    >>> sparkline([0, 1, 4, 8]), sparkline([0, 1, 4, 8], merged=2)
    ('▁▂▅█', '▂█')
    """
    sums = [sum(count or 0 for count in counts[start : start + merged]) for start in range(0, len(counts), merged)]
    return "".join(_BARS[max(round(7 * each / max(sums)), 1) if each >= 0.5 else 0] for each in sums)


def as_count(value: float | None) -> str:
    """At most five characters.

    >>> [as_count(value) for value in (7.4, 9999, 12_345, 999_999, 2.5e9)]
    ['7', '9999', '12.3k', '1M', '2.5G']
    """
    if value is None:
        return "-"
    rounded = float(f"{value:.3g}")
    for size, letter in ((1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k")):
        if rounded >= size and value >= 9999.5:
            return f"{rounded / size:g}{letter}"
    return f"{value:.0f}"


def as_mean(value: float | None) -> str:
    return as_decimal(value) if value is not None and value < 9.95 else as_count(value)


def as_decimal(value: float | None) -> str:
    return f"{value:z.1f}" if value is not None and value < 99.95 else as_count(value)
