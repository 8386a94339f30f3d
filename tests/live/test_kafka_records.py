"""The kernel that reads record batches, beside kafka-python's own decoder."""

import random
import struct
from types import SimpleNamespace

import numba
import numpy as np
import pytest
from crc32c import crc32c
from hypothesis import given, settings
from hypothesis import strategies as st
from kafka import TopicPartition
from kafka.consumer.fetcher import Fetcher
from kafka.record import MemoryRecords
from kafka.record.default_records import DefaultRecordBatchBuilder
from kafka.record.legacy_records import LegacyRecordBatchBuilder

from streamhawkes_connectors.kafka import records as module
from streamhawkes_connectors.kafka.records import decode

APPEND_TIME, CONTROL = 0x08, 0x20
HEADER_BYTES = 61
BYTES = st.none() | st.binary(max_size=200)
RECORDS = st.lists(  # the gap after the last offset, the timestamp, the key, the value and the headers
    st.tuples(st.integers(0, 200), st.integers(-1, 2**45), BYTES, BYTES, st.lists(st.tuples(st.text(), BYTES))),
    min_size=1,
    max_size=5,
)
BATCHES = st.tuples(RECORDS, st.integers(0, 4), st.sampled_from([0, APPEND_TIME]), st.sampled_from([-1, 7, 8]))


def sealed(data):
    struct.pack_into(">i", data, 8, len(data) - 12)
    struct.pack_into(">I", data, 17, crc32c(data[21:]))
    return bytes(data)


def batch(base, records, codec=0, flags=0, producer=-1):
    """The batch, and the offset after it."""
    builder, delta = DefaultRecordBatchBuilder(2, codec, producer >= 0, producer, 0, 0, batch_size=1 << 30), -1
    for gap, *record in records:
        builder.append(delta := delta + 1 + gap, *record)
    data = builder.build()
    struct.pack_into(">q", data, 0, base)
    data[22] |= flags
    return sealed(data), base + delta + 1


def plain(base, *values):
    return batch(base, [(0, 1000, b"key", value, [("name", b"x")]) for value in values])[0]


def fast(data, offset, aborted=()):
    records, next_offset, _, damaged = decode(data, offset, aborted)
    records.values.validate(full=True)
    times = [None if np.isnan(time) else round(time * 1000) for time in records.timestamps]
    return list(zip(records.offsets.tolist(), times, records.values.to_pylist(), strict=True)), next_offset, damaged


def slow(data, offset, aborted=()):
    transactions = [SimpleNamespace(first_offset=first, producer_id=producer) for first, producer in aborted]
    twin = Fetcher.PartitionRecords(
        offset, TopicPartition("a", 0), MemoryRecords(data), isolation_level=1, aborted_transactions=transactions
    )
    records = list(twin.record_iterator)
    times = [None if each.timestamp is None or each.timestamp < 0 else each.timestamp for each in records]
    rows = [(each.offset, time, each.value) for each, time in zip(records, times, strict=True)]
    return rows, max(offset, twin.next_fetch_offset), None


@settings(derandomize=True, deadline=None, max_examples=100)
@given(st.lists(st.tuples(BATCHES, st.sampled_from([None, "abort", "commit"])), min_size=1, max_size=6), st.data())
def test_any_codec_transaction_and_cut_decodes_as_kafka_python_decodes_it(batches, choices):
    data, offset, begun, aborted, first_end = b"", 2**33, {}, [], None
    for (records, codec, flags, producer), ending in batches:
        begun.setdefault(producer, offset)
        more, offset = batch(offset, records, codec, flags, producer)
        data, first_end = data + more, first_end or offset
        if ending and producer >= 0:
            key = struct.pack(">hh", 0, ending == "commit")
            marker, offset = batch(offset, [(0, 0, key, b"", [])], 0, CONTROL, producer)
            data += marker
            aborted += [(begun[producer], producer)] * (ending == "abort")
            del begun[producer]
    data = data[: len(data) - choices.draw(st.integers(0, 60))]  # a broker cuts a response at any byte
    start = choices.draw(st.integers(2**33, first_end - 1))
    assert fast(data, start, aborted) == slow(data, start, aborted)


@pytest.mark.parametrize(("magic", "codec"), [(0, 0), (0, 1), (1, 0), (1, 1), (1, 2), (1, 3)])
def test_the_formats_from_before_kafka_0_11_are_read(magic, codec):
    builder = LegacyRecordBatchBuilder(magic, codec, 1 << 20)
    for offset, value in enumerate([b"a" * 99, None, b"c"]):
        builder.append(offset, 5000 + offset, b"key", value)
    data = builder.build()
    if codec:
        struct.pack_into(">q", data, 0, 2)  # a broker gives the wrapper its last record's offset
    data = bytes(data) + plain(3, b"d")
    assert fast(data, 1) == slow(data, 1)
    assert [value for _, _, value in fast(data, 1)[0]] == [None, b"c", b"d"]


def test_malformed_records_behind_a_right_checksum_stay_within_bounds(monkeypatch):
    checked = numba.njit(boundscheck=True)
    monkeypatch.setattr(module, "_varint", checked(module._varint.py_func))
    monkeypatch.setattr(module, "_read_records", checked(module._read_records.py_func))
    chance, original, outcomes = random.Random(0), plain(1, b"a" * 70, None, b"", b"bc"), set()
    for _ in range(3000):
        data = bytearray(original)
        for _ in range(chance.randint(1, 3)):
            at = chance.randrange(HEADER_BYTES - 4, len(data))  # from the number of records on
            noise = chance.choice([chance.randbytes(1), b"", b"\xff" * chance.randint(1, 11), b"\xfe" * 9 + b"\x01"])
            data[at : at + 1] = noise
        data = plain(0, b"first") + sealed(data)
        rows, next_offset, damaged = fast(data, 0)
        outcomes.add(damaged is None)
        if damaged:
            assert (rows, next_offset, damaged.start) == ([(0, 1000, b"first")], 1, 1)
        try:
            expected, _, _ = slow(data, 0)
        except Exception:  # it also checks the headers, which the kernel steps over
            continue
        if all(0 <= offset < 5 for offset, _, _ in expected):
            assert [row[::2] for row in rows] == [row[::2] for row in expected]
    assert outcomes == {True, False}


@pytest.mark.parametrize("codec", range(5))
def test_whichever_checked_byte_is_damaged_the_next_batch_is_reached(codec):
    middle, _ = batch(1, [(0, 0, None, b"value" * 20, [])] * 3, codec)
    for at in range(16, len(middle)):
        for is_resealed in (False, True)[: 1 + (at >= HEADER_BYTES)]:  # the second reaches the codecs
            broken = bytearray(middle)
            broken[at] ^= 0x82
            data = plain(0, b"a") + (sealed(broken) if is_resealed else bytes(broken)) + plain(4, b"b")
            offset, values = 0, []
            for _ in range(5):
                rows, offset, damaged = fast(data, offset)
                values += [value for _, _, value in rows]
                offset = min(damaged.stop, 5) if damaged else offset
            assert ([values[0], values[-1]] if is_resealed else values) == [b"a", b"b"]


def test_highly_compressed_batches_are_decoded_a_few_at_a_time():
    data = b"".join(batch(offset, [(0, 0, None, bytes(5 << 20), [])], 4)[0] for offset in range(4))
    assert [decode(data, offset).next_offset for offset in (0, 2)] == [2, 4]
