"""Where the table starts in a CSV file, and what separates its cells."""

import csv
from collections import Counter
from typing import NamedTuple

import numpy as np

from streamhawkes.events.fields import Column, Fields, Layout, find_layout
from streamhawkes.events.times import TimeReader, time_column

_SEPARATORS = "\t;|,"  # of those that fit equally, the first is the least likely to be part of a value
_SURVEYED_LINES = 100


class Header(NamedTuple):
    separator: str
    lines: int  # before the first record: titles, notes, and the names if there are any
    layout: Layout  # its `available` has a name for each column
    named: int  # columns, without the nameless ones that separators at the end of the header make

    @property
    def width(self) -> int:
        return len(self.layout.available)

    @property
    def wanted(self) -> list[int]:
        """Where in a row each of the layout's columns is."""
        return [self.layout.available.index(column) for column in self.layout.columns]

    def fits(self, row: list[str]) -> bool:
        """Whether a row has the table's cells. Empty ones at the end of the header or of the row do not count."""
        return len(row) >= self.named and not "".join(row[self.width :]).strip()


def find_header(lines: list[str], fields: Fields) -> Header:
    """The first line whose names give a usable layout. If none does, the layout returned says what is missing."""
    lines = lines[:_SURVEYED_LINES]
    tables = {separator: [_cells(line, separator) for line in lines] for separator in _SEPARATORS}
    if not str(fields.time).isdigit():
        for number in range(len(lines)):
            for separator, rows in tables.items():
                if not (header := _header(separator, number + 1, rows[number], fields)).layout.problem():
                    return header
    separator = max(tables, key=lambda separator: _usual_width(tables[separator])[1])
    rows = tables[separator]
    width = _usual_width(rows)[0]
    full = [number for number, row in enumerate(rows) if len(row) == width and sum(map(bool, row)) >= min(width, 2)]
    if not full:
        return _header(separator, 0, max(rows, key=len), fields)
    if not str(fields.time).isdigit():
        return _header(separator, full[0] + 1, rows[full[0]], fields)
    first = next((number for number in full if _has_time(rows[number], fields)), full[0])
    names = max((number for number in full if number < first), default=None)
    if names is None:
        return _header(separator, first, [""] * width, fields)
    return _header(separator, names + 1, rows[names], fields)


def _cells(line: str, separator: str) -> list[str]:
    """Those of one line, cut to a length that `csv` takes: enough to judge it by."""
    return [cell.strip() for cell in next(csv.reader([line[:100_000]], delimiter=separator, skipinitialspace=True), [])]


def _usual_width(rows: list[list[str]]) -> tuple[int, int]:
    """The commonest number of cells above one, and how many rows have it."""
    widths = Counter(len(row) for row in rows if len(row) > 1)
    return max(widths.items(), key=lambda pair: pair[::-1], default=(1, 0))


def _header(separator: str, lines: int, names: list[str], fields: Fields) -> Header:
    """A column without a name, or with that of an earlier one, goes by its number."""
    columns: dict[Column, None] = {}
    for number, name in enumerate(names, 1):
        columns[(name,) if name and (name,) not in columns else ("column", str(number))] = None
    named = max((number for number, name in enumerate(names, 1) if name), default=len(names))
    return Header(separator, lines, find_layout(fields, tuple(columns)), named)


def _has_time(row: list[str], fields: Fields) -> bool:
    number = int(str(fields.time))
    column = time_column(row[number - 1 : number])
    clock = TimeReader(fields.time_format, fields.timezone)
    clock.study(column)
    return bool(clock.doubt or np.isfinite(clock.read(column)).any())
