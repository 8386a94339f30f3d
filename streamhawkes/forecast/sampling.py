"""The keys that the forecaster learns from: the busier the likelier, by systematic sampling from a random offset."""

import numpy as np

from streamhawkes._numba.compiling import Floats, Ints, Records, kernel

AT_RANDOM = 0.15  # of the network's sample. In the rest, the busier a key the likelier


@kernel
def sample_keys(rows: Records, now: float, size: int, offset: float) -> tuple[Ints, Floats]:
    """At most `size` slots, and how many keys each stands for. `offset` is from 0 to 1."""
    priority = np.empty(len(rows))
    for slot in range(len(rows)):
        priority[slot] = np.sqrt(max(rows[slot].decayed[5], 1.0) / (max(now - rows[slot].last, 0.0) + 0.25))
    scale = size / priority.sum() if len(rows) > size else np.inf
    slots = np.empty(size + 1, np.int64)
    stands_for = np.empty(size + 1)
    taken = 0
    for slot in range(len(rows)):
        chance = min(priority[slot] * scale, 1.0)
        offset += chance
        if offset >= 1:
            slots[taken] = slot
            stands_for[taken] = 1 / chance
            offset -= 1
            taken += 1
    return slots[:taken], stands_for[:taken]


@kernel
def choose_busy(decayed: Floats, idle: Floats, stands_for: Floats, size: int, offset: float) -> Ints:
    """The places of about `size` keys for the network, among the blend's. `offset` is from 0 to 1."""
    activity = np.empty(len(idle))
    for key in range(len(idle)):
        lingering = 0.05 * np.sqrt(decayed[key, 5] / (idle[key] + 1))
        activity[key] = (min(decayed[key, 3], 30.0) + lingering) * stands_for[key]
    scale = min(
        (1 - AT_RANDOM) * size / (activity.sum() + 1e-9), 1.0
    )  # where few keys are busy, idle ones do not fill the sample
    chosen = np.empty(len(idle), np.int64)
    taken = 0
    for key in range(len(idle)):
        offset += min(activity[key] * scale + AT_RANDOM * size / len(idle), 1.0)
        if offset >= 1:
            chosen[taken] = key
            taken += 1
            offset -= 1
    return chosen[:taken]
