"""Events from a file that is still being written: JSON Lines, a table or an access log."""

import codecs
import logging
import re
import time
from pathlib import Path

import numpy as np
import orjson

from streamhawkes.errors import InputError
from streamhawkes.events import Events
from streamhawkes.events.chunk import Chunk
from streamhawkes_connectors.files.chunks import for_a_file
from streamhawkes_connectors.files.formats.delimited import Table, find_table
from streamhawkes_connectors.files.formats.detection import has_object_lines
from streamhawkes_connectors.files.formats.header import SURVEYED_LINES
from streamhawkes_connectors.files.formats.json_lines import decode_lines, page_list_of
from streamhawkes_connectors.files.formats.pages import PageList
from streamhawkes_connectors.files.sources import codec_name, with_newlines
from streamhawkes_connectors.reading import Reader
from streamhawkes_connectors.tail import Position, Tail

log = logging.getLogger(__name__)

MAX_LINE_BYTES = 1 << 20  # also the most that one read takes
_PLAY = "play it with --speed, such as --speed 600"
_FINISHED = (".gz", ".zst", ".bz2", ".xz", ".zip", ".parquet", ".avro", ".xlsx", ".xls", ".ods")
# A first line that opens indented JSON, or an array that does not end with it.
_DOCUMENT = re.compile(rb"\s*(.*[\[{]\r?\n|\W*\[\s*\{.*(,\s*\n|\Z))")


class GrowingFile:
    """Reads whole records only, from the start of the file or, with `from_end`, from what is added next."""

    unit = "bytes"
    lost = 0  # what a rotation took away has no known size

    def __init__(self, path: Path, reader: Reader, encoding: str | None = None, *, from_end: bool = False) -> None:
        if path.suffix.lower() in _FINISHED or path.is_dir():
            raise InputError(f"{path}: this cannot be followed as it grows; {_PLAY}")
        self.name = f"file:{path.absolute()}"
        self.backlog: int | None = None
        self._path = path
        self._from_end = from_end
        self._reader = reader
        self._lines = _LineSplitter(reader, encoding)
        self._tail = Tail(path)
        self._started = False
        self._trouble: str | None = None

    @property
    def problem(self) -> str | None:
        return self._trouble or self._reader.problem

    def resume(self, position: Position) -> None:
        self._tail.resume(position)
        self._started = True

    def position(self) -> Position | None:
        return self._tail.position() if self._started else None

    def read(self) -> Events:
        if not self._started:
            self._start()
            return Events(np.empty(0))
        try:
            events = self._read()
        except OSError as error:
            if not self._trouble:
                log.warning("%s cannot be read (%s); trying again", self._path, error.strerror)
            self._trouble = f"{self._path}: {error.strerror}"
            self.backlog = None
            return Events(np.empty(0))
        self._trouble = None
        return events

    def close(self) -> None:
        self._tail.close()

    def _start(self) -> None:
        if not self._path.is_file():
            raise InputError(f"{self._path}: no such file; check the name, or create it empty")
        if b"\0" in self._tail.peek(4):
            raise InputError(f"{self._path}: UTF-16 or binary, which cannot be followed; {_PLAY}")
        if _DOCUMENT.match(self._tail.peek(MAX_LINE_BYTES)):
            raise InputError(f"{self._path}: JSON can be followed only if each record is on its own line; {_PLAY}")
        while self._from_end and (whole := _whole_lines(self._tail.peek(MAX_LINE_BYTES))):
            self._tail.advance(whole)
        self._started = True

    def _read(self) -> Events:
        self._tail.peek(0)
        successor = self._path.exists() and self._tail.successor()  # before the read, which then misses nothing
        block = self._tail.peek(MAX_LINE_BYTES)
        is_full = len(block) == MAX_LINE_BYTES
        self.backlog = self._tail.size() - self._tail.offset if is_full else int(bool(successor))
        if is_full and b"\n" not in block:
            return self._pass_long_line(block)
        is_last = bool(successor) and not is_full
        events = Events(np.empty(0))
        if whole := block if is_last or _ends_in_object(block) else _whole_lines(block):
            head = self._tail.first_lines(SURVEYED_LINES, min(self._tail.offset + len(whole), MAX_LINE_BYTES))
            chunk, used = self._lines.split(head, whole, self._tail.line, is_last)
            if is_full and not used:  # a quote that is open for longer than a read
                chunk, used = self._lines.split(head, whole[: whole.index(b"\n") + 1], self._tail.line, is_last=True)
            if chunk:
                events, remarks = self._reader.parser.parse(chunk, time.time(), lambda n: f"{self._path} line {n}")
                remarks.rejections[:] = [(at, for_a_file(why), kept) for at, why, kept in remarks.rejections]
                self._reader.tell(remarks)
            self._tail.advance(b"".join(whole.splitlines(keepends=True)[:used]))
        if successor and is_last:
            self._tail.move_to(successor)
        return events

    def _pass_long_line(self, block: bytes) -> Events:
        start = self._tail.position()
        while block and b"\n" not in block:
            self._tail.advance(block)
            block = self._tail.peek(MAX_LINE_BYTES)
        if not block and not self._tail.successor():
            self._tail.resume(start)  # its end is still to come
            self.backlog = 0
            return Events(np.empty(0))
        self._tail.advance(block[: block.find(b"\n") + 1])
        self._reader.reject(f"{self._path} line {start['line']}", f"the line is over {MAX_LINE_BYTES:,} bytes")
        return Events(np.empty(0), rejected=1)


