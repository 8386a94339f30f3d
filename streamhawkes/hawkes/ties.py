"""Times that were rounded, made distinct again."""

import numpy as np

from streamhawkes._numba.compiling import Floats


def spread_ties(time: Floats, rng: np.random.Generator) -> Floats:
    """Sorted times, each moved later at random by less than their resolution if many are tied. They come unsorted.

    Events at one instant do not excite each other, so rounded times hide every fast cascade.
    """
    if not 0 < np.count_nonzero(np.diff(time)) < 0.99 * (len(time) - 1):
        return time
    return time + rng.random(len(time)) * resolution(time)


def resolution(time: Floats) -> float:
    """Of sorted times that are not all equal: a low quantile of the gaps, so that a few finer times change nothing."""
    gaps = np.diff(time)
    return float(np.quantile(gaps[gaps > 0], 0.05, method="lower"))
