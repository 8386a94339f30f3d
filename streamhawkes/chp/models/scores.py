"""How well a model predicts events: the measures of section 5.1 of the CHP paper, and goodness of fit."""

from typing import NamedTuple

import numpy as np

from streamhawkes._numba.compiling import Floats, Ints, fade, kernel
from streamhawkes.chp.models.components import Components
from streamhawkes.chp.models.history import History
from streamhawkes.hawkes.likelihood import compensator, intensities
from streamhawkes.hawkes.process import Process

_TIED = 1e-8  # intensities this close, relatively, share a rank


class GoodnessOfFit(NamedTuple):
    """On the clock of the true model's expected count, the gaps between events are exponential with mean 1."""

    gaps: Floats  # (N): on the fitted model's clock
    distance: float  # Kolmogorov-Smirnov's, from that exponential
    p_value: float  # on the high side, since the model was fitted to these events


def score(components: Components, history: History, first: int, start: float) -> dict[str, float]:
    """PL, LI and AR of the events from index `first` and time `start` on, each given all before it."""
    rate = np.empty(len(history.time))
    expected = 0.0
    when = history.time[first:]
    for component in components.over(history):
        rate[component.event] = intensities(component.process, component.time, component.item)
        expected += compensator(component.process, component.time, component.item, np.array([start, history.span]))[1]
    rate = rate[first:]
    total, rank = np.zeros((2, len(when)))
    for component in components.over(history):
        weight = component.process.weight.T.copy()
        _add_ranks(component.process, weight, component.time, component.item, when, rate, total, rank)
    likelihood = np.log(rate).sum() - expected
    of_items = np.log(rate / total).sum()
    return {"PL": float(likelihood), "LI": float(of_items), "AR": float(rank.mean() + 0.5)}


def goodness_of_fit(components: Components, history: History) -> GoodnessOfFit:
    """The time-rescaling test. The components' clocks are laid end to end, so that no gap is cut short."""
    from scipy.stats import kstest  # slow to import

    clocks = []
    elapsed = 0.0
    for process, time, item, *_ in components.over(history):
        clock = elapsed + compensator(process, time, item, np.concatenate([[0], time, [history.span]]))
        clocks.append(clock[1:-1])
        elapsed = clock[-1]
    gaps = np.diff(np.concatenate(clocks), prepend=0)
    test = kstest(gaps, "expon", method="asymp")
    return GoodnessOfFit(gaps, float(test.statistic), float(test.pvalue))


@kernel
def _add_ranks(
    process: Process, weight: Floats, time: Floats, item: Ints, when: Floats, rate: Floats, total: Floats, rank: Floats
) -> None:
    """At each of `when`, add the items' intensities to `total`, and to `rank` 1 for each that is over `rate` and ½
    for each that equals it. `weight` is the process's, transposed."""
    baseline, _, decay, membership, own, own_decay, own_mix = process
    group = np.zeros(len(decay))
    own_rate = np.zeros((len(own_decay), len(own)))
    intensity = np.empty(len(own))
    event = 0
    for asked, now in enumerate(when):
        gap = now - when[max(asked - 1, 0)]
        for source in range(len(decay)):
            group[source] *= fade(decay[source] * gap)
        for scale in range(len(own_decay)):
            left = fade(own_decay[scale] * gap)
            for row in range(len(own)):
                own_rate[scale, row] *= left
        while event < len(time) and time[event] < now:
            row = item[event]
            age = now - time[event]
            for source in range(len(decay)):
                group[source] += membership[row, source] * fade(decay[source] * age)
            for scale in range(len(own_decay)):
                own_rate[scale, row] += own[row] * own_mix[scale] * own_decay[scale] * fade(own_decay[scale] * age)
            event += 1

        for row in range(len(own)):
            intensity[row] = baseline[row]
        for source in range(len(decay)):
            level = group[source]
            for row in range(len(own)):
                intensity[row] += weight[source, row] * level
        for scale in range(len(own_decay)):
            for row in range(len(own)):
                intensity[row] += own_rate[scale, row]
        summed = 0.0
        halves = 0
        low = rate[asked] * (1 - _TIED)
        high = rate[asked] * (1 + _TIED)
        for row in range(len(own)):
            summed += intensity[row]
            halves += int(intensity[row] > low) + int(intensity[row] > high)
        total[asked] += summed
        rank[asked] += halves / 2
