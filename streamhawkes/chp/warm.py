"""The warm start. Beyond a few hundred items the sampler never leaves a random start, so EM finds the groups first.

It starts with more groups than it expects, lets the items sort themselves, and merges the groups that come out alike.
"""

import math

import numpy as np

from streamhawkes.chp.observed import Observed
from streamhawkes.chp.priors import Gamma, Priors, improve, posterior_mean
from streamhawkes.chp.soft import Estimate, Expected, expect, maximise, offspring_prior
from streamhawkes.chp.split_merge import evidence
from streamhawkes.chp.ungrouped import Ungrouped
from streamhawkes.compiled import Floats, Ints, kernel

_GROUPS, _SPARE = 32, 8  # to start with; and the fewest of them that a hint leaves free
_PASSES = 40  # at most
_SETTLED = 0.95  # the mean of the events' largest memberships at which EM stops


def strongest_decay(observed: Observed, alone: Ungrouped, slowest: float) -> tuple[float, float]:
    """The decay at which events follow those of any item more than `alone` expects, and by how many standard errors.

    This is a score test for one group of all items. Any groups cause such clustering, so without it there are none.
    """
    events, items = len(observed.time), len(observed.count)
    rate = events / observed.span
    decay = np.geomspace(max(slowest, rate * 1e-4), max(slowest, rate * 1e4), 16)
    trace = np.repeat(1e-9 * observed.count[:, None] / events, len(decay), 1)
    expected = expect(observed, Estimate(alone, np.ones((items, len(decay))), trace, decay))
    ratio = 1e9 * expected.causes[:, :-2].sum(0) / np.maximum(expected.exposure, 1)
    score = (ratio - 1) * np.sqrt(2 * events * rate / decay)
    return float(decay[score.argmax()]), float(score.max())


def find_groups(
    observed: Observed, alone: Ungrouped, hint: Ints, decay: float, slowest: float, rng: np.random.Generator
) -> Estimate:
    """An estimate with memberships of 0 and 1. `hint` is a guess at each item's group, or −1, and `decay` that of
    `strongest_decay`."""
    estimate = _scatter(observed, alone, hint, decay, rng)
    for turn in range(_PASSES):
        estimate = _overshoot(
            estimate, maximise(observed, estimate, expect(observed, estimate), slowest, turn % 2 == 0)
        )
        if np.average(estimate.membership.max(1), weights=observed.count) > _SETTLED:
            break
    for _ in range(2):
        estimate = _harden(estimate)
        estimate = _merge_alike(observed, estimate, expect(observed, estimate))
        for _ in range(2):
            estimate = maximise(observed, estimate, expect(observed, estimate), slowest, True)
    return _harden(estimate)


def learned_priors(observed: Observed, estimate: Estimate, expected: Expected) -> Priors:
    """Priors that suit an estimate."""
    offspring = offspring_prior(observed, expected)
    for _ in range(3):
        offspring = improve(offspring, expected.causes[:, :-2], expected.exposure, observed.popularity[:, None])
    decay = Gamma(1.0, float(1 / estimate.decay.mean()))
    return Priors(estimate.alone.baseline_prior, estimate.alone.own_prior, offspring, decay)


def _scatter(observed: Observed, alone: Ungrouped, hint: Ints, decay: float, rng: np.random.Generator) -> Estimate:
    """Random memberships, halfway to the hint. Each group starts by exciting its own members."""
    membership = rng.dirichlet(np.full(_GROUPS, 0.5), len(hint))
    hinted = np.flatnonzero(hint >= 0)
    _, label, size = np.unique(hint[hinted], return_inverse=True, return_counts=True)
    place = np.argsort(np.argsort(-size, kind="stable"))[label]
    membership[hinted[place < _GROUPS - _SPARE], place[place < _GROUPS - _SPARE]] += 1
    membership /= membership.sum(1, keepdims=True)
    offspring = membership * observed.popularity[:, None]
    offspring *= 0.5 / offspring.sum(0)
    # A cascade outlasts each of its links, so groups decay faster than the clustering that they cause.
    return Estimate(alone._replace(baseline=alone.baseline / 2), membership, offspring, np.full(_GROUPS, 3 * decay))


def _overshoot(before: Estimate, after: Estimate) -> Estimate:
    """Take EM's step twice over, in logarithms. It halves the passes, and pushes memberships to 0 and 1."""
    membership = after.membership**2 / before.membership.clip(1e-6) + 1e-12
    offspring = after.offspring * (after.offspring / before.offspring).clip(0.2, 5)
    offspring *= after.offspring.sum(0) / offspring.sum(0)
    return after._replace(membership=membership / membership.sum(1, keepdims=True), offspring=offspring)


def _harden(estimate: Estimate) -> Estimate:
    used, group = np.unique(estimate.membership.argmax(1), return_inverse=True)
    return Estimate(estimate.alone, np.eye(len(used))[group], estimate.offspring.take(used, 1), estimate.decay[used])


def _merge_alike(observed: Observed, estimate: Estimate, expected: Expected) -> Estimate:
    """Merge pairs of groups, the best first, while that raises the posterior of the expected counts."""
    priors, member = learned_priors(observed, estimate, expected), estimate.membership.T.copy()
    caused = np.ascontiguousarray(expected.causes[:, :-2].T)
    totals = np.stack([member.sum(1), caused.sum(1), expected.delay, expected.exposure])
    alive, gain = np.ones(len(member), bool), np.full((len(member), len(member)), -np.inf)

    def weigh(one: int, others: Ints) -> None:
        for other in others:
            gain[one, other] = gain[other, one] = _gain(priors, observed.popularity, caused, totals, one, other)

    for group in range(len(member)):
        weigh(group, np.arange(group))
    while gain.max() > 0:
        one, other = divmod(int(gain.argmax()), len(gain))
        for table in (member, caused, totals.T):
            table[one] += table[other]
        alive[other], gain[other], gain[:, other] = False, -np.inf, -np.inf
        weigh(one, np.flatnonzero(np.isfinite(gain[one])))
    _, children, delay, exposure = totals[:, alive]
    offspring = posterior_mean(priors.offspring, caused[alive].T.copy(), exposure, observed.popularity[:, None])
    decay = (children + 1) / (delay + 1 / estimate.decay[alive])
    return Estimate(estimate.alone, member[alive].T.copy(), offspring, decay)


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
