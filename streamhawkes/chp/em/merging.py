"""Merging the groups that EM has made alike."""

import numpy as np

from streamhawkes._numba.compiling import Floats
from streamhawkes.chp.em.soft import Estimate, Expected, learned_priors
from streamhawkes.chp.observed import Observed
from streamhawkes.chp.priors import posterior_mean

_ALIKE = 0.72  # the likeness above which two groups are one. A higher one leaves planted groups split in small windows


def merge_alike(observed: Observed, estimate: Estimate, expected: Expected) -> Estimate:
    """Merge pairs of groups, the most alike first. The memberships come back as 0 and 1."""
    member = estimate.membership.T.copy()
    caused = expected.caused.T + 1e-12
    delay = expected.delay + 1e-6 / estimate.decay
    exposure = expected.rates.exposure.copy()
    live = np.arange(len(member))
    while (likeness := _likeness(caused[live], delay[live])).max() > _ALIKE:
        one, other = live[list(np.unravel_index(likeness.argmax(), likeness.shape))]
        for table in (member, caused, delay, exposure):
            table[one] += table[other]
        live = live[live != other]
    used, group = np.unique(member[live].argmax(0), return_inverse=True)
    used = live[used]
    prior = learned_priors(observed, estimate, expected).offspring
    offspring = posterior_mean(prior, caused[used].T.copy(), exposure[used], observed.popularity[:, None])
    decay = (caused[used].sum(1) + 1) / (delay[used] + 1 / estimate.decay[used])
    return Estimate(estimate.ungrouped, np.eye(len(used))[group], offspring, decay)


def _likeness(caused: Floats, delay: Floats) -> Floats:
    """Above the diagonal, the Bhattacharyya coefficient of the items and the delays of two groups' children."""
    roots = np.sqrt(caused * delay[:, None])
    scale = np.outer(caused.sum(1), delay)
    likeness: Floats = np.triu(2 * np.einsum("ka,la->kl", roots, roots) / (scale + scale.T), 1)
    return likeness
