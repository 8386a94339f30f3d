"""Texts and numbers as they fit in a table's cell."""

from collections.abc import Sequence

from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from streamhawkes.cli.output.terminal import inert

_BARS = "▁▂▃▄▅▆▇█"


def new_console() -> Console:
    """It prints strings as they are, so users' text can hold no markup."""
    return Console(highlight=False, markup=False, emoji=False)


def new_table(*columns: Column | str, gap: int = 2) -> Table:
    return Table(*columns, box=None, padding=(0, 0, 0, gap), pad_edge=False, header_style="bold underline")


def shortened(text: str, width: int, style: str = "") -> Text:
    """Users' text, cut to a width."""
    cut = Text(inert(text), style)
    cut.truncate(width, overflow="ellipsis")
    return cut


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
