"""Decayed sums of events, of which all intensities are made."""

import numpy as np

from streamhawkes._numba.compiling import Floats, fade, inline
from streamhawkes.hawkes.process import Process


def channels(process: Process) -> tuple[Floats, Floats]:
    """The total intensity above the baselines, as K + S sums that decay: the groups, then the own time scales.

    Returns their decays (K + S), and what an event of each item adds to each (A, K + S).
    """
    own = np.outer(process.own, process.own_mix * process.own_decay)
    jump = np.column_stack([process.membership * process.weight.sum(0), own])
    return np.concatenate([process.decay, process.own_decay]), np.ascontiguousarray(jump)


@inline
def find_source(time: Floats, level: Floats, first: int, stop: int, decay: float, now: float, height: float) -> int:
    """The event among `first:stop` that holds up a decayed sum at `height`, the oldest lying lowest.

    `level` is the sum just after each event. A uniform height thus picks an event in proportion to what is left of it
    `now`. The search gallops back from the newest event, where most answers lie.
    """
    above = stop - 1
    step = 1
    while above - step >= first and level[above - step] * fade(decay * (now - time[above - step])) > height:
        above -= step
        step *= 2
    below = max(above - step, first - 1)
    while above - below > 1:
        middle = (above + below) >> 1
        if level[middle] * fade(decay * (now - time[middle])) > height:
            above = middle
        else:
            below = middle
    return above
