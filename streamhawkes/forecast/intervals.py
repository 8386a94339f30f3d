"""90% intervals: as wide as Ogata's paths say at first, then calibrated on the errors of matured forecasts."""

import numpy as np

from streamhawkes._numba.compiling import Floats, inline, kernel
from streamhawkes.hawkes.mean import locate
from streamhawkes.persistence.saved import Saved

TAIL = 0.05
DOUBT = 0.1  # the relative variance of the mean itself, which no path shows
LEVELS, SMALLEST = 24, 1 / 16  # errors are kept by size of forecast, in doublings from the smallest
BINS, REACH = 161, 5.0  # and in even steps of their asinh, out to this
MEMORY = 2000.0  # errors a level
BORROWED = 20.0  # pseudo-errors that a level takes from the one below, and the lowest from a normal distribution

_EDGES = np.sinh(np.linspace(-REACH, REACH, BINS + 1))
_NORMAL = np.diff(_EDGES) * np.exp(-(((_EDGES[1:] + _EDGES[:-1]) / 2) ** 2) / 2)


class Intervals(Saved):
    """An error is measured on the square-root scale, where counts' noise is even, in units of the expected spread."""

    SAVED = ("errors",)

    def __init__(self) -> None:
        self.errors = np.zeros((LEVELS, BINS))

    def learn(self, mean: Floats, dispersion: Floats, outcome: Floats) -> None:
        _tally(self.errors, mean, dispersion, outcome)

    def around(self, mean: Floats, dispersion: Floats) -> tuple[Floats, Floats]:
        """Whole numbers at or below, and at or above, each mean."""
        return _bounds(_quantiles(self.errors), mean, dispersion)


@inline
def _scale(mean: float, dispersion: float) -> tuple[float, float, float]:
    """A forecast's centre and spread on the square-root scale, and its level."""
    return np.sqrt(mean + 3 / 8), np.sqrt(dispersion + DOUBT * mean) / 2, np.log2(max(mean / SMALLEST, 1.0))


@kernel
def _tally(errors: Floats, mean: Floats, dispersion: Floats, outcome: Floats) -> None:
    for key in range(len(mean)):
        if mean[key] >= SMALLEST / 2:
            centre, spread, level = _scale(mean[key], dispersion[key])
            error = np.arcsinh((np.sqrt(outcome[key] + 3 / 8) - centre) / spread)
            place = min(max(int((error + REACH) / (2 * REACH) * BINS), 0), BINS - 1)
            errors[min(int(level + 0.5), LEVELS - 1), place] += 1
    for level in range(LEVELS):
        scale = MEMORY / max(errors[level].sum(), MEMORY)
        for place in range(BINS):
            errors[level, place] *= scale


@kernel
def _quantiles(errors: Floats) -> Floats:
    quantiles, share = np.zeros((LEVELS, 2)), _NORMAL / _NORMAL.sum()
    for level in range(LEVELS):
        total, below = errors[level].sum() + BORROWED, 0.0
        tail = TAIL * (1 + 1 / np.sqrt(max(SMALLEST * 2.0**level, 4)))  # a whole-number bound takes in more than asked
        tails = (tail, 1 - tail)
        for place in range(BINS):
            share[place] = (errors[level, place] + BORROWED * share[place]) / total
            for side in range(2):
                if below <= tails[side] < below + share[place]:
                    part = (tails[side] - below) / share[place]
                    quantiles[level, side] = _EDGES[place] + part * (_EDGES[place + 1] - _EDGES[place])
            below += share[place]
    for level in range(LEVELS - 2, -1, -1):  # a smaller forecast never has higher bounds
        centre, spread, _ = _scale(SMALLEST * 2.0**level, 1.0)
        next_centre, next_spread, _ = _scale(SMALLEST * 2.0 ** (level + 1), 1.0)
        for side in range(2):
            ceiling = (max(next_centre + quantiles[level + 1, side] * next_spread, 0.0) - centre) / spread
            quantiles[level, side] = min(quantiles[level, side], ceiling)
    return quantiles


@kernel
def _bounds(quantiles: Floats, mean: Floats, dispersion: Floats) -> tuple[Floats, Floats]:
    bounds = np.empty((2, len(mean)))
    for key in range(len(mean)):
        centre, spread, position = _scale(mean[key], dispersion[key])
        level, share = locate(position, LEVELS)
        for side in range(2):
            error = (1 - share) * quantiles[level, side] + share * quantiles[level + 1, side]
            bounds[side, key] = np.rint(max(max(centre + error * spread, 0.0) ** 2 - 3 / 8, 0.0))
        bounds[0, key], bounds[1, key] = (
            min(bounds[0, key], np.floor(mean[key])),
            max(bounds[1, key], np.ceil(mean[key])),
        )
    return bounds[0], bounds[1]
