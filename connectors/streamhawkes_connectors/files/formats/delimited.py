"""Tables as text: CSV and its relatives, and access logs. Finished files and growing ones are split alike."""

import csv
from collections.abc import Callable, Iterator
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from streamhawkes.events.columns.layout import Constants, Layout
from streamhawkes.events.columns.values import matches
from streamhawkes.events.fields import Fields
from streamhawkes_connectors.files.chunks import Chunk, usable
from streamhawkes_connectors.files.formats.access_log import AccessLog, is_access_log
from streamhawkes_connectors.files.formats.cells import Split, split_carefully, split_regular
from streamhawkes_connectors.files.formats.header import SURVEYED_LINES, Header, find_header
from streamhawkes_connectors.files.sources import MAX_LINE_BYTES, InputFile


class Delimited:
    """Splits lines into the cells that `layout` wants."""

    def __init__(self, header: Header) -> None:
        self._header = header
        self.layout: Layout = header.layout
        self.lines = header.lines  # before the first record

    def split(self, block: bytes, line: int, is_last: bool) -> tuple[Callable[[], Chunk], int, bytes]:
        """The records of whole lines, of which the first is `line` of its file, how many lines they took, and the rest.

        Unless the block `is_last`, a record whose quote is still open is left for the next.
        """
        header = self._header._replace(layout=self.layout)
        split = split_regular(block, header, is_last) or split_carefully(block, header, is_last)
        return partial(self._chunk, block, split, line), split.lines, split.rest

    def _chunk(self, block: bytes, split: Split, line: int) -> Chunk:
        def originals() -> list[bytes]:
            lines = block.splitlines()
            return [b"\n".join(lines[start:stop]) for start, stop in zip(split.starts, split.stops, strict=True)]

        columns = dict(zip(self.layout.columns, map(pc.utf8_trim_whitespace, split.cells), strict=True))
        if (weight := self.layout.roles.get("weight")) in columns:
            columns[weight] = _ungrouped(columns[weight])
        is_a_line_each = split.lines == len(split.starts)
        places = range(line, line + split.lines) if is_a_line_each else (line + split.starts).tolist()
        return Chunk(columns, places, split.damaged, originals)


Table = Delimited | AccessLog


def find_table(head: bytes, fields: Fields, constants: Constants = ()) -> Table:
    """How to split a file whose first lines are `head`."""
    csv.field_size_limit(max(csv.field_size_limit(), 2 * MAX_LINE_BYTES))
    lines = [line.decode(errors="replace") for line in head.splitlines()[:SURVEYED_LINES]]
    return AccessLog(fields, constants) if is_access_log(lines) else Delimited(find_header(lines, fields, constants))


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


def _ungrouped(counts: pa.Array) -> pa.Array:
    """Whole numbers as a spreadsheet shows them, such as 1,500 or 1 500, without their separators.

    1,500 may also be one and a half, unless the column has small numbers without decimals, and none with.
    """
    counts = pc.utf8_normalize(counts, "NFKC")
    grouped = matches(counts, r"^[1-9]\d{0,2}([,. '’]\d{3})+$")
    if not grouped.any():
        return counts
    if not matches(counts, r"^\d{1,3}$").any() or (matches(counts, r"^\d+[,.]\d+$") & ~grouped).any():
        grouped = grouped & ~matches(counts, r"^\d+[,.]\d+$")
    return pc.if_else(grouped, pc.replace_substring_regex(counts, r"\D", ""), counts)
