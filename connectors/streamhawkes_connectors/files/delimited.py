"""CSV and its relatives. Arrow splits a block whose lines are all regular, and `csv` any other, record by record."""

import csv
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from streamhawkes.events.fields import Fields
from streamhawkes.events.parser import Reasons
from streamhawkes.events.values import matches
from streamhawkes_connectors.files.chunks import Chunk, Originals, usable
from streamhawkes_connectors.files.header import find_header
from streamhawkes_connectors.files.sources import MAX_LINE_BYTES, Source, is_utf8

MAX_RECORD_LINES = 1000  # past this, a quote is taken to be unclosed


class Delimited:
    unit = "line"

    def __init__(self, source: Source, fields: Fields) -> None:
        csv.field_size_limit(max(csv.field_size_limit(), 2 * MAX_LINE_BYTES))
        lines = next(source.blocks()).splitlines()
        source.check_encoding(lines)
        self.source, self._header = source, find_header([line.decode(errors="replace") for line in lines], fields)
        self.layout = usable(self._header.layout, source)
        self._wanted = [self.layout.available.index(column) for column in self.layout.columns]

    def tasks(self) -> Iterator[Callable[[], Chunk]]:
        blocks, line = self.source.blocks(), self._header.lines + 1
        block: bytes | None = next(blocks).split(b"\n", self._header.lines)[-1]
        while block is not None:
            following = next(blocks, None)
            if (cells := self._regular_cells(block)) is not None:
                yield partial(self._chunk, cells, range(line, line + len(cells[0])), {}, block.splitlines)
                line += len(cells[0])
            else:
                lines = block.splitlines(keepends=True)
                self.source.check_encoding(lines)
                task, used = self._split_carefully(lines, line, is_last=following is None)
                yield task
                line += used
                following = following and b"".join([*lines[used:], following])
            block = following

    def _chunk(self, cells: list[pa.Array], places: Sequence[int], damaged: Reasons, originals: Originals) -> Chunk:
        columns = dict(zip(self.layout.columns, map(pc.utf8_trim_whitespace, cells), strict=True))
        if weight := self.layout.roles.get("weight"):
            columns[weight] = _ungrouped(columns[weight])
        return Chunk(columns, places, damaged, originals)

    def _regular_cells(self, block: bytes) -> list[pa.Array] | None:
        """The wanted columns, if each line is one full record. On any other, Arrow may drop or join rows unseen."""
        separator = self._header.separator
        cell = rf'(?:"(?:[^"\n]|"")*"|[^"\n{separator}]*)[\n{separator}]'
        if b'"' in block and not pc.match_substring_regex(pa.scalar(block), f"^(?:{cell})*$").as_py():
            return None
        names = [str(number) for number in range(self._header.width)]
        wanted = [names[number] for number in self._wanted]
        try:
            table = pyarrow.csv.read_csv(
                pa.BufferReader(block),
                pyarrow.csv.ReadOptions(use_threads=False, block_size=len(block) + 1, column_names=names),
                pyarrow.csv.ParseOptions(delimiter=separator, ignore_empty_lines=False),
                pyarrow.csv.ConvertOptions(include_columns=wanted, column_types=dict.fromkeys(wanted, pa.string())),
            )
        except pa.ArrowException:
            return None
        cells = [column.combine_chunks() for column in table.columns]
        may_have_blank_rows = all(pc.any(pc.equal(pc.utf8_trim_whitespace(column), "")).as_py() for column in cells)
        return None if may_have_blank_rows or not table.num_rows or not is_utf8(block) else cells

    def _split_carefully(self, lines: list[bytes], line: int, *, is_last: bool) -> tuple[Callable[[], Chunk], int]:
        """The records in `lines`, and how many lines they took: one whose quote is still open is left for later."""
        texts = [text.decode(errors="replace") for text in lines]
        rows: list[list[str]] = []
        spans: list[slice] = []
        damaged: Reasons = {}
        used = 0
        for span, row in self._records(texts, is_last):
            used = span.stop
            if row is not None and not "".join(row).strip():
                continue
            if reason := self._fault(row, lines[span]):
                damaged[len(rows)], row = reason, None
            rows.append(row or [""] * self._header.width)
            spans.append(span)
        cells = [pa.array([row[n] if n < len(row) else "" for row in rows], pa.string()) for n in self._wanted]
        places = [line + span.start for span in spans]
        return partial(self._chunk, cells, places, damaged, lambda: [b"".join(lines[s])[:-1] for s in spans]), used

    def _records(self, texts: list[str], is_last: bool) -> Iterator[tuple[slice, list[str] | None]]:
        """Each record's lines and cells. A stray quote costs its own line only: reading starts again on the next."""
        start = 0
        while start < len(texts):
            first, rest = start, (texts[number] for number in range(start, len(texts)))
            reader = csv.reader(rest, delimiter=self._header.separator, skipinitialspace=True, strict=True)
            try:
                for row in reader:
                    stop = first + reader.line_num
                    if stop - start > 1 and (stop - start > MAX_RECORD_LINES or not self._fits(row)):
                        break
                    yield slice(start, stop), row
                    start = stop
                else:
                    return
            except csv.Error:
                if not is_last and first + reader.line_num == len(texts) and len(texts) - start < MAX_RECORD_LINES:
                    return
            yield slice(start, start + 1), self._loose_cells(texts[start])
            start += 1

    def _loose_cells(self, text: str) -> list[str] | None:
        """The cells of a line whose quotes break the rules, as in `"Hello" she said`. None if one is left open."""
        cells = [cell.strip() for cell in text.split(self._header.separator)]
        if any(cell.count('"') % 2 for cell in cells) and self._header.separator != "\t":  # TSV need not quote at all
            row = next(csv.reader([text], delimiter=self._header.separator, skipinitialspace=True))
            return None if text.count('"') % 2 else row
        return [cell[1:-1].replace('""', '"') if cell[:1] == cell[-1:] == '"' else cell for cell in cells]

    def _fits(self, row: list[str]) -> bool:
        """Empty cells at the end of the header or of a row do not count."""
        width = self._header.width
        return len(row) == width or (len(row) >= self._header.named and not "".join(row[width:]).strip())

    def _fault(self, row: list[str] | None, lines: list[bytes]) -> str | None:
        if row is None:
            return "a quote is not closed"
        if not self._fits(row):
            return f"{len(row)} cells where the table has {self._header.width}"
        return None if all(map(is_utf8, lines)) else "not UTF-8 text; see --encoding"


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
