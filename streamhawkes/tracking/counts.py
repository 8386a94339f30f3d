"""Kernels that read the counters. A bin that a horizon cuts is shared out evenly."""

from typing import Any

import numpy as np

from streamhawkes._numba.compiling import Floats, Ints, Records, inline, kernel, prefetch
from streamhawkes.tracking.accumulators import AHEAD, HISTORY, TICKS, Grid, horizon_of, tick_of


def active(rows: Records, grid: Grid, at: float) -> Ints:
    """The slots of the keys that may have had events in the horizon that ends at `at`."""
    return np.flatnonzero(rows["tick"] >= tick_of(grid, at) - TICKS)


@kernel
def recent(rows: Records, slots: Ints, grid: Grid, at: float) -> tuple[Floats, Floats]:
    """Each key's events and distinct users in the horizon that ends at `at`."""
    events, distinct = np.zeros(len(slots)), np.zeros(len(slots))
    tick = tick_of(grid, at)
    ticks, shares = np.empty(TICKS + 1, np.int64), np.empty(TICKS + 1)  # that each place of the ring stands for
    for past in range(tick - TICKS, tick + 1):
        ticks[past % (TICKS + 1)] = past
        shares[past % (TICKS + 1)] = 1.0 if past > tick - TICKS else _unspent(grid, at, tick)
    for key in range(len(slots)):
        prefetch(rows, slots[min(key + AHEAD, len(slots) - 1)])
        row, own_events, own_distinct = rows[slots[key]], 0.0, 0.0
        for place in range(TICKS + 1):
            share = shares[place] * (ticks[place] <= row.tick)
            own_events += share * row.recent[place]
            own_distinct += share * row.recent_distinct[place]
        events[key], distinct[key] = own_events, own_distinct
    return events, distinct


@kernel
def history(rows: Records, slots: Ints, grid: Grid, at: float, newest: Floats) -> Floats:
    """(keys, HISTORY): events in the horizons that end at `at`, oldest first. The last are `newest`, from `recent`."""
    counts, current = np.zeros((len(slots), HISTORY)), horizon_of(tick_of(grid, at))
    unspent = _unspent(grid, at, current * TICKS) / TICKS
    for key in range(len(slots)):
        row = rows[slots[key]]
        counts[key, HISTORY - 1] = newest[key]
        left = max(_in_horizon(row, current) + _in_horizon(row, current - 1) - newest[key], 0.0)
        for back in range(1, HISTORY):
            whole = _in_horizon(row, current - back - 1)
            counts[key, HISTORY - 1 - back], left = left + unspent * whole, (1 - unspent) * whole
    return counts


@inline
def _unspent(grid: Grid, at: float, tick: int) -> float:
    """The ticks from `at` to the end of `tick`."""
    ticks = tick - (at - grid.origin) / grid.step
    return ticks if ticks > 1e-6 else 0.0


@inline
def _in_horizon(row: Any, horizon: int) -> float:
    kept = 0 <= horizon_of(row.tick) - horizon <= HISTORY
    return float(row.history[horizon % (HISTORY + 1)]) if kept else 0.0
