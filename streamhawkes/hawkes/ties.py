"""Times that were rounded, made distinct again."""

import numpy as np

from streamhawkes._numba.compiling import Floats


def spread_ties(time: Floats, rng: np.random.Generator) -> Floats:
    """Sorted times, each moved later at random by less than their resolution if many are tied. They come unsorted.

    Events at one instant do not excite each other, so rounded times hide every fast cascade. The resolution is a
    low quantile of the gaps, not the least, so that a few finer times among coarse ones change nothing.
    """
    gaps = np.diff(time)
    if np.count_nonzero(gaps) >= 0.99 * len(gaps) or not gaps.any():
        return time
    return time + rng.random(len(time)) * np.quantile(gaps[gaps > 0], 0.05, method="lower")
