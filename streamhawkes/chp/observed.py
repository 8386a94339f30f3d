"""Events, laid out for learning."""

from typing import NamedTuple

import numpy as np

from streamhawkes.compiled import Bools, Floats, Ints

FORGOTTEN = 36.0  # time constants after which an event adds less than rounding does


class Observed(NamedTuple):
    """N events of A items, which are all that fell from time 0 to `span`."""

    time: Floats  # (N), sorted
    item: Ints  # (N)
    span: float
    counts: Floats  # (A): each item's events
    popularity: Floats  # (A): count + 1, scaled to a mean of 1
    stature: Floats  # (A): the factor on the prior's baseline; 1 up to twice the mean count, then in step with it
    echo: Floats  # (N): the intensity that an own amplitude of 1 gives each event; 0 in the paper's model
    echo_exposure: Floats  # (A): its integral over the span


def observe(time: Floats, item: Ints, items: int, span: float) -> Observed:
    """The events as the paper's model sees them: without own excitation."""
    count = np.bincount(item, minlength=items).astype(float)
    popularity = (count + 1) / (count.mean() + 1)
    stature = np.maximum(popularity / 2, 1)  # a Gamma's thin tail would drag the busiest items down
    return Observed(time, item, float(span), count, popularity, stature, np.zeros(len(time)), np.zeros(items))


def only(observed: Observed, chosen: Bools) -> Observed:
    """The events of some of the items, which are numbered afresh."""
    kept = chosen[observed.item]
    part = observe(observed.time[kept], (chosen.cumsum() - 1)[observed.item[kept]], int(chosen.sum()), observed.span)
    return part._replace(echo=observed.echo[kept], echo_exposure=observed.echo_exposure[chosen])


def group_exposure(observed: Observed, group: Ints, decay: Floats) -> Floats:
    """Each group's events, less the share of their children that would fall after the span: γ F(Z, γ) in the paper."""
    recent = slice(np.searchsorted(observed.time, observed.span - FORGOTTEN / decay.min()), None)
    source = group[observed.item[recent]]
    cut_off = np.exp(-decay[source] * (observed.span - observed.time[recent]))
    return sum_by(group, observed.counts, len(decay)) - sum_by(source, cut_off, len(decay))


def sum_by(label: Ints, values: Floats | Ints, labels: int = 0) -> Floats:
    """The sum of the values that have each label."""
    return np.asarray(np.bincount(label, values, labels), float)
