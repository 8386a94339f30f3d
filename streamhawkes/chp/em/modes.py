"""HP's warm start: each item's likeliest baseline, branching factor and decay.

The sampler moves no faster than EM, which takes a busy item hundreds of sweeps. Fisher's scoring takes a few passes.
"""

import numpy as np

from streamhawkes._numba.compiling import Floats, Ints, fade, inline, kernel
from streamhawkes.chp.observed import Observed
from streamhawkes.chp.priors import Priors

_PASSES = 20  # at most
_TOLERANCE = 0.1  # stop once the predicted gain in log-likelihood is less than this for each item
_HALVING_PASSES = 8  # passes after which steps are half as long, which damps an item that oscillates about its mode


def find_modes(observed: Observed, start: Floats, priors: Priors) -> Floats:
    """Each item's baseline, branching factor and decay, (A, 3), found by climbing from `start`."""
    shape, rate = np.array([priors.baseline, priors.offspring, priors.decay]).T
    value = start
    rate = rate / np.column_stack([observed.baseline_scale, np.ones((len(start), 2))])
    for turn in range(_PASSES):
        slope = shape - rate * value
        information = np.maximum(shape, rate * value)[:, None] * np.eye(3)
        _score(observed.time, observed.item, observed.span, observed.counts, value, slope, information)
        step = np.linalg.solve(information, slope[:, :, None])[:, :, 0]
        value = value * np.exp(step / np.abs(step).max(1, keepdims=True).clip(1 + turn / _HALVING_PASSES))
        value[:, 2] = value[:, 2].clip(priors.slowest)
        if np.sum(step * slope) / 2 < _TOLERANCE * len(value):
            break
    return value


@kernel
def _score(
    time: Floats, item: Ints, span: float, counts: Floats, value: Floats, slope: Floats, information: Floats
) -> None:
    """Add the log-likelihood's slope in the logarithms of the values, and the outer product of each event's slope."""
    past = np.zeros((len(value), 4))
    for event in range(len(time)):
        row = np.uint64(item[event])
        baseline = value[row, 0]
        jump = value[row, 1] * value[row, 2]
        level, aged = _advance(past, row, value[row, 2], time[event])
        share = 1 / (baseline + jump * level)
        gradient = baseline * share, jump * level * share, jump * (level - aged) * share
        for one in range(3):
            slope[row, one] += gradient[one]
            for other in range(3):
                information[row, one, other] += gradient[one] * gradient[other]
        past[row, 1] += 1
    for each in range(len(value)):
        level, aged = _advance(past, np.uint64(each), value[each, 2], span)
        slope[each, 0] -= value[each, 0] * span
        slope[each, 1] -= value[each, 1] * (counts[each] - level - past[each, 1])
        slope[each, 2] -= value[each, 1] * aged


@inline
def _advance(past: Floats, row: np.uint64, decay: float, now: float) -> tuple[float, float]:
    """An item's `past` is its latest instant, its events then, its earlier ones decayed to then, and those weighted by
    their age in time constants. Returns the last two."""
    age = decay * (now - past[row, 0])
    if age > 0:
        left = fade(age)
        level = (past[row, 2] + past[row, 1]) * left
        past[row, 0] = now
        past[row, 1] = 0
        past[row, 2] = level
        past[row, 3] = past[row, 3] * left + age * level
    return past[row, 2], past[row, 3]
