"""The keys that the forecaster learns from: the busier the likelier, by systematic sampling from a random offset."""

import numpy as np

from streamhawkes._numba.compiling import Bools, Floats, Ints, Records, inline, kernel

BUSY_SAMPLE = 34  # of the blend's keys, for the network: the busier the likelier
ANY_SAMPLE = 6  # and at random. At one stop a horizon, the ring then holds them for the longest distance
COLD_READ = 4  # times the sample's size: about the fewest cold keys that are read. Fewer would add noise
LONGEST_STRIDE = 32


@kernel
def sample_keys(rows: Records, is_cold: Bools, now: float, size: int, offset: float) -> tuple[Ints, Floats]:
    """About `size` slots, and how many keys each stands for. `offset` is from 0 to 1.

    Most keys of a large table are cold: they had little chance last time, and no event since. Only one in `stride` of
    those is read, and it stands for the others. This updates `is_cold`.
    """
    stride = 1
    while stride < LONGEST_STRIDE and 2 * stride * COLD_READ * size <= len(rows):
        stride *= 2
    turn = int(offset * stride)
    offset = offset * stride - turn
    read = np.empty(len(rows), np.int64)
    count = 0
    for slot in range(len(rows)):
        read[count] = slot
        count += (not is_cold[slot]) | (slot & (stride - 1) == turn)

    priority = np.empty(count)
    total = 0.0
    for n in range(count):
        priority[n] = _priority(rows[read[n]].decayed[5], now - rows[read[n]].last)
        total += priority[n] * (stride if is_cold[read[n]] else 1)
    scale = size / total if len(rows) > size else np.inf

    slots = np.empty(size + 1, np.int64)
    stands_for = np.empty(size + 1)
    taken = 0
    for n in range(count):
        weight = stride if is_cold[read[n]] else 1
        is_cold[read[n]] = stride * priority[n] * scale < 1
        chance = min(weight * priority[n] * scale, 1.0)
        offset += chance
        if offset >= 1:
            slots[taken] = read[n]
            stands_for[taken] = weight / chance
            offset -= 1
            taken += 1
    return slots[:taken], stands_for[:taken]


@inline
def _priority(decayed: float, idle: float) -> float:
    return float(np.sqrt(max(decayed, 1.0) / (max(idle, 0.0) + 0.25)))


@kernel
def choose_busy(decayed: Floats, idle: Floats, stands_for: Floats, offset: float) -> Ints:
    """The places of the network's sample among the blend's. `offset` is from 0 to 1."""
    activity = np.empty(len(idle))
    for key in range(len(idle)):
        lingering = 0.05 * np.sqrt(decayed[key, 5] / (idle[key] + 1))
        activity[key] = (min(decayed[key, 3], 30.0) + lingering) * stands_for[key]
    scale = min(BUSY_SAMPLE / (activity.sum() + 1e-9), 1.0)  # where few keys are busy, idle ones do not fill the sample
    chosen = np.empty(len(idle), np.int64)
    taken = 0
    for key in range(len(idle)):
        offset += min(activity[key] * scale + ANY_SAMPLE / len(idle), 1.0)
        if offset >= 1:
            chosen[taken] = key
            taken += 1
            offset -= 1
    return chosen[:taken]
