"""Cheap passes of EM that leave the items in their groups, and so spare the sampler most of its burn-in.

A weight can err only upward from 0, so EM's noise adds up in n*. Here each is shrunk toward its group's mean.
"""

import numpy as np

from streamhawkes._numba.compiling import Floats, Ints
from streamhawkes.chp.em.soft import Estimate, expect, maximise
from streamhawkes.chp.observed import Observed

_PASSES = 10
_POOLING = 4  # the shape of the prior on an item's children, about its share of its group's
_SHAPE = 0.01  # of the offspring's prior: weak, since pooling already shrinks the weights


def refine(observed: Observed, estimate: Estimate, slowest: float) -> Estimate:
    """The estimate's memberships are 0 and 1."""
    group = estimate.membership.argmax(1)
    share = observed.popularity / np.bincount(group, observed.popularity)[group]
    for turn in range(_PASSES):
        expected = expect(observed, estimate)
        expected = expected._replace(caused=_pooled(expected.caused, group, share))
        estimate = maximise(observed, estimate, expected, slowest, turn % 2 == 0, _SHAPE)
    return estimate


def _pooled(caused: Floats, group: Ints, share: Floats) -> Floats:
    """The same children, each item's shrunk toward its `share` of those that its group has from each source."""
    groups = caused.shape[1]
    links = np.bincount((group[:, None] * groups + np.arange(groups)).ravel(), caused.ravel()).reshape(-1, groups)
    mean = links[group] * share[:, None] + 1e-12
    shrunk = (caused + _POOLING) * mean / (mean + _POOLING)
    return np.asarray(shrunk * (np.einsum("ak->k", caused) / np.einsum("ak->k", shrunk)))
