"""Rows whose times lie so far from the rest of their log that they must be wrong."""

import numpy as np
from numpy.typing import NDArray

from streamhawkes_connectors.files.runs import Times

SHARE = 100  # at most one row in this many is a stray
_WIDEST = 100  # of the gaps at either end, only so many are tried
_INSTANT = 86400.0  # a rest that is all at one time counts as lasting this long, in seconds


def count_strays(earliest: Times, latest: Times) -> tuple[int, int]:
    """The most rows at each end that are further from the rest than the rest's whole span.

    Both arrays run from the outside in, and have one more time than there may be strays.
    """
    early_gap, late_gap = np.append(np.inf, np.diff(earliest)), np.append(np.inf, -np.diff(latest))
    early, late = np.meshgrid(_widest(early_gap), _widest(late_gap))
    span = latest[late] - earliest[early]
    is_apart = np.minimum(early_gap[early], late_gap[late]) > np.where(span > 0, span, _INSTANT)
    best = np.argmax(np.where(is_apart & (early + late < len(earliest)), early + late, -1))
    return int(early.flat[best]), int(late.flat[best])


def _widest(gaps: Times) -> NDArray[np.intp]:
    return np.argpartition(-gaps, min(_WIDEST, len(gaps)) - 1)[:_WIDEST]
