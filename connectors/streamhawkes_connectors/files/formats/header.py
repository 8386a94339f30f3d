"""Where the table starts in a CSV file, and what separates its cells."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice, pairwise
from typing import NamedTuple

import numpy as np

from streamhawkes.events.columns.layout import Constants, Layout, find_layout
from streamhawkes.events.columns.names import Column
from streamhawkes.events.fields import Fields
from streamhawkes.events.times.reader import TimeReader, time_column

SURVEYED_LINES = 100
_SEPARATORS = "\t;|,"  # of those that fit equally, the first is the least likely to be part of a value

Rows = dict[int, list[str]]  # each record's cells, by its first line


class Header(NamedTuple):
    separator: str
    lines: int  # before the first record: titles, notes, and the names if there are any
    layout: Layout  # by the names alone. Its `available` has one for each column
    named: int  # columns, without the nameless ones that separators at the end of the header make
    wanted: Sequence[int] = ()  # the places of the cells to read

    @property
    def width(self) -> int:
        return len(self.layout.available)

    def fits(self, row: list[str]) -> bool:
        """Whether a row has the table's cells. Empty ones at the end of the header or of the row do not count."""
        return len(row) >= self.named and not "".join(row[self.width :]).strip()

    def joined(self, row: list[str]) -> list[str]:
        """A row whose date and time of day are one cell again, where the space between them split it."""
        if self.separator != " " or len(row) != self.width + 1 or (place := self._time_place) is None:
            return row
        is_clock = re.match(r"\d\d?:\d\d", row[place + 1])
        return [*row[:place], " ".join(row[place : place + 2]), *row[place + 2 :]] if is_clock else row

    @property
    def _time_place(self) -> int | None:
        time = self.layout.roles.get("time")
        return self.layout.available.index(time) if time in self.layout.available[: self.named] else None

    def are_rows(self, lines: Sequence[str]) -> bool:
        """Whether lines that quotes join into one record are rather rows of their own, between two stray quotes.

        They are if most have the table's width and a time that is written like the first one's.
        """
        first, *others = (line.rstrip("\n").split(self.separator) for line in lines)
        if len(first) < self.named or self.width == 1:
            return False
        others = [row for row in others if self.fits(row)]
        if (place := self._time_place) is not None:
            others = [row for row in others if _shape(row[place]) == _shape(first[place])]
        elif self.separator != "\t":
            return False
        return 2 * len(others) >= len(lines)


def _shape(time: str) -> str:
    """A time without what differs from row to row: a long number is 9, a short one 0, and a word a."""
    short = re.sub(r"\d+", lambda number: "9" if len(number[0]) >= 8 else "0", re.sub(r"\.\d+(?=\D*$)", "", time))
    return re.sub(r"[^\W\d]+", "a", short.strip())


def find_header(lines: Sequence[str], fields: Fields, constants: Constants = ()) -> Header:
    """The first line whose names give a usable layout. If none does, the layout returned says what is missing."""
    lines = [line[:100_000] for line in lines[:SURVEYED_LINES]]  # a length that `csv` takes, and enough to judge by
    if not str(fields.time).isdigit():
        for separator, number in _possible_headers(lines, fields):
            header = _header(separator, number + 1, _rows([lines[number]], separator)[0], fields, constants)
            if not header.layout.problem():
                return header
    separator = _likeliest_separator(lines)
    return _header(separator, *_names_by_position(_rows(lines, separator), fields), fields, constants)


def _possible_headers(lines: Sequence[str], fields: Fields) -> Iterator[tuple[str, int]]:
    """Each separator and line to try. Any title has spaces, so those count only in a line just above a time."""
    yield from ((separator, number) for number in range(len(lines)) for separator in _SEPARATORS)
    filled = [number for number, line in enumerate(lines) if line.strip()]
    for number, following in pairwise(filled):
        if _has_time(_rows([lines[following]], " ")[0], fields):
            yield from [(" ", number)] * set(lines[number]).isdisjoint(_SEPARATORS)
            return


def _names_by_position(rows: Rows, fields: Fields) -> tuple[int, list[str]]:
    """The lines before the first record, and the names: the last row above the first one with a time, if any is."""
    width = _usual_width(rows)[0]
    filled = {number: row for number, row in rows.items() if sum(map(bool, row)) >= min(width, 2)}
    full = [number for number, row in filled.items() if len(row) == width]
    if not full:
        return 0, max(rows.values(), key=len, default=[])
    timed = list(islice((number for number in full if _has_time(rows[number], fields)), 2))
    if str(fields.time).isdigit():
        first = min(timed or full)
        above = [number for number in full if number < first]
    else:  # a time in the first row alone is a column's name
        first = full[0] + 1 if not timed or (timed == full[:1] and len(full) > 1) else timed[0]
        above = [number for number in full if number < first] or [number for number in filled if number < first]
    if not above:
        return first, [""] * width
    best = max(reversed(above[-2:]), key=lambda number: sum(map(bool, rows[number])))  # not a row of units below it
    return best + 1, rows[best]


def _likeliest_separator(lines: Sequence[str]) -> str:
    """Spaces are in every text, so they separate only where nothing else does."""
    counts = {separator: _usual_width(_rows(lines, separator))[1] for separator in _SEPARATORS}
    best = max(counts, key=counts.__getitem__)
    return " " if 2 * counts[best] < _usual_width(_rows(lines, " "))[1] else best


def _rows(lines: Sequence[str], separator: str) -> Rows:
    """The records as far as quotes allow, since one may take several lines."""
    texts = (line.strip().removeprefix("# ").removeprefix("% ") if separator == " " else line for line in lines)
    reader = csv.reader(texts, delimiter=separator, skipinitialspace=True)
    rows = {}
    start = 0
    for row in reader:
        rows[start] = [cell.strip() for cell in row]
        start = reader.line_num
    return rows


def _usual_width(rows: Rows) -> tuple[int, int]:
    """The commonest number of cells above one, and how many rows have it."""
    widths = Counter(len(row) for row in rows.values() if len(row) > 1)
    return max(widths.items(), key=lambda pair: pair[::-1], default=(1, 0))


def _header(separator: str, lines: int, names: list[str], fields: Fields, constants: Constants) -> Header:
    """A column without a name, or with that of an earlier one, goes by its number."""
    columns: dict[Column, None] = {}
    for number, name in enumerate(names, 1):
        columns[(name,) if name and (name,) not in columns else ("column", str(number))] = None
    named = max((number for number, name in enumerate(names, 1) if name), default=len(names))
    return Header(separator, lines, find_layout(fields, tuple(columns), (), constants), named)


def _has_time(row: list[str], fields: Fields) -> bool:
    """Whether a row has a time: in the column that is given by its number, or else in any, if not as a small number."""
    if str(fields.time).isdigit():
        cells = row[int(str(fields.time)) - 1 : int(str(fields.time))]
    else:
        cells = [cell for cell in row if len(cell) >= 8]
    column = time_column(cells)
    clock = TimeReader(fields.time_format, fields.timezone)
    clock.study(column)
    return bool(clock.doubt or np.isfinite(clock.read(column)).any())
