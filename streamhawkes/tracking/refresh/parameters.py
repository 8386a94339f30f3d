"""What a refresh says of each key, of a typical key, and of keys that are still to come."""

import numpy as np

from streamhawkes._numba.compiling import Records
from streamhawkes.chp.observed import sum_by
from streamhawkes.chp.selection.window import WindowFit
from streamhawkes.tracking.refresh.timing import Timed

PARAMETERS = np.dtype(
    [
        ("member", "i4"),  # the key's row in the model's groups, or UNGROUPED or NEW
        ("own", "f4"),  # α, its self-excitation
        ("background", "f4"),  # the share of its events that no other event caused
        ("dispersion", "f4"),  # the factor on its variance from rows that stand for many events
    ],
    align=True,
)
UNGROUPED = -1
NEW = -2  # too young at the last refresh to be fitted, so it has the parameters of new keys of its present size

SIZES = 16  # classes of new keys: those of 1, 2 to 3, 4 to 7, … events
OLD = 0.1  # a key that occurs in this first share of the window's events did not begin in the window


def by_key(timed: Timed, fit: WindowFit) -> Records:
    """`PARAMETERS` of each of the window's keys, and last of a typical key. None is a member yet."""
    parameters = np.empty(len(timed.keys) + 1, PARAMETERS)
    parameters["member"] = UNGROUPED
    parameters["own"] = np.r_[fit.process.own, fit.typical_own]
    parameters["background"] = np.r_[fit.background, 1 - fit.typical_own]
    parameters["dispersion"] = np.r_[timed.batching, np.median(timed.batching)]
    return parameters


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
