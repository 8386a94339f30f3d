"""Groups from the items' covariance.

Where cascades overlap, no event shows its parent, but the items of a group still rise and fall together. Events are
counted in runs of equal length, not in equal times, so that a swing of the whole stream leaves no trace.
"""

from typing import NamedTuple

import numpy as np

from streamhawkes._numba.compiling import Floats, Ints
from streamhawkes._numba.simd import WIDTH
from streamhawkes.chp.em.correlation import Correlation, product
from streamhawkes.chp.observed import Observed, only

_FEWEST_RUNS = 200
_SHORTEST_RUN = 4  # events
_LADDER = 3  # each run length that is tried is this many times shorter than the last
_CORE = 64  # items that a split starts from, with any others that are busier than the mean
_ITERATIONS = 8  # from random directions; half as many from those of the last length of run
_CLEAR = 1.15  # an eigenvalue counts if it is this many times as far above 1 as the largest that noise gives
_DEPTH = 2  # times that each group may be split again
_MOST_GROUPS = 32
_RESTARTS = 6  # of k-means
_ROUNDS = 5  # Lloyd iterations


class Partition(NamedTuple):
    """Items that rise and fall together."""

    group: Ints  # (A): from 0 to K − 1, each in use
    run: int  # the run length, in events, at which the correlation was clearest


def partition(observed: Observed, rng: np.random.Generator) -> Partition | None:
    """The groups, if the covariance shows any. Each is split again, as fewer items bring less noise."""
    if not (found := _split(observed, rng)):
        return None
    group = found.group
    correlation = Correlation(observed, found.run)
    for _ in range(_DEPTH):
        for label in range(groups := group.max() + 1):
            members = group == label
            last = group.max()
            if (parts := _split(only(observed, members), rng)) and last + parts.group.max() < _MOST_GROUPS:
                group[members] = np.where(parts.group > 0, last + parts.group, label)
        group = _reassign(correlation, np.eye(group.max() + 1)[group])
        if group.max() < groups:
            break
    return found._replace(group=group) if group.any() else None


def _split(observed: Observed, rng: np.random.Generator) -> Partition | None:
    """K-means on the busier items' eigenvectors, at the run where the eigenvalues stand clearest of noise."""
    is_core = observed.counts >= min(observed.counts.mean(), np.sort(observed.counts)[-_CORE:][0])
    core = only(observed, is_core)
    strongest = 0.0
    best = None
    items = len(core.counts)
    run = len(core.time) // _FEWEST_RUNS
    vector = rng.standard_normal((items, min(WIDTH, items)))
    iterations = _ITERATIONS
    while run >= _SHORTEST_RUN and items > 1:
        correlation = Correlation(core, run)
        value, vector = _leading(correlation, vector, iterations)
        clear = value - 1 > _CLEAR * correlation.noise
        if (strength := np.log((value[clear] - 1) / correlation.noise).sum()) > strongest:
            strongest = strength
            best = run, vector[:, clear] * np.sqrt(1 - 1 / value[clear]), correlation.common
        run = run // _LADDER
        iterations = _ITERATIONS // 2
    if best is None:
        return None
    run, vector, common = best
    _, group = min((_k_means(vector / common, common**2, rng) for _ in range(_RESTARTS)), key=lambda each: each[0])
    member = np.zeros((len(is_core), group.max() + 1))
    member[is_core, group] = 1
    run = run * len(observed.time) // len(core.time)
    return Partition(_reassign(Correlation(observed, run), member), run)


def _leading(correlation: Correlation, image: Floats, iterations: int) -> tuple[Floats, Floats]:
    """The largest eigenvalues and their vectors, by subspace iteration from these columns."""
    for _ in range(iterations):
        basis = product(image, _whitening(image, image))
        image = correlation.times(basis)
    value, turn = np.linalg.eigh(product(basis.T, image))
    return value, product(basis, turn)


def _reassign(correlation: Correlation, member: Floats) -> Ints:
    """Move each item to the group whose members correlate with all the groups as it does."""
    common = correlation.common
    for _ in range(_ROUNDS):
        basis = correlation.across(member * common)
        image = correlation.times(basis)
        place = product(image - basis, _whitening(basis, image)) / common  # less each item's correlation with itself
        used, group = np.unique(_distances(place, _centres(place, member * common**2)).argmin(1), return_inverse=True)
        member = np.eye(len(used))[group]
    return group


def _k_means(place: Floats, weight: Floats, rng: np.random.Generator) -> tuple[float, Ints]:
    """The scatter and the clusters, of which there is one more than there are directions. `weight` is (A, 1)."""
    centres = place[[rng.choice(len(place), p=weight[:, 0])]]
    for _ in range(place.shape[1]):  # k-means++, weighted toward the busiest items, whose places have the least noise
        chance = weight[:, 0] ** 2 * _distances(place, centres).min(1) + 1e-300
        centres = np.vstack([centres, place[rng.choice(len(place), p=chance / chance.sum())]])
    for _ in range(_ROUNDS):
        distance = _distances(place, centres)
        centres = _centres(place, np.eye(len(centres))[distance.argmin(1)] * weight)
    return float((weight * distance).min(1).sum()), distance.argmin(1)


def _centres(place: Floats, member: Floats) -> Floats:
    return np.asarray(product(member.T, place) / (member.sum(0)[:, None] + 1e-300))


def _distances(place: Floats, centres: Floats) -> Floats:
    """The squared distance from each place to each centre."""
    squares = np.square(place).sum(1)[:, None] + np.square(centres).sum(1)
    return np.asarray((squares - 2 * product(place, centres.T)).clip(0))


def _whitening(left: Floats, right: Floats) -> Floats:
    """W such that (left W)ᵀ (right W) is the identity, in as many directions as there are."""
    value, vector = np.linalg.eigh(product(left.T, right))
    kept = value > 1e-6 * max(value.max(), 1e-3)
    return np.asarray(vector[:, kept] / np.sqrt(value[kept]))
