"""The mean number of events in a coming stretch of time, in closed form.

Mean excitations follow linear differential equations, so a mean count is linear in the baseline and the excitation.
`response` tabulates the coefficients once, and a forecast is then a few products an item. It is exact for groups alone
and for own excitation alone. With both, an item's own cascade is taken to follow at once on what a group brings it.
"""

from typing import NamedTuple

import numpy as np

from streamhawkes._numba.compiling import Floats, inline, kernel
from streamhawkes.hawkes.branching import spectral_radius
from streamhawkes.hawkes.process import Excitation, Process

AMPLITUDES = np.linspace(0, 1, 33)  # the α that are tabulated; a larger one counts as 1, so nothing runs away
MAX_GROWTH = 0.99  # groups whose cascades grow faster than this a generation are damped to it


class Response(NamedTuple):
    """Coefficients at the durations 0, `step`, 2·`step`, …"""

    step: float
    own: Floats  # (durations, amplitudes, S + 1): an item's mean count for each unit of X and of its baseline
    group: Floats  # (durations, K, 2K): ∫G for each unit of G and of the rate at which each group gets other events


def mean_counts(process: Process, excitation: Excitation, duration: float) -> Floats:
    """Each item's mean count in the next `duration`. A supercritical process is damped to a critical one."""
    table = response(process, duration, 1, duration)
    alone, gain = mean_alone(table, duration, process.own, process.baseline, excitation.own)
    group_level = group_integral(table, duration, excitation.group, alone @ process.membership)
    return alone + gain * (process.weight @ group_level)


def response(process: Process, step: float, steps: int, typical: float) -> Response:
    """Tabulate durations up to `steps` × `step`. Own cascades strengthen the groups as they do in a `typical` one."""
    scales = len(process.own_decay)
    groups = len(process.decay)
    rate = np.c_[np.outer(AMPLITUDES, process.own_mix * process.own_decay), np.ones(len(AMPLITUDES))]  # λ, of (X, μ)
    flow = np.zeros((len(AMPLITUDES), scales + 1, scales + 1))
    flow[:, :scales] = rate[:, None, :] - np.eye(scales, scales + 1) * process.own_decay[:, None]
    own = _integrals(rate[:, None], flow, step, steps)[:, :, 0]

    gain = np.interp(process.own, AMPLITUDES, own[round(typical / step), :, -1] / typical)
    jump = process.membership.T @ (gain[:, None] * process.weight)
    damping = MAX_GROWTH / max(spectral_radius(jump / process.decay), MAX_GROWTH)
    flow = np.zeros((1, 2 * groups, 2 * groups))
    flow[0, :groups] = np.c_[damping * jump - np.diag(process.decay), np.eye(groups)]
    group = damping * _integrals(np.eye(groups, 2 * groups)[None], flow, step, steps)[:, 0]
    return Response(float(step), np.ascontiguousarray(own), np.ascontiguousarray(group))


@kernel
def mean_alone(table: Response, duration: float, own: Floats, baseline: Floats, past: Floats) -> tuple[Floats, Floats]:
    """Each item's mean count without the groups, and the factor by which its own cascades multiply other events."""
    coefficients = _at(table.own, duration / table.step)
    mean = np.empty(len(own))
    gain = np.empty(len(own))
    scales = past.shape[1]
    for item in range(len(own)):
        low, share = locate(own[item] * (len(AMPLITUDES) - 1), len(AMPLITUDES))
        steady = (1 - share) * coefficients[low, scales] + share * coefficients[low + 1, scales]
        total = steady * baseline[item]
        for s in range(scales):
            total += ((1 - share) * coefficients[low, s] + share * coefficients[low + 1, s]) * past[item, s]
        mean[item] = max(total, 0.0)
        gain[item] = steady / duration
    return mean, gain


@kernel
def group_integral(table: Response, duration: float, past: Floats, alone: Floats) -> Floats:
    """The mean of ∫G over the duration, given G now and the events that each group's items would get `alone`."""
    coefficients = _at(table.group, duration / table.step)
    groups = len(past)
    integral = np.empty(groups)
    for k in range(groups):
        total = 0.0
        for source in range(groups):
            total += coefficients[k, source] * past[source]
            total += coefficients[k, groups + source] * alone[source] / duration
        integral[k] = total
    return integral


@inline
def locate(position: float, points: int) -> tuple[int, float]:
    """The grid point at or below `position`, and the share of the way to the next. Outside, the nearest end."""
    position = min(max(position, 0.0), points - 1.0)
    low = min(int(position), points - 2)
    return low, position - low


@kernel
def _at(table: Floats, position: float) -> Floats:
    low, share = locate(position, len(table))
    between = np.empty((table.shape[1], table.shape[2]))
    for row in range(table.shape[1]):
        for column in range(table.shape[2]):
            between[row, column] = (1 - share) * table[low, row, column] + share * table[low + 1, row, column]
    return between


def _integrals(rows: Floats, flow: Floats, step: float, steps: int) -> Floats:
    """rows · ∫₀ᵗ e^(flow·u) du at t = 0, step, 2·step, …, for stacks of matrices (Van Loan's block exponential)."""
    stack, height, size = rows.shape
    block = np.zeros((stack, 2 * size, 2 * size))
    block[:, :size, :size] = flow * step
    block[:, :size, size:] = np.eye(size)
    block = _exponential(block)
    states = np.concatenate([rows * step, np.zeros_like(rows)], 2)
    while states.shape[1] < height * (steps + 1):  # each turn doubles the times that are known
        states = np.concatenate([states, states @ block], 1)
        block = block @ block
    return states[:, : height * (steps + 1), size:].reshape(stack, steps + 1, height, size).swapaxes(0, 1)


def _exponential(matrices: Floats) -> Floats:
    """By scaling and squaring. scipy's `expm` wakes BLAS's threads for each small matrix, and is far slower here."""
    halvings = max(int(np.log2(np.abs(matrices).sum(-1).max(initial=0) + 1e-300)) + 4, 0)
    small = matrices / 2.0**halvings
    series = np.eye(matrices.shape[-1])
    for order in range(10, 0, -1):
        series = np.eye(matrices.shape[-1]) + small @ series / order
    return np.linalg.matrix_power(series, 2**halvings)
