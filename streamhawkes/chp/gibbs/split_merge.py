"""Splitting one group or merging two in a single move, which moves of one item at a time hardly ever achieve.

This is Dahl's sequential allocation (2003). Two items are picked. If they share a group, its other items are dealt
between them one by one, each by how well it fits so far; if not, the merger of their groups is weighed against the
chance of that deal. The new groups' decays are proposed as in `decays`.
"""

import math

import numpy as np

from streamhawkes._numba.compiling import Floats, Ints, kernel
from streamhawkes.chp.gibbs.chain import MAX_GROUPS, Chain, Family, regrouped
from streamhawkes.chp.gibbs.decays import propose_decays
from streamhawkes.chp.observed import Observed, group_exposure
from streamhawkes.chp.priors import Priors


def split_or_merge(observed: Observed, chain: Chain, family: Family, rng: np.random.Generator) -> Chain:
    """One Metropolis-Hastings proposal. There must be two items or more."""
    anchors = rng.choice(len(chain.group), 2, replace=False)
    (one, other), groups = chain.group[anchors], len(chain.decay)
    splitting = one == other
    if splitting and groups == MAX_GROUPS:
        return chain
    involved = (chain.group == one) | (chain.group == other)
    involved[anchors] = False
    members = np.concatenate([anchors, rng.permutation(np.flatnonzero(involved))])

    # A lot of 0 or 1 sends an item to the first or second side for certain.
    lots = rng.random(len(members)) if splitting else (chain.group[members] == other).astype(float)
    lots[:2] = 0, 1
    side = np.empty_like(members)
    for_split = _deal(observed, family, chain.priors, members, lots, side)

    group = chain.group.copy()
    group[members] = groups + side * splitting
    children, delay = (column[groups:] for column in family.broods(group, groups))
    decay = np.concatenate([chain.decay, propose_decays(chain.priors.decay, children, delay, rng)])
    proposal = regrouped(chain, group, decay)
    log_ratio = _log_weight(observed, proposal, family) - _log_weight(observed, chain, family)
    accepted = -rng.standard_exponential() < log_ratio + (for_split if splitting else -for_split)
    return proposal if accepted and decay.min() >= chain.priors.slowest else chain


def _log_weight(observed: Observed, chain: Chain, family: Family) -> float:
    """The log-posterior over the decays' proposal density, but for the terms that `_deal` returns."""
    size, (children, delay) = np.bincount(chain.group), family.broods(chain.group, len(chain.decay))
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
    shape, rate = priors.offspring.shape * items, priors.offspring.rate
    number = shape * math.log(rate) - (children + shape) * math.log(exposure + rate)
    shape, rate = priors.decay
    timing = shape * math.log(rate) - (children + shape) * math.log(delay + rate)
    timing += math.lgamma(children + shape) - math.lgamma(shape)
    return math.log(priors.concentration) + math.lgamma(size) + number + timing


@kernel
def _deal(observed: Observed, family: Family, priors: Priors, members: Ints, lots: Floats, side: Ints) -> float:
    """Deal `members` to two sides. Returns log Π_a Γ(D_ak + ν0) / Γ(ν0) of the sides, less that of their union, less
    the log-probability of the deal."""
    items = observed.popularity.sum()
    caused, seen = np.zeros((len(observed.counts), 2)), np.zeros(len(observed.counts))
    size, children, delay, events = np.zeros(2), np.zeros(2), np.zeros(2), np.zeros(2)
    total = 0.0
    for position, row in enumerate(members):
        child = family.child[family.first[row] : family.first[row + 1]]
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
                    delay[half] + family.delay[row],
                    events[half] + observed.counts[row],
                )
                lead += sign * _evidence(priors, items, size[half] + 1, *joined)
                lead -= sign * _evidence(priors, items, size[half], children[half], delay[half], events[half])
            chosen = int(lots[position] >= 1 / (1 + math.exp(-lead))) if lots[position] > 0 else 0
            against = lead if chosen else -lead
            total += max(against, 0.0) + math.log1p(math.exp(-abs(against)))
        total += second if chosen else first
        side[position] = chosen
        size[chosen] += 1
        children[chosen] += len(child)
        delay[chosen] += family.delay[row]
        events[chosen] += observed.counts[row]
        for target in child:
            caused[target, chosen] += 1
            seen[target] = 0
    return total
