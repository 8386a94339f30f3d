"""The engine's refresh: a process for a window of recent events, with groups only if held-out events favour them."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from streamhawkes._numba.compiling import Bools, Floats, Ints
from streamhawkes.chp.em.soft import Estimate, expect, rates_of, without_groups
from streamhawkes.chp.em.ungrouped import Ungrouped, fit_ungrouped, own_excitation_of
from streamhawkes.chp.observed import Observed, observe, only, sum_by
from streamhawkes.chp.selection.clustering import clustering_of
from streamhawkes.chp.selection.groups import Search, best_groups, sampled
from streamhawkes.chp.selection.holdout import holdout_of
from streamhawkes.hawkes.process import Process

_SLOWEST = 10  # time constants in the window; what fades more slowly cannot be told from a baseline
_FEWEST_EVENTS = 8  # that an item needs to join a group
_LASTING = 0.1  # and the standard deviation of their places in the window, from 0 to 1. A steady item's is 0.29
_MOST_ITEMS = 2048  # in groups
_LEAST_Z = 4  # the z-score of clustering that starts a search
_LIFETIMES = 100  # time constants of that clustering that the window must span
_PARTS = 16  # of the window, that show an item's steady rate
_DRIFT_PARTS = 96  # with fewer, planted topics' branching is too high; with more, long stories pass for drift
_BACKGROUND_EVENTS = 2  # the weight of the typical background in an item's own


class WindowFit(NamedTuple):
    """What a window says of its A items, and of a key that it has not seen.

    The shares of an item's events that come from its baseline, from itself and from its groups sum to 1. So the
    process has the window's rates as its steady state, and all its cascades end.
    """

    process: Process  # memberships are 0 or 1; an item in no group has rows of zeros
    background: Floats  # (A): the share of each item's events that its baseline explains, shrunk toward the typical
    typical_own: float
    gain: float  # the log-likelihood that the groups add for each event


def learn_window(
    time: Floats,
    item: Ints,
    own_decay: Floats,
    hint: Ints,
    rng: np.random.Generator,
    search: Search = "several",
    drifts: bool = False,
) -> WindowFit:
    """Fit events whose times are sorted and start at 0. `hint` is each item's group in the previous fit, or −1.

    If the baselines may drift, each follows its item's slow level. The search for groups cannot allow for that.
    """
    span = max(float(time[-1]), 1 / own_decay.max())
    observed = observe(time, item, len(hint), span)
    steady = _steady_events(observed)
    observed = observed._replace(baseline_scale=np.maximum(steady / np.median(steady) / 2, 1))
    usable = own_decay >= min(_SLOWEST / span, own_decay.max())
    by_decay = own_excitation_of(observed, own_decay[usable])
    if drifts:  # only the ratio of the two rates at an event says which caused it
        by_decay.rate[:] /= _slow_level(observed)[:, None]
    mix = np.zeros(len(own_decay))
    ungrouped, mix[usable] = fit_ungrouped(observed, by_decay)
    observed = by_decay.mixed_into(observed, mix[usable])
    estimate = alone = without_groups(ungrouped)
    busy = _candidates(observed, ungrouped.own)
    if grouped := _search(observed, ungrouped, busy, hint, (own_decay, mix), search, rng):
        estimate = _with_groups(ungrouped, busy, grouped)
        if busy.sum() * 2 > len(busy):  # the groups account for some of what looked like own excitation
            ungrouped = grouped.ungrouped

    process = estimate.process(own_decay, mix)
    expected = expect(observed, estimate)
    gain = np.log(expected.rates.intensity / rates_of(observed, alone).intensity).mean() if grouped else 0
    spontaneous = expected.spontaneous
    typical = float(spontaneous.sum() / len(time))
    background = (spontaneous + _BACKGROUND_EVENTS * typical) / (observed.counts + _BACKGROUND_EVENTS)
    from_groups = estimate.offspring @ (observed.counts @ estimate.membership) / observed.counts
    shares = background + process.own + from_groups
    process = process._replace(own=process.own / shares, weight=process.weight / shares[:, None])
    own = ungrouped.own_prior.shape / ungrouped.own_prior.rate
    return WindowFit(process, background / shares, own / (own + typical), float(gain))


def _steady_events(observed: Observed) -> Floats:
    """Each item's events, counting about as many in each part of the window as it has in a typical part.

    Baselines are expected to be in step with these. With one prior for all, rare items would drag a busy one's baseline
    down, and its steady events would be put down to excitation.
    """
    repeated = observed.counts > 2  # the other items may be very many, and their counts will do
    row = _rows_of(repeated)
    _, counts = _by_part(observed, row[observed.item], _PARTS)
    steady = np.minimum(counts, np.sort(counts)[:, [_PARTS // 2]] + 1).sum(1)
    return np.where(repeated, steady[row], observed.counts)


def _slow_level(observed: Observed) -> Floats:
    """The level of each event's item, whose mean over time is 1. As a running median, it follows steps, not bursts."""
    row = _rows_of(observed.counts >= _FEWEST_EVENTS)[observed.item]
    part, counts = _by_part(observed, row, _DRIFT_PARTS)
    counts[0] = 0
    padded = np.c_[counts[:, [0, 0]], counts, counts[:, [-2, -3]]]  # a slow start is a step, and a last rise a burst
    level = np.sort(sliding_window_view(padded, 5, 1))[..., 2] + 1
    return np.asarray((level / level.mean(1, keepdims=True))[row, part])


