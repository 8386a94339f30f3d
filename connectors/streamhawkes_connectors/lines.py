"""The new lines of a growing file as events, split by the code that reads finished files."""

import codecs
import time
from collections.abc import Callable, Sequence
from functools import cache

import numpy as np

from streamhawkes.events import Events
from streamhawkes.events.messages.decoding import Reasons
from streamhawkes_connectors.files.chunks import for_a_file
from streamhawkes_connectors.files.formats.delimited import Table, find_table
from streamhawkes_connectors.files.formats.detection import has_object_lines
from streamhawkes_connectors.files.formats.json_lines import decode_lines, page_list_of
from streamhawkes_connectors.files.formats.pages import PageList
from streamhawkes_connectors.files.sources import codec_name, with_newlines
from streamhawkes_connectors.reading import Reader, remark


class LineParser:
    """The format is judged again when the file's first lines change: while it is short, and at a rotation."""

    def __init__(self, name: str, reader: Reader, encoding: str | None) -> None:
        self._name = name
        self._reader = reader
        self._encoding = codec_name(encoding or "utf-8")
        self._head = b""
        self._table: Table | None = None  # None for JSON Lines
        self._page_list: PageList | None = None

    def parse(self, head: bytes, block: bytes, line: int, is_last: bool) -> tuple[Events, int]:
        """The events in `block`, which starts at `line` of a file that starts with `head`, and the lines they took."""
        if head != self._head:
            self._head = head
            self._judge(self._as_utf8(head))
        block = self._as_utf8(block)
        if self._table is None:
            return self._parse_json(block, line), block.count(b"\n")
        before = min(max(self._table.lines + 1 - line, 0), block.count(b"\n"))  # titles and the header
        events, used = self._parse_table(self._table, block.split(b"\n", before)[-1], line + before, is_last)
        return events, before + used

    def _judge(self, head: bytes) -> None:
        text = head.decode(errors="replace")
        fields = self._reader.fields
        self._table = None
        if not text.strip() or text.lstrip().startswith(("{", "[{")) or has_object_lines(text):
            self._page_list = page_list_of(head, fields)
        else:
            self._table = find_table(head, fields)

    def _parse_json(self, block: bytes, line: int) -> Events:
        values, places, originals = decode_lines(block, line, self._page_list)
        reasons: Reasons = {}
        events = self._reader.parser.parse_records(values, time.time(), on_reject=reasons.__setitem__)
        self._tell(events, reasons, places, originals)
        return events

    def _parse_table(self, table: Table, block: bytes, line: int, is_last: bool) -> tuple[Events, int]:
        if not block:
            return Events(np.empty(0)), 0
        parser = self._reader.parser
        parser.mapping.notice_header(table.layout)
        table.layout = parser.layout
        task, used, _ = table.split(block, line, is_last)
        columns, places, damaged, originals = task()
        events, reasons, _ = parser.parse_columns(columns, len(places), damaged, time.time())
        self._tell(events, reasons, places, originals)
        return events, used

    def _tell(
        self, events: Events, reasons: Reasons, places: Sequence[int], originals: Callable[[], Sequence[bytes]]
    ) -> None:
        written = cache(originals)
        reasons = {row: for_a_file(reason) for row, reason in reasons.items()}
        remarks = remark(
            self._reader.parser,
            events,
            reasons,
            lambda row: f"{self._name} line {places[row]}",
            lambda row: written()[row],
        )
        self._reader.tell(remarks)

    def _as_utf8(self, block: bytes) -> bytes:
        block = block.removeprefix(codecs.BOM_UTF8)
        if self._encoding != "utf-8":
            block = block.decode(self._encoding, "surrogateescape").encode(errors="surrogateescape")
        return with_newlines(block)
