"""Tables written as JSON Lines, CSV or Parquet, by the name of the file."""

import csv
import gzip
import io
import os
import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from datetime import datetime
from pathlib import Path
from typing import IO, Any

import pyarrow as pa

from streamhawkes.errors import InputError
from streamhawkes.snapshot import to_json

Write = Callable[[pa.Table], None]

_FORMATS = {".jsonl": "json", ".ndjson": "json", ".csv": ",", ".tsv": "\t", ".parquet": "parquet"}
_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r]")  # how a cell starts that a spreadsheet would run


def format_of(path: Path) -> str:
    """ "json", "parquet", or the separator of a CSV file."""
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if suffix not in _FORMATS and path.exists() and not path.is_file() and not path.is_dir():
        return "json"  # a pipe or a device
    if suffix not in _FORMATS:
        raise InputError(f"{path}: cannot tell the format; end the name with {', '.join(_FORMATS)}, perhaps and .gz")
    return _FORMATS[suffix]


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """A file that takes the place of `path` once it is complete, so that a run that fails destroys nothing."""
    is_stream = path.exists() and not path.is_file()
    target = path.resolve()
    draft = path if is_stream else target.with_name(f".{target.name}.{os.getpid()}")
    if not target.parent.is_dir():
        raise InputError(f"{path}: there is no folder {path.parent}")
    try:
        with ExitStack() as stack:
            file: Any = stack.enter_context(draft.open("wb"))
            if target.is_file():
                draft.chmod(target.stat().st_mode)
            if path.suffix.lower() == ".gz":
                file = stack.enter_context(gzip.GzipFile("", "wb", 3, file, mtime=0))
            yield file
        if not is_stream:
            draft.replace(target)
    finally:
        if not is_stream:
            draft.unlink(missing_ok=True)


@contextmanager
def table_writer(path: Path, schema: pa.Schema) -> Iterator[Write]:
    """A function that adds a table's rows to the file."""
    kind = format_of(path)
    with replacing(path) as file:
        if kind == "parquet":
            import pyarrow.parquet  # slow to import

            with pyarrow.parquet.ParquetWriter(file, schema) as writer:
                yield writer.write_table
        elif kind == "json":
            yield lambda table: file.writelines([json_lines(table)])
        else:
            file.write("\ufeff".encode() + _delimited([schema.names], kind))  # without the mark, Excel garbles UTF-8
            yield lambda table: file.writelines([_delimited([row.values() for row in table.to_pylist()], kind)])


def json_lines(table: pa.Table) -> bytes:
    return b"".join(to_json(row) + b"\n" for row in table.to_pylist())


def _delimited(rows: list[Any], separator: str) -> bytes:
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows(map(_cell, row) for row in rows)
    return text.getvalue().encode()


def _cell(value: object) -> object:
    if isinstance(value, list | dict | datetime):
        return to_json(value).decode().strip('"')
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value
