"""How sure each item's group is.

θ counts the sampler's visits, and overstates this. The sampler draws an item's group given its children, and its
children given its group, so an item seldom leaves a group, right or wrong. Here the parents are summed out instead.
"""

import math

import numpy as np

from streamhawkes._numba.compiling import Floats, Ints, fade, kernel
from streamhawkes.chp.analysis.analyses import add_triggered
from streamhawkes.hawkes.likelihood import intensities
from streamhawkes.hawkes.process import Process

_REACH = 8.0  # time constants of the slowest group, after which an event's effect is left out
_MOST_ITEMS = 1000
_FEWEST_ITEMS = 20
_WORK = 50_000_000  # events times groups that are visited, beyond those of the fewest items


def sample_of_items(process: Process, time: Floats, item: Ints, span: float) -> Ints:
    """The grouped items or, if they would take over a few seconds, a random sample of them."""
    rows = np.random.default_rng(0).permutation(np.flatnonzero(process.membership.any(1)))[:_MOST_ITEMS]
    reached = np.bincount(item, minlength=len(process.own))[rows] * _REACH / process.decay.min(initial=np.inf) / span
    work = np.cumsum(np.minimum(reached, 1) * len(time) * len(process.decay) + process.weight.size / 4)
    return np.sort(rows[: max(int(np.searchsorted(work, _WORK)), _FEWEST_ITEMS)])


def group_probabilities(process: Process, time: Floats, item: Ints, span: float, rows: Ints) -> Floats:
    """(rows, K): the posterior of each of these items' groups, given the weights and the other items' memberships."""
    rate = intensities(process, time, item)
    order = np.argsort(item, kind="stable")
    first = np.searchsorted(item[order], np.arange(len(process.own) + 1))
    events = np.diff(first) @ process.membership
    least = (process.weight / process.decay).min(1, keepdims=True, initial=np.inf) * process.decay
    log_odds = np.log(process.membership.sum(0) - process.membership[rows] + 0.5)  # the sizes are the prior
    for place, row in enumerate(rows):
        own = order[first[row] : first[row + 1]]
        triggered = np.zeros(len(process.own))
        add_triggered(process, time, item, rate, row, own, triggered)
        # The weights were fitted to this item's children too, which would count twice for its present group.
        share = process.membership[row]
        others = np.maximum(events - share * len(own), 0)
        weight = (process.weight * (events + 1) - np.outer(triggered, share * process.decay)) / (others + 1)
        weight = np.maximum(weight, least)
        _add_log_intensities(process, weight, time, item, rate, row, own, log_odds[place])
        children = weight.sum(0) / process.decay
        log_odds[place] += children * np.expm1(-np.outer(span - time[own], process.decay)).sum(0)
    odds = np.exp(log_odds - log_odds.max(1, keepdims=True, initial=-np.inf))
    return np.asarray(odds / odds.sum(1, keepdims=True))


@kernel
def _add_log_intensities(
    process: Process, weight: Floats, time: Floats, item: Ints, rate: Floats, source: int, own: Ints, log_odds: Floats
) -> None:
    """For each group that `source` could be in, add how the events after its own, `own`, gain in log-intensity."""
    decay = process.decay
    member = process.membership[source]
    level = np.zeros(len(decay))  # the source's decayed count at its latest event
    effect = np.zeros(len(decay))
    event = 0
    for position, latest in enumerate(own):
        for group in range(len(decay)):
            level[group] = level[group] * fade(decay[group] * (time[latest] - time[own[max(position - 1, 0)]])) + 1
        following = time[own[position + 1]] if position + 1 < len(own) else np.inf
        until = min(time[latest] + _REACH / decay.min(), following)
        event = max(event, latest)
        while event < len(time) and time[event] <= until:
            age = time[event] - time[latest]
            if age > 0:
                present = 0.0
                for group in range(len(decay)):
                    left = level[group] * fade(decay[group] * age)
                    effect[group] = weight[item[event], group] * left
                    present += member[group] * process.weight[item[event], group] * left
                others = max(rate[event] - present, process.baseline[item[event]])
                for group in range(len(decay)):
                    log_odds[group] += math.log1p(effect[group] / others)
            event += 1
