"""Equations 7 to 10 of the LDA-Hawkes paper, its forecast for each word, and a forecast that minds the time.

Here κ integrates to 1, so β_m is the paper's times the integral of its kernel, and equation 9 makes n* equal to β.
"""

import numpy as np

from streamhawkes._numba.compiling import Floats
from streamhawkes.topics import delays
from streamhawkes.topics.batch.variational import LOOKBACK, Posterior, Queries


def intensity(queries: Queries, posterior: Posterior, shape: delays.Shape) -> Floats:
    """Equation 7, (N, K): λ_mnk = Σ_l φ_nk φ_lk β_m κ(t_n − t_l), over the user's earlier queries."""
    excited = np.zeros_like(posterior.membership)
    position = np.arange(len(queries.time)) - queries.starts[queries.user]
    for lag in range(1, LOOKBACK + 1):
        later = np.flatnonzero(position >= lag)
        delay = queries.time[later] - queries.time[later - lag]
        pull = queries.weight[later - lag] * delays.exact_density(shape, delay) * (delay > 0)
        excited[later] += pull[:, None] * posterior.membership[later - lag]
    excited *= posterior.membership * posterior.influence[queries.user, None]
    return excited


def branching(queries: Queries, posterior: Posterior) -> Floats:
    """Equations 8 and 9, (N, K): n*_mnk = β_m φ_nk times the mean φ_lk of the user's earlier queries.

    A user's first query has none, and takes the topic's share of all queries for that mean.
    """
    membership = posterior.membership
    weighted = queries.weight[:, None] * posterior.membership
    earlier = _sum_earlier(queries, weighted)
    number = _sum_earlier(queries, queries.weight[:, None])
    mean = np.where(number > 0, earlier / np.maximum(number, 1), weighted.sum(0) / queries.weight.sum())
    factors: Floats = posterior.influence[queries.user, None] * membership * np.clip(mean, 0, 1)
    return factors


def _sum_earlier(queries: Queries, values: Floats) -> Floats:
    before = np.cumsum(values, axis=0) - values
    sums: Floats = before - before[queries.starts[queries.user]]
    return sums


def cascade_size(factors: Floats) -> Floats:
    """Equation 10: a query and all its descendants."""
    return 1 / (1 - factors)


def paper_forecast(queries: Queries, sizes: Floats) -> Floats:
    """For each word, the sum over users of the cascade size (N) of the user's last query that holds the word."""
    query = np.repeat(np.arange(len(queries.time)), np.diff(queries.offsets))[::-1]
    words = queries.words[::-1]
    _, last = np.unique(words * len(queries.starts) + queries.user[query], return_index=True)
    return np.bincount(words[last], sizes[query[last]]).astype(float)


def remaining(queries: Queries, posterior: Posterior, shape: delays.Shape) -> Floats:
    """Each topic's queries still to come, after the log's last, from all those in it: no past query is counted."""
    influence = posterior.influence[queries.user]
    direct = queries.weight * influence * delays.survival(shape, queries.time.max() - queries.time)
    return (direct * cascade_size(influence)) @ posterior.membership


def steady_rate(queries: Queries, posterior: Posterior) -> Floats:
    """Each topic's queries a second in the long run: Σ_m μ_m θ_mk / (1 − β_m)."""
    unprompted = queries.weight * posterior.unprompted
    taste = unprompted / np.bincount(queries.user, unprompted)[queries.user]
    rates: Floats = (taste * (posterior.rate * cascade_size(posterior.influence))[queries.user]) @ posterior.membership
    return rates
