"""The model without groups: a baseline for each item, and its own excitation on a kernel that all items share."""

from typing import NamedTuple

import numpy as np

from streamhawkes._numba.compiling import Bools, Floats, Ints, lean_kernel
from streamhawkes._numba.simd import RUN, SINGLE_WIDTH, Singles, block_at, fades, padded, spread, total
from streamhawkes.chp.em.over_relaxation import Stride
from streamhawkes.chp.observed import Observed
from streamhawkes.chp.priors import Gamma, improve, posterior_mean, vague

_PASSES = 21
_PRIOR_EVERY = 3  # passes; a Newton step costs more than a pass
_START = 0.05  # amplitudes grow where events cluster, and in noise they stay low


class Ungrouped(NamedTuple):
    """Posterior means, and the priors that were learned with them."""

    baseline: Floats  # (A)
    own: Floats  # (A)
    baseline_prior: Gamma
    own_prior: Gamma

    def of(self, chosen: Bools) -> "Ungrouped":
        """The model of some of the items."""
        return self._replace(baseline=self.baseline[chosen], own=self.own[chosen])


class Echoes(NamedTuple):
    """Own excitation of amplitude 1, on each of up to `SINGLE_WIDTH` time scales."""

    rate: Singles  # (N, SINGLE_WIDTH): at each event
    exposure: Singles  # (A, SINGLE_WIDTH): its integral over the span
    scales: int

    def mixed_into(self, observed: Observed, mix: Floats) -> Observed:
        """The events, with own excitation on this mix of the time scales."""
        return observed._replace(echo=_blend(self.rate, mix), echo_exposure=_blend(self.exposure, mix))


def echoes_of(observed: Observed, decay: Floats) -> Echoes:
    """The events' own excitation at each of these decays."""
    rate, exposure = (
        np.empty((len(observed.time), SINGLE_WIDTH), np.float32),
        np.zeros((len(observed.counts), SINGLE_WIDTH), np.float32),
    )
    echoes = Echoes(rate, exposure, len(decay))
    _echo(observed, padded(decay), echoes, *np.zeros((2, len(exposure))))
    return echoes


def fit_constant(observed: Observed) -> Ungrouped:
    """Baselines alone."""
    fit = _start(observed)
    for _ in range(_PASSES // _PRIOR_EVERY):
        fit = refit(observed, fit, observed.counts, np.zeros_like(observed.counts), True)
    return fit


def fit_ungrouped(observed: Observed, echoes: Echoes) -> tuple[Ungrouped, Floats]:
    """The model and its kernel's mix of time scales, by EM with empirical-Bayes priors."""
    items, scales, fit = len(observed.counts), echoes.scales, _start(observed)
    odds, mix = Stride(np.full(items, _START)), Stride(shares := np.full(scales, 1 / scales))
    for turn in range(_PASSES):
        echoed, by_scale = np.zeros(items), np.full((2, SINGLE_WIDTH), 1e-9)
        _expect(observed.item, echoes, fit.baseline, fit.own, padded(shares), echoed, by_scale)
        better = shares * by_scale[0, :scales] / by_scale[1, :scales].clip(1e-9)
        mix.step(shares, better / better.sum())
        odds.step(odds.value, echoed / np.maximum(observed.counts - echoed, 1e-9))
        spontaneous, shares = observed.counts / (1 + odds.value), mix.value / mix.value.sum()
        observed = observed._replace(echo_exposure=_blend(echoes.exposure, shares))
        fit = refit(observed, fit, spontaneous, spontaneous * odds.value, turn % _PRIOR_EVERY == 0)
    return fit, shares


def refit(observed: Observed, fit: Ungrouped, spontaneous: Floats, echoed: Floats, learn: bool) -> Ungrouped:
    """The means given each item's events from its baseline and from itself, after a step on the priors if `learn`."""
    span, exposure = observed.span * observed.stature, observed.echo_exposure
    prior = improve(fit.baseline_prior, spontaneous, span) if learn else fit.baseline_prior
    own_prior = improve(fit.own_prior, echoed, exposure) if learn else fit.own_prior
    baseline = observed.stature * posterior_mean(prior, spontaneous, span)
    return Ungrouped(baseline, posterior_mean(own_prior, echoed, exposure), prior, own_prior)


def _start(observed: Observed) -> Ungrouped:
    rate, own = observed.counts / observed.span, np.full(len(observed.counts), _START)
    return Ungrouped(rate * (1 - _START), own, vague(rate / observed.stature), vague(own))


def _blend(by_scale: Singles, mix: Floats) -> Floats:
    blend = np.empty(len(by_scale))
    _mix(by_scale, padded(mix), blend)
    return blend


@lean_kernel
def _mix(by_scale: Singles, mix: Singles, blend: Floats) -> None:
    scales = block_at(0, np.float32)
    for row in range(len(blend)):
        blend[row] = max(total(by_scale[row][scales] * mix[scales]), 0.0)


@lean_kernel
def _echo(observed: Observed, decays: Singles, echoes: Echoes, latest: Floats, waiting: Floats) -> None:
    """An item's level is its decayed count at its `latest` instant, but for the events `waiting` at that instant."""
    time, levels, scales = observed.time, echoes.exposure, block_at(0, np.float32)
    decay = decays[scales]
    for event in range(len(time)):
        row = np.uint64(observed.item[event])
        if time[event] > latest[row]:
            levels[row][scales] = (levels[row][scales] + waiting[row]) * fades(decay * (time[event] - latest[row]))
            latest[row], waiting[row] = time[event], 0
        echoes.rate[event][scales] = levels[row][scales] * decay
        waiting[row] += 1
    for each in range(len(levels)):
        cut_off = (levels[each][scales] + waiting[each]) * fades(decay * (observed.span - latest[each]))
        echoes.exposure[each][scales] = observed.counts[each] - cut_off


@lean_kernel
def _expect(
    item: Ints, echoes: Echoes, baseline: Floats, own: Floats, mixes: Singles, echoed: Floats, by_scale: Floats
) -> None:
    """Add up the events that are down to own excitation, by item and by time scale (over its share of the mix).

    The second row of `by_scale` gets the number expected.
    """
    scales = block_at(0, np.float32)
    mix = mixes[scales]
    for first in range(0, len(item), RUN):
        seen = spread(np.float32(0))
        for event in range(first, min(first + RUN, len(item))):
            row, rate = np.uint64(item[event]), echoes.rate[event][scales]
            echo = total(rate * mix)
            share = own[row] / (baseline[row] + own[row] * echo)
            echoed[row] += share * echo
            seen += rate * share
        by_scale[0][scales] += seen
    for each in range(len(own)):
        by_scale[1][scales] += echoes.exposure[each][scales] * own[each]
