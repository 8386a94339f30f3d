"""The distribution of a key's coming events, at any distance: its mean, its quantiles, and the chance of a count.

A count y stands for the values from log(y + 0.5) to log(y + 1.5) of a continuous variable, and 0 for all values below
log(1.5). The *knots* are that variable's quantiles at `LEVELS`. Between two knots, the logit of the level is linear.
"""

from typing import NamedTuple

import numpy as np

from streamhawkes._numba.compiling import Floats, Ints, inline, kernel

LEVELS = np.array([1e-6, 0.02, 0.1, 0.27, 0.5, 0.73, 0.9, 0.98, 1 - 1e-6])
LOGITS = np.log(LEVELS / (1 - LEVELS))
KNOTS = len(LEVELS)
MEDIAN = KNOTS // 2
INTERVAL = np.array([0.05, 0.95])  # the levels of a snapshot's range
LARGEST = 40.0  # of a quantile's logarithm, so that it fits in 64 bits


class Forecasts(NamedTuple):
    mean: Floats  # (keys, distances)
    quantiles: Ints  # (keys, distances, levels)
    chance: Floats  # (keys, distances): of at least some number of events; NaN if none was given


class Distribution(NamedTuple):
    """At each of the network's distances. No figure falls as the distance grows."""

    knots: Floats  # (keys, DISTANCES, KNOTS)
    mean: Floats  # (keys, DISTANCES)
    exposure: Floats  # (keys, DISTANCES): seasonal activity time

    def at(self, exposure: Floats, levels: Floats, events: Floats) -> Forecasts:
        """At the distances that have this `exposure` (keys, distances). `chance` is of `events` (keys) or more."""
        return Forecasts(*_interpolate(*self, exposure, np.log(levels / (1 - levels)), events))


def interval(mean: Floats, quantiles: Ints) -> tuple[Floats, Floats]:
    """The 90% range from the quantiles at `INTERVAL`, widened where it must be to hold the mean."""
    return np.minimum(quantiles[..., 0], np.floor(mean)), np.maximum(quantiles[..., 1], np.ceil(mean))


@inline
def level_of(knots: Floats, value: float) -> float:
    """The probability below a value of the continuous variable."""
    if value <= knots[0] or value >= knots[KNOTS - 1]:
        return 0.0 if value <= knots[0] else 1.0
    low, share = _bracket(knots, value)
    return float(1 / (1 + np.exp(-(LOGITS[low] + share * (LOGITS[low + 1] - LOGITS[low])))))


@inline
def _bracket(points: Floats, value: float) -> tuple[int, float]:
    """The place of the last of the rising `points` below `value`, and the share of the way to the next."""
    low = 0
    while low < len(points) - 2 and value > points[low + 1]:
        low += 1
    return low, min(max((value - points[low]) / max(points[low + 1] - points[low], 1e-300), 0.0), 1.0)


@inline
def _between(low: float, high: float, share: float) -> float:
    """Exactly `high` where the share is all but 1, and never outside the two."""
    return high if share > 1 - 1e-9 else min(low + share * (high - low), high)


@kernel
def _interpolate(
    knots: Floats, means: Floats, exposures: Floats, wanted: Floats, logits: Floats, events: Floats
) -> tuple[Floats, Ints, Floats]:
    """Logarithms of counts are linear in the logarithm of exposure, so the daily and weekly rhythm carries over."""
    keys, distances = wanted.shape
    mean = np.empty((keys, distances))
    quantiles = np.empty((keys, distances, len(logits)), np.int64)
    chance = np.full((keys, distances), np.nan)
    here = np.empty(KNOTS)
    for key in range(keys):
        for d in range(distances):
            near, _ = _bracket(exposures[key], wanted[key, d])
            stretch = max(np.log(exposures[key, near + 1] / exposures[key, near]), 1e-12)
            share = np.log(wanted[key, d] / exposures[key, near]) / stretch
            share = min(share, 1.0) if share > 1e-9 else 0.0
            low, high = means[key, near], means[key, near + 1]
            slowing = min(max(1 - np.log(high / low) / stretch, 0.0), 1.0)  # 0 for a steady key, 1 for one that is over
            share += slowing * share * (1 - share)  # a fading key gets most of its events early
            steady = np.expm1(share * stretch) / np.expm1(stretch)  # a mean is not taken to speed up on the way
            mean[key, d] = max(_between(low, high, steady * (slowing == 0)), min(low * (high / low) ** share, high))
            for knot in range(KNOTS):
                here[knot] = _between(knots[key, near, knot], knots[key, near + 1, knot], share)
            for level in range(len(logits)):
                knot, part = _bracket(LOGITS, logits[level])
                value = _between(here[knot], here[knot + 1], part)
                quantiles[key, d, level] = max(np.exp(min(value, LARGEST)) - 0.5, 0.0)
            if not np.isnan(events[key]):
                chance[key, d] = 1 - level_of(here, np.log(np.ceil(events[key]) + 0.5)) if events[key] > 0 else 1.0
    return mean, quantiles, chance
