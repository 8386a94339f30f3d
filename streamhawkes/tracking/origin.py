"""When a stream began, going by the bulk of its events. Rates are counts over the time since then."""

from typing import NamedTuple, Self

import numpy as np

from streamhawkes._numba.compiling import Floats, kernel
from streamhawkes.persistence.saved import Saved

EARLIEST = 16  # distinct times that are kept. Up to half of them can be found to be strays
STRAY_HORIZONS = 4  # events are strays if the silence after them is longer than this...
STRAY_GAPS = 50  # ...and than so many of the gaps between the events that follow
FEWEST_GAPS = 3  # that must follow


class Extent(NamedTuple):
    """Where in time a sorted batch lies."""

    earliest: Floats  # its first distinct times
    middle: float  # the time of its middle row

    @classmethod
    def of(cls, time: Floats) -> Self:
        return cls(_first_distinct(time), float(time[len(time) // 2]))


class Origin(Saved):
    """A test event, or a record from 1970, does not begin a stream. A backfill moves its beginning back."""

    SAVED = ("earliest",)

    def __init__(self, horizon: float, first: float) -> None:
        self._horizon = horizon
        self.earliest = np.array([first])

    def note(self, extent: Extent) -> None:
        """See a batch, before it is counted. Old events count only if they are most of it, as in a backfill."""
        times = extent.earliest
        if len(self.earliest) < EARLIEST or (extent.middle < self.earliest[-1] and len(times) == EARLIEST):
            self.earliest = np.union1d(self.earliest, times)[:EARLIEST]

    def start(self, latest: float) -> float:
        """In epoch seconds, going by the events until `latest`."""
        return _start(self.earliest, latest, STRAY_HORIZONS * self._horizon)


@kernel
def _first_distinct(time: Floats) -> Floats:
    distinct = np.empty(EARLIEST)
    found = 0
    for each in time:
        if found == 0 or each > distinct[found - 1]:
            distinct[found] = each
            found += 1
            if found == EARLIEST:
                break
    return distinct[:found]


@kernel
def _start(earliest: Floats, latest: float, shortest_silence: float) -> float:
    last = len(earliest) - 1
    while last > 0 and earliest[last] > latest:
        last -= 1
    for first in range(min(last - FEWEST_GAPS, EARLIEST // 2), 0, -1):
        gap = (earliest[last] - earliest[first]) / (last - first)
        if earliest[first] - earliest[first - 1] > max(shortest_silence, STRAY_GAPS * gap):
            return float(earliest[first])
    return float(earliest[0])