def _rows_of(chosen: Bools) -> Ints:
    """A row for each chosen item. The others, which may be very many, share row 0."""
    return np.where(chosen, chosen.cumsum(), 0)


def _by_part(observed: Observed, row: Ints, parts: int) -> tuple[Ints, Ints]:
    """Each event's place among equal parts of the window, and the counts (rows, parts), given each event's `row`."""
    part = np.minimum(observed.time * (parts / observed.span), parts - 1).astype(np.int64)
    return part, np.bincount(row * parts + part, minlength=(row.max() + 1) * parts).reshape(-1, parts)


def _candidates(observed: Observed, own: Floats) -> Bools:
    """The items that may join a group: the busiest of those that last.

    The group of an item that had one burst and ended predicts nothing. An item with an amplitude of 1 or more would
    make its whole group's cascades endless.
    """
    count = observed.counts
    place = np.linspace(0, 1, len(observed.item))
    mean, square = (sum_by(observed.item, power, len(count)) / count for power in (place, place * place))
    order = np.flatnonzero((count >= _FEWEST_EVENTS) & (own < 1) & (square - mean * mean >= _LASTING**2))
    busy = np.zeros(len(count), bool)
    busy[order[np.argsort(-count[order], kind="stable")[:_MOST_ITEMS]]] = True
    return busy


def _search(
    observed: Observed,
    ungrouped: Ungrouped,
    busy: Bools,
    hint: Ints,
    own_kernel: tuple[Floats, Floats],
    search: Search,
    rng: np.random.Generator,
) -> Estimate | None:
    """The busy items' groups, if a cheap test shows a sign of any and they pass the holdout."""
    if search == "none" or busy.sum() < 2:
        return None
    among = only(observed, busy)
    ungrouped = ungrouped.of(busy)
    slowest = _SLOWEST / observed.span
    decay = clustering_of(among, ungrouped, slowest).peak(_LIFETIMES / observed.span, _LEAST_Z)
    if not decay or not (holdout := holdout_of(among, ungrouped, *own_kernel)):
        return None
    found = best_groups(holdout, hint[busy], search, decay, slowest, rng)
    return found and sampled(among, found, slowest, rng)


def _with_groups(ungrouped: Ungrouped, busy: Bools, grouped: Estimate) -> Estimate:
    """Give the busy items their groups, but for any that has turned out to sustain itself."""
    joins = grouped.ungrouped.own < 1
    rows = np.flatnonzero(busy)[joins]
    used, group = np.unique(grouped.membership[joins].argmax(1), return_inverse=True)
    offspring, membership = np.zeros((2, len(busy), len(used)))
    offspring[rows] = grouped.offspring[joins][:, used]
    membership[rows, group] = 1
    baseline = ungrouped.baseline.copy()
    own = ungrouped.own.copy()
    baseline[rows] = grouped.ungrouped.baseline[joins]
    own[rows] = grouped.ungrouped.own[joins]
    return Estimate(ungrouped._replace(baseline=baseline, own=own), membership, offspring, grouped.decay[used])
