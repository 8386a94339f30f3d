"""Adaptive over-relaxation of EM. Where cascades overlap, plain EM would need thousands of passes."""

import math

import numpy as np

from streamhawkes._numba.compiling import Floats, fade, kernel
from streamhawkes.chp.special import logarithm

_LONGEST = 0.4  # the most that is added to a step, in logarithms


class OverRelaxation:
    """Positive values that follow EM's steps, lengthened for as long as each keeps its direction."""

    def __init__(self, value: Floats) -> None:
        self.value = value
        self._gain = np.ones(value.size)
        self._last = np.zeros(value.size)

    def step(self, before: Floats, after: Floats) -> None:
        self.value = _lengthen(before.ravel(), after.ravel(), self._gain, self._last).reshape(after.shape)


@kernel
def _lengthen(before: Floats, after: Floats, gain: Floats, last: Floats) -> Floats:
    value = np.empty(len(after))
    for n in range(len(after)):
        change = logarithm((after[n] + 1e-12) / (before[n] + 1e-12))
        gain[n] = gain[n] * 1.7 if change * last[n] > 0 else max(gain[n] / 4, 1.0)
        extra = min(max((gain[n] - 1) * change, -_LONGEST), _LONGEST)
        value[n] = after[n] * math.exp(_LONGEST) * fade(_LONGEST - extra)
        last[n] = change
    return value
