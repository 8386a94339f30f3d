"""The mean number of events in a coming stretch of time, in closed form.

Mean excitations follow linear differential equations. The mean is exact for groups alone, and for own excitation
alone. With both, an item's own cascade is taken to follow at once on what a group brings it.
"""

import numpy as np

from streamhawkes._numba.compiling import Floats
from streamhawkes.hawkes.branching import spectral_radius
from streamhawkes.hawkes.process import Excitation, Process

AMPLITUDES = np.linspace(0, 1, 33)  # the α that are solved for; a larger one counts as 1, so nothing runs away
MAX_GROWTH = 0.99  # groups whose cascades grow faster than this a generation are damped to it


def mean_counts(process: Process, excitation: Excitation, duration: float) -> Floats:
    """Each item's mean count in the next `duration`. A supercritical process is damped to a critical one."""
    scales = len(process.own_decay)
    rate = np.c_[np.outer(AMPLITUDES, process.own_mix * process.own_decay), np.ones(len(AMPLITUDES))]  # λ, of (X, μ)
    flow = np.zeros((len(AMPLITUDES), scales + 2, scales + 2))  # of X, μ and the count
    flow[:, :scales, :-1] = rate[:, None, :] - np.eye(scales, scales + 1) * process.own_decay[:, None]
    flow[:, -1, :-1] = rate
    by_amplitude = _exponential(flow * duration)[:, -1, :-1]
    response = np.column_stack([np.interp(process.own, AMPLITUDES, each) for each in by_amplitude.T])
    alone = (response * np.c_[excitation.own, process.baseline]).sum(1)
    multiplier = response[:, -1] / duration
    jump, damping = group_jumps(process, multiplier)
    inflow = alone @ process.membership
    (integral,) = group_integrals(jump, process.decay, excitation.group, inflow[None], np.array([duration]))
    return np.asarray(alone + multiplier * damping * (process.weight @ integral))


def group_jumps(process: Process, multiplier: Floats) -> tuple[Floats, float]:
    """(K, K): the jump in each group's rate (rows) at an event of a group (columns), and the damping that it includes.

    `multiplier` (A) is the size of the own cascade that follows on each event that a group brings an item.
    """
    jump = process.membership.T @ (multiplier[:, None] * process.weight)
    damping = MAX_GROWTH / max(spectral_radius(jump / process.decay), MAX_GROWTH)
    return damping * jump, damping


def group_integrals(jump: Floats, decay: Floats, level: Floats, inflow: Floats, times: Floats) -> Floats:
    """(times, K): the mean of ∫G until each time, given G now and the events (times, K) that no group causes."""
    groups = len(decay)
    flow = np.zeros((len(times), 2 * groups + 1, 2 * groups + 1))  # of G, its mean over the time, and a constant
    flow[:, :groups, :groups] = (jump - np.diag(decay)) * times[:, None, None]
    flow[:, :groups, -1] = inflow
    flow[:, groups:-1, :groups] = np.eye(groups)
    return np.asarray(_exponential(flow)[:, groups:-1] @ np.r_[level, np.zeros(groups), 1] * times[:, None])


def _exponential(matrices: Floats) -> Floats:
    """By scaling and squaring. scipy's `expm` wakes BLAS's threads for each small matrix, and is far slower here."""
    halvings = max(int(np.log2(np.abs(matrices).sum(-1).max(initial=0) + 1e-300)) + 4, 0)
    small = matrices / 2.0**halvings
    series = np.eye(matrices.shape[-1])
    for order in range(10, 0, -1):
        series = np.eye(matrices.shape[-1]) + small @ series / order
    return np.linalg.matrix_power(series, 2**halvings)
