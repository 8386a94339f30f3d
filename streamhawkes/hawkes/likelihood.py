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
    return _intensities(Process(*map(np.ascontiguousarray, process)), time, item)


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


@kernel
def decayed_counts(age: Floats, item: Ints, items: int, decay: Floats) -> Floats:
    """Σ e^(−decay · age) over each item's events, (A, decays)."""
    counts = np.zeros((items, len(decay)))
    for event in range(len(age)):
        for scale in range(len(decay)):
            counts[item[event], scale] += fade(decay[scale] * age[event])
    return counts


@kernel
def _intensities(process: Process, time: Floats, item: Ints) -> Floats:
    """Events are counted once the time has moved on, so that those of one instant do not excite each other."""
    baseline, weight, decay, membership, own, own_decay, own_mix = process
    rate = np.empty(len(time))
    level = np.zeros(len(decay))
    own_level = np.zeros((len(own), len(own_decay)))  # each item's, as of its `latest` event
    latest = np.full(len(own), -np.inf)
    counted = 0
    for event in range(len(time)):
        gap = time[event] - time[counted]
        while gap > 0 and counted < event:
            for group in range(len(decay)):
                level[group] += membership[item[counted], group]
            for scale in range(len(own_decay)):
                own_level[item[counted], scale] += 1
            counted += 1
        row = item[event]
        total = baseline[row]
        for group in range(len(decay)):
            level[group] *= fade(decay[group] * gap)
            total += weight[row, group] * level[group]
        for scale in range(len(own_decay)):
            own_level[row, scale] *= fade(own_decay[scale] * (time[event] - latest[row]))
            total += own[row] * own_mix[scale] * own_decay[scale] * own_level[row, scale]
        latest[row] = time[event]
        rate[event] = total
    return rate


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
