"""How far a cascade goes: n*, N∞, and the events still to come. An endless cascade gives infinity."""

import numpy as np

from streamhawkes._numba.compiling import Floats
from streamhawkes.hawkes.process import Excitation, Process


def branching(process: Process) -> Floats:
    """n*: the events, of any item, that one event of each item directly triggers."""
    children: Floats = process.weight.sum(0) / process.decay
    return process.own + _by_item(process.membership, children)


def offspring(process: Process) -> Floats:
    """(K, K): the events of each group (rows) that an event of each group (columns) directly triggers."""
    return process.membership.T @ (process.weight / process.decay)


def cascade_size(process: Process) -> Floats:
    """N∞: one event of each item and all its descendants, the solution of (I − Mᵀ)s = 1."""
    return _descend(process.own, process.membership, process.weight / process.decay, np.ones(len(process.own)))


def remaining(process: Process, excitation: Excitation) -> Floats:
    """Each item's events still to come from all the events so far: unborn children and their descendants."""
    children = process.weight / process.decay
    unborn = process.own * _by_item(excitation.own, process.own_mix) + _by_item(children, excitation.group)
    return _descend(process.own, children, process.membership, unborn)


def spectral_radius(matrix: Floats) -> float:
    """The factor by which a cascade grows each generation, in the long run."""
    return float(np.abs(np.linalg.eigvals(matrix)).max(initial=0.0))


def _descend(own: Floats, left: Floats, right: Floats, first: Floats) -> Floats:
    """Sum all generations, x = first + own·x + left·rightᵀ·x, by a solve of size K, not A (Woodbury's identity).

    Priors leave no weight at zero, so an endless cascade of one grouped item is one of all.
    """
    endless = own >= 1
    linked = left.any(1)
    gain: Floats = 1 / np.where(endless, 1, 1 - own)
    loop = right.T @ (gain[:, None] * left)
    if spectral_radius(loop) >= 1 or right[endless].any():
        return np.where(endless | linked, np.inf, gain * first)
    through_groups = np.asarray(np.linalg.solve(np.eye(len(loop)) - loop, right.T @ (gain * first)), float)
    return np.where(endless, np.inf, gain * (first + _by_item(left, through_groups)))


def _by_item(table: Floats, vector: Floats) -> Floats:
    """Their product. BLAS would round an item's entry differently according to its place among the items."""
    return np.asarray(np.einsum("ak,k->a", table, vector))
