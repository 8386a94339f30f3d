"""The engine's refresh: a process for a window of recent events, with groups only if they earn their place."""

from typing import NamedTuple

import numpy as np

from streamhawkes.chp.observed import Observed, observe, only
from streamhawkes.chp.sampler import Moves, run, start_from
from streamhawkes.chp.soft import Estimate, without_groups
from streamhawkes.chp.ungrouped import Ungrouped, echoes_of, fit_ungrouped
from streamhawkes.chp.warm import find_groups, strongest_decay
from streamhawkes.compiled import Bools, Floats, Ints
from streamhawkes.hawkes.likelihood import intensities, log_likelihood
from streamhawkes.hawkes.process import Process

_SLOWEST = 10  # time constants in the window; what fades more slowly cannot be told from a baseline
_FEWEST_EVENTS, _MOST_ITEMS = 8, 2048  # of the items that may join a group
_SIGN = 4  # standard errors of clustering across items, below which no groups are sought
_CLEARLY = 3  # standard errors by which groups must win on the held-out events
_BURN_IN, _SWEEPS = 6, 16
_BACKGROUND_EVENTS = 2  # the weight of the typical background in an item's own


class WindowFit(NamedTuple):
    """What a window says of its A items, and of a key that it has not seen."""

    process: Process  # memberships are 0 or 1; an item in no group has rows of zeros
    background: Floats  # (A): the share of each item's events that its baseline explains, shrunk toward the typical
    typical_own: float
    typical_background: float


def learn_window(time: Floats, item: Ints, own_decay: Floats, hint: Ints, rng: np.random.Generator) -> WindowFit:
    """Fit events whose times are sorted and start at 0. `hint` is each item's group in the previous fit, or −1."""
    span = max(float(time[-1]), 1 / own_decay.max())
    observed, usable = observe(time, item, len(hint), span), own_decay >= min(_SLOWEST / span, own_decay.max())
    echoes = echoes_of(observed, own_decay[usable])
    mix = np.zeros(len(own_decay))
    alone, mix[usable] = fit_ungrouped(observed, echoes)
    observed = echoes.mixed_into(observed, mix[usable])
    process = without_groups(alone).process(own_decay, mix)

    busy = _busiest(observed.counts, alone.own)
    if busy.sum() > 1:
        among = only(observed, busy)
        if start := _try_groups(among, alone.of(busy), hint[busy], own_decay[usable], mix[usable], rng):
            estimate = run(among, start_from(among, start, _SLOWEST / span), Moves(), _BURN_IN, _SWEEPS, rng).estimate
            process = _with_groups(process, busy, estimate)
            if busy.sum() * 2 > len(busy):  # the groups account for some of what looked like own excitation
                alone = estimate.alone

    spontaneous = np.bincount(item, process.baseline[item] / intensities(process, time, item))
    typical = float(np.mean(spontaneous / observed.counts))
    background = (spontaneous + _BACKGROUND_EVENTS * typical) / (observed.counts + _BACKGROUND_EVENTS)
    return WindowFit(process, background, alone.own_prior.shape / alone.own_prior.rate, typical)


def _busiest(count: Floats, own: Floats) -> Bools:
    """The items that may join a group. One that sustains itself would drag its whole group along."""
    order = np.flatnonzero((count >= _FEWEST_EVENTS) & (own < 1))
    busy = np.zeros(len(count), bool)
    busy[order[np.argsort(-count[order], kind="stable")[:_MOST_ITEMS]]] = True
    return busy


def _try_groups(
    observed: Observed, alone: Ungrouped, hint: Ints, own_decay: Floats, mix: Floats, rng: np.random.Generator
) -> Estimate | None:
    """Groups learned from the first four fifths of the events, if they predict the rest clearly better than none."""
    time, item, slowest = observed.time, observed.item, _SLOWEST / observed.span
    decay, score = strongest_decay(observed, alone, slowest)
    first = len(time) * 4 // 5
    if score < _SIGN or time[first - 1] * slowest < 1:
        return None
    early = observe(time[:first], item[:first], len(hint), time[first - 1])
    echoes = echoes_of(early, own_decay)
    alone, mix = fit_ungrouped(early, echoes)
    early = echoes.mixed_into(early, mix)
    estimate = find_groups(early, alone, hint, decay, slowest, rng)

    rivals = estimate.process(own_decay, mix), without_groups(alone).process(own_decay, mix)
    grouped, ungrouped = (log_likelihood(rival, time, item, first, early.span, observed.span) for rival in rivals)
    ratio = np.log(intensities(rivals[0], time, item) / intensities(rivals[1], time, item))[first:]
    return estimate if grouped - ungrouped > _CLEARLY * np.sqrt(np.sum(ratio**2) + 1) else None


def _with_groups(process: Process, busy: Bools, estimate: Estimate) -> Process:
    """Give the busy items their groups, but for any that has turned out to sustain itself."""
    joins = estimate.alone.own < 1
    rows = np.flatnonzero(busy)[joins]
    used, group = np.unique(estimate.membership[joins].argmax(1), return_inverse=True)
    weight, membership = np.zeros((2, len(busy), len(used)))
    weight[rows], membership[rows, group] = (estimate.offspring * estimate.decay)[joins][:, used], 1
    baseline, own = process.baseline.copy(), process.own.copy()
    baseline[rows], own[rows] = estimate.alone.baseline[joins], estimate.alone.own[joins]
    return Process(baseline, weight, estimate.decay[used], membership, own, process.own_decay, process.own_mix)
