"""The engine's refresh: a process for a window of recent events, with groups only if they earn their place."""

from typing import NamedTuple

import numpy as np

from streamhawkes._numba.compiling import Bools, Floats, Ints
from streamhawkes.chp.em.soft import Estimate, expect, without_groups
from streamhawkes.chp.em.ungrouped import Ungrouped, echoes_of, fit_ungrouped
from streamhawkes.chp.observed import Observed, observe, only
from streamhawkes.chp.selection.clustering import clustering_of
from streamhawkes.chp.selection.groups import best_groups
from streamhawkes.chp.selection.holdout import trial_of
from streamhawkes.hawkes.process import Process

_SLOWEST = 10  # time constants in the window; what fades more slowly cannot be told from a baseline
_FEWEST_EVENTS, _MOST_ITEMS = 8, 2048  # of the items that may join a group
_SIGN, _LIFETIMES = 4, 100  # the standard errors of clustering, and its lifetimes in the window, that groups need
_LARGE, _COVERED = 64_000, 2 / 3  # a window of so many events revises the old groups if they cover this share...
_SEARCHES = 1 / 6  # ...but for this share of the refreshes, so that new groups are found
_BACKGROUND_EVENTS = 2  # the weight of the typical background in an item's own


class WindowFit(NamedTuple):
    """What a window says of its A items, and of a key that it has not seen."""

    process: Process  # memberships are 0 or 1; an item in no group has rows of zeros
    background: Floats  # (A): the share of each item's events that its baseline explains, shrunk toward the typical
    typical_own: float
    typical_background: float


def learn_window(
    time: Floats, item: Ints, own_decay: Floats, hint: Ints, rng: np.random.Generator, groups: bool = True
) -> WindowFit:
    """Fit events whose times are sorted and start at 0. `hint` is each item's group in the previous fit, or −1."""
    span = max(float(time[-1]), 1 / own_decay.max())
    observed, usable = observe(time, item, len(hint), span), own_decay >= min(_SLOWEST / span, own_decay.max())
    echoes = echoes_of(observed, own_decay[usable])
    mix = np.zeros(len(own_decay))
    alone, mix[usable] = fit_ungrouped(observed, echoes)
    observed = echoes.mixed_into(observed, mix[usable])
    estimate, busy = without_groups(alone), _busiest(observed.counts, alone.own)
    if groups and busy.sum() > 1 and (grouped := _seek(observed, alone, busy, hint, (own_decay, mix), rng)):
        estimate = _with_groups(alone, busy, grouped)
        if busy.sum() * 2 > len(busy):  # the groups account for some of what looked like own excitation
            alone = grouped.alone

    process, spontaneous = estimate.process(own_decay, mix), expect(observed, estimate).spontaneous
    typical = float(np.mean(spontaneous / observed.counts))
    background = (spontaneous + _BACKGROUND_EVENTS * typical) / (observed.counts + _BACKGROUND_EVENTS)
    return WindowFit(process, background, alone.own_prior.shape / alone.own_prior.rate, typical)


def _busiest(count: Floats, own: Floats) -> Bools:
    """The items that may join a group. One that sustains itself would drag its whole group along."""
    order = np.flatnonzero((count >= _FEWEST_EVENTS) & (own < 1))
    busy = np.zeros(len(count), bool)
    busy[order[np.argsort(-count[order], kind="stable")[:_MOST_ITEMS]]] = True
    return busy


def _seek(
    observed: Observed,
    alone: Ungrouped,
    busy: Bools,
    hint: Ints,
    own_kernel: tuple[Floats, Floats],
    rng: np.random.Generator,
) -> Estimate | None:
    """The busy items' groups, if a cheap test shows a sign of any and they then pass the trial."""
    among, alone, hint, slowest = only(observed, busy), alone.of(busy), hint[busy], _SLOWEST / observed.span
    decay = clustering_of(among, alone, slowest).peak(_LIFETIMES / observed.span, _SIGN)
    if not decay or not (trial := trial_of(among, alone, *own_kernel)):
        return None
    covered = hint.max() > 0 and among.counts[hint >= 0].sum() > _COVERED * len(among.time)
    revise = len(observed.time) >= _LARGE and covered and rng.random() > _SEARCHES
    return best_groups(trial, hint, bool(revise), decay, slowest, rng)


def _with_groups(alone: Ungrouped, busy: Bools, grouped: Estimate) -> Estimate:
    """Give the busy items their groups, but for any that has turned out to sustain itself."""
    joins = grouped.alone.own < 1
    rows = np.flatnonzero(busy)[joins]
    used, group = np.unique(grouped.membership[joins].argmax(1), return_inverse=True)
    offspring, membership = np.zeros((2, len(busy), len(used)))
    offspring[rows], membership[rows, group] = grouped.offspring[joins][:, used], 1
    baseline, own = alone.baseline.copy(), alone.own.copy()
    baseline[rows], own[rows] = grouped.alone.baseline[joins], grouped.alone.own[joins]
    return Estimate(alone._replace(baseline=baseline, own=own), membership, offspring, grouped.decay[used])
