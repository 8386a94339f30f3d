"""The model without groups: a baseline for each item, and its own excitation on a kernel that all items share."""

from typing import NamedTuple

import numpy as np

from streamhawkes.chp.observed import Observed
from streamhawkes.chp.priors import Gamma, improve, posterior_mean
from streamhawkes.compiled import Bools, Floats, Ints, kernel
from streamhawkes.hawkes.likelihood import decayed_counts, own_sums

_PASSES = 30
_PRIOR_EVERY = 3  # passes; a Newton step costs more than a pass
_START = 0.05  # amplitudes grow where events cluster, but in noise they stay about where they start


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
    time, item, items = observed.time, observed.item, len(observed.count)
    rate = own_sums(time, item, items, decay)
    rate *= decay
    cut_off = decayed_counts(observed.span - time, item, items, decay)
    return Echoes(rate, np.maximum(observed.count[:, None] - cut_off, 0))


def fit_ungrouped(observed: Observed, echoes: Echoes) -> tuple[Ungrouped, Floats]:
    """The model and its kernel's mix of time scales, by EM with empirical-Bayes priors."""
    scales, rate = echoes.rate.shape[1], observed.count / observed.span
    mix = np.full(scales, 1 / max(scales, 1))
    own = np.full(len(rate), _START if scales else 0.0)
    fit = Ungrouped(rate * (1 - own), own, Gamma(1.0, 1 / rate.mean()), Gamma(1.0, 1 / _START))
    for turn in range(_PASSES):
        echoed, by_scale = np.zeros(len(rate)), np.zeros(scales)
        _expect(observed.item, echoes.rate, fit.baseline, fit.own, mix, echoed, by_scale)
        if by_scale.any():
            mix = mix * by_scale / (np.einsum("a,as->s", fit.own, echoes.exposure) + 1e-9)
            mix /= mix.sum()
        exposure = _blend(echoes.exposure, mix)
        fit = refit(fit, observed.count - echoed, observed.span, echoed, exposure, turn % _PRIOR_EVERY == 0)
    return fit, mix


def refit(fit: Ungrouped, spontaneous: Floats, span: float, echoed: Floats, exposure: Floats, learn: bool) -> Ungrouped:
    """The means given each item's events from its baseline and from itself, after a step on the priors if `learn`."""
    baseline = improve(fit.baseline_prior, spontaneous, span) if learn else fit.baseline_prior
    own = improve(fit.own_prior, echoed, exposure) if learn else fit.own_prior
    return Ungrouped(posterior_mean(baseline, spontaneous, span), posterior_mean(own, echoed, exposure), baseline, own)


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
