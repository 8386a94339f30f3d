"""The slow changes of rate that all keys share, such as a daily rhythm that the clock has not learned yet.

Keys that rise and fall together over hours have a common cause. A change of time that holds their common rate constant
takes it out, and leaves each key's own cascades, and the fast ones between keys, to the model.
"""

import numpy as np

from streamhawkes._numba.compiling import Floats, Ints

# Narrower bins follow a rhythm more closely, and hide more of the cascades that sweep the whole stream.
BIN_HOURS = 0.25
BIN_EVENTS = 64  # at least, on average
SHORT_BINS = 32  # in a window of under eight hours
FEWEST_BINS = 8
FEWEST_BLOCKS = 16
BUCKETS = 8  # of keys, with about equally many events
MAJORITY = 3  # buckets. With fewer, a swing may be one key's cascade, so it needs stronger evidence
STEADY = 0.7  # the least median level of a stream that swings about its mean
CLEARLY = 8  # the cross-validated error that a common rate must save, in blocks' worth
SLOWEST = 0.02  # of the mean rate; no bin is shortened to nothing


def without_common_rate(time: Floats, item: Ints, hour: float) -> Floats:
    """Sorted times from 0, changed so that the common rate is constant. `hour` is an hour in the unit of `time`.

    On average over the events, the time near an event keeps its scale.
    """
    bins = min(len(time) // BIN_EVENTS, max(int(time[-1] / hour / BIN_HOURS), SHORT_BINS))
    if bins < FEWEST_BINS or time[-1] == 0:
        return time
    position = time * (bins / time[-1])
    in_bin = np.minimum(position.astype(np.int64), bins - 1)
    counts = np.bincount(_buckets(item)[item] * bins + in_bin, minlength=BUCKETS * bins).reshape(BUCKETS, bins)
    counts = counts[counts.any(1)]
    level = _common_level(counts)
    # The choice is made on blocks of about an hour, so that cascades which outlast a bin do not pass for a rhythm.
    block = max(min(round(hour * bins / time[-1]), bins // FEWEST_BLOCKS), 1)
    by_block = level[: bins // block * block].reshape(-1, block).mean(1)
    if (radius := _best_radius(by_block, CLEARLY if len(counts) >= MAJORITY else 4 * CLEARLY)) is None:
        return time
    sums, sizes = _neighbourhoods(level, radius // 2 * block)
    speed = np.maximum(sums / sizes, SLOWEST)
    speed *= time[-1] / bins / np.average(speed, weights=counts.sum(0))
    return np.asarray(np.r_[0, speed.cumsum()][in_bin] + (position - in_bin) * speed[in_bin])


def _buckets(item: Ints) -> Ints:
    """Each key's bucket. The busiest come first, and one with a large share of the events has a bucket to itself."""
    count = np.bincount(item)
    order = np.argsort(-count, kind="stable")
    bucket = np.empty_like(count)
    bucket[order] = (count[order].cumsum() - count[order]) * BUCKETS // len(item)
    return bucket


def _common_level(counts: Ints) -> Floats:
    """Each bin's events over the mean, from counts (buckets, bins). A key that goes viral hardly raises it.

    Each bucket is held within three standard errors of the median bucket. With one or two buckets there is no
    majority, so their total is the level if it is steady, and a single burst is left as it is.
    """
    if len(counts) < MAJORITY:
        total = counts.sum(0) / counts.sum(0).mean()
        return np.asarray(total) if np.median(total) > STEADY else np.ones(len(total))
    mean = counts.mean(1)
    level = counts / mean[:, None]
    median = np.median(level, 0)
    smallest = mean.min()
    margin = 3 * np.sqrt((median + 1 / smallest) / smallest)
    common = np.einsum("j,jb->b", mean, level.clip(median - margin, median + margin))
    return np.asarray(common / common.mean())


def _best_radius(level: Floats, clearly: float) -> int | None:
    """The number of neighbours on each side whose mean predicts a block best, or None if none beats the overall mean.

    This is leave-one-out cross-validation, on square roots. Cascades that are shorter than a block only add noise.
    """
    radii = [len(level), *(2**power for power in range((len(level) // 4).bit_length()))]
    error = np.empty(len(radii))
    for place, radius in enumerate(radii):
        sums, sizes = _neighbourhoods(level, radius)
        predicted = np.maximum((sums - level) / (sizes - 1), SLOWEST)
        error[place] = np.mean(np.square(np.sqrt(level) - np.sqrt(predicted)))
    best = error.argmin()
    return radii[best] if error[0] > error[best] * (1 + clearly / len(level)) + 1e-12 else None


def _neighbourhoods(level: Floats, radius: int) -> tuple[Floats, Ints]:
    """The sum and the number of the bins within `radius` of each bin."""
    running = np.r_[0, level.cumsum()]
    first = np.maximum(np.arange(len(level)) - radius, 0)
    stop = np.minimum(np.arange(len(level)) + radius + 1, len(level))
    return running[stop] - running[first], stop - first
