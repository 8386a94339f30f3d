"""Splitting one group or merging two in a single move, which moves of one item at a time hardly ever achieve.

This is Dahl's sequential allocation (2003). Two items are picked. If they share a group, its other items are allocated
to them one by one, each by how well it fits so far; if not, the merger of their groups is weighed against the
chance of that allocation. The new groups' decays are proposed as in `decays`.
"""

import math

import numpy as np

from streamhawkes._numba.compiling import Floats, Ints, kernel
from streamhawkes.chp.gibbs.chain import MAX_GROUPS, Chain, ChildrenByParent, regrouped
from streamhawkes.chp.gibbs.decays import propose_decays
from streamhawkes.chp.observed import Observed, group_exposure
from streamhawkes.chp.priors import Priors


def split_or_merge(observed: Observed, chain: Chain, by_parent: ChildrenByParent, rng: np.random.Generator) -> Chain:
    """One Metropolis-Hastings proposal. There must be two items or more."""
    anchors = rng.choice(len(chain.group), 2, replace=False)
    one, other = chain.group[anchors]
    groups = len(chain.decay)
    splitting = one == other
    if splitting and groups == MAX_GROUPS:
        return chain
    involved = (chain.group == one) | (chain.group == other)
    involved[anchors] = False
    members = np.concatenate([anchors, rng.permutation(np.flatnonzero(involved))])

    # A uniform of 0 or 1 sends an item to the first or second side for certain.
    uniform = rng.random(len(members)) if splitting else (chain.group[members] == other).astype(float)
    uniform[:2] = 0, 1
    side = np.empty_like(members)
    for_split = _allocate(observed, by_parent, chain.priors, members, uniform, side)

    group = chain.group.copy()
    group[members] = groups + side * splitting
    children, delay = (column[groups:] for column in by_parent.by_group(group, groups))
    decay = np.concatenate([chain.decay, propose_decays(chain.priors.decay, children, delay, rng)])
    proposal = regrouped(chain, group, decay)
    log_ratio = _log_weight(observed, proposal, by_parent) - _log_weight(observed, chain, by_parent)
    accepted = -rng.standard_exponential() < log_ratio + (for_split if splitting else -for_split)
    return proposal if accepted and decay.min() >= chain.priors.slowest else chain


def _log_weight(observed: Observed, chain: Chain, by_parent: ChildrenByParent) -> float:
    """The log-posterior over the decays' proposal density, but for the terms that `_allocate` returns."""
    size = np.bincount(chain.group)
    children, delay = by_parent.by_group(chain.group, len(chain.decay))
    exposure = group_exposure(observed, chain.group, chain.decay)
    return total_evidence(chain.priors, observed.popularity.sum(), np.stack([size, children, delay, exposure], 1))


@kernel
def total_evidence(priors: Priors, items: float, groups: Floats) -> float:
    """The sum of `_evidence` over groups, each a row of its last four arguments."""
    total = 0.0
    for row in range(len(groups)):
        total += _evidence(priors, items, groups[row, 0], groups[row, 1], groups[row, 2], groups[row, 3])
    return total


@kernel
def _evidence(priors: Priors, items: float, size: float, children: float, delay: float, exposure: float) -> float:
    """The log-probability of a group of `size` items that has so many children after such delays, whichever items the
    children are. `items` is the sum of the popularities."""
    shape = priors.offspring.shape * items
    rate = priors.offspring.rate
    number = shape * math.log(rate) - (children + shape) * math.log(exposure + rate)
    shape, rate = priors.decay
    timing = shape * math.log(rate) - (children + shape) * math.log(delay + rate)
    timing += math.lgamma(children + shape) - math.lgamma(shape)
    return math.log(priors.concentration) + math.lgamma(size) + number + timing


@kernel
def _allocate(
    observed: Observed, by_parent: ChildrenByParent, priors: Priors, members: Ints, uniform: Floats, side: Ints
) -> float:
    """Allocate `members` to two sides. Returns log Π_a Γ(D_ak + ν0) / Γ(ν0) of the sides, less that of their union,
    less the log-probability of the allocation."""
    items = observed.popularity.sum()
    caused = np.zeros((len(observed.counts), 2))
    seen = np.zeros(len(observed.counts))
    size = np.zeros(2)
    children = np.zeros(2)
    delay = np.zeros(2)
    events = np.zeros(2)
    total = 0.0
    for position, row in enumerate(members):
        child = by_parent.child[by_parent.first[row] : by_parent.first[row + 1]]
        first = second = 0.0  # each side's fit to the children's items, against the union's
        for target in child:
            extra = priors.offspring.shape * observed.popularity[target] + seen[target]
            union = caused[target, 0] + caused[target, 1] + extra
            first += math.log((caused[target, 0] + extra) / union)
            second += math.log((caused[target, 1] + extra) / union)
            seen[target] += 1
        if position < 2:
            chosen = position
        else:
            lead = first - second
            for half, sign in enumerate((1, -1)):
                joined = (
                    children[half] + len(child),
                    delay[half] + by_parent.delay[row],
                    events[half] + observed.counts[row],
                )
                lead += sign * _evidence(priors, items, size[half] + 1, *joined)
                lead -= sign * _evidence(priors, items, size[half], children[half], delay[half], events[half])
            chosen = int(uniform[position] >= 1 / (1 + math.exp(-lead))) if uniform[position] > 0 else 0
            against = lead if chosen else -lead
            total += max(against, 0.0) + math.log1p(math.exp(-abs(against)))
        total += second if chosen else first
        side[position] = chosen
        size[chosen] += 1
        children[chosen] += len(child)
        delay[chosen] += by_parent.delay[row]
        events[chosen] += observed.counts[row]
        for target in child:
            caused[target, chosen] += 1
            seen[target] = 0
    return total
