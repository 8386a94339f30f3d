"""A file, as bytes and as lines of UTF-8."""

import bz2
import codecs
import gzip
import io
import lzma
import shutil
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any
from urllib.parse import unquote

import pyarrow as pa
from backports import zstd

from streamhawkes.errors import InputError
from streamhawkes.events.columns.layout import Constants
from streamhawkes.text.privacy import mask

HEAD_BYTES = 1 << 18  # the first block, from which the format and the columns are learned
BLOCK_BYTES = 1 << 22
MAX_LINE_BYTES = 1 << 24

_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8-sig",
}
_ENCODING_ADVICE = "give its encoding with --encoding, such as cp1252 (Western Windows), shift_jis or utf-16-le"


class InputFile:
    """One file, which can be read from its start any number of times."""

    def __init__(self, name: str, path: Path, encoding: str | None, *, is_named: bool = True) -> None:
        self.name = name
        self.is_named = is_named  # False for one of a folder, an archive or a workbook, which need not hold events
        self.path = path
        self.size = path.stat().st_size
        self.partitions = _partitions(Path(name))
        self._encoding = codec_name(encoding or "utf-8")
        self.position = 0  # how far into the file, as it is stored, the latest reading has got

    def afresh(self) -> "InputFile":
        """The same file, for another process to open."""
        return InputFile(self.name, self.path.resolve(), self._encoding)

    @contextmanager
    def open(self, *, seekable: bool = False) -> Iterator[Any]:
        """The content, decompressed. What goes wrong in reading it is an error that names the file."""
        with self.path.open("rb") as self._stored:
            try:
                with _decompressed(self._stored) as content:
                    if seekable and content is not self._stored:
                        with TemporaryFile() as copy:
                            shutil.copyfileobj(content, copy)
                            yield copy
                    else:
                        yield content
            except UnicodeError:
                raise InputError(f"{self.name}: this is not {self._encoding} text; {_ENCODING_ADVICE}") from None
            except InputError as error:
                raise InputError(f"{self.name}: {error}") from None
            except (EOFError, OSError, lzma.LZMAError, pa.ArrowException, zlib.error, zstd.ZstdError) as error:
                raise InputError(f"{self.name}: the file is damaged or cut short ({error})") from None

    def start(self) -> bytes:
        with self.open() as content:
            return bytes(content.read(HEAD_BYTES))

    @contextmanager
    def open_text(self, errors: str = "strict") -> Iterator[Any]:
        """The content as text, with any kind of line end as a newline."""
        start = self.start()
        encoding = next((name for mark, name in _MARKS.items() if start.startswith(mark)), self._encoding)
        with self.open() as content:
            yield io.TextIOWrapper(content, encoding, errors)

    def blocks(self) -> Iterator[bytes]:
        """The content as UTF-8, in blocks of whole lines. Bytes that are not text stay as they are."""
        start = self.start()
        is_plain = self._encoding == "utf-8" and not start.startswith(tuple(_MARKS)) and b"\r" not in start
        size = HEAD_BYTES
        with self.open() if is_plain else self.open_text("surrogateescape") as content:
            stored = self._stored
            while block := content.read(size):
                rest = content.readline(MAX_LINE_BYTES)
                if len(rest) == MAX_LINE_BYTES:
                    raise InputError(
                        f"a line is longer than {MAX_LINE_BYTES >> 20} MB; put each record on its own line"
                    )
                block = block + rest if is_plain else (block + rest).encode(errors="surrogateescape")
                self.position = stored.tell()
                size = BLOCK_BYTES
                yield with_newlines(block)

    def mark_position(self) -> None:
        self.position = self.size if self._stored.closed else self._stored.tell()

    def check_encoding(self, lines: Sequence[bytes]) -> None:
        """A few lines that are not text are damage. If most of those beyond ASCII are not, the encoding is wrong."""
        beyond_ascii = [line for line in lines if not line.isascii()]
        wrong = [line for line in beyond_ascii if not is_utf8(line)]
        if len(wrong) > max(1, len(beyond_ascii) // 2):
            example = mask(wrong[0].decode(errors="replace"))[:80]
            raise InputError(f"{self.name}: the line {example!r} is not {self._encoding} text; {_ENCODING_ADVICE}")


def is_utf8(data: bytes) -> bool:
    try:
        data.decode()
    except UnicodeError:
        return False
    return True


def with_newlines(lines: bytes) -> bytes:
    """Lines that each end in a newline, whatever they ended in."""
    if b"\r" in lines:
        lines = lines.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return lines if lines.endswith(b"\n") else lines + b"\n"


def _partitions(path: Path) -> Constants:
    """Hive's partition columns: each folder above the file that is named like `country=de`."""
    pairs = (map(unquote, folder.split("=", 1)) for folder in path.parts[:-1] if "=" in folder[1:])
    return tuple({(name,): None if value == "__HIVE_DEFAULT_PARTITION__" else value for name, value in pairs}.items())


def codec_name(encoding: str) -> str:
    try:
        "".encode(encoding)
        name = codecs.lookup(encoding).name
    except LookupError:
        raise InputError(f"unknown encoding {encoding!r}; use a name such as cp1252, shift_jis or utf-16") from None
    return "cp932" if name == "shift_jis" else name  # what Windows calls Shift_JIS has more characters, such as ①


def _decompressed(stored: io.BufferedReader) -> Any:
    magic = stored.peek(10)
    if magic.startswith(b"\x1f\x8b"):
        return gzip.open(stored)
    if magic.startswith(b"BZh") and magic[4:10] == b"1AY&SY":
        return bz2.open(stored)
    if magic.startswith(b"\xfd7zXZ"):
        return lzma.open(stored)
    if magic.startswith(b"\x28\xb5\x2f\xfd") or magic[1:4] == b"\x2a\x4d\x18":  # a frame, or pzstd's skippable one
        return zstd.open(stored, options={zstd.DecompressionParameter.window_log_max: 31})  # as `zstd --long=31`
    return stored
