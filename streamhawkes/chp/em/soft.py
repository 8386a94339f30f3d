"""EM on soft memberships (equation 12 of the CHP paper), at O(K) an event."""

from typing import NamedTuple

import numpy as np

from streamhawkes._numba.compiling import Float32s, Floats, Ints, kernel
from streamhawkes.chp.em.passes import PaddedGroups, excite, pad_groups, sum_children, sum_parents
from streamhawkes.chp.em.ungrouped import Ungrouped, refit
from streamhawkes.chp.observed import Observed
from streamhawkes.chp.priors import Gamma, Priors, improve, posterior_mean, vague
from streamhawkes.hawkes.process import Process

_SHAPE = 0.4  # of the offspring's prior. The sampler learns a sparser one, with which EM would fit the noise
_CHILDREN = 0.01  # a pseudo-count for every item in every group, so that no membership is stuck at 0


class Estimate(NamedTuple):
    """A value for every parameter."""

    ungrouped: Ungrouped
    membership: Floats  # θ (A, K)
    offspring: Floats  # w / γ (A, K): the events of each item that one event of a group triggers
    decay: Floats  # γ (K)

    def process(self, own_decay: Floats, own_mix: Floats) -> Process:
        """The process with these parameters, whose own excitation has this kernel."""
        baseline = self.ungrouped.baseline
        own = self.ungrouped.own
        return Process(baseline, self.offspring * self.decay, self.decay, self.membership, own, own_decay, own_mix)


class Rates(NamedTuple):
    """What an estimate makes of the events."""

    intensity: Floats  # (N)
    exposure: Floats  # (K), as `group_exposure`
    groups: PaddedGroups


class Expected(NamedTuple):
    """What an estimate expects of the parents."""

    rates: Rates
    share: Float32s  # (N): 1 / intensity
    caused: Floats  # D (A, K): each item's events that each group triggered
    self_excited: Floats  # (A): those that it triggered itself
    spontaneous: Floats  # C (A): those of its baseline
    delay: Floats  # (K): how long each group's children took, in all


def without_groups(ungrouped: Ungrouped) -> Estimate:
    """The ungrouped model as an estimate with K = 0."""
    none = np.zeros((len(ungrouped.own), 0))
    return Estimate(ungrouped, none, none, np.zeros(0))


def rates_of(observed: Observed, estimate: Estimate) -> Rates:
    """A pass forward over the events."""
    ungrouped, membership, offspring, decay = estimate
    groups = pad_groups(membership, offspring, decay)
    intensity = np.empty(len(observed.item))
    left = np.zeros(groups.decay.shape)
    _ungrouped_rates(observed.item, observed.own_rate, ungrouped.baseline, ungrouped.own, intensity)
    excite(observed.gaps, observed.item, groups, intensity, left)
    events = np.einsum("a,ak->k", observed.counts, membership)
    return Rates(intensity, np.maximum(events - left[: len(decay)], 0), groups)


def expect(observed: Observed, estimate: Estimate) -> Expected:
    """The E step."""
    rates = rates_of(observed, estimate)
    items, groups = estimate.membership.shape
    share = np.empty(len(observed.item), np.float32)
    sums = np.zeros((2, items))
    weighted_level = np.zeros(rates.groups.weight.shape)
    delay = np.zeros(rates.groups.decay.shape)
    _add_shares(observed.item, observed.own_rate, rates.intensity, share, sums)
    sum_parents(observed.gaps, observed.item, rates.groups, share, weighted_level, delay)
    caused = weighted_level[:, :groups] * rates.groups.weight[:, :groups]
    return Expected(
        rates, share, caused, sums[0] * estimate.ungrouped.own, sums[1] * estimate.ungrouped.baseline, delay[:groups]
    )


def children_as_member(gaps: Float32s, item: Ints, groups: PaddedGroups, share: Float32s) -> Floats:
    """The children that each item's events would be given as whole members of each group, `padded`."""
    children = np.zeros(groups.weight.shape)
    sum_children(gaps, item, groups, share, children)
    return children


def maximise(observed: Observed, estimate: Estimate, expected: Expected, slowest: float, learn: bool) -> Estimate:
    """The M step but for the memberships. The decays are over-relaxed by up to twice in logarithms.

    `learn` adds a Newton step on the priors of the ungrouped model.
    """
    ungrouped = refit(observed, estimate.ungrouped, expected.spontaneous, expected.self_excited, learn)
    prior = offspring_prior(observed, expected)
    triggered = np.einsum("ak->k", expected.caused)
    offspring = posterior_mean(prior, expected.caused, expected.rates.exposure, observed.popularity[:, None])
    change = (triggered + 1) / (expected.delay * estimate.decay + 1)
    decay = np.maximum(estimate.decay * change * change.clip(0.5, 2) ** 0.8, slowest)
    return Estimate(ungrouped, estimate.membership, offspring, decay)


def regroup(observed: Observed, estimate: Estimate, expected: Expected) -> Estimate:
    """The rest of the M step, after `maximise`. Over-relaxed by twice, it pushes memberships to 0 and 1."""
    children = children_as_member(observed.gaps, observed.item, expected.rates.groups, expected.share)
    plain = (estimate.membership * children[:, : len(estimate.decay)] + _CHILDREN) / estimate.offspring.sum(0)
    membership = np.square(plain / plain.sum(1, keepdims=True)) / estimate.membership.clip(1e-6) + 1e-12
    return estimate._replace(membership=membership / membership.sum(1, keepdims=True))


def offspring_prior(observed: Observed, expected: Expected) -> Gamma:
    """A weak prior about the mean of all groups."""
    branching = (expected.caused.sum() + 1) / (expected.rates.exposure.sum() + 2)
    return Gamma(_SHAPE, float(_SHAPE * len(observed.counts) / branching))


def learned_priors(observed: Observed, estimate: Estimate, expected: Expected) -> Priors:
    """Priors that suit an estimate."""
    offspring = offspring_prior(observed, expected)
    for _ in range(3):
        offspring = improve(offspring, expected.caused, expected.rates.exposure, observed.popularity[:, None])
    return Priors(estimate.ungrouped.baseline_prior, estimate.ungrouped.own_prior, offspring, vague(estimate.decay))


@kernel
def _ungrouped_rates(item: Ints, own_rate: Floats, baseline: Floats, own: Floats, intensity: Floats) -> None:
    for event in range(len(item)):
        row = np.uint64(item[event])
        intensity[event] = baseline[row] + own[row] * own_rate[event]


@kernel
def _add_shares(item: Ints, own_rate: Floats, intensity: Floats, share: Float32s, sums: Floats) -> None:
    """Fill `share`, and add it up by item: times the own rate, and as it is."""
    for event in range(len(item)):
        row = np.uint64(item[event])
        inverse = 1 / intensity[event]
        share[event] = inverse
        sums[0, row] += inverse * own_rate[event]
        sums[1, row] += inverse
