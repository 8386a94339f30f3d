"""The engine's refresh: a process for a window of recent events, with groups only if they earn their place."""

from typing import NamedTuple

import numpy as np

from streamhawkes.chp.clustering import clustering_of
from streamhawkes.chp.observed import Observed, observe, only
from streamhawkes.chp.sampler import Moves, run, start_from
from streamhawkes.chp.soft import Estimate, expect, without_groups
from streamhawkes.chp.tied import covarying_groups, fit_tied, overlaps
from streamhawkes.chp.trial import trial_of
from streamhawkes.chp.ungrouped import Ungrouped, echoes_of, fit_ungrouped
from streamhawkes.chp.warm import QUICK, find_groups, merge_alike, one_group
from streamhawkes.compiled import Bools, Floats, Ints
from streamhawkes.hawkes.process import Process

_SLOWEST = 10  # time constants in the window; what fades more slowly cannot be told from a baseline
_FEWEST_EVENTS, _MOST_ITEMS = 8, 2048  # of the items that may join a group
_SIGN = 4  # standard errors of clustering across items, below which no groups are sought
_LIFETIMES = 100  # of that clustering in the window; what is slower cannot be told from a drift
_BURN_IN, _SWEEPS = 6, 16
_CONCENTRATION = 1e-9  # a group that the sampler adds has passed no held-out test, so it needs strong evidence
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
    if groups and busy.sum() > 1:
        among = only(observed, busy)
        if grouped := _try_groups(among, alone.of(busy), hint[busy], (own_decay, mix), rng):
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


def _try_groups(
    observed: Observed, alone: Ungrouped, hint: Ints, own_kernel: tuple[Floats, Floats], rng: np.random.Generator
) -> Estimate | None:
    """Several groups, one or none: the best of those that pass the trial clearly better than all that are simpler."""
    slowest = _SLOWEST / observed.span
    decay = clustering_of(observed, alone, slowest).peak(_LIFETIMES / observed.span, _SIGN)
    if not decay or not (trial := trial_of(observed, alone, *own_kernel)):
        return None
    early, before = trial.early, trial.alone
    single = [one_group(early, before, decay, slowest, QUICK)]
    several, tied = [find_groups(early, before, hint, decay, slowest, QUICK, rng)], None
    if overlaps(early, decay):
        single.append(fit_tied(early, before, np.zeros_like(hint), decay, slowest))
        if tied := covarying_groups(early, before, slowest, rng):
            several.append(tied)

    best, simpler = None, [trial.score(without_groups(before))]
    for rivals in (single, several):
        score, rival = trial.best_of(rivals)
        if all(map(score.clearly_beats, simpler)):
            best = rival
        simpler.append(score)
    if tied and best is tied:  # the sampler would hardly move from there
        return covarying_groups(observed, alone, slowest, rng) or tied
    return _sample(observed, best, rng) if best else None


def _sample(observed: Observed, start: Estimate, rng: np.random.Generator) -> Estimate:
    """A short run on the whole window. One group stays one, since more did not predict better."""
    sample, several = start_from(observed, start, _SLOWEST / observed.span), len(start.decay) > 1
    chain = sample.chain._replace(priors=sample.chain.priors._replace(concentration=_CONCENTRATION))
    estimate = run(observed, sample._replace(chain=chain), Moves(several), _BURN_IN, _SWEEPS, rng).estimate
    return merge_alike(observed, estimate)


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
