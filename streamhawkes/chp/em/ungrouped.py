"""The model without groups: a baseline for each item, and its own excitation on a kernel that all items share."""

from typing import NamedTuple

import numpy as np

from streamhawkes._numba.compiling import Bools, Float32s, Floats, Ints, lean_kernel
from streamhawkes._numba.simd import RUN, WIDTH, block_at, fades, padded, total, zeros
from streamhawkes.chp.em.over_relaxation import OverRelaxation
from streamhawkes.chp.observed import Observed
from streamhawkes.chp.priors import Gamma, improve, posterior_mean, vague

_PASSES = 21
_PRIOR_EVERY = 3  # passes; a Newton step costs more than a pass
_TIME_SCALES = 12
_START = 0.05  # the first guess at each amplitude. It is low because in noise EM hardly moves it
_OWN_SHAPE = 4.0  # at most, so that an item unlike the many others is not taken to be like them


class Ungrouped(NamedTuple):
    """Posterior means, and the priors that were learned with them."""

    baseline: Floats  # (A)
    own: Floats  # (A)
    baseline_prior: Gamma
    own_prior: Gamma

    def of(self, chosen: Bools) -> "Ungrouped":
        """The model of some of the items."""
        return self._replace(baseline=self.baseline[chosen], own=self.own[chosen])


class OwnExcitation(NamedTuple):
    """Own excitation of amplitude 1, on each of up to `WIDTH` time scales."""

    rate: Float32s  # (N, WIDTH): at each event
    exposure: Float32s  # (A, WIDTH): its integral over the span
    scales: int

    def mixed_into(self, observed: Observed, mix: Floats) -> Observed:
        """The events, with own excitation on this mix of the time scales."""
        return observed._replace(own_rate=_blend(self.rate, mix), own_exposure=_blend(self.exposure, mix))


def own_excitation_of(observed: Observed, decay: Floats) -> OwnExcitation:
    """The events' own excitation at each of these decays."""
    rate = np.empty((len(observed.time), WIDTH), np.float32)
    exposure = np.zeros((len(observed.counts), WIDTH), np.float32)
    by_decay = OwnExcitation(rate, exposure, len(decay))
    _fill_own_excitation(observed, padded(decay), by_decay, *np.zeros((2, len(exposure))))
    return by_decay


