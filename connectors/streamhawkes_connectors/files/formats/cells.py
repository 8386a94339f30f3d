"""Lines of CSV split into cells: by Arrow where they keep the rules, and by `csv`, record by record, where not."""

import csv
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from numpy.typing import NDArray

from streamhawkes.events.messages.decoding import NOT_TEXT, Reasons
from streamhawkes_connectors.files.formats.header import Header
from streamhawkes_connectors.files.sources import is_utf8

MAX_RECORD_LINES = 1000  # past this, a quote is taken to be unclosed


class Split(NamedTuple):
    """The records of a block. One whose quote is still open at the end is left for the next block."""

    cells: list[pa.Array]  # a column for each that the header wants
    starts: NDArray[np.int64]  # each record's first line, from 0
    stops: NDArray[np.int64]  # the line after its last
    damaged: Reasons
    lines: int  # how many were used
    rest: bytes  # those that were not


def split_regular(block: bytes, header: Header, is_last: bool) -> Split | None:
    """None unless every record is full and well quoted: on any other, Arrow may drop or join rows unseen."""
    if header.separator == " " and (b"  " in block or b"\n " in block or b" \n" in block or block.startswith(b" ")):
        return None  # columns that are aligned
    data = np.frombuffer(block, np.uint8)
    ends = np.flatnonzero(data == ord("\n"))
    quotes = np.flatnonzero(data == ord('"'))
    stops = np.flatnonzero(quotes.searchsorted(ends) % 2 == 0) + 1
    if not len(stops) or (is_last and stops[-1] < len(ends)):
        return None
    if np.diff(stops, prepend=0, append=len(ends) + 1).max() > MAX_RECORD_LINES:
        return None
    size = ends[stops[-1] - 1] + 1
    whole, rest = block[:size], block[size:]
    cell = rf'(?:"(?:[^"]|"")*"|[^"\n{header.separator}]*)[\n{header.separator}]'
    if len(quotes) and not pc.match_substring_regex(pa.scalar(whole), f"^(?:{cell})*$").as_py():
        return None
    if (cells := _read(whole, header)) is None or len(cells[0]) != len(stops) or not is_utf8(whole):
        return None
    if len(stops) < stops[-1] and _joins_rows(whole, ends, stops, header):
        return None
    if all(pc.any(pc.equal(pc.utf8_trim_whitespace(column), "")).as_py() is not False for column in cells):
        return None  # there may be blank rows, which are not records
    return Split(cells, np.append(0, stops[:-1]), stops, {}, int(stops[-1]), rest)


def _joins_rows(block: bytes, ends: NDArray[np.intp], stops: NDArray[np.intp], header: Header) -> bool:
    """Whether a record of several lines is rather several rows. Only one with separators enough for two can be."""
    firsts = np.append(0, stops[:-1])
    offsets = np.append(0, ends + 1)
    starts, finishes = offsets[firsts], offsets[stops]
    separators = np.flatnonzero(np.frombuffer(block, np.uint8) == ord(header.separator))
    counts = separators.searchsorted(finishes) - separators.searchsorted(starts)
    suspects = np.flatnonzero((stops - firsts > 1) & (counts >= 2 * (header.named - 1)))
    return any(header.are_rows(block[starts[each] : finishes[each] - 1].decode().split("\n")) for each in suspects)


def _read(block: bytes, header: Header) -> list[pa.Array] | None:
    names = [str(number) for number in range(header.width)]
    wanted = [str(number) for number in header.wanted]
    types = dict.fromkeys(wanted, pa.string())
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(block),
            pyarrow.csv.ReadOptions(use_threads=False, block_size=len(block) + 1, column_names=names),
            pyarrow.csv.ParseOptions(delimiter=header.separator, newlines_in_values=True),
            pyarrow.csv.ConvertOptions(include_columns=wanted, column_types=types),
        )
    except pa.ArrowException:
        return None
    return [table[name].combine_chunks() for name in wanted] or None


def split_carefully(block: bytes, header: Header, is_last: bool) -> Split:
    lines = block.splitlines(keepends=True)
    texts = [line.decode(errors="replace") for line in lines]
    if header.separator == " ":
        texts = [f"{text.strip()}\n" for text in texts]
    rows: list[list[str]] = []
    starts = []
    stops = []
    damaged = {}
    stop = 0
    for start, stop, row in _records(texts, header, is_last):
        if row is not None and not "".join(row).strip():
            continue
        if reason := _fault(row, lines[start:stop], header):
            damaged[len(rows)] = reason
        rows.append(row or [])
        starts.append(start)
        stops.append(stop)
    cells = [pa.array([row[n] if n < len(row) else "" for row in rows], pa.string()) for n in header.wanted]
    return Split(cells, np.array(starts, np.int64), np.array(stops, np.int64), damaged, stop, b"".join(lines[stop:]))


def _records(texts: list[str], header: Header, is_last: bool) -> Iterator[tuple[int, int, list[str] | None]]:
    """Each record's lines and cells. A stray quote costs its own line only: reading starts again on the next."""
    start = 0
    while start < len(texts):
        first = start
        rest = (texts[number] for number in range(start, len(texts)))
        reader = csv.reader(rest, delimiter=header.separator, skipinitialspace=True, strict=True)
        try:
            for row in map(header.joined, reader):
                stop = first + reader.line_num
                if _has_stray_quote(texts[start:stop], row, header):
                    break
                yield start, stop, row
                start = stop
            else:
                return
        except csv.Error as error:
            may_close = first + reader.line_num == len(texts) and len(texts) - start < MAX_RECORD_LINES
            if not is_last and may_close and "end of data" in str(error) and not header.are_rows(texts[start:]):
                return
        yield start, start + 1, _loose_cells(texts[start], header.separator)
        start += 1


def _has_stray_quote(lines: list[str], row: list[str], header: Header) -> bool:
    if len(lines) == 1:
        return header.separator == "\t" and not header.fits(row) and '"' in lines[0]
    return len(lines) > MAX_RECORD_LINES or not header.fits(row) or header.are_rows(lines)


def _loose_cells(text: str, separator: str) -> list[str] | None:
    """The cells of a line whose quotes break the rules, as in `"Hello" she said`. None if one is left open."""
    cells = [cell.strip() for cell in text.split(separator)]
    if any(cell.count('"') % 2 for cell in cells) and separator != "\t":  # TSV need not quote at all
        return None if text.count('"') % 2 else next(csv.reader([text], delimiter=separator, skipinitialspace=True))
    return [cell[1:-1].replace('""', '"') if len(cell) > 1 and cell[0] == cell[-1] == '"' else cell for cell in cells]


def _fault(row: list[str] | None, lines: list[bytes], header: Header) -> str | None:
    if row is None:
        return "a quote is not closed"
    if not header.fits(row):
        return f"{len(row)} cell{'s' * (len(row) > 1)} where the table has {header.width}"
    return None if all(map(is_utf8, lines)) else NOT_TEXT
