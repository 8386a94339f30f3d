"""A place in a file that grows and is rotated, by renaming or by copying and truncating."""

import logging
import os
import re
import zlib
from pathlib import Path
from typing import BinaryIO

log = logging.getLogger(__name__)

Position = dict[str, int]
_MARK_BYTES = 1024


class Tail:
    """A file is known by a checksum of the bytes before the offset, since names move and inodes are reused."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._file: BinaryIO | None = None
        self._inode = 0
        self._rewind()
        self._before = b""  # the bytes that the mark covers, as of the last `peek`

    def position(self) -> Position:
        return {"inode": self._inode, "offset": self.offset, "line": self.line, "mark": self._mark}

    def resume(self, position: Position) -> None:
        self._inode, self.offset, self.line, self._mark = (position[n] for n in ("inode", "offset", "line", "mark"))

    def peek(self, size: int) -> bytes:
        """Up to `size` bytes from the offset. Raises `OSError` while there is no file to read."""
        self._file = self._file or self._find()
        covered = min(self.offset, _MARK_BYTES)
        self._file.seek(self.offset - covered)
        block = self._file.read(covered + size)  # one read, so that a truncation cannot come between the two parts
        self._before = block[:covered]
        if zlib.crc32(self._before) == self._mark:
            return block[covered:]
        self.close()
        return self.peek(size)

    def advance(self, taken: bytes) -> None:
        """Move past the start of what `peek` gave."""
        self.offset += len(taken)
        self.line += taken.count(b"\n")
        self._mark = zlib.crc32((self._before + taken[-_MARK_BYTES:])[-_MARK_BYTES:])

    def first_lines(self, count: int, size: int) -> bytes:
        """The start of the file: so many lines, or so many bytes if that is less."""
        assert self._file
        self._file.seek(0)
        head = b""
        while head.count(b"\n") < count and (more := self._file.read(min(size - len(head), 1 << 15))):
            head += more
        return b"".join(head.splitlines(keepends=True)[:count])

    def size(self) -> int:
        assert self._file
        return os.fstat(self._file.fileno()).st_size

    def successor(self) -> Path | None:
        """The file that follows this one, once the writer has moved on: until then it may add to the old one."""
        assert self._file
        ours, current = os.fstat(self._file.fileno()), self._path.stat()
        if os.path.samestat(ours, current) or not current.st_size:
            return None
        rotated = re.compile(rf"{re.escape(self._path.name)}[-._][-\d_T]+")
        times = {path: path.stat().st_mtime_ns for path in self._path.parent.iterdir() if rotated.fullmatch(path.name)}
        newer = [path for path in times if times[path] > ours.st_mtime_ns and path.stat().st_ino != ours.st_ino]
        return min(newer, key=times.__getitem__, default=self._path)

    def move_to(self, path: Path) -> None:
        """Go on in `path`: from the same place if it is this file, found again or saved anew, else from its start."""
        is_rotated = self._file is not None and os.fstat(self._file.fileno()).st_nlink > 0
        file = path.open("rb", buffering=0)
        self.close()
        if is_rotated or not self._holds_mark(path):
            self._rewind()
        self._file = file
        self._inode = os.fstat(file.fileno()).st_ino

    def close(self) -> None:
        if self._file:
            self._file.close()
        self._file = None

    def _rewind(self) -> None:
        self.offset = 0
        self.line = 1
        self._mark = 0

    def _find(self) -> BinaryIO:
        """Open the file that holds the mark, under whatever name it has now."""
        kin = [path for path in self._path.parent.iterdir() if path.name.startswith(self._path.stem) and path.is_file()]
        kin.sort(key=lambda path: (path.stat().st_ino != self._inode, path != self._path))
        found = next((path for path in kin if self._holds_mark(path)), None)
        offset = self.offset
        self.move_to(found or self._path)
        if offset and not found:
            message = "%s was replaced, and what followed byte %d of the old file, if anything, cannot be read"
            log.warning(message, self._path, offset)
        assert self._file
        return self._file

    def _holds_mark(self, path: Path) -> bool:
        if not self.offset:
            return path.stat().st_ino == self._inode
        with path.open("rb") as file:
            file.seek(max(self.offset - _MARK_BYTES, 0))
            return zlib.crc32(file.read(min(self.offset, _MARK_BYTES))) == self._mark
