"""EM on soft memberships (equation 12 of the CHP paper), at O(K) an event."""

from typing import NamedTuple

import numpy as np

from streamhawkes.chp.observed import FORGOTTEN, Observed
from streamhawkes.chp.priors import Gamma, posterior_mean
from streamhawkes.chp.ungrouped import Ungrouped, refit
from streamhawkes.compiled import Floats, Ints, fade, kernel
from streamhawkes.hawkes.likelihood import decayed_counts
from streamhawkes.hawkes.process import Process

_SHAPE = 0.4  # of the offspring's prior. The sampler learns a sparser one, with which EM would fit the noise
_CHILDREN = 0.01  # that every item is lent in every group, so that no membership dies for good


class Estimate(NamedTuple):
    """A value for every parameter."""

    alone: Ungrouped
    membership: Floats  # θ (A, K)
    offspring: Floats  # w / γ (A, K): the events of each item that one event of a group begets
    decay: Floats  # γ (K)

    def process(self, own_decay: Floats, own_mix: Floats) -> Process:
        """The process with these parameters, whose own excitation has this kernel."""
        baseline, own = self.alone.baseline, self.alone.own
        return Process(baseline, self.offspring * self.decay, self.decay, self.membership, own, own_decay, own_mix)


class Expected(NamedTuple):
    """What an estimate expects of the parents."""

    causes: Floats  # (A, K + 2), as `Family.causes`
    children: Floats  # S (A, K): that each item begot as a member of each group
    delay: Floats  # (K): how long each group's children took, in all
    exposure: Floats  # (K), as `group_exposure`
    intensity: Floats  # (N)


def without_groups(alone: Ungrouped) -> Estimate:
    """The ungrouped model as an estimate with K = 0."""
    none = np.zeros((len(alone.own), 0))
    return Estimate(alone, none, none, np.zeros(0))


def expect(observed: Observed, estimate: Estimate) -> Expected:
    """The E step: a pass forward over the events, and a pass back."""
    time, item, (alone, membership, offspring, decay) = observed.time, observed.item, estimate
    weight = offspring * decay
    spontaneous, echoed = alone.baseline[item], alone.own[item] * observed.echo
    intensity = spontaneous + echoed
    caused, delay = np.zeros_like(weight), np.zeros_like(decay)
    _forward(time, item, membership, weight, decay, intensity, caused, delay)
    children = membership * children_as_member(time, item, weight, decay, intensity)
    uncaused = (np.bincount(item, rate / intensity, len(weight)) for rate in (echoed, spontaneous))
    causes = np.column_stack([caused * weight, *uncaused])
    return Expected(causes, children, delay, _exposure(observed, estimate), intensity)


def children_as_member(time: Floats, item: Ints, weight: Floats, decay: Floats, intensity: Floats) -> Floats:
    """(A, K): the children that each item's events would be given as whole members of each group."""
    children = np.zeros(weight.shape)
    _backward(time, item, weight, decay, intensity, children)
    return children


def maximise(observed: Observed, estimate: Estimate, expected: Expected, slowest: float, learn: bool) -> Estimate:
    """The M step. `learn` adds a Newton step on the priors of the baselines and the own amplitudes."""
    caused, echoed, spontaneous = expected.causes[:, :-2], *expected.causes[:, -2:].T
    alone = refit(observed, estimate.alone, spontaneous, echoed, learn)
    prior = offspring_prior(observed, expected)
    offspring = posterior_mean(prior, caused, expected.exposure, observed.popularity[:, None])
    children = caused.sum(0)
    decay = np.maximum((children + 1) / (expected.delay + 1 / estimate.decay), slowest)
    membership = expected.children + _CHILDREN
    _apportion(membership, observed.counts, offspring.sum(0))
    return Estimate(alone, membership, offspring, decay)


def offspring_prior(observed: Observed, expected: Expected) -> Gamma:
    """A weak prior about the mean of all groups."""
    branching = (expected.causes[:, :-2].sum() + 1) / (expected.exposure.sum() + 2)
    return Gamma(_SHAPE, float(_SHAPE * len(observed.counts) / branching))


def _exposure(observed: Observed, estimate: Estimate) -> Floats:
    recent = slice(np.searchsorted(observed.time, observed.span - FORGOTTEN / estimate.decay.min()), None)
    age, items = observed.span - observed.time[recent], len(observed.counts)
    within = observed.counts[:, None] - decayed_counts(age, observed.item[recent], items, estimate.decay)
    return np.asarray(np.einsum("ak,ak->k", estimate.membership, within))


@kernel
def _forward(
    time: Floats,
    item: Ints,
    membership: Floats,
    weight: Floats,
    decay: Floats,
    intensity: Floats,
    caused: Floats,
    delay: Floats,
) -> None:
    """Add the groups to `intensity`; add up G_k / λ by item, and the delays."""
    groups = len(decay)
    level, aged, counted = np.zeros(groups), np.zeros(groups), 0  # `aged` weighs each event in `level` by its age
    for event in range(len(time)):
        row, gap, total = item[event], time[event] - time[counted], intensity[event]
        while gap > 0 and counted < event:
            source = item[counted]
            for group in range(groups):
                level[group] += membership[source, group]
            counted += 1
        for group in range(groups):
            left = fade(decay[group] * gap)
            level[group] *= left
            aged[group] = aged[group] * left + gap * level[group]
            total += weight[row, group] * level[group]
        intensity[event], share = total, 1 / total
        for group in range(groups):
            caused[row, group] += share * level[group]
            delay[group] += share * weight[row, group] * aged[group]


@kernel
def _backward(time: Floats, item: Ints, weight: Floats, decay: Floats, intensity: Floats, children: Floats) -> None:
    groups = len(decay)
    level, counted = np.zeros(groups), len(time) - 1
    for event in range(len(time) - 1, -1, -1):
        row, gap = item[event], time[counted] - time[event]
        while gap > 0 and counted > event:
            target, share = item[counted], 1 / intensity[counted]
            for group in range(groups):
                level[group] += share * weight[target, group]
            counted -= 1
        for group in range(groups):
            level[group] *= fade(decay[group] * gap)
            children[row, group] += level[group]


@kernel
def _apportion(children: Floats, count: Floats, branching: Floats) -> None:
    """Turn each item's children S_k into its memberships S_k / (count · n*_k + ℓ), with ℓ such that they sum to 1."""
    for row in range(len(count)):
        shift = -np.inf
        for group in range(len(branching)):
            shift = max(shift, children[row, group] - count[row] * branching[group])
        for _ in range(4):  # Newton's method on 1 / sum, which is nearly straight
            total = slope = 0.0
            for group in range(len(branching)):
                inverse = 1 / (count[row] * branching[group] + shift)
                total += children[row, group] * inverse
                slope += children[row, group] * inverse * inverse
            shift += total * (total - 1) / slope
        for group in range(len(branching)):
            children[row, group] /= count[row] * branching[group] + shift
