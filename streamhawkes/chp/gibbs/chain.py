"""The sampler's state, and the counts through which its steps see it."""

from typing import NamedTuple

import numpy as np

from streamhawkes._numba.compiling import Floats, Ints, kernel
from streamhawkes.chp.observed import Observed, sum_by
from streamhawkes.chp.priors import Priors

MAX_GROUPS = 64

# The parent of an event that no group caused. The first two also index the last columns of `ChildrenByParent.causes`.
BASELINE = -1
OWN = -2
UNDRAWN = -3


class Chain(NamedTuple):
    """One sample. Baselines, own amplitudes and weights are integrated out, as in equation 9 of the CHP paper."""

    group: Ints  # Z (A): from 0 to K − 1, each in use
    decay: Floats  # γ (K)
    parent: Ints  # X (N): the index of an earlier event, or one of the constants above
    priors: Priors


class ChildrenByParent(NamedTuple):
    """A sample's triggered events, sorted by their parents' items. None of it depends on the groups."""

    first: Ints  # (A + 1): item a's events triggered those in `child[first[a]:first[a + 1]]`
    child: Ints  # the items of those events
    delay: Floats  # (A): how long they took, in all
    uncaused: Floats  # (A, 2): each item's events that are down to own excitation, and to its baseline (C)

    def causes(self, group: Ints, groups: int) -> Floats:
        """Each item's events by cause, (A, groups + 2): the paper's D, then `uncaused`."""
        causes = np.zeros((len(group), groups + 2))
        causes[:, groups:] = self.uncaused
        _tally(self.first, self.child, group, causes)
        return causes

    def by_group(self, group: Ints, groups: int) -> tuple[Floats, Floats]:
        """Each group's children, and how long they took in all."""
        return sum_by(group, self.first[1:] - self.first[:-1], groups), sum_by(group, self.delay, groups)


def sort_by_parent(observed: Observed, parent: Ints) -> ChildrenByParent:
    """Sort the events that have a parent by that parent's item."""
    items = len(observed.counts)
    by_parent = ChildrenByParent(
        np.zeros(items + 1, np.int64), np.empty_like(parent), np.zeros(items), np.zeros((items, 2))
    )
    _gather(observed.time, observed.item, parent, *by_parent)
    return by_parent


def regrouped(chain: Chain, group: Ints, decay: Floats) -> Chain:
    """The chain with other groups, renumbered so that none is empty."""
    used = np.bincount(group, minlength=len(decay)) > 0
    return chain._replace(group=(used.cumsum() - 1)[group], decay=decay[used])


@kernel
def _gather(time: Floats, item: Ints, parent: Ints, first: Ints, child: Ints, delay: Floats, uncaused: Floats) -> None:
    for event in range(len(parent)):
        source = parent[event]
        if source >= 0:
            first[item[source]] += 1
            delay[item[source]] += time[event] - time[source]
        else:
            uncaused[item[event], source] += 1
    for row in range(len(delay)):
        first[row + 1] += first[row]
    for event in range(len(parent)):  # each item's end moves back to its start
        if parent[event] >= 0:
            row = item[parent[event]]
            first[row] -= 1
            child[first[row]] = item[event]


@kernel
def _tally(first: Ints, child: Ints, group: Ints, causes: Floats) -> None:
    for row in range(len(group)):
        for position in range(first[row], first[row + 1]):
            causes[child[position], group[row]] += 1
