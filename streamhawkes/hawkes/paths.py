"""Paths of the processes of `burnout`, by Ogata's thinning, at a cost that does not grow with the rate.

Where a step would hold many events, each simulated event stands for w of them. That leaves the mean as it is and
multiplies the variance by w, so the step's deviation from its mean is then divided by √w.
"""

from typing import NamedTuple

import numpy as np

from streamhawkes._numba.compiling import Floats, Hashes, fade, inline, kernel
from streamhawkes.hawkes.burnout import KeyProcesses, Steps, advance, released, solve_step, start_level
from streamhawkes.hawkes.process import Excitation, Process
from streamhawkes.hawkes.thinning import simulate

MOST_EVENTS = 32  # that are simulated in one step of one path, on average. Fewer are faster, and skew busy keys' paths
GROUP_PATHS = 50
MOST_GROUP_EVENTS = 1000  # on one of those, on average


class Posterior(NamedTuple):
    """The shapes of the Gamma distributions about each key's parameters, and what else makes its paths differ."""

    gain_shape: Floats
    inflow_shape: Floats  # of one factor on its baseline and on its groups' weights
    batch: Floats  # the factor on its variance from events that come together
    seed: Hashes


def group_paths(
    jump: Floats, decay: Floats, level: Floats, inflow: Floats, mean: Floats, times: Floats, rng: np.random.Generator
) -> Floats:
    """(paths, times, K): ∫G from each of the rising `times` to the next, on paths of the groups as wholes.

    `level` is G now, `inflow` (K) the events that no group causes in all that time, and `mean` the mean of ∫G until
    each of the times.
    """
    weight = max((inflow + jump @ mean[-1]).sum() / MOST_GROUP_EVENTS, 1.0)
    none, each = np.zeros(0), np.eye(len(decay))
    process = Process(inflow / times[-1] / weight, jump, decay, each, np.zeros(len(decay)), none, none)
    start = Excitation(level / weight, np.zeros((len(decay), 0)))
    integrals = np.tile(-np.expm1(-np.outer(times, decay)) * level, (GROUP_PATHS, 1, 1))
    for integral in integrals:
        time, group = simulate(process, start, times[-1], rng, 20 * MOST_GROUP_EVENTS)
        integral -= weight * np.expm1(-np.maximum(times[:, None] - time, 0) * decay[group]) @ each[group]
    unscaled = mean + (integrals / decay - mean) / np.sqrt(weight)
    return np.asarray(np.diff(unscaled, axis=1, prepend=0).clip(0))


@kernel
def draw_paths(
    keys: KeyProcesses, posterior: Posterior, steps: Steps, from_groups: Floats, paths: int
) -> tuple[Floats, Floats]:
    """Each key's events until the end of each step: on each path (keys, steps, paths), and their mean (keys, steps).

    `steps` has the keys as its first axis. `from_groups` (keys, paths of the groups, steps) are the events that the
    groups would cause. The mean is that of the paths' compensators, which is far less noisy than that of their counts.
    """
    counts = np.empty((len(keys.own), steps.duration.shape[1], paths))
    means = np.zeros(counts.shape[:2])
    level = np.empty(len(keys.mix))
    mean_level = np.empty(len(keys.mix))
    for key in range(len(keys.own)):
        np.random.seed(posterior.seed[key] >> np.uint64(32))  # numba keeps this state for each thread
        own_steps = Steps(steps.duration[key], steps.spent[key], steps.carried[key])
        for path in range(paths):
            gain = keys.gain[key] * _factor(posterior.gain_shape[key])
            inflow = _factor(posterior.inflow_shape[key])
            baseline = keys.baseline[key] * inflow
            start_level(level, keys, key)
            so_far = expected = 0.0
            for step in range(counts.shape[1]):
                duration = own_steps.duration[step]
                outside = inflow * from_groups[key, path % from_groups.shape[1], step]
                caused = baseline * duration + keys.own[key] * released(level, own_steps, step)
                mean = solve_step(keys, key, own_steps, step, gain, so_far, caused, outside)
                for s in range(len(level)):
                    mean_level[s] = level[s]
                advance(mean_level, keys.mix, own_steps, step, mean)

                weight = max(mean / MOST_EVENTS, posterior.batch[key])
                events, compensator = _thin(keys, key, level, gain, baseline, outside, so_far, duration, weight)
                kept = np.sqrt(posterior.batch[key] / weight)
                for s in range(len(level)):
                    level[s] = mean_level[s] + kept * (level[s] - mean_level[s])
                so_far += mean + kept * (events - mean)
                expected += mean + kept * (compensator - mean)
                counts[key, step, path] = so_far
                means[key, step] += expected / paths
    return counts, means


@inline
def _factor(shape: float) -> float:
    return float(np.random.gamma(shape, 1 / shape))


@inline
def _thin(
    keys: KeyProcesses, key: int, level: Floats, gain: float, baseline: float, from_groups: float,
    so_far: float, duration: float, weight: float,
) -> tuple[float, float]:  # fmt: skip
    """The events of one step, in lumps of `weight`, and the integral of the intensity. `level` moves to its end."""
    own = keys.own[key]
    events = compensator = 0.0
    left = duration
    while left > 0:
        present = 1 + (gain - 1) * keys.burnout[key] / (keys.burnout[key] + so_far + events + weight / 2)
        steady = present * baseline + from_groups / duration
        bound = steady + present * own * _rate(level, keys.decay)  # the intensity only falls until the next event
        gap = min(weight * np.random.standard_exponential() / (bound + 1e-300), left)
        left -= gap
        spent = 0.0
        for s in range(len(level)):
            faded = level[s] * fade(keys.decay[s] * gap)
            spent += level[s] - faded
            level[s] = faded
        compensator += steady * gap + present * own * spent
        if left > 0 and np.random.random() * bound < steady + present * own * _rate(level, keys.decay):
            events += weight
            for s in range(len(level)):
                level[s] += weight * keys.mix[s]
    return events, compensator


@inline
def _rate(level: Floats, decay: Floats) -> float:
    total = 0.0
    for s in range(len(level)):
        total += level[s] * decay[s]
    return total
