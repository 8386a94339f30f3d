"""Events from a file that is still being written: JSON Lines, or CSV or TSV with a header."""

import codecs
import csv
import logging
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import orjson

from streamhawkes.errors import InputError
from streamhawkes.events import Events
from streamhawkes_connectors.reading import Reader
from streamhawkes_connectors.tail import Position, Tail

log = logging.getLogger(__name__)

MAX_LINE_BYTES = 1 << 20  # also the most that one read takes
_FINISHED = (".gz", ".zst", ".bz2", ".xz", ".zip", ".parquet", ".xlsx")
_TABLES = (".csv", ".tsv")


class GrowingFile:
    """Reads whole records only, from the start of the file or, with `from_end`, from what is added next."""

    unit = "bytes"
    lost = 0  # what a rotation took away has no known size

    def __init__(self, path: Path, reader: Reader, encoding: str | None = None, *, from_end: bool = False) -> None:
        if path.suffix.lower() in _FINISHED:
            raise InputError(f"{path}: such a file cannot be followed as it grows; play it with --speed")
        self.name = f"file:{path.absolute()}"
        self.backlog: int | None = None
        self._path, self._reader, self._from_end = path, reader, from_end
        try:
            self._encoding = codecs.lookup(encoding or "utf-8").name
        except LookupError:
            raise InputError(f"unknown encoding {encoding!r}; use a name such as cp1252 or shift_jis") from None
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
            events, self._trouble = self._read(), None
        except OSError as error:
            if not self._trouble:
                log.warning("%s cannot be read (%s); trying again", self._path, error.strerror)
            events, self._trouble, self.backlog = Events(np.empty(0)), f"{self._path}: {error.strerror}", None
        return events

    def close(self) -> None:
        self._tail.close()

    def _start(self) -> None:
        if not self._path.is_file():
            raise InputError(f"{self._path}: no such file; check the name, or create it empty")
        if b"\0" in self._tail.peek(4):
            raise InputError(f"{self._path}: UTF-16 or binary, which cannot be followed; play it with --speed")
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
        whole = block if is_last or _ends_in_object(block) else _whole_lines(block)
        lines = whole.splitlines(keepends=True)
        if self._path.suffix.lower() in _TABLES:
            events, used = self._read_table(lines, is_last)
        else:
            events, used = self._read_json(lines), len(lines)
        self._tail.advance(b"".join(lines[:used]))
        if successor and is_last:
            self._tail.move_to(successor)
        return events

    def _pass_long_line(self, block: bytes) -> Events:
        start, place = self._tail.position(), self._place(0)
        while block and b"\n" not in block:
            self._tail.advance(block)
            block = self._tail.peek(MAX_LINE_BYTES)
        if not block and not self._tail.successor():
            self._tail.resume(start)  # its end is still to come
            self.backlog = 0
            return Events(np.empty(0))
        self._tail.advance(block[: block.find(b"\n") + 1])
        self._reader.reject(place, f"the line is over {MAX_LINE_BYTES:,} bytes")
        return Events(np.empty(0), rejected=1)

    def _read_json(self, lines: list[bytes]) -> Events:
        if not (rows := [row for row, line in enumerate(lines) if not line.isspace()]):
            return Events(np.empty(0))
        messages = [lines[row] for row in rows]
        if self._encoding != "utf-8":
            messages = [self._decode(message).encode(errors="surrogateescape") for message in messages]
        return self._reader.from_json(messages, time.time(), lambda index: self._place(rows[index]))

    def _read_table(self, lines: list[bytes], is_last: bool) -> tuple[Events, int]:
        """The events, and how many lines they took: a quoted value may go on in lines that are still to come."""
        if not lines:
            return Events(np.empty(0)), 0
        header = self._decode(self._tail.first_line(MAX_LINE_BYTES)).removeprefix("\ufeff").rstrip("\r\n")
        separator = max(",\t;|", key=header.count)
        names = [name.strip() for name in next(csv.reader([header], delimiter=separator), [])]
        used = int(self._tail.offset == 0)
        records: dict[int, object] = {}
        for cells, stop in _split(list(map(self._decode, lines)), used, separator, is_last):
            if cells is None or len(cells) > len(names):
                records[used] = ValueError("a stray quote, or more values than the header has names")
            elif cells:
                records[used] = dict(zip(names, cells, strict=False))
            used = stop
        rows = list(records)
        return self._reader.from_records([*records.values()], time.time(), lambda at: self._place(rows[at])), used

    def _decode(self, line: bytes) -> str:
        return line.decode(self._encoding, "surrogateescape")  # the parser rejects a value with such escapes

    def _place(self, row: int) -> str:
        return f"{self._path} line {self._tail.line + row}"


def _whole_lines(block: bytes) -> bytes:
    return block[: block.rfind(b"\n") + 1]


def _ends_in_object(block: bytes) -> bool:
    """Whether the last line is complete though it has no line end. No part of a JSON object is itself one."""
    try:
        return isinstance(orjson.loads(block[block.rfind(b"\n") + 1 :]), dict)
    except ValueError:
        return False


def _split(lines: list[str], start: int, separator: str, is_last: bool) -> Iterator[tuple[list[str] | None, int]]:
    """Each record's cells and the line after it. A damaged record is None, and costs only its first line."""
    while start < len(lines):
        reader = csv.reader((lines[row] for row in range(start, len(lines))), delimiter=separator, strict=True)
        stop = start
        try:
            for cells in reader:
                yield cells, (stop := start + reader.line_num)
            return
        except csv.Error as error:
            if "unexpected end of data" in str(error) and not is_last:
                return
            yield None, (start := stop + 1)
