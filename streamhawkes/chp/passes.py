"""The passes over the events that EM on groups is made of. Each follows `LANES` groups at a time.

Events at one instant do not excite each other, so what they add is `waiting` until the time moves on.
"""

from typing import NamedTuple

from streamhawkes.compiled import Floats, Ints, lean_kernel
from streamhawkes.hawkes.lanes import LANES, RUN, Singles, Table, add_to, fades, load, padded, total, zeros

_TRACE = 1e-9  # added to memberships and offspring, so that no sum underflows


class Groups(NamedTuple):
    """Their parameters, `padded`."""

    membership: Singles
    weight: Singles
    decay: Singles


def lay_out(membership: Floats, offspring: Floats, decay: Floats) -> Groups:
    """Groups for the passes."""
    groups = Groups(padded(membership), padded(offspring), padded(decay))
    groups.membership[:] += _TRACE
    groups.weight[:] += _TRACE
    groups.weight[:] *= groups.decay
    return groups


@lean_kernel
def excite(gaps: Singles, item: Ints, groups: Groups, intensity: Floats, left: Table) -> None:
    """Add what the groups bring to each event's `intensity`, and put each G_k at the end of the span in `left`."""
    for column in range(0, left.shape[1], LANES):
        decay, level, waiting = load(groups.decay, 0, column), zeros(), zeros()
        for event in range(len(item)):
            if gaps[event] > 0:
                level, waiting = (level + waiting) * fades(decay * gaps[event]), zeros()
            intensity[event] += total(load(groups.weight, item[event], column) * level)
            waiting += load(groups.membership, item[event], column)
        add_to(left, 0, column, (level + waiting) * fades(decay * gaps[-1]))


@lean_kernel
def look_back(gaps: Singles, item: Ints, groups: Groups, share: Singles, heard: Table, delay: Table) -> None:
    """Add up G_k times each event's `share` in `heard`, by item, and how long each group's children took."""
    for column in range(0, heard.shape[1], LANES):
        decay, level, waiting = load(groups.decay, 0, column), zeros(), zeros()
        aged, delays = zeros(), zeros()  # `aged` weighs each event in `level` by its age
        for event in range(len(item)):
            row, gap = item[event], gaps[event]
            if gap > 0:
                left = fades(decay * gap)
                level, waiting = (level + waiting) * left, zeros()
                aged = aged * left + level * gap
            add_to(heard, row, column, level * share[event])
            delays += load(groups.weight, row, column) * share[event] * aged
            waiting += load(groups.membership, row, column)
            if event % RUN == 0:
                add_to(delay, 0, column, delays)
                delays = zeros()
        add_to(delay, 0, column, delays)


@lean_kernel
def look_ahead(gaps: Singles, item: Ints, groups: Groups, share: Singles, children: Table) -> None:
    """Add up the `children` that each item's events would be given as whole members of each group."""
    for column in range(0, children.shape[1], LANES):
        decay, level, waiting = load(groups.decay, 0, column), zeros(), zeros()
        for event in range(len(item) - 1, -1, -1):
            if gaps[event + 1] > 0:
                level, waiting = (level + waiting) * fades(decay * gaps[event + 1]), zeros()
            add_to(children, item[event], column, level)
            waiting += load(groups.weight, item[event], column) * share[event]
