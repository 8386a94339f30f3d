"""A window's times, cleared of what bunches events together without being excitation: ties, outages and rhythms."""

from typing import NamedTuple

import numpy as np

from streamhawkes._numba.compiling import Floats, Hashes, Ints, kernel
from streamhawkes.hawkes.ties import resolution, spread_ties
from streamhawkes.tracking.clock import WEEK, activities
from streamhawkes.tracking.refresh.common_rate import without_common_rate
from streamhawkes.tracking.refresh.rhythms import Rhythms
from streamhawkes.tracking.refresh.window import WindowEvents

MOST_TIED = 1.5  # the dispersion within instants that rounded times can explain. It would add about 0.2 to n*
OUTAGES = 8  # the most in a window. More silences of that length are the stream's habit, which the clock learns


class Timed(NamedTuple):
    """The events as the model is fitted to them."""

    time: Floats  # (N): sorted, from 0, in about horizons
    item: Ints  # (N): positions in `keys`
    keys: Hashes  # (A): sorted
    batching: Floats  # (A): the factor on a key's variance from rows of totals, which count as one event here
    span: float  # in activity time, without outages


def retime(events: WindowEvents, rhythms: Rhythms, rng: np.random.Generator) -> Timed:
    """There must be two instants or more."""
    keys, item = np.unique(events.key, return_inverse=True)
    adjacent = 1.5 * resolution(events.time)
    dispersion, repeats = _tie_dispersion(events.time, item, len(keys), adjacent)
    is_batched = dispersion > MOST_TIED
    if is_batched.any():
        kept = np.flatnonzero((repeats == 0) | ~is_batched[item])
        events, item, repeats = events.take(kept), item[kept], repeats[kept]
    wall, item = _in_order(_spread_sources(events, repeats, adjacent, rng), item)
    time = _without_outages(activities(rhythms.clock, wall))
    span = float(time[-1])
    time = without_common_rate(time, item, rhythms.clock.passed[WEEK] / WEEK)
    if len(rhythms.keys):
        scale = time[-1] / max(float(np.ptp(activities(rhythms.clock, wall[[0, -1]]))), 1e-12)
        time, item = _in_order(time + scale * rhythms.leads(wall, item, keys), item)
    return Timed(time - time[0], item, keys, np.where(is_batched, dispersion, 1.0), span)


def _in_order(time: Floats, item: Ints) -> tuple[Floats, Ints]:
    order = np.argsort(time, kind="stable")
    return time[order], item[order]


def _spread_sources(events: WindowEvents, repeats: Ints, adjacent: float, rng: np.random.Generator) -> Floats:
    """Rounded times made distinct. The keys of one source move together, so they do not excite each other.

    If the sources themselves come in batches, as the rows of invoices without a user do, all the keys of an instant
    move together, and only a key's `repeats` within it move apart.
    """
    time, key, source = events
    is_instant = np.r_[True, time[1:] != time[:-1]]
    is_first = is_instant | np.r_[True, (source[1:] != source[:-1]) | (key[1:] == key[:-1])]
    first = time[is_first]
    dispersion, _ = _tie_dispersion(first, np.zeros(len(first), np.int64), 1, adjacent)
    if dispersion[0] > MOST_TIED:
        return np.asarray(spread_ties(time, rng)[np.flatnonzero(is_instant)[is_instant.cumsum() - 1] + repeats])
    return np.asarray(spread_ties(first, rng)[is_first.cumsum() - 1])


def _without_outages(time: Floats) -> Floats:
    """The times from 0, with the few longest gaps cut to twice the next longest."""
    gaps = np.maximum(np.diff(time), 0)
    rank = min(OUTAGES, int(np.count_nonzero(gaps)) // 32) + 1
    return np.append(0, np.minimum(gaps, 2 * np.partition(gaps, -rank)[-rank]).cumsum())


@kernel
def _tie_dispersion(time: Floats, item: Ints, items: int, adjacent: float) -> tuple[Floats, Ints]:
    """How each key's count varies between instants, and for each event how often its key has occurred at its instant.

    With counts c at the instants, the first is Σ (c − c_before)² / 2 Σ c. Rounding a smooth rate gives 1, and rows of
    weight w give w. Instants are neighbours if they are at most `adjacent` apart.
    """
    latest = np.full(items, -np.inf)
    now = np.zeros(items)  # each key's count at its latest instant
    before = np.zeros(items)  # and at the neighbouring instant before that
    squares = np.zeros(items)
    counts = np.zeros(items)
    repeats = np.empty(len(time), np.int64)
    for event in range(len(time)):
        row = np.uint64(item[event])
        gap = time[event] - latest[row]
        if gap > 0:
            before[row] = now[row] if gap <= adjacent else 0.0
            now[row] = 0
            latest[row] = time[event]
        # The window's own start and end are no jumps from 0, so the first and last instants count half.
        at_edge = time[event] == time[0] or time[event] == time[-1]
        squares[row] += (2 * now[row] + 1) * (0.5 if at_edge else 1.0) - before[row]
        repeats[event] = now[row]
        now[row] += 1
        counts[row] += 1
    for each in range(items):
        squares[each] /= counts[each]
    return squares, repeats
