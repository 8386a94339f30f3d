"""Events from a file that is still being written: JSON Lines, a table or an access log."""

import logging
import re
from pathlib import Path

import numpy as np
import orjson

from streamhawkes.errors import InputError
from streamhawkes.events import Events
from streamhawkes_connectors.files.formats.header import SURVEYED_LINES
from streamhawkes_connectors.lines import LineParser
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
        self._lines = LineParser(str(path), reader, encoding)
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
            events, used = self._lines.parse(head, whole, self._tail.line, is_last)
            if is_full and not used:  # a quote that is open for longer than a read
                events, used = self._lines.parse(head, whole[: whole.index(b"\n") + 1], self._tail.line, is_last=True)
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


def _whole_lines(block: bytes) -> bytes:
    return block[: block.rfind(b"\n") + 1]


def _ends_in_object(block: bytes) -> bool:
    """Whether the last line is complete though it has no line end. No part of a JSON object is itself one."""
    try:
        return isinstance(orjson.loads(block[block.rfind(b"\n") + 1 :]), dict)
    except ValueError:
        return False
