"""The CHP paper's analyses (sections 4.1 §5, 5.4 and 5.5), as functions of a process and its events."""

import numpy as np

from streamhawkes._numba.compiling import Floats, Ints, fade, kernel
from streamhawkes.chp.em.passes import lay_out
from streamhawkes.chp.em.soft import children_as_member
from streamhawkes.chp.observed import FORGOTTEN, gaps_in, sum_by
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
    """Each item's out-degree in INF: the events that its events are expected to have begotten."""
    rate = intensities(process, time, item)
    return _through_groups(process, time, item, rate) + _through_itself(process, time, item, rate)


def influence_network(
    process: Process, time: Floats, item: Ints, sources: Ints, least: float
) -> tuple[Ints, Ints, Floats]:
    """The links of INF that leave `sources` and weigh `least` or more: their sources, targets and weights."""
    rate, items = intensities(process, time, item), len(process.baseline)
    own, order = _through_itself(process, time, item, rate), np.argsort(item, kind="stable")
    first = np.searchsorted(item[order], np.arange(items + 1))
    links = [(sources[:0], sources[:0], rate[:0])]
    for source in sources:
        begotten = np.zeros(items)
        begotten[source] = own[source]
        _follow(process, time, item, rate, source, order[first[source] : first[source + 1]], begotten)
        targets = np.flatnonzero(begotten >= least)
        links.append((np.full(len(targets), source), targets, begotten[targets]))
    source, target, weight = map(np.concatenate, zip(*links, strict=True))
    return source, target, weight


def parents(process: Process, time: Floats, item: Ints, least: float) -> tuple[Ints, Ints, Floats]:
    """The entries of ξ that are `least` or more: events, their parents (−1 for the baseline), and probabilities."""
    rate, no_room = intensities(process, time, item), (item[:0], item[:0], time[:0])
    found = _list_parents(process, time, item, rate, least, *no_room)
    entries = np.empty(found, np.int64), np.empty(found, np.int64), np.empty(found)
    _list_parents(process, time, item, rate, least, *entries)
    return entries


def _through_groups(process: Process, time: Floats, item: Ints, rate: Floats) -> Floats:
    groups = lay_out(process.membership, process.weight / process.decay, process.decay)
    children = children_as_member(gaps_in(time, time.max(initial=0)), item, groups, (1 / rate).astype(np.float32))
    return np.asarray((process.membership * children[:, : len(process.decay)]).sum(1))


def _through_itself(process: Process, time: Floats, item: Ints, rate: Floats) -> Floats:
    if not process.own.any():
        return np.zeros_like(process.own)
    alone = process._replace(baseline=np.zeros_like(process.baseline), decay=process.decay[:0])
    return sum_by(item, intensities(alone, time, item) / rate, len(process.own))


@kernel
def _follow(process: Process, time: Floats, item: Ints, rate: Floats, source: int, own: Ints, begotten: Floats) -> None:
    """Add what the source's events, `own`, beget through its groups. It skips the stretches where they have faded."""
    weight, decay, member = process.weight, process.decay, process.membership[source]
    level, slowest = np.zeros(len(decay)), np.inf
    for group in range(len(decay)):
        slowest = min(slowest, decay[group]) if member[group] > 0 else slowest
    event = 0
    for position, latest in enumerate(own):
        for group in range(len(decay)):  # `level` is as of the source's latest event
            gap = time[latest] - time[own[max(position - 1, 0)]]
            level[group] = level[group] * fade(decay[group] * gap) + member[group]
        until = min(time[latest] + FORGOTTEN / slowest, time[own[position + 1]] if position + 1 < len(own) else np.inf)
        event = max(event, latest)
        while event < len(time) and time[event] <= until:
            age, row, total = time[event] - time[latest], item[event], 0.0
            for group in range(len(decay)):
                total += weight[row, group] * level[group] * fade(decay[group] * age)
            begotten[row] += total / rate[event] if age > 0 else 0.0
            event += 1


@kernel
def _list_parents(
    process: Process, time: Floats, item: Ints, rate: Floats, least: float, child: Ints, parent: Ints, chance: Floats
) -> int:
    """Count the entries, and write those for which there is room."""
    baseline, weight, decay, membership, own, own_decay, own_mix = process
    found = 0
    for event in range(len(time)):
        row, earlier, share, unexplained = item[event], event, baseline[item[event]], rate[event]
        floor, ceiling = least * rate[event], np.inf  # no earlier event can have a share above the ceiling
        while True:
            if share >= floor:
                if found < len(child):
                    child[found], parent[found] = event, earlier if earlier < event else -1
                    chance[found] = share / rate[event]
                found += 1
            unexplained -= share
            earlier -= 1
            if earlier < 0 or min(ceiling, unexplained * 1.000001) < floor:
                break
            age, source, share, ceiling, echo = time[event] - time[earlier], item[earlier], 0.0, 0.0, 0.0
            for group in range(len(decay)):
                jump = weight[row, group] * fade(decay[group] * age)
                share += jump * membership[source, group]
                ceiling = max(ceiling, jump)
            for scale in range(len(own_decay)):
                echo += own[row] * own_mix[scale] * own_decay[scale] * fade(own_decay[scale] * age)
            share, ceiling = (share + echo * (source == row)) * (age > 0), ceiling + echo
    return found
