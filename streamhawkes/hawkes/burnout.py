"""One key's Hawkes process, with a gain that burns out. Its means come from stepping through time.

    λ(t) = g(n) · (μ + α Σ_s p_s δ_s X_s(t)) + what its groups add,      g(n) = 1 + (g₀ − 1) · B / (B + n)

μ and α < 1 are the key's lasting parameters, and g₀ is how far above or below them it is running now, as SEISMIC's
infectiousness is (Zhao et al. 2015). The gain returns to 1 as the next n events come, as in HawkesN (Rizoiu et al.
2018). So a cascade may grow for a while, with g₀α over 1, and still always ends.
"""

from typing import NamedTuple, Self

import numpy as np

from streamhawkes._numba.compiling import Floats, inline, kernel


class KeyProcesses(NamedTuple):
    """A process for each of some keys."""

    decayed: Floats  # X (keys, S)
    baseline: Floats  # μ
    own: Floats  # α
    gain: Floats  # g₀
    burnout: Floats  # B: the events after which the gain is halfway back to 1
    decay: Floats  # δ (S)
    mix: Floats  # p (S)


class Steps(NamedTuple):
    """Consecutive stretches of time. The rate is taken to be constant within each."""

    duration: Floats  # (steps)
    spent: Floats  # (steps, S): the share of the children still to come that come in the step
    carried: Floats  # (steps, S): the share of the children of the step's own events that come after it

    @classmethod
    def of(cls, duration: Floats, decay: Floats) -> Self:
        """Any leading axes of `duration` are kept."""
        duration = np.maximum(duration, 1e-12)
        ages = duration[..., None] * decay
        spent = -np.expm1(-ages)
        return cls(duration, spent, spent / ages)


@kernel
def mean_events(keys: KeyProcesses, steps: Steps, from_groups: Floats) -> Floats:
    """(keys, steps): the mean events in each step. `from_groups` (keys) are those that the groups cause in each."""
    means = np.empty((len(keys.own), len(steps.duration)))
    level = np.empty(len(keys.mix))
    for key in range(len(keys.own)):
        start_level(level, keys, key)
        so_far = 0.0
        for step in range(len(steps.duration)):
            caused = keys.baseline[key] * steps.duration[step] + keys.own[key] * released(level, steps, step)
            events = solve_step(keys, key, steps, step, keys.gain[key], so_far, caused, from_groups[key])
            advance(level, keys.mix, steps, step, events)
            means[key, step] = events
            so_far += events
    return means


@kernel
def descendants(keys: KeyProcesses, steps: Steps, of_one_more: bool) -> Floats:
    """The mean number of events that will descend from each key's past events, or from one more event now.

    They are followed along the key's mean path, since all its events use up the gain. After the steps it is 1.
    """
    totals = np.empty(len(keys.own))
    level = np.empty(len(keys.mix))
    followed = np.empty(len(keys.mix))  # the part of the level that is down to those events and their descendants
    for key in range(len(keys.own)):
        own = keys.own[key]
        start_level(level, keys, key)
        for s in range(len(level)):
            level[s] += keys.mix[s] * of_one_more
            followed[s] = keys.mix[s] if of_one_more else level[s]
        so_far = total = 0.0
        for step in range(len(steps.duration)):
            caused = keys.baseline[key] * steps.duration[step] + own * released(level, steps, step)
            events = solve_step(keys, key, steps, step, keys.gain[key], so_far, caused, 0.0)
            descended = events * own * released(followed, steps, step) / (caused + 1e-300)
            advance(level, keys.mix, steps, step, events)
            advance(followed, keys.mix, steps, step, descended)
            so_far += events
            total += descended
        totals[key] = total + followed.sum() * own / (1 - own)
    return totals


@inline
def start_level(level: Floats, keys: KeyProcesses, key: int) -> None:
    """A key's level is p_s X_s: the children still to come on each time scale, for each unit of gain and of α."""
    for s in range(len(level)):
        level[s] = keys.mix[s] * keys.decayed[key, s]


@inline
def released(level: Floats, steps: Steps, step: int) -> float:
    """The part of a level that brings its children in a step."""
    total = 0.0
    for s in range(len(level)):
        total += level[s] * steps.spent[step, s]
    return total


@inline
def solve_step(
    keys: KeyProcesses, key: int, steps: Steps, step: int, gain: float, so_far: float, caused: float, from_groups: float
) -> float:
    """The mean events n of a step, of which the baseline and earlier events would have `caused` so many at a gain of 1.

    Each has c children within the step, so n = from_groups + g(so_far + n / 2) · (caused + c·n), a quadratic in n.
    """
    c = 0.0
    for s in range(len(keys.mix)):
        c += keys.own[key] * keys.mix[s] * (1 - steps.carried[step, s])
    used = keys.burnout[key] + so_far
    excess = (gain - 1) * keys.burnout[key]
    linear = (1 - c) * used - (from_groups + caused) / 2 - excess * c
    constant = (from_groups + caused) * used + excess * caused
    root = np.sqrt(linear**2 + 2 * (1 - c) * constant)
    return float(2 * constant / (root + linear) if linear > 0 else (root - linear) / (1 - c))


@inline
def advance(level: Floats, mix: Floats, steps: Steps, step: int, events: float) -> None:
    """Move a level to the end of a step that had so many events."""
    for s in range(len(level)):
        level[s] = level[s] * (1 - steps.spent[step, s]) + events * mix[s] * steps.carried[step, s]
