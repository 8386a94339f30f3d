"""CSV and its relatives."""

import csv
from collections.abc import Callable, Iterator
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from streamhawkes.events.fields import Fields
from streamhawkes.events.values import matches
from streamhawkes_connectors.files.cells import Split, split_carefully, split_regular
from streamhawkes_connectors.files.chunks import Chunk, usable
from streamhawkes_connectors.files.header import find_header
from streamhawkes_connectors.files.sources import MAX_LINE_BYTES, Source


class Delimited:
    unit = "line"

    def __init__(self, source: Source, fields: Fields) -> None:
        csv.field_size_limit(max(csv.field_size_limit(), 2 * MAX_LINE_BYTES))
        lines = next(source.blocks()).splitlines()
        source.check_encoding(lines)
        self.source, self._header = source, find_header([line.decode(errors="replace") for line in lines], fields)
        self.layout = usable(self._header.layout, source)

    def tasks(self) -> Iterator[Callable[[], Chunk]]:
        blocks, line = self.source.blocks(), self._header.lines + 1
        block: bytes | None = next(blocks).split(b"\n", self._header.lines)[-1]
        while block is not None:
            following = next(blocks, None)
            split = self._split(block, is_last=following is None)
            yield partial(self._chunk, block, split, line)
            block, line = following and split.rest + following, line + split.lines

    def _split(self, block: bytes, is_last: bool) -> Split:
        if split := split_regular(block, self._header, is_last):
            return split
        lines = block.splitlines(keepends=True)
        self.source.check_encoding(lines)
        return split_carefully(lines, self._header, is_last)

    def _chunk(self, block: bytes, split: Split, line: int) -> Chunk:
        def originals() -> list[bytes]:
            lines = block.splitlines()
            return [b"\n".join(lines[start:stop]) for start, stop in zip(split.starts, split.stops, strict=True)]

        columns = dict(zip(self.layout.columns, map(pc.utf8_trim_whitespace, split.cells), strict=True))
        if weight := self.layout.roles.get("weight"):
            columns[weight] = _ungrouped(columns[weight])
        is_a_line_each = split.lines == len(split.starts)
        places = range(line, line + split.lines) if is_a_line_each else (line + split.starts).tolist()
        return Chunk(columns, places, split.damaged, originals)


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
