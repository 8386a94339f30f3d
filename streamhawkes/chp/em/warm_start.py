"""The warm start. Beyond a few hundred items the sampler never leaves a random start, so EM finds the groups first.

It starts with more groups than it expects, lets the items sort themselves, and merges the groups that come out alike.
"""

from typing import NamedTuple

import numpy as np

from streamhawkes._numba.compiling import Floats, Ints
from streamhawkes._numba.simd import WIDTH
from streamhawkes.chp.em.merging import merge_alike
from streamhawkes.chp.em.soft import Estimate, expect, maximise, regroup
from streamhawkes.chp.em.ungrouped import Ungrouped
from streamhawkes.chp.observed import Observed

_FEW_ITEMS = 64  # for which one SIMD block of groups is enough to start with
_TOLERANCE = 0.003  # EM stops once three passes add less than this share of the log-likelihood gained so far
_FEW_PASSES = 6  # which are enough if the groups are known


class Effort(NamedTuple):
    """How widely and how long EM searches."""

    groups: int  # to start with
    passes: int  # at most
    second_passes: int  # after the first mergers


HASTY = Effort(16, 8, 0)
QUICK = Effort(32, 50, 10)
THOROUGH = Effort(32, 100, 20)


def find_groups(
    observed: Observed, ungrouped: Ungrouped, decay: float, slowest: float, effort: Effort, rng: np.random.Generator
) -> Estimate:
    """An estimate with memberships of 0 and 1. The events cluster at `decay`."""
    items = len(observed.counts)
    groups = effort.groups if items > _FEW_ITEMS else min(effort.groups, WIDTH)
    guess = first_guess(observed, ungrouped, rng.dirichlet(np.full(groups, 0.5), items), decay)
    estimate = _run_em(observed, guess, slowest, effort.passes)
    if not effort.second_passes:
        return estimate
    return _run_em(observed, _soften(observed, estimate), slowest, effort.second_passes)


def revise_groups(observed: Observed, ungrouped: Ungrouped, hint: Ints, decay: float, slowest: float) -> Estimate:
    """As `find_groups` in a fraction of the time, from each item's known group, or −1 for a new item."""
    labels = np.unique(hint[hint >= 0])
    membership = 4 * (hint[:, None] == labels) + 1 / len(labels)
    guess = first_guess(observed, ungrouped, membership / membership.sum(1, keepdims=True), decay)
    for _ in range(_FEW_PASSES // 2):  # items would leave their groups while all groups have the same decay
        guess = maximise(observed, guess, expect(observed, guess), slowest, False)
    return _run_em(observed, guess, slowest, _FEW_PASSES // 2)


def one_group(observed: Observed, ungrouped: Ungrouped, decay: float, slowest: float) -> Estimate:
    """All items in one group: the stream's activity swings, and they swing with it."""
    guess = first_guess(observed, ungrouped, np.ones((len(observed.counts), 1)), decay)
    return _run_em(observed, guess, slowest, _FEW_PASSES)


def first_guess(observed: Observed, ungrouped: Ungrouped, membership: Floats, decay: float) -> Estimate:
    """Half of all events are triggered, each group exciting its own members. The events cluster at `decay`."""
    offspring = membership * observed.popularity[:, None]
    offspring *= 0.5 / offspring.sum(0)
    # A cascade outlasts each of its links, so groups decay faster than the clustering that they cause.
    decays = np.full(membership.shape[1], 3 * decay)
    return Estimate(ungrouped._replace(baseline=ungrouped.baseline / 2), membership, offspring, decays)


def _run_em(observed: Observed, estimate: Estimate, slowest: float, passes: int) -> Estimate:
    """Passes of EM, and then mergers."""
    expected = expect(observed, estimate)
    fit = []
    for turn in range(passes):
        estimate = maximise(observed, estimate, expected, slowest, turn % 2 == 0)
        estimate = regroup(observed, estimate, expected) if len(estimate.decay) > 1 else estimate
        expected = expect(observed, estimate)
        fit.append(np.log(expected.rates.intensity).sum())
        if turn >= 5 and abs(fit[-1] - fit[-4]) < _TOLERANCE * abs(fit[-1] - fit[0]):
            break
    return merge_alike(observed, estimate, expected)


def _soften(observed: Observed, estimate: Estimate) -> Estimate:
    """Move memberships halfway back to uniform, so that items can move again, and drop overfitted groups.

    Those are the small groups whose children are all of different items: they fit only the training events.
    """
    caused = expect(observed, estimate).caused
    children = caused.sum(0)
    kept = np.flatnonzero((children >= 0.1 * children.mean()) | (np.square(caused).sum(0) > 2 * children))
    membership = estimate.membership.take(kept, 1) + 1 / len(kept)
    membership /= membership.sum(1, keepdims=True)
    return Estimate(estimate.ungrouped, membership, estimate.offspring.take(kept, 1), estimate.decay[kept])
