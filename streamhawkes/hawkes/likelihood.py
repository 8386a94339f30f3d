"""How well a process explains events, in O(K + S) an event. Times are sorted, and items are rows of the process."""

import numpy as np

from streamhawkes._numba.compiling import Floats, Ints, fade, kernel
from streamhawkes.hawkes.channels import channels
from streamhawkes.hawkes.process import Excitation, Process


def log_likelihood(process: Process, time: Floats, item: Ints, first: int, start: float, end: float) -> float:
    """The log-density of the events from index `first` on, which are all that fell from `start` to `end`, given the
    earlier ones. This is equation 5 of the CHP paper, and its PL."""
    expected = compensator(process, time, item, np.array([start, end], float))
    return float(np.log(intensities(process, time, item)[first:]).sum() - (expected[1] - expected[0]))


def intensities(process: Process, time: Floats, item: Ints) -> Floats:
    """The intensity of each event's item just before it."""
    rate = process.baseline[item]
    if len(process.decay):
        weight = np.ascontiguousarray(process.weight)
        membership = np.ascontiguousarray(process.membership)
        _add_groups(weight, membership, np.ascontiguousarray(process.decay), time, item, rate)
    if len(process.own_decay):
        by_decay = own_sums(time, item, len(process.own), process.own_decay)
        rate += process.own[item] * np.einsum("ns,s->n", by_decay, process.own_mix * process.own_decay)
    return rate


def compensator(process: Process, time: Floats, item: Ints, when: Floats) -> Floats:
    """The integral of the total intensity from the first of the sorted times `when` to each of them."""
    decay, jump = channels(process)
    spent = _spent(decay, jump / decay, time, item, when)
    return np.asarray(process.baseline.sum() * (when - when[:1]) + spent - spent[:1])


def excitation_at(process: Process, time: Floats, item: Ints, at: float) -> Excitation:
    """What the events up to and including time `at` add to the intensities just after it."""
    past = slice(np.searchsorted(time, at, "right"))
    items = len(process.baseline)
    age = at - time[past]
    group = (process.membership * decayed_counts(age, item[past], items, process.decay)).sum(0)
    return Excitation(group, decayed_counts(age, item[past], items, process.own_decay))


def decayed_counts(age: Floats, item: Ints, items: int, decay: Floats) -> Floats:
    """Σ e^(−decay · age) over each item's events, (A, decays)."""
    counts = np.zeros((items, len(decay)))
    _add_decayed(age, item, np.ascontiguousarray(decay), counts)
    return counts


def own_sums(time: Floats, item: Ints, items: int, decay: Floats) -> Floats:
    """X of `Excitation` for each event's item just before it, (N, S)."""
    sums = np.zeros((len(time), len(decay)))
    _fill_own(time, item, np.ascontiguousarray(decay), np.full(items, -1), np.zeros(items), sums)
    return sums


@kernel
def _add_decayed(age: Floats, item: Ints, decay: Floats, counts: Floats) -> None:
    for event in range(len(age)):
        row = item[event]
        elapsed = age[event]
        for scale in range(len(decay)):
            counts[row, scale] += fade(decay[scale] * elapsed)


@kernel
def _fill_own(time: Floats, item: Ints, decay: Floats, latest: Ints, tied: Floats, sums: Floats) -> None:
    """`latest` is each item's latest event, and `tied` the number of its events at that instant."""
    for event in range(len(time)):
        row = item[event]
        before = latest[row]
        if before >= 0:
            gap = time[event] - time[before]
            fresh = tied[row] if gap > 0 else 0.0
            tied[row] -= fresh
            for scale in range(len(decay)):
                sums[event, scale] = (sums[before, scale] + fresh) * fade(decay[scale] * gap)
        latest[row] = event
        tied[row] += 1


@kernel
def _add_groups(weight: Floats, membership: Floats, decay: Floats, time: Floats, item: Ints, rate: Floats) -> None:
    level = np.zeros(len(decay))
    counted = 0
    for event in range(len(time)):
        gap = time[event] - time[counted]
        while gap > 0 and counted < event:
            for group in range(len(decay)):
                level[group] += membership[item[counted], group]
            counted += 1
        row = item[event]
        total = 0.0
        for group in range(len(decay)):
            level[group] *= fade(decay[group] * gap)
            total += weight[row, group] * level[group]
        rate[event] += total


@kernel
def _spent(decay: Floats, children: Floats, time: Floats, item: Ints, when: Floats) -> Floats:
    """How many of the children that events trigger on each channel are expected to have come by each of `when`."""
    spent = np.zeros(len(when))
    unborn = np.zeros(len(decay))
    now = -np.inf
    event = 0
    total = 0.0
    asked = 0
    while asked < len(when):
        is_event = event < len(time) and time[event] < when[asked]
        then = time[event] if is_event else when[asked]
        for channel in range(len(decay)):
            left = unborn[channel] * fade(decay[channel] * (then - now))
            total += unborn[channel] - left
            unborn[channel] = left
        now = then
        if is_event:
            for channel in range(len(decay)):
                unborn[channel] += children[item[event], channel]
            event += 1
        else:
            spent[asked] = total
            asked += 1
    return spent
