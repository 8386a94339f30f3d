"""Merging the groups that EM has made alike."""

import numpy as np

from streamhawkes._numba.compiling import Bools, Floats, inline, kernel
from streamhawkes.chp.em.soft import Estimate, Expected, learned_priors
from streamhawkes.chp.gibbs.split_merge import total_evidence
from streamhawkes.chp.observed import Observed
from streamhawkes.chp.priors import Priors, posterior_mean
from streamhawkes.chp.special import log_gamma

_ALIKE = 0.78  # the Bhattacharyya coefficient above which two groups are one


def merge_alike(observed: Observed, estimate: Estimate, expected: Expected, alike: float = _ALIKE) -> Estimate:
    """Merge pairs of groups, the most alike first, while they are over `alike` or one explains their children better.

    Expected counts overstate the evidence where parents are in doubt, which is why likeness alone is enough. The
    memberships come back as 0 and 1.
    """
    priors = learned_priors(observed, estimate, expected)
    member = estimate.membership.T.copy()
    caused = expected.caused.T.copy()
    children = caused.sum(1) + 1e-6
    delay = expected.delay + 1e-6 / estimate.decay
    totals = np.stack([member.sum(1), children, delay, expected.rates.exposure], 1)
    roots = np.sqrt(caused)
    overlap = np.einsum("ka,la->kl", roots, roots)
    undecided = ~np.tri(len(member), dtype=bool)
    while (pair := _next_pair(priors, observed.popularity, caused, totals, overlap, alike, undecided))[0] >= 0:
        one, other = pair
        for table in (member, caused, totals):
            table[one] += table[other]
        member[other] = -1
        undecided[other] = False
        undecided[:, other] = False
        roots[one] = np.sqrt(caused[one])
        overlap[one] = overlap[:, one] = np.einsum("ka,a->k", roots, roots[one])
    used, group = np.unique(member.argmax(0), return_inverse=True)
    _, children, delay, exposure = totals[used].T
    offspring = posterior_mean(priors.offspring, caused[used].T.copy(), exposure, observed.popularity[:, None])
    decay = (children + 1) / (delay + 1 / estimate.decay[used])
    return Estimate(estimate.ungrouped, np.eye(len(used))[group], offspring, decay)


@kernel
def _next_pair(
    priors: Priors, popularity: Floats, caused: Floats, totals: Floats, overlap: Floats, alike: float, undecided: Bools
) -> tuple[int, int]:
    """Decide pairs, the most alike first, until one should merge. Returns that pair, or −1 twice."""
    while True:
        most = -1.0
        one = -1
        other = -1
        for row in range(len(overlap)):
            for column in range(len(overlap)):
                likeness = _likeness(totals, overlap, row, column) if undecided[row, column] else -1.0
                if likeness > most:
                    most = likeness
                    one = row
                    other = column
        if one < 0:
            return one, other
        undecided[one, other] = False
        if most > alike or _gain(priors, popularity, caused, totals, one, other) > 0:
            return one, other


@inline
def _likeness(totals: Floats, overlap: Floats, one: int, other: int) -> float:
    """The Bhattacharyya coefficient of two groups' children: of their items, times that of their delays."""
    scale = totals[one, 1] * totals[other, 2] + totals[other, 1] * totals[one, 2]
    return float(2 * overlap[one, other] * np.sqrt(totals[one, 2] * totals[other, 2]) / scale)


@kernel
def _gain(priors: Priors, popularity: Floats, caused: Floats, totals: Floats, one: int, other: int) -> float:
    """The log-posterior of two groups merged, less that of the two apart. `totals` is as `total_evidence` takes it."""
    items = 0.0
    gain = 0.0
    merged = np.empty((1, 4))
    for row in range(len(popularity)):
        shape = priors.offspring.shape * popularity[row]
        first = caused[one, row]
        second = caused[other, row]
        gain += log_gamma(first + second + shape) + log_gamma(shape)
        gain -= log_gamma(first + shape) + log_gamma(second + shape)
        items += popularity[row]
    for column in range(4):
        merged[0, column] = totals[one, column] + totals[other, column]
    apart = total_evidence(priors, items, totals[one : one + 1]) + total_evidence(
        priors, items, totals[other : other + 1]
    )
    return gain + total_evidence(priors, items, merged) - apart
