"""A simulated search log whose topics, branching factors and kernel are known."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike

from streamhawkes._numba.compiling import Floats, Ints

DAY = 86_400.0
VOCABULARY = 1000  # words of each topic, and as many that all topics share
SHARED = 0.25  # of a query's words


def power_law(cutoff: float, exponent: float) -> Callable[[np.random.Generator, int], Floats]:
    return lambda rng, count: cutoff * rng.pareto(exponent, count)


def exponential(decay: float) -> Callable[[np.random.Generator, int], Floats]:
    return lambda rng, count: rng.exponential(1 / decay, count)


def draw_queries(
    rng: np.random.Generator,
    users: int,
    branching: ArrayLike,
    *,
    sessions: float = 20,
    delays: Callable[[np.random.Generator, int], Floats] | None = None,
    span: float = DAY,
) -> pa.Table:
    """`time`, `user`, `text` and the true `topic` of each query in `span` seconds, in time order.

    Each user starts about `sessions` cascades, on topics of their own taste. A query of topic k prompts `branching[k]`
    more, by the paper's power law unless `delays` says otherwise.
    """
    offspring = np.asarray(branching, float)
    delays = delays or power_law(58, 0.64)
    topics = len(offspring)
    starts = rng.poisson(sessions * rng.dirichlet(np.full(topics, 0.3), users))
    pair = np.repeat(np.arange(starts.size), starts.ravel())  # user × topics + topic
    times = [rng.uniform(0, span, len(pair))]
    pairs = [pair]
    while len(pairs[-1]):
        parent = np.repeat(np.arange(len(pairs[-1])), rng.poisson(offspring[pairs[-1] % topics]))
        time = times[-1][parent] + delays(rng, len(parent))
        times.append(time[time < span])
        pairs.append(pairs[-1][parent][time < span])
    user, topic = np.divmod(np.concatenate(pairs), topics)
    columns = {"time": np.concatenate(times), "user": user.astype(str), "text": draw_texts(rng, topic), "topic": topic}
    return pa.table(columns).sort_by("time")


def draw_texts(rng: np.random.Generator, topic: Ints, longest: int = 4) -> list[str]:
    """Two to `longest` words for each entry, by Zipf's law: `t3w0` is topic 3's commonest, and `w0` everyone's."""
    zipf = 1 / np.arange(1, VOCABULARY + 1)
    ranks = rng.choice(VOCABULARY, (len(topic), longest), p=zipf / zipf.sum()).astype(str)
    prefixes = np.where(rng.random(ranks.shape) < SHARED, "", "t" + topic.astype(str)[:, None])
    words = (prefixes + "w" + ranks).tolist()
    lengths = rng.integers(2, longest + 1, len(topic))
    return [" ".join(row[:length]) for row, length in zip(words, lengths, strict=True)]
