"""What a refresh says of each key, of a typical key, and of keys that are still to come."""

import numpy as np

from streamhawkes._numba.compiling import Floats, Records
from streamhawkes.chp.observed import sum_by
from streamhawkes.chp.selection.window import WindowFit
from streamhawkes.hawkes.likelihood import excitation_at
from streamhawkes.hawkes.process import Process
from streamhawkes.hawkes.thinning import path_counts
from streamhawkes.tracking.refresh.timing import Timed

PARAMETERS = np.dtype(
    [
        ("member", "i4"),  # the key's row in the model's groups, or UNGROUPED or NEW
        ("own", "f4"),  # α, its self-excitation
        ("background", "f4"),  # the share of its events that no other event caused
        ("dispersion", "f4"),  # variance over mean of its count in a horizon, on Ogata's paths
    ],
    align=True,
)
UNGROUPED = -1
NEW = -2  # too young at the last refresh to be fitted, so it has the parameters of new keys of its present size

SIZES = 16  # classes of new keys: those of 1, 2 to 3, 4 to 7, … events
OLD = 0.1  # a key that occurs in this first share of the window's events did not begin in the window
SMALL_CASCADE = 10  # events; a size that any key's cascades may have
FLOOR_BINS = 24  # of the window. A key's quiet rate is their lower quartile, plus its Poisson error
PATH_EVENTS = 20_000  # that Ogata's paths aim for, in events and in counts kept, or ten times the window's
MOST_PATH_EVENTS = 100_000
FEWEST_PATHS, MOST_PATHS = 4, 200
MOST_OWN = 0.8  # on the paths. Nearer to 1, a few vast cascades would decide their variance
POOLED_PATHS = 20  # the weight of all keys' dispersion in each key's


def by_key(timed: Timed, fit: WindowFit, rng: np.random.Generator, of_topics: bool) -> Records:
    """`PARAMETERS` of each of the window's keys, and last of a typical key. None is a member yet."""
    parameters = np.empty(len(timed.keys) + 1, PARAMETERS)
    parameters["member"] = UNGROUPED
    # Real cascades burn out: none is taken to be larger, on average, than all the events of its key.
    largest = np.maximum(np.bincount(timed.item, minlength=len(parameters)), SMALL_CASCADE)
    parameters["own"] = np.minimum(np.r_[fit.process.own, fit.typical_own], 1 - 1 / largest)
    parameters["background"] = np.r_[fit.background, max(fit.typical_background, 1 - fit.typical_own)]
    parameters["dispersion"] = _dispersion(fit.process, timed, rng) * np.r_[timed.batching, np.median(timed.batching)]
    if of_topics:
        _hold_above_floor(timed, parameters)
    return parameters


def _hold_above_floor(timed: Timed, parameters: Records) -> None:
    """Hold each key's α to the share of its events above its quiet rate, which is put down to the baseline.

    This is for topics. As the topic model settles, their shares drift by a few percent, and a fit takes any drift in a
    busy key for cascades that are nearly critical. It understates cascades that overlap too much to show in the rate.
    """
    part = np.minimum(timed.time * (FLOOR_BINS / max(timed.time[-1], 1e-9)), FLOOR_BINS - 1).astype(np.int64)
    counts = np.bincount(timed.item * FLOOR_BINS + part, minlength=len(timed.keys) * FLOOR_BINS).reshape(-1, FLOOR_BINS)
    quiet = np.partition(counts, FLOOR_BINS // 4)[:, FLOOR_BINS // 4]
    floor = np.minimum((quiet + np.sqrt(quiet)) / counts.mean(1), 1)
    parameters["own"][:-1] = np.minimum(parameters["own"][:-1], 1 - floor)
    parameters["background"][:-1] = np.maximum(parameters["background"][:-1], floor)


def by_size(timed: Timed, parameters: Records) -> Records:
    """(SIZES): the mean parameters of the keys that began in the window, by their number of events.

    Where items come and go, one that has had a thousand events is a cascade, whatever the typical item is. A class
    without keys is interpolated, and the typical key stands in below the smallest.
    """
    is_new = np.ones(len(timed.keys), bool)
    is_new[timed.item[: int(OLD * len(timed.item))]] = False
    size = np.log2(np.bincount(timed.item)[is_new]).astype(np.int64).clip(max=SIZES - 1)
    keys = np.bincount(size, minlength=SIZES)
    filled = np.flatnonzero(keys)
    classes = parameters[-1:].repeat(SIZES)
    for name in ("own", "background", "dispersion"):
        means = sum_by(size, parameters[name][:-1][is_new], SIZES)[filled] / keys[filled]
        classes[name] = np.interp(np.arange(SIZES), np.r_[-1, filled], np.r_[parameters[name][-1], means])
    return classes


def _dispersion(process: Process, timed: Timed, rng: np.random.Generator) -> Floats:
    """Variance over mean of each key's count on Ogata's paths through a horizon, and last that of all keys."""
    items = len(process.own)
    rate = len(timed.time) / max(timed.time[-1], 1e-9)
    if 2 * rate > MOST_PATH_EVENTS:
        return np.ones(items + 1)
    paths = min(max(int(min(PATH_EVENTS, 10 * len(timed.time)) / max(items, rate)), FEWEST_PATHS), MOST_PATHS)
    capped = process._replace(own=np.minimum(process.own, MOST_OWN))
    excitation = excitation_at(process, timed.time, timed.item, timed.time[-1])
    counts = path_counts(capped, excitation, 1.0, paths, rng, MOST_PATH_EVENTS)
    if len(counts) < 2 or not counts.any():
        return np.ones(items + 1)
    mean, variance = counts.mean(0), counts.var(0, ddof=1)
    pooled = variance.sum() / mean.sum()
    evidence = np.count_nonzero(counts, 0)
    each = (evidence * variance / np.maximum(mean, 1e-9) + POOLED_PATHS * pooled) / (evidence + POOLED_PATHS)
    return np.append(each, pooled).clip(min=1)