class _LineSplitter:
    """Splits new lines with the code that reads finished files.

    The format is judged again when the file's first lines change: while it is short, and at a rotation.
    """

    def __init__(self, reader: Reader, encoding: str | None) -> None:
        self._reader = reader
        self._encoding = codec_name(encoding or "utf-8")
        self._head = b""
        self._table: Table | None = None  # None for JSON Lines
        self._page_list: PageList | None = None

    def split(self, head: bytes, block: bytes, line: int, is_last: bool) -> tuple[Chunk | None, int]:
        """The records in `block`, which starts at `line` of a file that starts with `head`, and the lines they took."""
        if head != self._head:
            self._head = head
            self._judge(self._as_utf8(head))
        block, table, parser = self._as_utf8(block), self._table, self._reader.parser
        if table is None:
            values, places, originals = decode_lines(block, line, self._page_list)
            return parser.splitter.split(values)._replace(places=places, originals=originals), block.count(b"\n")
        before = min(max(table.lines + 1 - line, 0), block.count(b"\n"))  # titles and the header
        if not (rows := block.split(b"\n", before)[-1]):
            return None, before
        parser.mapping.notice_header(table.layout)
        table.layout = parser.mapping.layout
        task, used, _ = table.split(rows, line + before, is_last)
        return task(), before + used

    def _judge(self, head: bytes) -> None:
        text = head.decode(errors="replace")
        self._table = None
        if not text.strip() or text.lstrip().startswith(("{", "[{")) or has_object_lines(text):
            self._page_list = page_list_of(head, self._reader.fields)
        else:
            self._table = find_table(head, self._reader.fields)

    def _as_utf8(self, block: bytes) -> bytes:
        block = block.removeprefix(codecs.BOM_UTF8)
        if self._encoding != "utf-8":
            block = block.decode(self._encoding, "surrogateescape").encode(errors="surrogateescape")
        return with_newlines(block)


def _whole_lines(block: bytes) -> bytes:
    return block[: block.rfind(b"\n") + 1]


def _ends_in_object(block: bytes) -> bool:
    """Whether the last line is complete though it has no line end. No part of a JSON object is itself one."""
    try:
        return isinstance(orjson.loads(block[block.rfind(b"\n") + 1 :]), dict)
    except ValueError:
        return False