def fit_constant(observed: Observed) -> Ungrouped:
    """Baselines alone."""
    fit = _start(observed)
    for _ in range(_PASSES // _PRIOR_EVERY):
        fit = refit(observed, fit, observed.counts, np.zeros_like(observed.counts), True)
    return fit


def fit_ungrouped(observed: Observed, by_decay: OwnExcitation) -> tuple[Ungrouped, Floats]:
    """The model and its kernel's mix of time scales, by EM with empirical-Bayes priors."""
    items = len(observed.counts)
    scales = by_decay.scales
    fit = _start(observed)
    odds = OverRelaxation(np.full(items, _START))
    mix = OverRelaxation(shares := np.full(scales, 1 / scales))
    for turn in range(_PASSES):
        self_excited = np.zeros(items)
        by_scale = np.full((2, WIDTH), 1e-9)
        _expect(observed.item, by_decay, fit.baseline, fit.own, padded(shares), self_excited, by_scale)
        better = shares * by_scale[0, :scales] / by_scale[1, :scales].clip(1e-9)
        mix.step(shares, better / better.sum())
        odds.step(odds.value, self_excited / np.maximum(observed.counts - self_excited, 1e-9))
        spontaneous = observed.counts / (1 + odds.value)
        shares = mix.value / mix.value.sum()
        observed = observed._replace(own_exposure=_blend(by_decay.exposure, shares))
        fit = refit(observed, fit, spontaneous, spontaneous * odds.value, turn % _PRIOR_EVERY == 0)
    return fit, shares


def fit_any_time_scale(observed: Observed) -> tuple[Observed, Ungrouped, Floats, Floats]:
    """As `fit_ungrouped`, on decays from a tenth of the span to the shortest gaps. There must be two instants.

    Returns the events with their own excitation, the model, and its kernel's decays and mix.
    """
    gaps = np.diff(observed.time)
    slowest = 10 / observed.span
    decay = np.geomspace(slowest, max(slowest, 1 / np.quantile(gaps[gaps > 0], 0.01)), _TIME_SCALES)
    by_decay = own_excitation_of(observed, decay)
    ungrouped, mix = fit_ungrouped(observed, by_decay)
    return by_decay.mixed_into(observed, mix), ungrouped, decay, mix


def refit(observed: Observed, fit: Ungrouped, spontaneous: Floats, self_excited: Floats, learn: bool) -> Ungrouped:
    """The means given each item's events from its baseline and from itself, after a step on the priors if `learn`."""
    span = observed.span * observed.baseline_scale
    exposure = observed.own_exposure
    prior = improve(fit.baseline_prior, spontaneous, span) if learn else fit.baseline_prior
    own_prior = improve(fit.own_prior, self_excited, exposure) if learn else fit.own_prior
    own_prior = Gamma(*np.multiply(own_prior, min(_OWN_SHAPE / own_prior.shape, 1)).tolist())
    baseline = observed.baseline_scale * posterior_mean(prior, spontaneous, span)
    return Ungrouped(baseline, posterior_mean(own_prior, self_excited, exposure), prior, own_prior)


def _start(observed: Observed) -> Ungrouped:
    rate = observed.counts / observed.span
    own = np.full(len(observed.counts), _START)
    return Ungrouped(rate * (1 - _START), own, vague(rate / observed.baseline_scale), vague(own))


def _blend(by_scale: Float32s, mix: Floats) -> Floats:
    blend = np.empty(len(by_scale))
    _mix(by_scale, padded(mix), blend)
    return blend


@lean_kernel
def _mix(by_scale: Float32s, mix: Float32s, blend: Floats) -> None:
    scales = block_at(0)
    for row in range(len(blend)):
        blend[row] = max(total(by_scale[row][scales] * mix[scales]), 0.0)


@lean_kernel
def _fill_own_excitation(
    observed: Observed, decays: Float32s, by_decay: OwnExcitation, latest: Floats, waiting: Floats
) -> None:
    """An item's level is its decayed count at its `latest` instant, but for the events `waiting` at that instant."""
    time = observed.time
    levels = by_decay.exposure
    scales = block_at(0)
    decay = decays[scales]
    for event in range(len(time)):
        row = np.uint64(observed.item[event])
        if time[event] > latest[row]:
            levels[row][scales] = (levels[row][scales] + waiting[row]) * fades(decay * (time[event] - latest[row]))
            latest[row] = time[event]
            waiting[row] = 0
        by_decay.rate[event][scales] = levels[row][scales] * decay
        waiting[row] += 1
    for each in range(len(levels)):
        cut_off = (levels[each][scales] + waiting[each]) * fades(decay * (observed.span - latest[each]))
        by_decay.exposure[each][scales] = observed.counts[each] - cut_off


@lean_kernel
def _expect(
    item: Ints,
    by_decay: OwnExcitation,
    baseline: Floats,
    own: Floats,
    mixes: Float32s,
    self_excited: Floats,
    by_scale: Floats,
) -> None:
    """Add up the events that are down to own excitation, by item and by time scale (over its share of the mix).

    The second row of `by_scale` gets the number expected.
    """
    scales = block_at(0)
    mix = mixes[scales]
    for first in range(0, len(item), RUN):
        seen = zeros()
        for event in range(first, min(first + RUN, len(item))):
            row = np.uint64(item[event])
            rate = by_decay.rate[event][scales]
            own_rate = total(rate * mix)
            share = own[row] / (baseline[row] + own[row] * own_rate)
            self_excited[row] += share * own_rate
            seen += rate * share
        by_scale[0][scales] += seen
    for each in range(len(own)):
        by_scale[1][scales] += by_decay.exposure[each][scales] * own[each]
