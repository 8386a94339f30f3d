"""The priors, and the Newton steps that learn them (section 4.1 §4 of the CHP paper)."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from streamhawkes._numba.compiling import Floats, inline, kernel
from streamhawkes.chp.special import logarithm, polygammas

_SHAPES = (0.01, 100.0)  # a shape's likelihood is flat beyond these


class Gamma(NamedTuple):
    """A Gamma distribution, whose mean is shape / rate."""

    shape: float
    rate: float


class Priors(NamedTuple):
    """The hyperparameters. Only `baseline`, `decay` and `slowest` depend on the unit of time."""

    baseline: Gamma  # η
    own: Gamma
    offspring: Gamma  # ν, on w_ak / γ_k; its shape is scaled by the popularity of item a
    decay: Gamma  # σ
    concentration: float = 1.0  # β
    slowest: float = 0.0  # no group decays more slowly


def vague(values: Floats) -> Gamma:
    """The exponential distribution with their mean."""
    return Gamma(1.0, float(1 / values.mean()))


def replace_priors(priors: Priors, changes: Mapping[str, Gamma], fixed: tuple[str, ...] = ()) -> Priors:
    """The priors with the Gammas of these names replaced, but for those that are `fixed`."""
    return Priors._make(old if name in fixed else changes.get(name, old) for name, old in priors._asdict().items())


def posterior_mean(prior: Gamma, counts: Floats, exposure: Floats | float, scale: Floats | float = 1.0) -> Floats:
    """Of rates that gave Poisson `counts` in `exposure`, under a prior whose shape is multiplied by `scale`."""
    return (counts + prior.shape * scale) / (exposure + prior.rate)


def improve(prior: Gamma, counts: Floats, exposure: Floats | float, scale: Floats | float = 1.0) -> Gamma:
    """One Newton step up the likelihood of the same counts with the rates integrated out: L1 and L2 of the paper."""
    columns = np.empty((3, *counts.shape))
    columns[0] = counts
    columns[1] = exposure
    columns[2] = scale
    return Gamma(*_newton(float(prior.shape), float(prior.rate), columns.reshape(3, -1)))


def improve_decay(prior: Gamma, decay: Floats) -> Gamma:
    """One Newton step up the likelihood of the decays: L3 of the paper. The best mean is theirs."""
    mean = float(decay.mean())
    shape = prior.shape
    digamma, trigamma = polygammas(shape)
    slope = math.log(shape) - digamma - math.log(mean) + float(np.log(decay).mean())
    shape *= math.exp(_step(shape * slope, shape - shape * shape * trigamma))
    shape = min(max(shape, 0.5), 2 + len(decay) / 10, _SHAPES[1])  # a few decays say little about how decays vary
    return Gamma(shape, shape / mean)


@kernel
def _newton(shape: float, rate: float, columns: Floats) -> tuple[float, float]:
    """A step in the logarithms of the mean and the shape. They are orthogonal, so the Hessian's diagonal will do."""
    mean_slope = mean_curve = slope = curve = seen = 0.0
    for entry in range(columns.shape[1]):
        count = columns[0, entry]
        exposure = columns[1, entry]
        scale = columns[2, entry]
        size = shape * scale
        kept = rate / (exposure + rate)
        surplus = (count + size) * kept - size
        seen += scale * exposure
        mean_slope += surplus
        mean_curve -= (count + size) * kept * (1 - kept)
        slope += size * logarithm(kept) - surplus
        curve += size * (1 - 2 * kept) + (count + size) * kept * kept
        after = polygammas(count + size)
        before = polygammas(size)
        slope += size * (after[0] - before[0])
        curve += size * size * (after[1] - before[1])
    if seen <= 0:
        return shape, rate
    mean = max(shape / rate * math.exp(_step(mean_slope, mean_curve)), 0.1 / seen)  # never under 0.1 events in all
    shape = min(max(shape * math.exp(_step(slope, curve + slope)), _SHAPES[0]), _SHAPES[1])
    return shape, shape / mean


@inline
def _step(slope: float, curve: float) -> float:
    """Newton's step uphill, no longer than 1."""
    return slope / max(-curve, abs(slope), 1e-9)
