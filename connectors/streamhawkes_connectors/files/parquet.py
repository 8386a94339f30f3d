"""Parquet, of which only the wanted columns are read."""

import json
from collections.abc import Callable, Iterator
from functools import partial

import pyarrow as pa
import pyarrow.parquet

from streamhawkes.events.fields import Fields, find_layout
from streamhawkes.events.nesting import pluck, type_columns
from streamhawkes_connectors.files.chunks import Chunk, usable
from streamhawkes_connectors.files.sources import Source


class Parquet:
    unit = "row"

    def __init__(self, source: Source, fields: Fields) -> None:
        with source.open() as content:
            schema = pyarrow.parquet.read_schema(content)
        self.source = source
        self.layout = usable(find_layout(fields, tuple(type_columns(pa.struct(schema)))), source)

    def tasks(self) -> Iterator[Callable[[], Chunk]]:
        names, done = list(dict.fromkeys(column[0] for column in self.layout.columns)), 0
        with self.source.open() as content:
            file = pyarrow.parquet.ParquetFile(content, pre_buffer=False)
            for batch in file.iter_batches(columns=names, use_threads=False):
                yield partial(self._chunk, batch, done + 1)
                done += batch.num_rows
                self.source.position = self.source.size * done // max(file.metadata.num_rows, 1)

    def _chunk(self, batch: pa.RecordBatch, first: int) -> Chunk:
        def originals() -> list[bytes]:
            # Cast first, because a damaged time may lie outside the years that Python's datetime holds.
            plain = [each.cast(pa.string()) if pa.types.is_temporal(each.type) else each for each in batch.columns]
            rows = pa.record_batch(plain, names=batch.schema.names).to_pylist()
            return [json.dumps(row, ensure_ascii=False, default=str).encode() for row in rows]

        columns = {path: pluck(batch[path[0]], path[1:]) for path in self.layout.columns}
        return Chunk(columns, range(first, first + batch.num_rows), {}, originals)
