"""Tables as text: CSV and its relatives, and access logs. Finished files and growing ones are split alike."""

import csv
from collections.abc import Callable, Iterator
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from streamhawkes.events.chunk import Chunk
from streamhawkes.events.columns.content import SURVEYED_ROWS, Sample
from streamhawkes.events.columns.layout import Constants, Layout, find_layout
from streamhawkes.events.columns.names import Column
from streamhawkes.events.columns.nesting import pluck, table_columns
from streamhawkes.events.columns.values import Values, is_string, matches
from streamhawkes.events.fields import Fields
from streamhawkes_connectors.files.chunks import surveyed, usable
from streamhawkes_connectors.files.formats.access_log import AccessLog, is_access_log
from streamhawkes_connectors.files.formats.cells import Split, split_carefully, split_regular
from streamhawkes_connectors.files.formats.header import SURVEYED_LINES, Header, find_header
from streamhawkes_connectors.files.sources import MAX_LINE_BYTES, InputFile

Cells = dict[Column, pa.Array]


class Delimited:
    """Splits lines into the cells that `layout` wants."""

    def __init__(self, header: Header, head: bytes) -> None:
        self._header = header
        self._places = {name: place for place, name in enumerate(header.layout.available)}
        self.lines = header.lines  # before the first record
        first_lines = head.splitlines(keepends=True)[self.lines : self.lines + SURVEYED_ROWS]
        split, cells = self._split(b"".join(first_lines), list(self._places), is_last=False)
        inner = [path for path in table_columns({name[0]: each for name, each in cells.items()}) if len(path) > 1]
        by_name = find_layout(header.layout.fields, (*cells, *inner), (), header.layout.constants)
        self.layout: Layout = surveyed(by_name, Sample(len(split.starts), partial(_values, cells, len(split.starts))))

    def split(self, block: bytes, line: int, is_last: bool) -> tuple[Callable[[], Chunk], int, bytes]:
        """The records of whole lines, of which the first is `line` of its file, how many lines they took, and the rest.

        Unless the block `is_last`, a record whose quote is still open is left for the next.
        """
        names = dict.fromkeys(column if column in self._places else column[:1] for column in self.layout.columns)
        split, cells = self._split(block, [name for name in names if name in self._places], is_last)
        return partial(self._chunk, block, split, cells, line), split.lines, split.rest

    def _split(self, block: bytes, names: list[Column], is_last: bool) -> tuple[Split, Cells]:
        header = self._header._replace(wanted=[self._places[name] for name in names])
        split = split_regular(block, header, is_last) or split_carefully(block, header, is_last)
        return split, dict(zip(names, split.cells, strict=True))

    def _chunk(self, block: bytes, split: Split, cells: Cells, line: int) -> Chunk:
        def originals(rows: list[int]) -> list[bytes]:
            lines = block.splitlines()
            return [b"\n".join(lines[split.starts[row] : split.stops[row]]) for row in rows]

        columns = {column: _values(cells, len(split.starts), column) for column in self.layout.columns}
        counts = {self.layout.roles.get("weight"), *self.layout.series}
        commas_group = self.layout.step is not None and self._header.separator == ","  # a total has no decimals
        for name in (name for name in counts & columns.keys() if name and is_string(columns[name])):
            columns[name] = _ungrouped(columns[name], commas_group)
        is_a_line_each = split.lines == len(split.starts)
        places = range(line, line + split.lines) if is_a_line_each else (line + split.starts).tolist()
        return Chunk(columns, places, split.damaged, originals)


def _values(cells: Cells, count: int, column: Column) -> Values:
    """A column's cells, or what they hold at its path as JSON."""
    if column in cells:
        return pc.utf8_trim_whitespace(cells[column])
    return pluck(cells.get(column[:1], pa.nulls(count, pa.string())), column[1:])


Table = Delimited | AccessLog


def find_table(head: bytes, fields: Fields, constants: Constants = ()) -> Table:
    """How to split a file whose first lines are `head`."""
    csv.field_size_limit(max(csv.field_size_limit(), 2 * MAX_LINE_BYTES))
    lines = [line.decode(errors="replace") for line in head.splitlines()[:SURVEYED_LINES]]
    if is_access_log(lines):
        return AccessLog(fields, constants)
    return Delimited(find_header(lines, fields, constants), head)


class TableFile:
    unit = "line"

    def __init__(self, source: InputFile, fields: Fields) -> None:
        head = next(source.blocks())
        source.check_encoding(head.splitlines())
        self.source = source
        self._table = find_table(head, fields, source.partitions)
        self.layout = usable(self._table.layout, source)

    def tasks(self) -> Iterator[Callable[[], Chunk]]:
        blocks = self.source.blocks()
        line = self._table.lines + 1
        block: bytes | None = next(blocks).split(b"\n", self._table.lines)[-1]
        while block is not None:
            following = next(blocks, None)
            task, used, rest = self._table.split(block, line, is_last=following is None)
            yield partial(self._checked, task, block)
            block = following and rest + following
            line += used

    def _checked(self, task: Callable[[], Chunk], block: bytes) -> Chunk:
        if (chunk := task()).damaged:
            self.source.check_encoding(block.splitlines())
        return chunk


def _ungrouped(counts: pa.Array, commas_group: bool) -> pa.Array:
    """Whole numbers as a spreadsheet shows them, such as 1,500 or 1 500, without their separators.

    1,500 may also be one and a half, unless the column has small numbers without decimals, and none with.
    """
    counts = pc.replace_substring_regex(pc.utf8_normalize(counts, "NFKC"), "^<1$", "0")
    grouped = matches(counts, r"^[1-9]\d{0,2}([,. '’]\d{3})+$")
    if not grouped.any():
        return counts
    if not matches(counts, r"^\d{1,3}$").any() or (matches(counts, r"^\d+[,.]\d+$") & ~grouped).any():
        grouped = grouped & ~matches(counts, r"^\d+\.\d+$" if commas_group else r"^\d+[,.]\d+$")
    return pc.if_else(grouped, pc.replace_substring_regex(counts, r"\D", ""), counts)
