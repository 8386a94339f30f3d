"""One sweep of batch variational Bayes for LDA-Hawkes, with a rate μ_m and an influence β_m for each user.

λ_mk(t) = μ_m θ_mk + β_m Σ_l φ_lk κ(t − t_l). The Dirichlet variables are collapsed, to zeroth order (CVB0): a query
sees the expected counts of all the others. The plain mean-field form counts a query's own rare words, and so never
moves it from its first topic.
"""

from typing import NamedTuple

import numpy as np

from streamhawkes._numba.compiling import Floats, Ints, inline, kernel
from streamhawkes.topics.delays import delay_bin

TASTE_PRIOR, WORD_PRIOR = 0.1, 0.01  # the paper's α and α′
LOOKBACK = 64  # a user's earlier queries that can prompt one


class Queries(NamedTuple):
    """N queries that have terms, by user and then by time. A query without a user is its own user's only one."""

    time: Floats  # (N) epoch seconds
    weight: Floats  # (N)
    user: Ints  # (N) from 0 to M − 1
    starts: Ints  # (M + 1) each user's first query
    offsets: Ints  # (N + 1) each query's first word
    words: Ints  # from 0 to V − 1


class Posterior(NamedTuple):
    membership: Floats  # φ (N, K)
    unprompted: Floats  # (N) the chance that no earlier query prompted it
    counts: Floats  # (V, K) Σ φ over the queries that hold the word
    rate: Floats  # μ (M) per second
    influence: Floats  # β (M)


@kernel
def sweep(queries: Queries, posterior: Posterior, mass: Floats, density: Floats, delays: Floats) -> None:
    """Update every query's φ, and add each possible parent's chance to `delays`. `mass` is `counts` summed by topic."""
    topics = len(mass)
    for user in range(len(posterior.rate)):
        first, last = queries.starts[user], queries.starts[user + 1]
        filtered = np.empty((last - first, topics))
        support = np.empty((last - first, topics))
        _look_back(queries, posterior, mass, density, user, filtered, support)
        for query in range(first, last):
            # `support` of a query is of no use once those before it are done, so it holds the query's new φ.
            _look_ahead(queries, density, posterior.influence[user], query, filtered, support, delays)
            _adopt(queries, posterior, mass, query, support[query - first])


@inline
def _look_back(
    queries: Queries, posterior: Posterior, mass: Floats, density: Floats, user: int, filtered: Floats, support: Floats
) -> None:
    """For each of a user's queries: φ given the earlier ones, and p(words | k) / Σ_k λ_mk p(words | k)."""
    first = queries.starts[user]
    topics = len(mass)
    taste = np.zeros(topics)
    excited = np.empty(topics)
    for query in range(first, first + len(filtered)):
        _add(taste, posterior.membership[query], queries.weight[query] * posterior.unprompted[query])
    for query in range(first, first + len(filtered)):
        own = posterior.membership[query]
        likelihood = support[query - first]
        joint = filtered[query - first]
        _set_likelihood(queries, posterior, mass, query, likelihood)
        for topic in range(topics):
            joint[topic] = TASTE_PRIOR + max(taste[topic] - own[topic] * posterior.unprompted[query], 0.0)
            excited[topic] = 0.0
        joint *= posterior.rate[user] / joint.sum()
        for earlier in range(max(first, query - LOOKBACK), query):
            _add(
                excited, filtered[earlier - first], posterior.influence[user] * _pull(queries, density, earlier, query)
            )
        unprompted = _dot(joint, likelihood)
        total = unprompted + _dot(excited, likelihood)
        posterior.unprompted[query] = unprompted / total
        for topic in range(topics):
            likelihood[topic] /= total
            joint[topic] = (joint[topic] + excited[topic]) * likelihood[topic]


@inline
def _set_likelihood(queries: Queries, posterior: Posterior, mass: Floats, query: int, likelihood: Floats) -> None:
    """Π_w p(w | k) by all other queries, scaled to sum to 1."""
    own = posterior.membership[query]
    words = queries.words[queries.offsets[query] : queries.offsets[query + 1]]
    smoothing = WORD_PRIOR * len(posterior.counts)
    for topic in range(len(mass)):
        likelihood[topic] = 1.0
    for word in words:
        for topic in range(len(mass)):
            others = max(mass[topic] - own[topic] * len(words), 0.0)
            likelihood[topic] *= (max(posterior.counts[word, topic] - own[topic], 0.0) + WORD_PRIOR) / (
                others + smoothing
            )
        likelihood *= 1 / likelihood.sum()


@inline
def _look_ahead(
    queries: Queries, density: Floats, influence: float, query: int, filtered: Floats, support: Floats, delays: Floats
) -> None:
    """Weigh a query's φ by how well each topic would explain the later queries that it may have prompted."""
    first = queries.starts[queries.user[query]]
    before = filtered[query - first]
    after = support[query - first]
    for topic in range(len(after)):
        after[topic] = before[topic]
    for later in range(query + 1, min(query + 1 + LOOKBACK, first + len(filtered))):
        pull = influence * _pull(queries, density, query, later)
        parent = pull * _dot(before, support[later - first])
        delays[delay_bin(queries.time[later] - queries.time[query])] += parent * queries.weight[later]
        for topic in range(len(after)):
            after[topic] *= max(1 - parent, 1e-12) + pull * support[later - first, topic]
        after *= 1 / after.sum()


@inline
def _adopt(queries: Queries, posterior: Posterior, mass: Floats, query: int, new: Floats) -> None:
    old = posterior.membership[query]
    weight = queries.weight[query]
    for position in range(queries.offsets[query], queries.offsets[query + 1]):
        for topic in range(len(mass)):
            posterior.counts[queries.words[position], topic] += weight * (new[topic] - old[topic])
            mass[topic] += weight * (new[topic] - old[topic])
    for topic in range(len(mass)):
        old[topic] = new[topic] if new[topic] > 1e-30 else 0.0  # subnormal floats are slow


@inline
def _pull(queries: Queries, density: Floats, earlier: int, later: int) -> float:
    """κ of the delay, for each of the earlier row's queries. Queries at one instant do not excite each other."""
    delay = queries.time[later] - queries.time[earlier]
    return float(queries.weight[earlier] * density[delay_bin(delay)] * (delay > 0))


@inline
def _add(target: Floats, source: Floats, factor: float) -> None:
    for index in range(len(target)):
        target[index] += factor * source[index]


@inline
def _dot(left: Floats, right: Floats) -> float:
    total = 0.0
    for index in range(len(left)):
        total += left[index] * right[index]
    return total
