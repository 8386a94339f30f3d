"""The warm start. Beyond a few hundred items the sampler never leaves a random start, so EM finds the groups first.

It starts with more groups than it expects, lets the items sort themselves, and merges the groups that come out alike.
"""

import math
from typing import NamedTuple

import numpy as np

from streamhawkes.chp.observed import Observed
from streamhawkes.chp.priors import Gamma, Priors, improve, posterior_mean
from streamhawkes.chp.soft import Estimate, Expected, expect, maximise, offspring_prior
from streamhawkes.chp.split_merge import evidence
from streamhawkes.chp.ungrouped import Ungrouped
from streamhawkes.compiled import Floats, Ints, kernel

_GROUPS, _SPARE = 32, 8  # to start with; and the fewest of them that a hint leaves free
_ALIKE = 0.78  # the Bhattacharyya coefficient above which two groups are one


class Effort(NamedTuple):
    """When EM stops."""

    passes: int  # at most
    tolerance: float  # or once three passes add less than this share of the log-likelihood gained so far


HASTY, QUICK, THOROUGH = Effort(15, 0.05), Effort(50, 0.01), Effort(100, 0.003)


def find_groups(
    observed: Observed,
    alone: Ungrouped,
    hint: Ints,
    decay: float,
    slowest: float,
    effort: Effort,
    rng: np.random.Generator,
) -> Estimate:
    """An estimate with memberships of 0 and 1. `hint` is a guess at each item's group, or −1, and `decay` that at which
    the events cluster."""
    estimate = first_guess(observed, alone, _scatter(hint, rng), decay)
    estimate = _loosen(observed, merge_alike(observed, _settle(observed, estimate, slowest, effort)))
    return merge_alike(observed, _settle(observed, estimate, slowest, effort._replace(passes=effort.passes // 5)))


def one_group(observed: Observed, alone: Ungrouped, decay: float, slowest: float, effort: Effort) -> Estimate:
    """All items in one group: the stream's activity swings, and they swing with it."""
    guess = first_guess(observed, alone, np.ones((len(observed.counts), 1)), decay)
    return merge_alike(observed, _settle(observed, guess, slowest, effort))


def first_guess(observed: Observed, alone: Ungrouped, membership: Floats, decay: float) -> Estimate:
    """Half of all events are begotten, each group exciting its own members. The events cluster at `decay`."""
    offspring = membership * observed.popularity[:, None]
    offspring *= 0.5 / offspring.sum(0)
    # A cascade outlasts each of its links, so groups decay faster than the clustering that they cause.
    decays = np.full(membership.shape[1], 3 * decay)
    return Estimate(alone._replace(baseline=alone.baseline / 2), membership, offspring, decays)


def learned_priors(observed: Observed, estimate: Estimate, expected: Expected) -> Priors:
    """Priors that suit an estimate."""
    offspring = offspring_prior(observed, expected)
    for _ in range(3):
        offspring = improve(offspring, expected.caused, expected.rates.exposure, observed.popularity[:, None])
    decay = Gamma(1.0, float(1 / estimate.decay.mean()))
    return Priors(estimate.alone.baseline_prior, estimate.alone.own_prior, offspring, decay)


def _scatter(hint: Ints, rng: np.random.Generator) -> Floats:
    """Random memberships, halfway to the hint."""
    membership = rng.dirichlet(np.full(_GROUPS, 0.5), len(hint))
    hinted = np.flatnonzero(hint >= 0)
    _, label, size = np.unique(hint[hinted], return_inverse=True, return_counts=True)
    place = np.argsort(np.argsort(-size, kind="stable"))[label]
    membership[hinted[place < _GROUPS - _SPARE], place[place < _GROUPS - _SPARE]] += 1
    return np.asarray(membership / membership.sum(1, keepdims=True))


def _settle(observed: Observed, estimate: Estimate, slowest: float, effort: Effort) -> Estimate:
    expected, fit = expect(observed, estimate), []
    for turn in range(effort.passes):
        estimate = maximise(observed, estimate, expected, slowest, turn % 2 == 0)
        expected = expect(observed, estimate)
        fit.append(np.log(expected.rates.intensity).sum())
        if turn >= 5 and abs(fit[-1] - fit[-4]) < effort.tolerance * abs(fit[-1] - fit[0]):
            break
    return estimate


def _loosen(observed: Observed, estimate: Estimate) -> Estimate:
    """Take memberships halfway back to indifference, so that items can move again, and dissolve the jumbles.

    A jumble is a small group whose children are all of different items. It has only learned them by heart.
    """
    caused = expect(observed, estimate).caused
    children = caused.sum(0)
    kept = np.flatnonzero((children >= 0.1 * children.mean()) | (np.square(caused).sum(0) > 2 * children))
    membership = estimate.membership.take(kept, 1) + 1 / len(kept)
    membership /= membership.sum(1, keepdims=True)
    return Estimate(estimate.alone, membership, estimate.offspring.take(kept, 1), estimate.decay[kept])


def _harden(estimate: Estimate) -> Estimate:
    used, group = np.unique(estimate.membership.argmax(1), return_inverse=True)
    return Estimate(estimate.alone, np.eye(len(used))[group], estimate.offspring.take(used, 1), estimate.decay[used])


def merge_alike(observed: Observed, estimate: Estimate) -> Estimate:
    """Merge pairs of groups, the most alike first, while they are `_ALIKE` or one explains their children better.

    Expected counts overstate the evidence where parents are in doubt, which is why likeness alone is enough. The
    memberships come back as 0 and 1.
    """
    expected = expect(observed, estimate)
    priors, member = learned_priors(observed, estimate, expected), estimate.membership.T.copy()
    caused = np.ascontiguousarray(expected.caused.T)
    children, delay = caused.sum(1) + 1e-6, expected.delay + 1e-6 / estimate.decay
    totals = np.stack([member.sum(1), children, delay, expected.rates.exposure])
    alive, apart = np.ones(len(member), bool), np.tri(len(member), dtype=bool)
    likeness = _likeness(caused, totals)
    while not apart.all():
        one, other = divmod(int(np.where(apart, -1, likeness).argmax()), len(apart))
        apart[one, other] = True
        if likeness[one, other] > _ALIKE or _gain(priors, observed.popularity, caused, totals, one, other) > 0:
            for table in (member, caused, totals.T):
                table[one] += table[other]
            alive[other], apart[other], apart[:, other] = False, True, True
            likeness = _likeness(caused, totals)
    _, children, delay, exposure = totals[:, alive]
    offspring = posterior_mean(priors.offspring, caused[alive].T.copy(), exposure, observed.popularity[:, None])
    decay = (children + 1) / (delay + 1 / estimate.decay[alive])
    return _harden(Estimate(estimate.alone, member[alive].T.copy(), offspring, decay))


def _likeness(caused: Floats, totals: Floats) -> Floats:
    """The Bhattacharyya coefficient of each two groups' children: of their items, times that of their delays."""
    root, decay = np.sqrt(caused / totals[1, :, None]), totals[1] / totals[2]
    in_time = 2 * np.sqrt(np.outer(decay, decay)) / np.add.outer(decay, decay)
    return np.asarray(np.einsum("ka,la->kl", root, root) * in_time)


@kernel
def _gain(priors: Priors, popularity: Floats, caused: Floats, totals: Floats, one: int, other: int) -> float:
    """The log-posterior of two groups merged, less that of the two apart. `totals` has the arguments of `evidence`."""
    items, gain = popularity.sum(), 0.0
    for share, other_share, sign in ((1, 1, 1), (1, 0, -1), (0, 1, -1)):
        size, children, delay, exposure = [share * row[one] + other_share * row[other] for row in totals]
        gain += sign * evidence(priors, items, size, children, delay, exposure)
    for row in range(len(popularity)):
        shape, first, second = priors.offspring.shape * popularity[row], caused[one, row], caused[other, row]
        if min(first, second) > 1e-3 * shape:
            gain += math.lgamma(first + second + shape) + math.lgamma(shape)
            gain -= math.lgamma(first + shape) + math.lgamma(second + shape)
    return gain
