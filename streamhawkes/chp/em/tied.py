"""EM for given groups whose cascades overlap.

The evidence on each of the A × K weights is thin there, and EM's steps are short. So what one group triggers on another
moves as a whole and in long steps, and an item's part in it is its share of the spontaneous events.
"""

import numpy as np

from streamhawkes._numba.compiling import Floats, Ints
from streamhawkes.chp.em.over_relaxation import OverRelaxation
from streamhawkes.chp.em.soft import Estimate, expect
from streamhawkes.chp.em.spectral import partition
from streamhawkes.chp.em.ungrouped import Ungrouped, refit
from streamhawkes.chp.observed import Observed, sum_by

HIGH_OVERLAP = 4  # the overlap below which plain EM can tell which event triggered which
_PASSES = 30
_PRIOR_EVERY = 3
_WITHIN = 0.4  # the first guess at the share of a group's events that the group itself triggers
_BETWEEN = 0.05  # and at the share that all other groups do


def overlap_of(observed: Observed, decay: float) -> float:
    """The events in the life of a cascade, if they cluster at `decay`."""
    return len(observed.time) / observed.span / decay


def covarying_groups(
    observed: Observed, ungrouped: Ungrouped, slowest: float, rng: np.random.Generator
) -> Estimate | None:
    """An estimate for the groups that the items' covariance shows, if it shows any."""
    if not (found := partition(observed, rng)):
        return None
    return fit_tied(observed, ungrouped, found.group, len(observed.time) / observed.span / found.run, slowest)


def fit_tied(observed: Observed, ungrouped: Ungrouped, group: Ints, decay: float, slowest: float) -> Estimate:
    """`decay` is that at which the events cluster.

    Steps are taken in each cause's odds against the baseline, so that a long one still keeps the counts right.
    """
    size = sum_by(group, observed.counts) + 1e-9
    estimate = _start(observed, ungrouped, group, size, max(3 * decay, slowest))
    odds = OverRelaxation(np.ones((len(size), len(size))))
    own_odds = OverRelaxation(ungrouped.own)
    decays = OverRelaxation(estimate.decay)
    for turn in range(_PASSES):
        expected = expect(observed, estimate)
        causes = np.column_stack([expected.caused, expected.self_excited, expected.spontaneous]) + 1e-9
        pooled = np.einsum("al,ak->lk", estimate.membership, causes)
        plain = pooled[:, :-2] / pooled[:, -1:]
        own = causes[:, -2] / causes[:, -1]
        odds.step(odds.value if turn else plain, plain / (1 + _step_error(size, estimate.decay * observed.span)))
        own_odds.step(own_odds.value if turn else own, own)
        decays.step(estimate.decay, (pooled[:, :-2].sum(0) + 1) / (expected.delay + 1 / estimate.decay))

        item_odds = odds.value[group]
        spontaneous = observed.counts / (1 + own_odds.value + item_odds.sum(1))
        ungrouped = refit(
            observed, estimate.ungrouped, spontaneous, spontaneous * own_odds.value, turn % _PRIOR_EVERY == 0
        )
        offspring = (item_odds * spontaneous[:, None] + 1e-12) / (expected.rates.exposure + 1)
        estimate = Estimate(ungrouped, estimate.membership, offspring, decays.value.clip(slowest))
    return estimate


def _start(observed: Observed, ungrouped: Ungrouped, group: Ints, size: Floats, decay: float) -> Estimate:
    member = np.eye(len(size))[group]
    offspring = (_WITHIN * member + _BETWEEN / len(size)) * (observed.counts[:, None] + 1e-9) / size
    halved = ungrouped._replace(baseline=ungrouped.baseline / 2, own=ungrouped.own / 2)
    return Estimate(halved, member, offspring, np.full(len(size), decay))


def _step_error(size: Floats, lifetimes: Floats) -> Floats:
    """(target, source): the standard error of EM's step. Links between groups are shrunk by it, so noise adds no n*."""
    return np.asarray(np.sqrt(lifetimes / 2 / np.outer(size, size)) * (1 - np.eye(len(size))))
