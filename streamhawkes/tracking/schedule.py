"""The points at which a tracker stops counting so that one of its parts can learn. Only the stream defines them."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from streamhawkes._numba.compiling import Floats, Ints, Records, lean_kernel
from streamhawkes.tracking.keys import Keys
from streamhawkes.tracking.occurrences import Counted
from streamhawkes.tracking.totals import Totals


class Deadline(NamedTuple):
    """Due before the first event that is later than `time` and than all before it, once `events` are in.

    A deadline waits for time to move on, so it never splits an instant, and a row of weight 3 acts as three rows.
    A row of weight 0 acts as one, so that the parts learn from totals of zero too.
    """

    time: float  # epoch seconds
    events: float  # of the tracker, since its start
    silence: float = 0.0  # seconds without an event that must come just before it


class Stream(Protocol):
    """What a part reads of its tracker."""

    horizon: float
    keys: Keys
    total: Records
    totals: Totals
    events: int
    instants: int
    latest: float

    @property
    def start(self) -> float: ...

    def activity(self, time: float) -> float: ...


class Part(Protocol):
    """Something that learns beside a tracker's counters: the seasonality, the Hawkes model, the forecaster."""

    def deadlines(self) -> Sequence[Deadline]:
        """`step` is called at the first of these."""

    def step(self, coming: float) -> None:
        """Do the work that is due, and move the deadlines on. `coming` is the time of the next event."""

    def observe(self, counted: Counted) -> None:
        """See rows that have just been counted. Where one call ends and the next begins must change nothing."""


@lean_kernel
def first_due(time: Floats, weight: Ints, latest: float, events: int, deadlines: Floats) -> tuple[int, int]:
    """How many rows come before the first of the `deadlines` (n, 3), and which that is; or all rows, and -1.

    `latest` and `events` are the tracker's newest time and its count of events before these rows.
    """
    for row in range(len(time)):
        if time[row] > latest:
            gap = time[row] - latest
            latest = time[row]
            for which in range(len(deadlines)):
                if (latest > deadlines[which, 0]) & (events >= deadlines[which, 1]) & (gap > deadlines[which, 2]):
                    return row, which
        events += max(weight[row], 1)
    return len(time), -1
