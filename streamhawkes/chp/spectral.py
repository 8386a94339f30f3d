"""Groups from the items' covariance.

Where cascades overlap, no event shows its parent, but the items of a group still rise and fall together. Events are
counted in runs of equal length, not in equal times, so that a swing of the whole stream leaves no trace.
"""

from typing import NamedTuple

import numpy as np

from streamhawkes.chp.observed import Observed, only
from streamhawkes.compiled import Floats, Ints

_FEWEST_RUNS, _SHORTEST_RUN, _LADDER = 200, 4, 3  # each length of run that is tried is a third of the last
_CORE = 64  # items that a split starts from, with any others that are busier than the mean
_DIRECTIONS, _ITERATIONS = 16, 8
_SHIFT = 0.5  # taken off all eigenvalues, so that those of noise, near 1, die out sooner
_CLEAR = 1.15  # times as far above 1 as the largest eigenvalue of noise
_DEPTH, _MOST_GROUPS = 2, 32
_RESTARTS, _OFFERS, _ROUNDS = 6, 4, 5  # of k-means


class Partition(NamedTuple):
    """Items that rise and fall together."""

    group: Ints  # (A): from 0 to K − 1, each in use
    run: int  # the events over which they do


def partition(observed: Observed, rng: np.random.Generator) -> Partition | None:
    """The groups, if the covariance shows any. Each is split again, as fewer items bring less noise."""
    if not (found := _split(observed, rng)):
        return None
    group, correlation = found.group, _Correlation(observed, found.run)
    for _ in range(_DEPTH):
        for label in range(group.max() + 1):
            members, last = group == label, group.max()
            if (parts := _split(only(observed, members), rng)) and last + parts.group.max() < _MOST_GROUPS:
                group[members] = np.where(parts.group > 0, last + parts.group, label)
        group = _reassign(correlation, np.eye(group.max() + 1)[group])
    return found._replace(group=group) if group.any() else None


class _Correlation:
    """That of the items' counts in runs of `run` events, but for the direction in which all move in step."""

    def __init__(self, observed: Observed, run: int) -> None:
        from scipy.sparse import csr_array

        items, runs = len(observed.counts), len(observed.time) // run
        item = observed.item[: runs * run]
        self.counts = csr_array((np.ones(len(item)), (np.arange(len(item)) // run, item)), (runs, items))
        total = np.bincount(item, minlength=items) + 1e-3
        scatter = np.bincount(self.counts.indices, self.counts.data**2, items) - total**2 / runs
        scatter /= 1 - total / (total.sum() + 1)  # the fixed length of a run holds a large item's count in check
        scale = 1 / np.sqrt(np.maximum(scatter, total) + 1)
        self.counts.data *= scale[self.counts.indices]
        self.common = (total * scale / np.sqrt(np.square(total * scale).sum()))[:, None]  # (A, 1): that direction
        self.noise = (1 + np.sqrt(items / runs)) ** 2 - 1  # Marchenko and Pastur's largest eigenvalue, less 1

    def across(self, columns: Floats) -> Floats:
        return np.asarray(columns - self.common * _product(self.common.T, columns))

    def times(self, columns: Floats) -> Floats:
        return self.across(np.asarray(self.counts.T @ (self.counts @ self.across(columns))))


def _split(observed: Observed, rng: np.random.Generator) -> Partition | None:
    """K-means on the busier items' eigenvectors, at the run where the eigenvalues stand clearest of noise."""
    is_core = observed.counts >= min(observed.counts.mean(), np.sort(observed.counts)[-_CORE:][0])
    core, strongest, best = only(observed, is_core), 0.0, None
    items, run = len(core.counts), len(core.time) // _FEWEST_RUNS
    vector = rng.standard_normal((items, min(_DIRECTIONS, items)))
    while run >= _SHORTEST_RUN and items > 1:
        correlation = _Correlation(core, run)
        value, vector = _leading(correlation, vector)
        clear = value - 1 > _CLEAR * correlation.noise
        if (strength := np.log((value[clear] - 1) / correlation.noise).sum()) > strongest:
            strongest, best = strength, (run, vector[:, clear] * np.sqrt(1 - 1 / value[clear]), correlation.common)
        run //= _LADDER
    if best is None:
        return None
    run, vector, common = best
    _, group = min((_k_means(vector / common, common**2, rng) for _ in range(_RESTARTS)), key=lambda each: each[0])
    member = np.zeros((len(is_core), group.max() + 1))
    member[is_core, group] = 1
    run = run * len(observed.time) // len(core.time)
    return Partition(_reassign(_Correlation(observed, run), member), run)


def _leading(correlation: _Correlation, image: Floats) -> tuple[Floats, Floats]:
    """The largest eigenvalues and their vectors, by subspace iteration from these columns."""
    for _ in range(_ITERATIONS):
        basis = _product(image, _whitening(image, image))
        image = correlation.times(basis) - _SHIFT * basis
    value, turn = np.linalg.eigh(_product(basis.T, image))
    return value + _SHIFT, _product(basis, turn)


def _reassign(correlation: _Correlation, member: Floats) -> Ints:
    """Move each item to the group whose members correlate with all the groups as it does."""
    common = correlation.common
    for _ in range(_ROUNDS):
        basis = correlation.across(member * common)
        image = correlation.times(basis)
        place = _product(image - basis, _whitening(basis, image)) / common  # less each item's correlation with itself
        used, group = np.unique(_distances(place, _centres(place, member * common**2)).argmin(1), return_inverse=True)
        member = np.eye(len(used))[group]
    return group


def _k_means(place: Floats, weight: Floats, rng: np.random.Generator) -> tuple[float, Ints]:
    """The scatter and the clusters, of which there is one more than there are directions. `weight` is (A, 1)."""
    centres = place[[rng.choice(len(place), p=weight[:, 0])]]
    for _ in range(place.shape[1]):  # greedy k-means++, drawn to the items whose places are surest
        nearest = _distances(place, centres).min(1, keepdims=True)
        chance = (weight**2 * nearest)[:, 0] + 1e-300
        offered = place[rng.choice(len(place), _OFFERS, p=chance / chance.sum())]
        left = (weight * np.minimum(nearest, _distances(place, offered))).sum(0)
        centres = np.vstack([centres, offered[left.argmin()]])
    for _ in range(_ROUNDS):
        distance = _distances(place, centres)
        centres = _centres(place, np.eye(len(centres))[distance.argmin(1)] * weight)
    return float((weight * distance).min(1).sum()), distance.argmin(1)


def _centres(place: Floats, member: Floats) -> Floats:
    return np.asarray(_product(member.T, place) / (member.sum(0)[:, None] + 1e-300))


def _distances(place: Floats, centres: Floats) -> Floats:
    """Squared."""
    squares = np.square(place).sum(1)[:, None] + np.square(centres).sum(1)
    return np.asarray((squares - 2 * _product(place, centres.T)).clip(0))


def _whitening(left: Floats, right: Floats) -> Floats:
    """W such that (left W)ᵀ (right W) is the identity, in as many directions as there are."""
    value, vector = np.linalg.eigh(_product(left.T, right))
    kept = value > 1e-9 * max(value.max(), 1e-3)
    return np.asarray(vector[:, kept] / np.sqrt(value[kept]))


def _product(left: Floats, right: Floats) -> Floats:
    """A matrix product that stays on this thread."""
    return np.asarray(np.einsum("ij,jk->ik", left, right))
