"""Strings as 64-bit hashes: how kernels know keys and users, and the only form in which users are kept."""

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from streamhawkes._numba.compiling import Hashes, inline, kernel

MISSING = np.uint64(0)  # the hash of null, and of no string


def hash_strings(strings: pa.Array) -> Hashes:
    """Each string's hash. Saved states hold these, so the function is part of their format.

    An array of hashes, as a journal keeps its users, is returned as it is.
    """
    if strings.type == pa.uint64():
        return np.array(strings.fill_null(int(MISSING)))
    hashes = np.empty(len(strings), np.uint64)
    _hash_all(*buffers_of(strings.cast(pa.string())), hashes)
    if strings.null_count:
        hashes[strings.is_null().to_numpy(zero_copy_only=False)] = MISSING
    return hashes


def buffers_of(strings: pa.Array, width: type[np.integer] = np.int32) -> tuple[NDArray[Any], NDArray[np.uint8]]:
    """Where each string starts, and the bytes. Large strings have the `width` int64."""
    _, offsets, data = strings.buffers()
    first = strings.offset * np.dtype(width).itemsize
    starts = np.frombuffer(offsets, width, len(strings) + 1, first) if len(strings) else np.zeros(1, width)
    content = np.frombuffer(data or b"", np.uint8)
    starts.flags.writeable = content.flags.writeable = False  # one signature, so one compilation
    return starts, content


@inline
def scramble(value: np.uint64) -> np.uint64:
    """SplitMix64's finaliser: every bit of the result depends on every bit of `value`."""
    value = (value ^ (value >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    value = (value ^ (value >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return value ^ (value >> np.uint64(31))


@inline
def hash_bytes(data: NDArray[np.uint8], start: int, stop: int) -> np.uint64:
    """FNV-1a of `data[start:stop]`, scrambled, and never `MISSING`."""
    value = np.uint64(0xCBF29CE484222325)
    for position in range(start, stop):
        value = (value ^ np.uint64(data[np.uint64(position)])) * np.uint64(0x100000001B3)
    return max(scramble(value), np.uint64(1))


@inline
def first_bucket(buckets: NDArray[np.int32], key: np.uint64) -> np.uint64:
    """By Fibonacci hashing, since topics' ids are their own hashes, and would fill long runs of buckets."""
    return (key * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(32)) & np.uint64(len(buckets) - 1)


@inline
def bucket_of(keys: Hashes, buckets: NDArray[np.int32], key: np.uint64) -> np.uint64:
    """The bucket that holds the place of `key` in `keys`, or the empty one (−1) where it belongs."""
    last = np.uint64(len(buckets) - 1)
    bucket = first_bucket(buckets, key)
    while buckets[bucket] >= 0 and keys[np.uint32(buckets[bucket])] != key:
        bucket = (bucket + np.uint64(1)) & last
    return bucket


@kernel
def _hash_all(starts: NDArray[np.int32], data: NDArray[np.uint8], hashes: Hashes) -> None:
    for row in range(len(hashes)):
        hashes[row] = hash_bytes(data, starts[row], starts[row + 1])
