"""Gibbs sampling of each item's group, by Neal's algorithm 8 (section 4.1 §1 of the CHP paper).

Given the parents, an item's group matters only through its children: which items they are, and how soon they came.
"""

import math
from typing import NamedTuple

import numpy as np

from streamhawkes._numba.compiling import Floats, Ints, fade, inline, kernel
from streamhawkes.chp.gibbs.chain import MAX_GROUPS, Chain, ChildrenByParent, regrouped
from streamhawkes.chp.observed import NEGLIGIBLE_AGE, Observed, group_exposure
from streamhawkes.chp.priors import Priors

_AUXILIARY = 2  # b: the empty groups that each item is offered
_BATCH = 16  # factors multiplied before a logarithm is taken; so few cannot overflow


class _Slots(NamedTuple):
    """Room for `MAX_GROUPS` groups."""

    decay: Floats
    size: Floats  # items
    exposure: Floats
    children: Floats
    caused: Floats  # D (A, slots)


def draw_groups(observed: Observed, chain: Chain, by_parent: ChildrenByParent, rng: np.random.Generator) -> Chain:
    """Offer each item in turn every group, and some new ones with decays from the prior."""
    group = chain.group.copy()
    decay = np.resize(chain.decay, MAX_GROUPS)
    size = np.bincount(group, minlength=MAX_GROUPS).astype(float)
    caused = by_parent.causes(group, MAX_GROUPS)
    children, _ = by_parent.by_group(group, MAX_GROUPS)
    slots = _Slots(decay, size, group_exposure(observed, group, decay), children, caused)
    fresh = rng.gamma(chain.priors.decay.shape, 1 / chain.priors.decay.rate, (len(group), _AUXILIARY))
    _draw(observed, by_parent, chain.priors, group, slots, fresh, rng.random(len(group)))
    return regrouped(chain, group, decay)


@kernel
def _draw(
    observed: Observed,
    by_parent: ChildrenByParent,
    priors: Priors,
    group: Ints,
    slots: _Slots,
    fresh: Floats,
    uniform: Floats,
) -> None:
    decay, size, exposure, children, caused = slots
    latest, earlier = _link(observed.item, len(group))
    prior_children = priors.offspring.shape * observed.popularity.sum()
    prior_exposure = priors.offspring.rate
    odds = np.zeros(MAX_GROUPS)
    score = np.zeros(MAX_GROUPS)
    added = np.zeros(MAX_GROUPS)
    product = np.zeros(MAX_GROUPS)
    seen = np.zeros(len(group))
    for row in range(len(group)):
        child = by_parent.child[by_parent.first[row] : by_parent.first[row + 1]]
        old = group[row]
        size[old] -= 1
        offered = _offer(decay, size, old, fresh[row], priors.concentration, odds)
        _expose(observed, latest[row], earlier, decay[:offered], added)
        _move(slots, child, old, -1.0, added[old])
        _score_children(child, caused, observed.popularity, priors.offspring.shape, score[:offered], product, seen)

        best = -np.inf
        for slot in range(offered):
            if odds[slot] == 0 or decay[slot] < priors.slowest:
                score[slot] = -np.inf
                continue
            shape = children[slot] + prior_children
            rate = exposure[slot] + prior_exposure
            score[slot] += (
                len(child) * math.log(decay[slot] / (rate + added[slot])) - decay[slot] * by_parent.delay[row]
            )
            score[slot] -= shape * math.log1p(added[slot] / rate)
            best = max(best, score[slot])
        total = 0.0
        for slot in range(offered):
            total += odds[slot] * fade(best - score[slot])
            odds[slot] = total
        new = 0
        while new < offered - 1 and odds[new] <= uniform[row] * total:
            new += 1
        group[row] = new
        size[new] += 1
        _move(slots, child, new, 1.0, added[new])


@inline
def _link(item: Ints, items: int) -> tuple[Ints, Ints]:
    """Each item's latest event, and each event's predecessor of the same item; −1 for none."""
    latest = np.full(items, -1)
    earlier = np.empty_like(item)
    for event in range(len(item)):
        earlier[event] = latest[item[event]]
        latest[item[event]] = event
    return latest, earlier


@inline
def _offer(decay: Floats, size: Floats, old: int, fresh: Floats, concentration: float, odds: Floats) -> int:
    """Set each slot's prior `odds` (equation 10), and return how many slots reach the last that is on offer.

    An item that was alone in its group keeps that group's decay among the auxiliary ones.
    """
    empty = 0
    for slot in range(len(size)):
        empty += size[slot] == 0
    auxiliary = min(empty, len(fresh))
    opened = int(size[old] == 0)
    offered = 0
    for slot in range(len(size)):
        odds[slot] = size[slot]
        if size[slot] == 0 and (slot == old or opened < auxiliary):
            odds[slot] = concentration / auxiliary
            if slot != old:
                decay[slot] = fresh[opened]
                opened += 1
        if odds[slot] > 0:
            offered = slot + 1
    return offered


@inline
def _expose(observed: Observed, event: int, earlier: Ints, decay: Floats, exposure: Floats) -> None:
    """The exposure, under each decay, of the item whose latest event is `event`."""
    slowest = np.inf
    for slot in range(len(decay)):
        exposure[slot] = observed.counts[observed.item[event]] if event >= 0 else 0.0
        slowest = min(slowest, decay[slot])
    while event >= 0 and slowest * (observed.span - observed.time[event]) < NEGLIGIBLE_AGE:
        for slot in range(len(decay)):
            exposure[slot] -= fade(decay[slot] * (observed.span - observed.time[event]))
        event = earlier[event]


@inline
def _move(slots: _Slots, child: Ints, slot: int, sign: float, exposure: float) -> None:
    slots.exposure[slot] += sign * exposure
    slots.children[slot] += sign * len(child)
    for target in child:
        slots.caused[target, slot] += sign


@inline
def _score_children(
    child: Ints, caused: Floats, popularity: Floats, shape: float, score: Floats, product: Floats, seen: Floats
) -> None:
    """How much the children would raise log Π_a Γ(D_ak + ν0) in each slot. `product` and `seen` are scratch."""
    for slot in range(len(score)):
        score[slot] = 0.0
        product[slot] = 1.0
    for position, target in enumerate(child):
        extra = shape * popularity[target] + seen[target]
        seen[target] += 1
        for slot in range(len(score)):
            product[slot] *= caused[target, slot] + extra
        if (position + 1) % _BATCH == 0 or position + 1 == len(child):
            for slot in range(len(score)):
                score[slot] += math.log(product[slot])
                product[slot] = 1.0
    for target in child:
        seen[target] = 0
