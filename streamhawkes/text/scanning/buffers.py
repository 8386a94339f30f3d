"""Arrow's strings as the byte arrays that kernels take, and back."""

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import DTypeLike, NDArray

from streamhawkes._numba.compiling import Ints, inline
from streamhawkes._numba.hashing import buffers_of

Bytes = NDArray[np.uint8]


def allocate(count: int, dtype: DTypeLike) -> NDArray[Any]:
    """As `np.empty`, but Arrow's pool keeps its pages from batch to batch. Fresh ones cost as much as a scan."""
    return np.frombuffer(pa.allocate_buffer(int(count) * np.dtype(dtype).itemsize), dtype)


def bytes_of(texts: pa.Array) -> tuple[Bytes, Ints]:
    """The bytes of an array of large strings, and where each string starts in them."""
    bounds, data = buffers_of(texts, np.int64)
    return data[bounds[0] : bounds[-1]], bounds - bounds[0]


def strings_of(data: Bytes, bounds: NDArray[np.integer], kind: pa.DataType) -> pa.Array:
    buffers = [None, pa.py_buffer(bounds), pa.py_buffer(data[: bounds[-1]])]
    return pa.Array.from_buffers(kind, len(bounds) - 1, buffers)


@inline
def copy_bytes(data: Bytes, start: int, stop: int, out: Bytes, size: int) -> int:
    """Copy `data[start:stop]` to `out[size]`, first byte first, and return where it ends."""
    for position in range(start, stop):
        out[np.uint64(size)] = data[np.uint64(position)]
        size += 1
    return size
