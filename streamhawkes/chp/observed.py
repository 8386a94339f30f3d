"""Events, laid out for learning."""

from typing import NamedTuple

import numpy as np

from streamhawkes._numba.compiling import Bools, Float32s, Floats, Ints, fade, kernel

NEGLIGIBLE_AGE = 36.0  # time constants after which an event adds less than rounding does


class Observed(NamedTuple):
    """N events of A items, which are all that fell from time 0 to `span`."""

    time: Floats  # (N), sorted
    item: Ints  # (N)
    gaps: Float32s  # (N + 1): before each event, and then until the end of the span
    span: float
    counts: Floats  # (A): each item's events
    popularity: Floats  # (A): count + 1, scaled to a mean of 1
    baseline_scale: Floats  # (A): the factor on the prior's baseline
    own_rate: Floats  # (N): the intensity that an own amplitude of 1 gives each event; 0 in the paper's model
    own_exposure: Floats  # (A): its integral over the span


def observe(time: Floats, item: Ints, items: int, span: float) -> Observed:
    """The events as the paper's model sees them: without own excitation."""
    count = np.bincount(item, minlength=items).astype(float)
    popularity = (count + 1) / (count.mean() + 1)
    baseline_scale = np.maximum(popularity / 2, 1)  # a Gamma's thin tail would shrink the busiest items too far
    silent = np.zeros(len(time)), np.zeros(items)
    return Observed(time, item, gaps_in(time, span), float(span), count, popularity, baseline_scale, *silent)


def gaps_in(time: Floats, end: float) -> Float32s:
    """The times from 0 to the first event, between events, and from the last to `end`."""
    return np.diff(time, prepend=0, append=end).astype(np.float32)


def earliest(observed: Observed, events: int) -> Observed:
    """So many of the first events, without own excitation."""
    part = observe(observed.time[:events], observed.item[:events], len(observed.counts), observed.time[events - 1])
    return part._replace(baseline_scale=observed.baseline_scale)


def only(observed: Observed, chosen: Bools) -> Observed:
    """The events of some of the items, which are numbered afresh."""
    kept = np.flatnonzero(chosen[observed.item])
    part = observe(observed.time[kept], (chosen.cumsum() - 1)[observed.item[kept]], int(chosen.sum()), observed.span)
    scale, exposure = observed.baseline_scale[chosen], observed.own_exposure[chosen]
    return part._replace(baseline_scale=scale, own_rate=observed.own_rate[kept], own_exposure=exposure)


def group_exposure(observed: Observed, group: Ints, decay: Floats) -> Floats:
    """Each group's events, less the share of their children that would fall after the span: γ F(Z, γ) in the paper."""
    exposure = sum_by(group, observed.counts, len(decay))
    _cut_off(observed.time, observed.item, observed.span, group, decay, NEGLIGIBLE_AGE / decay.min(), exposure)
    return exposure


def sum_by(label: Ints, values: Floats | Ints, labels: int = 0) -> Floats:
    """The sum of the values that have each label."""
    return np.asarray(np.bincount(label, values, labels), float)


@kernel
def _cut_off(
    time: Floats, item: Ints, span: float, group: Ints, decay: Floats, oldest: float, exposure: Floats
) -> None:
    event = len(time) - 1
    while event >= 0 and span - time[event] < oldest:
        source = group[item[event]]
        if decay[source] * (span - time[event]) < NEGLIGIBLE_AGE:
            exposure[source] -= fade(decay[source] * (span - time[event]))
        event -= 1
