"""Fitting the batch model: reading a log, a start from the online model, then sweeps and M steps in turn."""

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from streamhawkes._numba.compiling import Floats, Hashes, Ints
from streamhawkes._numba.hashing import MISSING, hash_strings
from streamhawkes.errors import InputError
from streamhawkes.events import Events
from streamhawkes.text.terms import Terms, Tokenizer
from streamhawkes.topics import delays
from streamhawkes.topics.batch.variational import LOOKBACK, Posterior, Queries, sweep
from streamhawkes.topics.online.model import TopicModel
from streamhawkes.topics.settings import TopicSettings

WARM_UP = 50_000  # texts that the online model sees at least, if ten passes give so many
USER_PRIOR = 2.0  # queries: each user's β and μ are shrunk toward everyone's by this many
GREATEST_INFLUENCE = 0.95  # equation 10 needs n* < 1


def read_queries(
    events: Events, tokenizer: Tokenizer, topics: int, settings: TopicSettings
) -> tuple[Queries, pa.Array, Ints]:
    """Of events in time order: those that have terms, the distinct terms, and each query's online topic."""
    if events.text is None:
        raise InputError("LDAHawkes needs texts; give the events a `text` or `query` column")
    terms = tokenizer(events.text)
    if not len(terms.hashes):
        raise InputError("no text has a term: all are empty, or only stop words, links and emoji")
    user = np.zeros(len(events), np.uint64) if events.user is None else hash_strings(events.user)
    weight = np.ones(len(events), np.int64) if events.weight is None else events.weight
    labels = _online_topics(TopicModel(topics, 0, settings), events.time, terms, user, weight)

    rows = np.flatnonzero(labels >= 0)
    rows = rows[np.argsort(user[rows], kind="stable")]
    is_first = np.r_[True, user[rows][1:] != user[rows][:-1]] | (user[rows] == MISSING)
    _, firsts, words = np.unique(terms.hashes, return_index=True, return_inverse=True)
    held = csr_array((np.ones(len(words)), words, terms.offsets))[rows]
    users = np.cumsum(is_first) - 1, np.flatnonzero(np.r_[is_first, True])
    bag = held.indptr.astype(np.int64), held.indices.astype(np.int64)
    return (
        Queries(events.time[rows], weight[rows].astype(float), *users, *bag),
        terms.strings.take(firsts),
        labels[rows],
    )


def _online_topics(model: TopicModel, time: Floats, terms: Terms, user: Hashes, weight: Ints) -> Ints:
    """The topics of the last of two or more passes, each pass set well after the one before. Twins are one topic."""
    for done in range(np.clip(WARM_UP // len(time), 2, 10)):
        found = model.assign(time + done * 2 * np.ptp(time), terms, user, weight).topic
    survivors = model.resolve(found)
    return np.where(survivors < 0, found, survivors)


def incidence(queries: Queries) -> csr_array:
    """(N, V): a query's weight where it holds a word."""
    return csr_array((np.repeat(queries.weight, np.diff(queries.offsets)), queries.words, queries.offsets))


def fit(
    queries: Queries, labels: Ints, topics: int, sweeps: int, settings: TopicSettings, rng: np.random.Generator
) -> tuple[Posterior, delays.Shape]:
    """Variational EM from the online model's `labels`."""
    membership = _first_membership(labels, topics, rng)
    unprompted = np.full(len(labels), 0.5)
    users = len(queries.starts) - 1
    counts = np.ascontiguousarray(incidence(queries).T @ membership)
    posterior = Posterior(membership, unprompted, counts, *np.zeros((2, users)))
    shape = delays.first_shape(settings)
    horizons, exposure = _horizons(queries)
    unprompted[queries.starts[:-1]] = 1.0
    for _ in range(sweeps):
        _fit_users(queries, posterior, 1 - delays.survival(shape, exposure))
        counted = np.zeros(delays.BINS)
        sweep(queries, posterior, counts.sum(0), delays.density(shape), counted)
        if counted.sum() >= delays.FEWEST_DELAYS:
            shape = delays.fit_shape(settings, delays.uncensored(shape, counted, horizons))
    _fit_users(queries, posterior, 1 - delays.survival(shape, exposure))
    counts[:] = incidence(queries).T @ membership  # without the sweeps' rounding
    return posterior, shape


def _first_membership(labels: Ints, topics: int, rng: np.random.Generator) -> Floats:
    """The largest online topics each get a column. The queries of any others start spread at random.

    There are no more columns than online topics, since a spare one would fill with half of another.
    """
    _, labels, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    column = np.argsort(np.argsort(-sizes, kind="stable"))[labels]
    topics = min(topics, len(sizes))
    membership = np.zeros((len(labels), topics))
    placed = column < topics
    membership[placed, column[placed]] = 1.0
    membership[~placed] = rng.dirichlet(np.ones(topics), np.count_nonzero(~placed))
    return membership


def _horizons(queries: Queries) -> tuple[Floats, Floats]:
    """How far back the queries can look for a parent, counted by bin; and how long each one's offspring are seen."""
    time = queries.time
    index = np.arange(len(time))
    back = np.where(
        index - LOOKBACK >= queries.starts[queries.user], time.take(index - LOOKBACK, mode="clip"), time.min()
    )
    ahead = np.where(
        index + LOOKBACK < queries.starts[queries.user + 1], time.take(index + LOOKBACK, mode="clip"), time.max()
    )
    return np.histogram(np.minimum(time - back, delays.EDGES[-1]), delays.EDGES)[0].astype(float), ahead - time


def _fit_users(queries: Queries, posterior: Posterior, seen: Floats) -> None:
    """The M step for μ and β. `seen` is the share of each query's direct offspring that the log could hold."""

    def by_user(values: Floats) -> Floats:
        return np.bincount(queries.user, queries.weight * values).astype(float)

    unprompted = by_user(posterior.unprompted)
    prompted = by_user(1 - posterior.unprompted)
    exposure = by_user(seen)
    common = prompted.sum() / max(exposure.sum(), 1.0)
    posterior.influence[:] = np.minimum((prompted + USER_PRIOR * common) / (exposure + USER_PRIOR), GREATEST_INFLUENCE)
    span = max(np.ptp(queries.time), 1.0)
    posterior.rate[:] = (unprompted + USER_PRIOR) / (span * (1 + USER_PRIOR / unprompted.mean()))
