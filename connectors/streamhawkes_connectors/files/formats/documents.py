"""Records that are not one a line: Avro, and JSON as an array, as indented objects, or as pages that hold arrays."""

import json
import re
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain, islice
from typing import IO, Any

from streamhawkes.errors import InputError
from streamhawkes.events.chunk import Chunk
from streamhawkes.events.fields import Fields
from streamhawkes.events.messages.decoding import only_objects
from streamhawkes_connectors.files.formats.json_lines import survey
from streamhawkes_connectors.files.formats.pages import find_page_list
from streamhawkes_connectors.files.sources import BLOCK_BYTES, InputFile

MAX_VALUE_CHARACTERS = 1 << 28

_CHUNK_RECORDS = 20_000
_BETWEEN = re.compile(r"(window\.YTD\.[\w.]+ =)?[\s,\[\]]*")  # around an array's objects; Twitter's archive names it


class Documents:
    unit = "record"

    def __init__(self, source: InputFile, fields: Fields, values: Callable[[InputFile], Iterator[Any]]) -> None:
        self._values = values
        self.source = source
        self._fields = fields
        self.layout, _ = survey((only_objects(batch)[0] for batch in self._batches()), fields, source)

    def tasks(self) -> Iterator[Callable[[], Chunk]]:
        for number, batch in enumerate(self._batches()):
            yield partial(Chunk.of, batch, self.layout.columns, 1 + number * _CHUNK_RECORDS)

    def _batches(self) -> Iterator[list[Any]]:
        values = self._values(self.source)
        first = list(islice(values, 2))
        records = chain(first, values)
        if (page_list := find_page_list(self._fields, first, is_whole_file=len(first) == 1)) is not None:
            records = chain.from_iterable(map(page_list.records, records))
        while batch := list(islice(records, _CHUNK_RECORDS)):
            self.source.mark_position()
            yield batch


def avro_values(source: InputFile) -> Iterator[object]:
    import fastavro

    with source.open() as content:
        try:
            yield from fastavro.reader(content)
        except (LookupError, ValueError, fastavro.schema.SchemaParseException) as error:
            raise InputError(f"the file is damaged or cut short ({error})") from None


def json_values(source: InputFile) -> Iterator[object]:
    with source.open_text() as text:
        yield from _values(text)


def _values(file: IO[str]) -> Iterator[object]:
    """Each value in turn, with only one in memory. A last one that is cut short is a `ValueError`."""
    decoder = json.JSONDecoder()
    text = ""
    position = 0
    line = 1
    while True:
        position = _BETWEEN.match(text, position).end()  # type: ignore[union-attr]
        try:
            value, position = decoder.raw_decode(text, position)
        except json.JSONDecodeError as error:
            if len(text) - error.pos > 16 and not error.msg.startswith("Unterminated"):
                where = f"line {line + error.lineno - 1}"
                raise InputError(
                    f"{where} is not valid JSON ({error.msg}), so the records after it are unsure"
                ) from None
            line += text.count("\n", 0, position)
            text = text[position:]
            position = 0
            if len(text) > MAX_VALUE_CHARACTERS:
                raise InputError(f"one JSON value is over {MAX_VALUE_CHARACTERS >> 20} MB; use JSON Lines") from None
            if more := file.read(max(BLOCK_BYTES, len(text))):
                text += more
                continue
            yield from [ValueError("cut short by the end of the file", text.encode())] * bool(text)
            return
        except (RecursionError, ValueError):
            raise InputError("a JSON value is nested too deeply, or a number is too long") from None
        yield value
