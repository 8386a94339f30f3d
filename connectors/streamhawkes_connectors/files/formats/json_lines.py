"""JSON Lines. Arrow parses a block whose lines are all regular, and orjson any other, line by line."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from streamhawkes.events.chunk import Chunk
from streamhawkes.events.columns.content import SURVEYED_ROWS, Sample
from streamhawkes.events.columns.layout import Layout
from streamhawkes.events.columns.mapping import FieldMapping
from streamhawkes.events.columns.nesting import Record, pluck
from streamhawkes.events.fields import Fields
from streamhawkes.events.messages.arrow_json import ArrowReader
from streamhawkes.events.messages.decoding import decode_values, encode, only_objects
from streamhawkes_connectors.files.chunks import NotALogError, surveyed, usable
from streamhawkes_connectors.files.formats.pages import PageList, find_page_list
from streamhawkes_connectors.files.sources import InputFile

_SURVEYED_BLOCKS = 16  # how far to look for a field that the first records lack
_EVENT_FIELD = re.compile(rb'^(?:data: ?|(?:event|id|retry):.*|:[^"\n]*$)', re.MULTILINE)
_DATA_OF_SEVERAL_LINES = re.compile(rb"^data:.*[^}\n]\n(?:data:.*\n)+", re.MULTILINE)


class Decoded(NamedTuple):
    values: list[Any]  # a `ValueError` stands for a line that is not JSON
    places: list[int]  # each one's line
    originals: Callable[[list[int]], list[bytes]]


class JsonLines:
    unit = "line"

    def __init__(self, source: InputFile, fields: Fields) -> None:
        self.source = source
        self._page_list = page_list_of(next(source.blocks()), fields)
        batches = (only_objects(self._decode(block, 1).values)[0] for block in source.blocks())
        self.layout, sample = survey(batches, fields, source)
        self._arrow = ArrowReader(self.layout, self.layout.columns, sample)

    def tasks(self) -> Iterator[Callable[[], Chunk]]:
        line = 1
        for block in self.source.blocks():
            count = int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")))
            yield partial(self._chunk, block, line, count)
            line += count

    def _chunk(self, block: bytes, line: int, count: int) -> Chunk:
        if self._page_list is None and _is_regular(block, count) and (columns := self._arrow.read(block, count)):
            return Chunk(columns, range(line, line + count), {}, lambda rows: map(block.splitlines().__getitem__, rows))
        values, places, originals = self._decode(block, line)
        return Chunk.of(values, self.layout.columns)._replace(places=places, originals=originals)

    def _decode(self, block: bytes, line: int) -> Decoded:
        decoded = decode_lines(block, line, self._page_list)
        if ValueError in set(map(type, decoded.values)):
            self.source.check_encoding(block.splitlines())
        return decoded


def decode_lines(block: bytes, line: int, page_list: PageList | None) -> Decoded:
    """The records in whole lines, of which the first is `line` of its file."""
    lines = without_event_fields(block).splitlines()
    places = [place for place, text in enumerate(lines, line) if text.strip()]
    lines = [lines[place - line] for place in places]
    values = decode_values([text.rstrip(b", ") for text in lines])  # as cut from an array, or typed
    if page_list is None:
        return Decoded(values, places, lambda rows: [lines[row] for row in rows])
    pages = [page_list.records(value) for value in values]
    records = [record for page in pages for record in page]
    places = [place for place, page in zip(places, pages, strict=True) for _ in page]
    return Decoded(records, places, lambda rows: [encode(records[row]) for row in rows])


def without_event_fields(block: bytes) -> bytes:
    """Lines of server-sent events with only their data left, each on the line where it starts. Others stay."""
    if block.startswith(b"{") and b"\ndata:" not in block:
        return block
    return _EVENT_FIELD.sub(b"", _DATA_OF_SEVERAL_LINES.sub(_on_one_line, block))


def _on_one_line(data: re.Match[bytes]) -> bytes:
    parts = data[0].split(b"\ndata:")
    return b"".join(parts) + b"\n" * (len(parts) - 1)


def page_list_of(head: bytes, fields: Fields) -> PageList | None:
    """Where the records are in each line of a file that starts with `head`, if its lines are pages."""
    return find_page_list(fields, decode_lines(b"\n".join(head.split(b"\n", 20)[:20]), 1, None).values)


def _is_regular(block: bytes, count: int) -> bool:
    return _count_pairs(block, b"}\n") == count and _count_pairs(block, b"\n{") == count - 1


def _count_pairs(block: bytes, pair: bytes) -> int:
    """`block.count(pair)`, several times faster."""
    views = (np.frombuffer(block, "<u2", (len(block) - start) // 2, start) for start in (0, 1))
    return sum(int(np.count_nonzero(view == int.from_bytes(pair, "little"))) for view in views)


def survey(batches: Iterable[list[Record]], fields: Fields, source: InputFile) -> tuple[Layout, list[Record]]:
    """The layout that a file's first records show, and the last of those records."""
    mapping = FieldMapping(fields, source.partitions)
    records: list[Record] = []
    layout = mapping.layout
    for batch in islice(batches, _SURVEYED_BLOCKS):
        mapping.notice(records := batch[:SURVEYED_ROWS])
        if mapping.layout.problem():
            mapping.notice(batch[SURVEYED_ROWS:])
        layout = surveyed(mapping.layout, Sample(len(records), partial(pluck, records)))
        if layout.step is not None or not layout.problem():
            break
    if not layout.available:
        raise NotALogError(f"{source.name}: no events: nothing in it is a JSON object with fields")
    return usable(layout if layout.series else layout.with_own_names(), source), records
