"""A partition's record batches as columns, without a Python object for each record.

kafka-python splits, verifies and decompresses the batches. The kernel here reads the records in them, each of which is

    length, attributes, timestamp delta, offset delta, key length, key, value length, value, headers

where every number is a zigzag varint, and a length of -1 stands for null. The headers are their number, and then each
one's key and value with their lengths.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from streamhawkes._numba.compiling import Bools, Floats, Ints, inline, lean_kernel
from streamhawkes_connectors.kafka.internals import RecordBatch, record_batches

_MAX_BYTES = 8 << 20  # decompressed from one reply; later batches are fetched again
_MIN_RECORD_BYTES = 7
_SCHEMA_HEADER = np.frombuffer(b"__value_schema_id", np.uint8)


class RecordColumns(NamedTuple):
    offsets: Ints
    timestamps: Floats  # epoch seconds; NaN where a record has none
    values: pa.LargeBinaryArray  # null for a tombstone. A schema's id from a header is put in front, as a frame

    def split(self, offset: int) -> tuple[Self, Self]:
        """The records before `offset`, and the others."""
        cut = int(self.offsets.searchsorted(offset))
        return self._rows(slice(cut)), self._rows(slice(cut, None))

    def _rows(self, rows: slice) -> Self:
        return type(self)(self.offsets[rows], self.timestamps[rows], self.values[rows])


class DecodedBatches(NamedTuple):
    records: RecordColumns
    next_offset: int
    epoch: int  # the leader epoch of the last intact batch
    damaged: range | None  # the offsets of the damaged batch at which decoding stopped


def decode(data: bytes, offset: int, aborted: Sequence[tuple[int, int]] = ()) -> DecodedBatches:
    """The committed records from `offset` on, up to the first damaged batch.

    `aborted` has the first offset and the producer of each aborted transaction.
    """
    batches = list(_committed(_unread(data, offset), aborted))
    readable = [batch for batch in batches if batch.records is not None]
    records, intact = _columns(readable)
    next_offset = max(offset, batches[intact - 1].offsets.stop) if intact else offset
    epoch = batches[intact - 1].epoch if intact else -1
    damaged = None
    if intact < len(batches):
        first = max(batches[intact].offsets.start, next_offset)
        damaged = range(first, max(batches[intact].offsets.stop, first + 1))
    return DecodedBatches(records.split(offset)[1], next_offset, epoch, damaged)


def _unread(data: bytes, offset: int) -> Iterator[RecordBatch]:
    """The batches that reach `offset`, up to and including a damaged one."""
    size = 0
    stepped_over = None
    for batch in record_batches(data):
        if batch.offsets.stop <= offset:  # the broker sends such a batch only if its header is damaged
            stepped_over = batch if batch.records is None else None
            continue
        stepped_over = None
        if batch.records is None or not 0 <= batch.size * _MIN_RECORD_BYTES <= len(batch.records):
            yield RecordBatch(batch.offsets)
            return
        yield batch
        if (size := size + len(batch.records)) > _MAX_BYTES:
            return
    if stepped_over and not size:  # it would come alone for ever
        yield stepped_over


def _committed(batches: Iterator[RecordBatch], aborted: Sequence[tuple[int, int]]) -> Iterator[RecordBatch]:
    """The batches, with no records left in transaction markers and aborted transactions."""
    upcoming = sorted(aborted, reverse=True)
    aborting = set()
    for batch in batches:
        while upcoming and upcoming[-1][0] < batch.offsets.stop:
            aborting.add(upcoming.pop()[1])
        is_hidden = batch.is_marker or batch.transaction in aborting
        if batch.is_marker:
            aborting.discard(batch.transaction)
        yield batch._replace(records=b"", size=0) if is_hidden else batch


def _columns(batches: list[RecordBatch]) -> tuple[RecordColumns, int]:
    """The records of the batches before the first malformed one, and how many batches those are."""
    payloads = [batch.records or b"" for batch in batches]
    data = np.frombuffer(b"".join(payloads), np.uint8)
    rows = [(each.size, each.offsets.start, each.timestamp, each.has_timestamp_deltas) for each in batches]
    headers = np.array(rows, np.int64).reshape(-1, 4)
    stops = np.cumsum(list(map(len, payloads)), dtype=np.int64)
    count = int(headers[:, 0].sum())
    offsets = np.empty(count, np.int64)
    timestamps = np.empty(count)
    has_value = np.empty(count, np.bool_)
    bounds = np.zeros(count + 1, np.int64)
    values = np.empty(len(data), np.uint8)
    intact = _read_records(data, stops, headers, offsets, timestamps, has_value, bounds, values)
    count = int(headers[:intact, 0].sum())
    buffers = [pa.py_buffer(each) for each in (np.packbits(has_value, bitorder="little"), bounds, values)]
    column = pa.Array.from_buffers(pa.large_binary(), count, buffers)
    return RecordColumns(offsets[:count], timestamps[:count] / 1000, column), intact


@lean_kernel
def _read_records(
    data: NDArray[np.uint8],
    stops: Ints,
    headers: Ints,
    offsets: Ints,
    timestamps: Floats,
    has_value: Bools,
    bounds: Ints,
    values: NDArray[np.uint8],
) -> int:
    """Fill the last five arrays from batches that end at `stops` in `data`. Returns how many were well formed."""
    row = 0
    at = 0
    for batch, stop in enumerate(stops):
        size, base_offset, base_timestamp, has_timestamp_deltas = headers[batch]
        for _ in range(size):
            length, at = _varint(data, at, stop)
            if not 0 < length <= stop - at:
                return batch
            end = at + length
            _, at = _varint(data, at, end)
            timestamp_delta, at = _varint(data, at, end)
            offset_delta, at = _varint(data, at, end)
            key_length, at = _varint(data, at, end)
            value_length, at = _varint(data, at + min(max(key_length, 0), length), end)
            if max(value_length, 0) >= end - at:  # the number of headers must still follow
                return batch
            timestamp = base_timestamp + timestamp_delta * has_timestamp_deltas
            timestamps[row] = timestamp if timestamp >= 0 else np.nan
            offsets[row] = base_offset + offset_delta
            has_value[row] = value_length >= 0
            value_end = at + max(value_length, 0)
            filled = bounds[row]
            if data[value_end] and has_value[row]:
                frame, frame_end = _schema_header(data, value_end, end)
                filled = _append(data[frame:frame_end], values, filled)
            bounds[row + 1] = _append(data[at:value_end], values, filled)
            row += 1
            at = end
        if at != stop:
            return batch
    return len(stops)


@inline
def _append(source: NDArray[np.uint8], values: NDArray[np.uint8], filled: int) -> int:
    target = values[filled:]
    for index in range(len(source)):
        target[index] = source[index]
    return filled + len(source)


@lean_kernel
def _schema_header(data: NDArray[np.uint8], at: int, stop: int) -> tuple[int, int]:
    """Where the value of the header with the schema's id starts and ends, among the headers from `at` to `stop`."""
    _, at = _varint(data, at, stop)
    while at < stop:
        key_length, key = _varint(data, at, stop)
        length, value = _varint(data, key + min(max(key_length, 0), stop - key), stop)
        at = value + min(max(length, 0), stop - value)
        is_wanted = key_length == len(_SCHEMA_HEADER) and value < at
        for index in range(len(_SCHEMA_HEADER) if is_wanted else 0):
            is_wanted &= data[key + index] == _SCHEMA_HEADER[index]
        if is_wanted:
            return value, at
    return stop, stop


@inline
def _varint(data: NDArray[np.uint8], at: int, stop: int) -> tuple[int, int]:
    """The number at `at` and the position after it, or 0 and `stop` if it does not end before `stop`."""
    bits = 0
    for shift in range(0, 64, 7):
        if at >= stop:
            break
        byte = int(data[at])
        at += 1
        bits |= (byte & 0x7F) << shift
        if byte < 0x80:
            return ((bits >> 1) & 0x7FFFFFFFFFFFFFFF) ^ -(bits & 1), at
    return 0, stop
