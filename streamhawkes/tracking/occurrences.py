"""What a tracker is fed."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa

from streamhawkes._numba.compiling import Floats, Hashes, Ints, kernel


@dataclass(frozen=True)
class Occurrences:
    """One row for each time that a key occurs. A text of three terms is three rows."""

    time: Floats  # epoch seconds
    key: Hashes
    user: Hashes  # `MISSING` where unknown
    weight: Ints
    name: pa.Array  # the key as people know it; read only for keys that are new
    title: pa.Array | None = None

    def __len__(self) -> int:
        return len(self.time)

    def __getitem__(self, rows: slice | Ints) -> Self:
        def pick(column: pa.Array) -> pa.Array:
            return column[rows] if isinstance(rows, slice) else column.take(rows)

        title = None if self.title is None else pick(self.title)
        return type(self)(self.time[rows], self.key[rows], self.user[rows], self.weight[rows], pick(self.name), title)

    def rows_before(self, latest: float, after: float, events: float = 0) -> int:
        """How many rows come before an appointment: the first step in time past `after`, once `events` more are in.

        Waiting for time to move on from `latest` means that no appointment splits an instant, and so a row of weight 3
        acts as three rows.
        """
        newest, total = self._extent
        if newest <= max(latest, after) or total < events:
            return len(self)
        return _rows_before(self.time, self.weight, float(max(latest, after)), float(events))

    @cached_property
    def _extent(self) -> tuple[float, int]:
        return float(self.time.max()), int(self.weight.sum())


@kernel
def _rows_before(time: Floats, weight: Ints, after: float, events: float) -> int:
    for row in range(len(time)):
        if time[row] > after:
            if events <= 0:
                return row
            after = time[row]
        events -= np.float64(weight[row])
    return len(time)
