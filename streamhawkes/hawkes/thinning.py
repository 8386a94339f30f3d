"""Future events by Ogata's thinning: Algorithm 1 of the CHP paper, with each event's jump added to the bound.

The total intensity is a constant plus K + S *channels* that each decay at one rate: the groups, then the time scales of
own excitation. A candidate costs O(K + S), and an accepted event one binary search more.
"""

from typing import NamedTuple

import numpy as np

from streamhawkes._numba.compiling import Floats, Ints, fade, inline, kernel
from streamhawkes.hawkes.channels import channels, find_source
from streamhawkes.hawkes.process import Excitation, Process


class _ThinningStart(NamedTuple):
    """What all paths from one starting point share."""

    decay: Floats  # (K + S)
    jump: Floats  # (A, K + S): what an item's event adds to each channel
    level: Floats  # (K + S): each channel's intensity at time 0
    reach: Floats  # (K + S + 1, A): running sums over the items that each channel, and last the baseline, feeds
    groups: int


class _PathBuffer(NamedTuple):
    """Space for one path's events."""

    time: Floats
    item: Ints
    own_level: Floats  # (S, events): each own channel just after each event


def simulate(
    process: Process, excitation: Excitation, duration: float, rng: np.random.Generator, max_events: int
) -> tuple[Floats, Ints]:
    """The times, from 0, and the items of one path. It ends early if it reaches `max_events`."""
    path = _buffer(process, max_events)
    events = min(_thin(_start(process, excitation), float(duration), rng, path, max_events), max_events)
    return path.time[:events].copy(), path.item[:events].copy()


def path_counts(
    process: Process, excitation: Excitation, duration: float, paths: int, rng: np.random.Generator, max_events: int
) -> Ints:
    """Each item's events in each path, (finished paths, A). The path that overruns `max_events` in all is the last
    to start, and is left out."""
    counts = np.zeros((paths, len(process.baseline)), np.int64)
    return counts[: _count(_start(process, excitation), float(duration), rng, _buffer(process, max_events), counts)]


def _buffer(process: Process, events: int) -> _PathBuffer:
    return _PathBuffer(np.empty(events), np.empty(events, np.int64), np.empty((len(process.own_decay), events)))


def _start(process: Process, excitation: Excitation) -> _ThinningStart:
    decay, jump = channels(process)
    groups = len(process.decay)
    own = jump[:, groups:] * excitation.own
    reach = np.ascontiguousarray(np.column_stack([process.weight, own, process.baseline]).cumsum(0).T)
    return _ThinningStart(
        decay, jump, np.concatenate([process.weight.sum(0) * excitation.group, own.sum(0)]), reach, groups
    )


@kernel
def _count(plan: _ThinningStart, duration: float, rng: np.random.Generator, path: _PathBuffer, counts: Ints) -> int:
    budget = len(path.time)
    for finished in range(len(counts)):
        events = _thin(plan, duration, rng, path, budget)
        if events > budget:
            return finished
        budget -= events
        for event in range(events):
            counts[finished, path.item[event]] += 1
    return len(counts)


@kernel
def _thin(plan: _ThinningStart, duration: float, rng: np.random.Generator, path: _PathBuffer, budget: int) -> int:
    """Fill `path` and return its length, or `budget + 1` if it would be longer than `budget`."""
    decay, jump, start, reach, groups = plan
    time, item, own_level = path
    if not len(jump):
        return 0
    level = start.copy()
    baseline = reach[-1, -1]
    now = 0.0
    events = 0
    bound = baseline
    for channel in range(len(level)):
        bound += level[channel]
    while bound > 0:
        gap = rng.standard_exponential() / bound
        now += gap
        if now >= duration:
            break
        # One uniform height under the bound accepts the candidate, and picks its channel and its item.
        height = rng.random() * bound
        bound = baseline
        for channel in range(len(level)):
            level[channel] *= fade(decay[channel] * gap)
            bound += level[channel]
        if height >= bound:
            continue
        if events == budget:
            return budget + 1
        source = 0
        while source < len(level) and height >= level[source]:
            height -= level[source]
            source += 1
        if source == len(level):
            chosen = _first_above(reach, source, height)
        elif source < groups:
            chosen = _first_above(reach, source, height / level[source] * reach[source, -1])
        elif height < start[source] * fade(decay[source] * now) or events == 0:
            chosen = _first_above(reach, source, height / fade(decay[source] * now))
        else:
            chosen = item[find_source(time, own_level[source - groups], 0, events, decay[source], now, height)]
        for channel in range(len(level)):
            level[channel] += jump[chosen, channel]
            bound += jump[chosen, channel]
        for scale in range(len(own_level)):
            own_level[scale, events] = level[groups + scale]
        time[events] = now
        item[events] = chosen
        events += 1
    return events


@inline
def _first_above(sums: Floats, row: int, height: float) -> int:
    """The first column of a row of running sums that exceeds `height`, or the last. It does not branch."""
    first = 0
    width = sums.shape[1]
    while width > 1:
        half = width >> 1
        first += half if sums[row, np.uint64(first + half - 1)] <= height else 0
        width -= half
    return first
