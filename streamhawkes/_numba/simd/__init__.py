"""Arithmetic on several numbers at once, for kernels whose loops are too short for the compiler to vectorise well.

    for block in blocks(len(prices)):
        costs[block] = where(prices[block] > 0, prices[block] * rate, 0.0)

This means what it would in numpy if `block` were a slice, but each step is one instruction on 64 bytes of registers,
or a few where the processor's are narrower.

- A block is `WIDTH` lanes of float64 or int64. `blocks(size, np.float32)` gives `SINGLE_WIDTH` lanes of half the size.
- Reading an array widens its numbers to the block's lanes, and never narrows them. So `sums[block] += terms` keeps
  the precision of `sums`, even if `terms` are single. Writing rounds to the array's type.
- A plain number stands for itself in every lane, at the precision of the lanes that it meets.
- Integer lanes can also be the index that an array is read at.
- An array must be one contiguous row, with room for whole blocks. Nothing checks bounds.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from streamhawkes._numba.simd.functions import (
    bits,
    fades,
    greatest,
    indices,
    larger,
    root,
    smaller,
    spread,
    total,
    where,
)
from streamhawkes._numba.simd.vectors import BYTES, block_at, blocks

__all__ = [
    "bits",
    "block_at",
    "blocks",
    "fades",
    "greatest",
    "indices",
    "larger",
    "root",
    "smaller",
    "spread",
    "total",
    "where",
]

WIDTH, SINGLE_WIDTH = BYTES // 8, BYTES // 4
RUN = 256  # the most terms of a sum in single precision, after which it is added to one in double

Singles = NDArray[np.float32]


def aligned_zeros(shape: tuple[int, ...], dtype: DTypeLike = np.float64) -> NDArray[Any]:
    """Zeros that start on a line of the processor's cache, so that no block lies across two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    room = np.zeros(size + BYTES, np.uint8)
    return room[-room.ctypes.data % BYTES :][:size].view(dtype).reshape(shape)


def padded(table: NDArray[np.floating[Any]]) -> Singles:
    """A table or a row in single precision, filled up with zeros to whole blocks."""
    *rows, columns = table.shape
    wide = np.zeros((*rows, columns + -columns % SINGLE_WIDTH), np.float32)
    wide[..., :columns] = table
    return wide
