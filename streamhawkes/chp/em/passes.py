"""The passes over the events that EM on groups is made of. Each follows a block of groups at a time.

Events at one instant do not excite each other, so what they add is `waiting` until the time moves on.
"""

from typing import NamedTuple

import numpy as np

from streamhawkes._numba.compiling import Float32s, Floats, Ints, lean_kernel
from streamhawkes._numba.simd import RUN, WIDTH, block_at, fades, padded, total, zeros

_FLOOR = 1e-9  # added to memberships and offspring, so that no sum underflows


class PaddedGroups(NamedTuple):
    """The groups' parameters in single precision, `padded` to whole SIMD blocks."""

    membership: Float32s
    weight: Float32s
    decay: Float32s


def pad_groups(membership: Floats, offspring: Floats, decay: Floats) -> PaddedGroups:
    """The parameters as the passes take them."""
    groups = PaddedGroups(padded(membership), padded(offspring), padded(decay))
    groups.membership[:] += _FLOOR
    groups.weight[:] += _FLOOR
    groups.weight[:] *= groups.decay
    return groups


@lean_kernel
def excite(gaps: Float32s, item: Ints, groups: PaddedGroups, intensity: Floats, left: Floats) -> None:
    """Add what the groups bring to each event's `intensity`, and put each G_k at the end of the span in `left`."""
    for start in range(0, len(groups.decay), WIDTH):
        block = block_at(start)
        level = waiting = zero = zeros()
        decay = groups.decay[block]
        for event in range(len(item)):
            row = np.uint64(item[event])
            gap = gaps[event]
            if gap > 0:
                level = (level + waiting) * fades(decay * gap)
                waiting = zero
            intensity[event] += total(groups.weight[row][block] * level)
            waiting += groups.membership[row][block]
        left[block] = (level + waiting) * fades(decay * gaps[-1])


@lean_kernel
def sum_parents(
    gaps: Float32s, item: Ints, groups: PaddedGroups, share: Float32s, weighted_level: Floats, delay: Floats
) -> None:
    """Add up G_k times each event's `share` in `weighted_level`, by item, and how long each group's children took."""
    for start in range(0, len(groups.decay), WIDTH):
        block = block_at(start)
        level = waiting = aged = delays = zero = zeros()  # `aged` weighs each event in `level` by its age
        decay = groups.decay[block]
        for event in range(len(item)):
            row = np.uint64(item[event])
            gap = gaps[event]
            if gap > 0:
                left = fades(decay * gap)
                level = (level + waiting) * left
                waiting = zero
                aged = aged * left + level * gap
            weighted_level[row][block] += level * share[event]
            delays += groups.weight[row][block] * share[event] * aged
            waiting += groups.membership[row][block]
            if event % RUN == 0:
                delay[block] += delays
                delays = zero
        delay[block] += delays


@lean_kernel
def sum_children(gaps: Float32s, item: Ints, groups: PaddedGroups, share: Float32s, children: Floats) -> None:
    """Add up the `children` that each item's events would be given as whole members of each group."""
    for start in range(0, len(groups.decay), WIDTH):
        block = block_at(start)
        level = waiting = zero = zeros()
        decay = groups.decay[block]
        for event in range(len(item) - 1, -1, -1):
            row = np.uint64(item[event])
            gap = gaps[event + 1]
            if gap > 0:
                level = (level + waiting) * fades(decay * gap)
                waiting = zero
            children[row][block] += level
            waiting += groups.weight[row][block] * share[event]
