"""The whole job without streamhawkes: TF-IDF clustering, a burst test, and LightGBM's quantiles of what comes next.

It is spared much that `replay` does: it follows no single words, gives no titles, and trains once, at the log's end.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from math import hypot, log, sqrt
from typing import Any

import lightgbm
import numpy as np
from numpy.typing import NDArray

from replay.bench.jobs.stream_peers import records
from replay.bench.worker import Facts

Table = NDArray[Any]

_NEAR = 0.2  # the cosine from which a text joins a cluster
_COMMON = 50  # a word in more clusters is not looked up, which makes clustering several times as fast
_BURST = 20  # the G statistic from which a cluster's count is news
_LAGS = 1, 2, 4, 16, 64  # horizons over which past counts are summed, as the features
_LEVELS = 0.05, 0.5, 0.95


def whole_job(path: str, horizon: float) -> Facts:
    events = records(path)
    cluster = np.fromiter(_clusters(event["text"] for event in events), np.int64)
    time = np.array([event["time"] for event in events])
    step = ((time - time[0]) // horizon).astype(np.int64)
    counts = np.zeros((cluster.max() + 1, step.max() + 1))
    np.add.at(counts, (cluster, step), 1)
    bursts = _bursts(counts).any(1).sum()
    return {"events": len(events), "note": f"{len(_forecasts(counts)):,} clusters forecast, {bursts:,} with a burst"}


def _clusters(texts: Iterable[str]) -> Iterator[int]:
    """Each text joins the cluster nearest by TF-IDF cosine, through an inverted index, or starts a new one."""
    words_of = re.compile(r"\w+").findall
    frequency: Counter[str] = Counter()
    index: defaultdict[str, dict[int, float]] = defaultdict(dict)
    squares: list[float] = []
    for seen, text in enumerate(texts, 1):
        frequency.update(words := set(words_of(text.lower())))
        weights = {word: log(1 + seen / frequency[word]) for word in words}
        length = hypot(*weights.values())
        products: defaultdict[int, float] = defaultdict(float)
        for word, weight in weights.items():
            if len(index[word]) <= _COMMON:
                for cluster, value in index[word].items():
                    products[cluster] += weight * value
        cosine, nearest = max(((dot / length / sqrt(squares[c]), c) for c, dot in products.items()), default=(0, 0))
        if cosine < _NEAR:
            nearest = len(squares)
            squares.append(0)
        for word, weight in weights.items():
            before = index[word].get(nearest, 0)
            index[word][nearest] = after = before + weight / length
            squares[nearest] += after**2 - before**2
        yield nearest


def _bursts(counts: Table) -> Table:
    """(clusters, horizons - 1): a G-test of each count against the cluster's earlier share of the stream."""
    earlier = counts.cumsum(1)[:, :-1]
    seen = counts[:, 1:] + 1e-9
    expected = (earlier + 1) / earlier.sum(0) * seen.sum(0)
    return np.asarray((seen > expected) & (2 * (seen * np.log(seen / expected) - seen + expected) > _BURST))


def _forecasts(counts: Table) -> Table:
    """(clusters, levels): quantiles of the next horizon's counts, learned from the clusters that were active."""
    running = np.pad(counts, ((0, 0), (max(_LAGS), 0))).cumsum(1)
    sums = [(running - np.roll(running, lag, 1))[:, max(_LAGS) :] for lag in _LAGS]
    features = np.log1p(np.stack(sums, 2))
    active = sums[2][:, :-1] > 0
    examples = lightgbm.Dataset(features[:, :-1][active], counts[:, 1:][active])
    models = [lightgbm.train({"objective": "quantile", "alpha": level, "verbose": -1}, examples) for level in _LEVELS]
    return np.transpose([model.predict(features[:, -1]) for model in models])
