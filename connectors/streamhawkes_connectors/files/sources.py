"""The files that a command line names, as bytes and as lines of UTF-8."""

import bz2
import codecs
import glob
import gzip
import io
import lzma
import shutil
import sys
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

import pyarrow as pa

from streamhawkes.errors import InputError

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


class Source:
    """One file, which can be read from its start any number of times."""

    def __init__(self, name: str, path: Path, encoding: str | None) -> None:
        self.name, self.size, self.path = name, path.stat().st_size, path
        self._encoding = _codec(encoding or "utf-8")
        self.position = 0  # how far into the file, as it is stored, the latest reading has got

    @contextmanager
    def open(self) -> Iterator[Any]:
        """The content, decompressed. What goes wrong in reading it is an error that names the file."""
        with self.path.open("rb") as self._stored:
            try:
                with _decompressed(self._stored) as content:
                    yield content
            except UnicodeError:
                raise InputError(f"{self.name}: this is not {self._encoding} text; {_ENCODING_ADVICE}") from None
            except InputError as error:
                raise InputError(f"{self.name}: {error}") from None
            except (EOFError, OSError, lzma.LZMAError, pa.ArrowException, zipfile.BadZipFile, zlib.error) as error:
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
                if b"\r" in block:
                    block = block.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
                self.position, size = stored.tell(), BLOCK_BYTES
                yield block if block.endswith(b"\n") else block + b"\n"

    def mark_position(self) -> None:
        self.position = self._stored.tell()

    def check_encoding(self, lines: Sequence[bytes]) -> None:
        """A few lines that are not text are damage. If most of those beyond ASCII are not, the encoding is wrong."""
        beyond_ascii = [line for line in lines if not line.isascii()]
        wrong = [line for line in beyond_ascii if not is_utf8(line)]
        if len(wrong) > max(1, len(beyond_ascii) // 2):
            example = wrong[0][:80].decode(errors="replace").strip()
            raise InputError(f"{self.name}: the line {example!r} is not {self._encoding} text; {_ENCODING_ADVICE}")


def is_utf8(data: bytes) -> bool:
    try:
        data.decode()
    except UnicodeError:
        return False
    return True


def find_sources(names: Sequence[str], encoding: str | None, cleanup: ExitStack) -> list[Source]:
    """The files that names, folders and patterns stand for, each once. A pipe is first copied to a temporary file."""
    sources = {}
    for name in (match for given in names for match in expand(given)):
        path = Path(name)
        if name == "-" or not path.is_file():
            copy = cleanup.enter_context(NamedTemporaryFile(prefix="streamhawkes-"))  # noqa: SIM115
            shutil.copyfileobj(sys.stdin.buffer if name == "-" else cleanup.enter_context(path.open("rb")), copy)
            copy.flush()
            name, path = "standard input" if name == "-" else name, Path(copy.name)
        sources[path.resolve()] = Source(name, path, encoding)
    return list(sources.values())


def expand(name: str) -> list[str]:
    """The files that one name stands for."""
    path = Path(name)
    if name == "-" or (path.exists() and not path.is_dir()):
        return [name]
    pattern = f"{glob.escape(name)}/**/[!_]*" if path.is_dir() else name  # Spark leaves a _SUCCESS beside its parts
    matches = sorted(match for match in glob.glob(pattern, recursive=True) if Path(match).is_file())  # noqa: PTH207
    if not matches:
        raise InputError(f"{name}: {'no files in this folder' if path.is_dir() else 'no such file'}")
    return matches


def _codec(encoding: str) -> str:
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
    if magic.startswith(b"\x28\xb5\x2f\xfd"):
        return io.BufferedReader(pa.CompressedInputStream(stored, "zstd"))
    if magic.startswith(b"PK\x03\x04"):
        archive = zipfile.ZipFile(stored)
        members = [name for name in archive.namelist() if not name.endswith("/") and not name.startswith("__MACOSX")]
        if len(members) != 1 or archive.getinfo(members[0]).flag_bits & 1:
            raise InputError("this is a workbook, or an archive of several or locked files; save it as CSV or unzip it")
        return archive.open(members[0])
    return stored
