"""Slow, obvious twins of the kernels, straight from the paper's equations, and processes to try them on."""

import numpy as np

from streamhawkes.hawkes.process import Excitation, Process
from streamhawkes.hawkes.thinning import simulate

START = 1_700_000_000.0


def random_process(rng, items=5, groups=3, scales=2):
    """Subcritical, with soft memberships, and a last item that is in no group."""
    decay, membership = rng.uniform(0.3, 3, groups), rng.random((items, groups))
    weight = rng.uniform(0, 1 / items, (items, groups)) * decay
    membership /= membership.sum(1, keepdims=True)
    membership[-1] = weight[-1] = 0
    own, mix = rng.uniform(0, 0.4, items) * (scales > 0), rng.random(scales)
    return Process(
        rng.uniform(0.05, 0.3, items), weight, decay, membership, own, rng.uniform(0.2, 5, scales), mix / mix.sum()
    )


def random_events(rng, items=5, events=60):
    """Times rounded so that many are tied."""
    return np.sort(rng.uniform(0, 20, events)).round(1), rng.integers(0, items, events)


def at_rest(process):
    return Excitation(np.zeros(len(process.decay)), np.zeros((len(process.own), len(process.own_decay))))


def planted(items, events, seed, groups=4, own=0.0):
    """Groups that excite their own items and the next group's: the process, each item's group, times and items."""
    rng, group, index = np.random.default_rng(seed), np.arange(items) % groups, np.arange(groups)
    decay = np.geomspace(0.02, 0.2, groups)
    reach = rng.gamma(3, 1, (items, groups)) * (
        3 * (group[:, None] == index) + (group[:, None] == (index + 1) % groups)
    )
    weight = reach / reach.sum(0) * np.linspace(0.4, 0.7, groups) * decay
    baseline, member = np.full(items, 0.005 / items), np.eye(groups)[group]
    process = Process(baseline, weight, decay, member, np.full(items, own), np.array([0.002]), np.ones(1))
    return process, group, *simulate(process, at_rest(process), 1e12, rng, events)


def columns(time, item, start=START):
    return {"time": start + time, "item": [f"k{index}" for index in item]}


def effect(process, source, age):
    """What an event of `source` adds to every item's intensity after `age`."""
    added = process.weight @ (process.membership[source] * np.exp(-process.decay * age))
    added[source] += process.own[source] * np.sum(
        process.own_mix * process.own_decay * np.exp(-process.own_decay * age)
    )
    return added


def intensity(process, time, item, at):
    return process.baseline + sum(effect(process, a, at - t) for t, a in zip(time, item, strict=True) if t < at)


def integral(process, time, item, start, end):
    """Of the total intensity."""
    total = process.baseline.sum() * (end - start)
    for t, a in zip(time[time < end], item[time < end], strict=True):
        children = process.membership[a] * process.weight.sum(0) / process.decay, process.own[a] * process.own_mix
        for mass, decay in zip(children, (process.decay, process.own_decay), strict=True):
            total += mass @ (np.exp(-decay * max(start - t, 0)) - np.exp(-decay * (end - t)))
    return total


def scores(process, time, item, first, start, end):
    rates = np.array([intensity(process, time, item, at) for at in time[first:]])
    mine = rates[np.arange(len(rates)), item[first:]]
    tied = np.isclose(rates, mine[:, None], rtol=1e-9, atol=0)
    rank = ((rates > mine[:, None]) & ~tied).sum(1) + (tied.sum(1) + 1) / 2
    likelihood = np.log(mine).sum() - integral(process, time, item, start, end)
    return {"PL": likelihood, "LI": np.log(mine / rates.sum(1)).sum(), "AR": rank.mean()}


def parents(process, time, item):
    """ξ, with the baseline in the last column."""
    xi = np.zeros((len(time), len(time) + 1))
    xi[:, -1] = process.baseline[item]
    for child, parent in zip(*np.nonzero(time[:, None] > time), strict=True):
        xi[child, parent] = effect(process, item[parent], time[child] - time[parent])[item[child]]
    return xi / xi.sum(1, keepdims=True)
