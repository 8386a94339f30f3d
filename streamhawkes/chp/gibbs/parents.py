"""Gibbs sampling of each event's parent (section 4.1 §2 of the CHP paper), in O(K) an event instead of O(N).

The cause is drawn first, from the groups' decayed sums, and then the parent among that group's events.
"""

import numpy as np

from streamhawkes._numba.compiling import Floats, Ints, fade, kernel
from streamhawkes.chp.gibbs.chain import BASELINE, OWN, UNDRAWN, Chain
from streamhawkes.chp.observed import Observed, group_exposure
from streamhawkes.hawkes.channels import find_source


def draw_parents(observed: Observed, chain: Chain, causes: Floats, rng: np.random.Generator) -> tuple[Chain, float]:
    """New parents, and the sum of the events' log-intensities, each estimated without that event's own parent.

    `causes` is `ChildrenByParent.causes` of the chain; where parents are `UNDRAWN` it is a guess to start from.
    """
    priors = chain.priors
    causes = causes.copy()
    causes[:, :OWN] += priors.offspring.shape * observed.popularity[:, None]
    causes[:, OWN] += priors.own.shape
    causes[:, BASELINE] += priors.baseline.shape
    scale = chain.decay / (group_exposure(observed, chain.group, chain.decay) + priors.offspring.rate)
    exposure = observed.own_exposure + priors.own.rate, observed.span + priors.baseline.rate / observed.baseline_scale
    item_scale = 1 / np.column_stack(exposure)
    events = np.bincount(chain.group, observed.counts, len(chain.decay)).astype(np.int64)
    chain = chain._replace(parent=chain.parent.copy())
    intensity = _draw(
        observed, chain, causes, scale, item_scale, events.cumsum() - events, rng.random(len(observed.time))
    )
    return chain, float(np.log(intensity).sum())


@kernel
def _draw(
    observed: Observed,
    chain: Chain,
    shape: Floats,
    scale: Floats,
    item_scale: Floats,
    first: Ints,
    uniform: Floats,
) -> Floats:
    """The events' intensities. A cause's is its posterior's `shape` times its scale, times its decayed sum."""
    time = observed.time
    item = observed.item
    own_rate = observed.own_rate
    group = chain.group
    decay = chain.decay
    parent = chain.parent
    groups = len(decay)
    # Past events by group, group k's in `first[k]:stop[k]`: their indices, their times, and the sum just after each.
    past = np.empty_like(parent)
    past_time = np.empty_like(time)
    past_level = np.empty_like(time)
    stop = first.copy()
    level = np.zeros(groups)
    rate = np.zeros(groups)
    counted = 0
    intensity = np.empty(len(time))
    for event in range(len(time)):
        row = item[event]
        now = time[event]
        gap = now - time[counted]
        while gap > 0 and counted < event:
            source = group[item[counted]]
            level[source] += 1
            place = stop[source]
            past[place] = counted
            past_time[place] = time[counted]
            past_level[place] = level[source]
            stop[source] += 1
            counted += 1
        if parent[event] != UNDRAWN:
            shape[row, group[item[parent[event]]] if parent[event] >= 0 else parent[event]] -= 1

        from_groups = 0.0
        for source in range(groups):
            level[source] *= fade(decay[source] * gap)
            rate[source] = shape[row, source] * scale[source] * level[source]
            from_groups += rate[source]
        from_own = shape[row, OWN] * item_scale[row, OWN] * own_rate[event]
        total = from_groups + from_own + shape[row, BASELINE] * item_scale[row, BASELINE]
        intensity[event] = total

        height = uniform[event] * total
        source = 0
        while source < groups and height >= rate[source]:
            height -= rate[source]
            source += 1
        if source < groups:
            height *= level[source] / rate[source]
            place = find_source(past_time, past_level, first[source], stop[source], decay[source], now, height)
            parent[event] = past[place]
        else:
            parent[event] = source = OWN if height < from_own else BASELINE
        shape[row, source] += 1
    return intensity
