"""The CHP paper's analyses (sections 4.1 §5, 5.4 and 5.5), as functions of a process and its events."""

import numpy as np

from streamhawkes._numba.compiling import Floats, Ints, fade, kernel
from streamhawkes.chp.em.passes import pad_groups
from streamhawkes.chp.em.soft import children_as_member
from streamhawkes.chp.observed import NEGLIGIBLE_AGE, gaps_in, sum_by
from streamhawkes.hawkes.likelihood import intensities
from streamhawkes.hawkes.process import Process


def sensitivity(process: Process) -> Floats:
    """TSS: the sum of each item's weights."""
    return np.asarray(process.weight.sum(1))


def spread(process: Process) -> Floats:
    """SPR: the entropy of each item's weights. It is low for an item that one group alone excites, and NaN for none."""
    total = sensitivity(process)
    share = process.weight / np.where(total > 0, total, np.nan)[:, None]
    return np.where(total > 0, (share * np.log(1 / np.where(share > 0, share, 1))).sum(1), np.nan)


def group_influence(process: Process) -> Floats:
    """R (K, K): the mean weight of each group (columns) on the items of each group (rows), the largest being 1."""
    mean = process.membership.T @ process.weight / process.membership.sum(0).clip(1e-300)[:, None]
    return np.asarray(mean / mean.max(initial=1e-300))


def influence(process: Process, time: Floats, item: Ints) -> Floats:
    """Each item's out-degree in INF: the events that its events are expected to have triggered."""
    rate = intensities(process, time, item)
    return _through_groups(process, time, item, rate) + _through_itself(process, time, item, rate)


def influence_network(
    process: Process, time: Floats, item: Ints, sources: Ints, least: float
) -> tuple[Ints, Ints, Floats]:
    """The links of INF that leave `sources` and weigh `least` or more: their sources, targets and weights."""
    rate = intensities(process, time, item)
    items = len(process.baseline)
    own = _through_itself(process, time, item, rate)
    order = np.argsort(item, kind="stable")
    first = np.searchsorted(item[order], np.arange(items + 1))
    links = [(sources[:0], sources[:0], rate[:0])]
    for source in sources:
        triggered = np.zeros(items)
        triggered[source] = own[source]
        add_triggered(process, time, item, rate, source, order[first[source] : first[source + 1]], triggered)
        targets = np.flatnonzero(triggered >= least)
        links.append((np.full(len(targets), source), targets, triggered[targets]))
    source, target, weight = map(np.concatenate, zip(*links, strict=True))
    return source, target, weight


def parents(process: Process, time: Floats, item: Ints, least: float) -> tuple[Ints, Ints, Floats]:
    """The entries of ξ that are `least` or more: events, their parents (−1 for the baseline), and probabilities."""
    rate = intensities(process, time, item)
    no_room = item[:0], item[:0], time[:0]
    found = _list_parents(process, time, item, rate, least, *no_room)
    entries = np.empty(found, np.int64), np.empty(found, np.int64), np.empty(found)
    _list_parents(process, time, item, rate, least, *entries)
    return entries


def _through_groups(process: Process, time: Floats, item: Ints, rate: Floats) -> Floats:
    groups = pad_groups(process.membership, process.weight / process.decay, process.decay)
    children = children_as_member(gaps_in(time, time.max(initial=0)), item, groups, (1 / rate).astype(np.float32))
    return np.asarray((process.membership * children[:, : len(process.decay)]).sum(1))


def _through_itself(process: Process, time: Floats, item: Ints, rate: Floats) -> Floats:
    if not process.own.any():
        return np.zeros_like(process.own)
    own_only = process._replace(baseline=np.zeros_like(process.baseline), decay=process.decay[:0])
    return sum_by(item, intensities(own_only, time, item) / rate, len(process.own))


@kernel
def add_triggered(
    process: Process, time: Floats, item: Ints, rate: Floats, source: int, own: Ints, triggered: Floats
) -> None:
    """Add what the source's events, `own`, trigger through its groups. It skips the stretches where they have faded."""
    weight = process.weight
    decay = process.decay
    member = process.membership[source]
    level = np.zeros(len(decay))
    slowest = np.inf
    for group in range(len(decay)):
        slowest = min(slowest, decay[group]) if member[group] > 0 else slowest
    event = 0
    for position, latest in enumerate(own):
        for group in range(len(decay)):  # `level` is as of the source's latest event
            gap = time[latest] - time[own[max(position - 1, 0)]]
            level[group] = level[group] * fade(decay[group] * gap) + member[group]
        until = min(
            time[latest] + NEGLIGIBLE_AGE / slowest, time[own[position + 1]] if position + 1 < len(own) else np.inf
        )
        event = max(event, latest)
        while event < len(time) and time[event] <= until:
            age = time[event] - time[latest]
            row = item[event]
            total = 0.0
            for group in range(len(decay)):
                total += weight[row, group] * level[group] * fade(decay[group] * age)
            triggered[row] += total / rate[event] if age > 0 else 0.0
            event += 1


@kernel
def _list_parents(
    process: Process, time: Floats, item: Ints, rate: Floats, least: float, child: Ints, parent: Ints, chance: Floats
) -> int:
    """Count the entries, and write those for which there is room."""
    baseline, weight, decay, membership, own, own_decay, own_mix = process
    found = 0
    for event in range(len(time)):
        row = item[event]
        earlier = event
        share = baseline[item[event]]
        unexplained = rate[event]
        floor = least * rate[event]
        ceiling = np.inf  # no earlier event can have a share above the ceiling
        while True:
            if share >= floor:
                if found < len(child):
                    child[found] = event
                    parent[found] = earlier if earlier < event else -1
                    chance[found] = share / rate[event]
                found += 1
            unexplained -= share
            earlier -= 1
            if earlier < 0 or min(ceiling, unexplained * 1.000001) < floor:
                break
            age = time[event] - time[earlier]
            source = item[earlier]
            share = 0.0
            ceiling = 0.0
            own_rate = 0.0
            for group in range(len(decay)):
                jump = weight[row, group] * fade(decay[group] * age)
                share += jump * membership[source, group]
                ceiling = max(ceiling, jump)
            for scale in range(len(own_decay)):
                own_rate += own[row] * own_mix[scale] * own_decay[scale] * fade(own_decay[scale] * age)
            share = (share + own_rate * (source == row)) * (age > 0)
            ceiling = ceiling + own_rate
    return found
