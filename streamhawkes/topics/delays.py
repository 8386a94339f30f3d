"""The kernel κ, the density of the delay from a text to one that it prompts (equations 11 and 12).

κ is a table over bins of delay, four to each doubling, so any shape costs one look-up. Its parameters are fitted by
maximum likelihood to the expected number of delays in each bin.
"""

from functools import cache

import numpy as np

from streamhawkes._numba.compiling import Floats, inline
from streamhawkes.topics.settings import KERNEL_PARAMETERS, TopicSettings

SHORTEST = 1 / 16  # seconds: the first bin starts at 0 and is a quarter of this wide
BINS = 4 * 36
EDGES = SHORTEST * (2.0 ** (np.arange(BINS + 1) // 4) * (1 + np.arange(BINS + 1) % 4 / 4) - 1)  # the last: 136 years
CENTRES = (EDGES[1:] + EDGES[:-1]) / 2
FIRST_GUESS = {"cutoff": 58.0, "exponent": 0.64, "decay": 0.01}  # values that the paper tries
FEWEST_DELAYS = 20.0  # too few to fit a shape to
_FIRST_BITS = int(np.float64(SHORTEST).view(np.int64)) >> 50

Shape = dict[str, float]  # `cutoff` and `exponent`, or `decay`


@inline
def delay_bin(delay: float) -> int:
    """The bin of a delay of 0 seconds or more, read off a float's exponent and its first two binary places."""
    return min((int(np.float64(delay + SHORTEST).view(np.int64)) >> 50) - _FIRST_BITS, BINS - 1)


def first_shape(settings: TopicSettings) -> Shape:
    return {name: getattr(settings, name) or FIRST_GUESS[name] for name in KERNEL_PARAMETERS[settings.kernel]}


def survival(shape: Shape, delay: Floats) -> Floats:
    """The share of a text's direct offspring that come later than `delay`."""
    if "decay" in shape:
        return np.exp(-shape["decay"] * delay)
    return np.exp(-shape["exponent"] * np.log1p(delay / shape["cutoff"]))


def exact_density(shape: Shape, delay: Floats) -> Floats:
    """κ at each delay, per second, scaled so that it integrates to 1."""
    hazard = shape["decay"] if "decay" in shape else shape["exponent"] / (delay + shape["cutoff"])
    return hazard * survival(shape, delay)


def density(shape: Shape) -> Floats:
    """The mean of κ in each bin."""
    per_second: Floats = -np.diff(survival(shape, EDGES)) / np.diff(EDGES)
    return np.maximum(per_second, 1e-30)


def uncensored(shape: Shape, counts: Floats, horizons: Floats) -> Floats:
    """`counts` of delays, plus those that `shape` expects beyond the `horizons` up to which texts could look back."""
    expected = density(shape) * np.diff(EDGES)
    hidden = (np.cumsum(horizons) - horizons / 2) / horizons.sum()
    filled: Floats = counts + counts.sum() * expected * hidden / (expected @ (1 - hidden))
    return filled


def fit_shape(settings: TopicSettings, counts: Floats) -> Shape:
    """The likeliest shape for `counts` delays in each bin, keeping the parameters that the user fixed."""
    shares = counts / counts.sum()
    if settings.kernel == "exponential":
        return {"decay": settings.decay or float(1 / (shares @ CENTRES))}
    cutoffs, logs = _cutoffs(settings.cutoff)
    mean_log = logs @ shares
    exponents = np.full(len(cutoffs), settings.exponent) if settings.exponent else np.clip(1 / mean_log, 0.1, 20)
    best = np.argmax(np.log(exponents / cutoffs) - (1 + exponents) * mean_log)
    return {"cutoff": float(cutoffs[best]), "exponent": float(exponents[best])}


@cache
def _cutoffs(fixed: float | None) -> tuple[Floats, Floats]:
    """The cutoffs to try, from a tenth of a second to four months, and log(1 + τ/c) for each of them and each bin."""
    cutoffs = np.array([fixed]) if fixed else np.geomspace(0.1, 1e7, 600)
    return cutoffs, np.log1p(CENTRES / cutoffs[:, None])
