"""Parquet, of which only the wanted columns are read."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

import pyarrow as pa
import pyarrow.parquet

from streamhawkes.events.chunk import Chunk
from streamhawkes.events.columns.content import SURVEYED_ROWS, Sample
from streamhawkes.events.columns.layout import find_layout
from streamhawkes.events.columns.names import Column
from streamhawkes.events.columns.nesting import pluck, table_columns
from streamhawkes.events.columns.values import Values
from streamhawkes.events.fields import Fields
from streamhawkes_connectors.files.chunks import surveyed, usable
from streamhawkes_connectors.files.sources import InputFile


class Parquet:
    unit = "row"

    def __init__(self, source: InputFile, fields: Fields) -> None:
        self.source = source
        with self._open() as file:
            empty = pa.RecordBatch.from_pylist([], file.schema_arrow)
            first = next(file.iter_batches(SURVEYED_ROWS, use_threads=False), empty)
            # Spark, Hive and Impala write these in UTC, and Arrow gives them no zone.
            self._in_utc = {column.path for column in file.schema if column.physical_type == "INT96"}
        available = table_columns(dict(zip(first.schema.names, first.columns, strict=True)))
        by_name = find_layout(fields, available, (), source.partitions)
        self.layout = usable(surveyed(by_name, Sample(len(first), partial(self._values, first))), source)

    def tasks(self) -> Iterator[Callable[[], Chunk]]:
        names = list(dict.fromkeys(column[0] for column in self.layout.columns))
        done = 0
        with self._open() as file:
            for batch in file.iter_batches(columns=names, use_threads=False):
                yield partial(self._chunk, batch, done + 1)
                done += batch.num_rows
                self.source.position = self.source.size * done // max(file.metadata.num_rows, 1)

    @contextmanager
    def _open(self) -> Iterator[pyarrow.parquet.ParquetFile]:
        with self.source.open(seekable=True) as content:
            yield pyarrow.parquet.ParquetFile(content, pre_buffer=False, coerce_int96_timestamp_unit="us")

    def _chunk(self, batch: pa.RecordBatch, first: int) -> Chunk:
        def originals(rows: list[int]) -> list[bytes]:
            # Cast first, because a damaged time may lie outside the years that Python's datetime holds.
            plain = [each.cast(pa.string()) if pa.types.is_temporal(each.type) else each for each in batch.columns]
            records = pa.record_batch(plain, names=batch.schema.names).take(rows).to_pylist()
            return [json.dumps(record, ensure_ascii=False, default=str).encode() for record in records]

        columns = {path: self._values(batch, path) for path in self.layout.columns}
        return Chunk(columns, range(first, first + batch.num_rows), {}, originals)

    def _values(self, batch: pa.RecordBatch, path: Column) -> Values:
        values = pluck(batch[path[0]], path[1:]) if path[0] in batch.schema.names else pa.nulls(len(batch))
        is_in_utc = ".".join(path) in self._in_utc and isinstance(values, pa.Array)
        return values.cast(pa.timestamp(values.type.unit, "UTC")) if is_in_utc else values
