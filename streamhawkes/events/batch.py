"""Accepted events, as columns."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray


@dataclass(frozen=True)
class Events:
    """Rows that each have a finite time and an item, a text or both. A column that the source lacks is None."""

    time: NDArray[np.float64]  # epoch seconds
    item: pa.Array | None = None  # strings, or lists of distinct strings; a null or an empty list is no item
    text: pa.Array | None = None  # this and the next four are strings, null where unknown
    user: pa.Array | None = None
    segment: pa.Array | None = None
    title: pa.Array | None = None
    id: pa.Array | None = None
    weight: NDArray[np.int64] | None = None  # 1 or more
    row: NDArray[np.int64] | None = None  # each event's row among the records given; None if all were accepted
    skipped: int = 0  # records left out on purpose: filtered, or without item and text
    rejected: int = 0  # damaged records

    def __len__(self) -> int:
        return len(self.time)
