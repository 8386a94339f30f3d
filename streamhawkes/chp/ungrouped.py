"""The model without groups: a baseline for each item, and its own excitation on a kernel that all items share."""

from typing import NamedTuple

import numpy as np

from streamhawkes.chp.observed import Observed
from streamhawkes.chp.priors import Gamma, improve, posterior_mean
from streamhawkes.compiled import Bools, Floats, Ints, kernel
from streamhawkes.hawkes.likelihood import decayed_counts, own_sums

_PASSES = 30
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
    """Own excitation of amplitude 1, on each of S time scales."""

    rate: Floats  # (N, S): at each event
    exposure: Floats  # (A, S): its integral over the span

    def mixed_into(self, observed: Observed, mix: Floats) -> Observed:
        """The events, with own excitation on this mix of the time scales."""
        return observed._replace(echo=_blend(self.rate, mix), echo_exposure=_blend(self.exposure, mix))


def echoes_of(observed: Observed, decay: Floats) -> Echoes:
    """The events' own excitation at each of these decays."""
    time, item, items = observed.time, observed.item, len(observed.counts)
    rate = own_sums(time, item, items, decay)
    rate *= decay
    cut_off = decayed_counts(observed.span - time, item, items, decay)
    return Echoes(rate, np.maximum(observed.counts[:, None] - cut_off, 0))


def fit_constant(observed: Observed) -> Ungrouped:
    """Baselines alone."""
    fit = _start(observed)
    for _ in range(_PASSES // _PRIOR_EVERY):
        fit = refit(observed, fit, observed.counts, np.zeros_like(observed.counts), True)
    return fit


def fit_ungrouped(observed: Observed, echoes: Echoes) -> tuple[Ungrouped, Floats]:
    """The model and its kernel's mix of time scales, by EM with empirical-Bayes priors."""
    (items, scales), fit = echoes.exposure.shape, _start(observed)
    odds, mix = Stride(np.full(items, _START)), Stride(np.full(scales, 1 / scales))
    for turn in range(_PASSES):
        echoed, by_scale, shares = np.zeros(items), np.zeros(scales), mix.value / mix.value.sum()
        _expect(observed.item, echoes.rate, fit.baseline, fit.own, shares, echoed, by_scale)
        better = shares * (by_scale + 1e-9) / (np.einsum("a,as->s", fit.own, echoes.exposure) + 1e-9)
        mix.step(shares, better / better.sum())
        odds.step(odds.value, echoed / (observed.counts - echoed + 1e-9))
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


class Stride:
    """Positive values that follow EM's steps, lengthened for as long as each keeps its direction.

    Where an item's cascades overlap, EM alone would need thousands of passes.
    """

    def __init__(self, value: Floats) -> None:
        self.value, self.gain, self.last = value, np.ones_like(value), np.zeros_like(value)

    def step(self, before: Floats, after: Floats) -> None:
        change = np.log((after + 1e-12) / (before + 1e-12))
        self.gain = np.where(change * self.last > 0, self.gain * 1.7, np.maximum(self.gain / 4, 1))
        self.value, self.last = after * np.exp(((self.gain - 1) * change).clip(-0.4, 0.4)), change


def _start(observed: Observed) -> Ungrouped:
    rate = observed.counts / observed.span
    prior = Gamma(1.0, float(1 / np.mean(rate / observed.stature)))
    return Ungrouped(rate * (1 - _START), np.full(len(rate), _START), prior, Gamma(1.0, 1 / _START))


def _blend(by_scale: Floats, mix: Floats) -> Floats:
    """A matrix product that stays on this thread."""
    return np.asarray(np.einsum("ns,s->n", by_scale, mix))


@kernel
def _expect(
    item: Ints, rate: Floats, baseline: Floats, own: Floats, mix: Floats, echoed: Floats, by_scale: Floats
) -> None:
    """Add up the events expected to be down to own excitation: by item, and by time scale (over its `mix`)."""
    for event in range(len(item)):
        row, echo = item[event], 0.0
        for scale in range(len(mix)):
            echo += mix[scale] * rate[event, scale]
        share = own[row] / (baseline[row] + own[row] * echo)
        echoed[row] += share * echo
        for scale in range(len(mix)):
            by_scale[scale] += share * rate[event, scale]
