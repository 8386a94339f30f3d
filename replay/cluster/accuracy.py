"""A cluster's results beside one process's, on logs of your own.

    python -m replay.cluster.accuracy --items LOG:HORIZON ... --texts LOG ...

For items: whether all counts are equal, and the Poisson deviance of every item's forecast at up to 300 origins in the
last 70% of the log. For texts, which need a `label` field: the NMI of topics and labels in the second half.
"""

import argparse
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.special import xlogy

from replay.cluster.nodes import two_nodes
from streamhawkes.cluster.connection import connect
from streamhawkes.engine.base import BaseEngine
from streamhawkes.engine.engine import Engine
from streamhawkes.events import Events, Fields, parse_duration
from streamhawkes_connectors.files import Log

ORIGINS = 300
SMALLEST = 1e-5  # what a forecast of zero counts as


def read(path: str, fields: Fields) -> Events:
    with Log([path], fields) as log:
        return Events.concat(list(log.batches()))


def deviance(engine: BaseEngine, events: Events) -> float:
    horizon, rng = engine.horizon_seconds, np.random.default_rng(0)
    origins = rng.permutation(np.arange(np.quantile(events.time, 0.3), events.time[-1] - 2 * horizon, horizon))
    total, learned = 0.0, 0
    for origin in np.sort(origins[:ORIGINS] + rng.uniform(0, horizon, len(origins[:ORIGINS]))).tolist():
        now, later = events.time.searchsorted([origin, origin + horizon]).tolist()
        engine.learn_many(events[learned:now])
        table, learned = engine.snapshot(origin).items, now
        places = pc.index_in(events[now:later].item, table["key"].combine_chunks()).drop_null()
        actual, mean = np.bincount(places, minlength=len(table)), np.maximum(table["forecast"], SMALLEST)
        total += 2 * (xlogy(actual, actual / mean) - actual + mean).sum()
    engine.learn_many(events[learned:])
    return total


def agreement(engine: BaseEngine, events: Events, labels: pa.Array) -> float:
    from sklearn.metrics import normalized_mutual_info_score

    topics, half = engine.learn_transform_many(events)["topic"].fill_null(-1).to_numpy(), len(events) // 2
    return float(normalized_mutual_info_score(labels[half:].to_pylist(), topics[half:]))


def same_counts(one: BaseEngine, other: BaseEngine) -> str:
    counts = [
        [table.select(["key", "count"]).sort_by("key") for table in (snapshot.items, snapshot.terms, snapshot.topics)]
        for snapshot in (one.snapshot(), other.snapshot())
    ]
    return "equal" if counts[0] == counts[1] else "DIFFERENT"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--items", nargs="*", default=[], metavar="LOG:HORIZON")
    parser.add_argument("--texts", nargs="*", default=[], metavar="LOG")
    parser.add_argument("--shards", type=int, default=4)
    given = parser.parse_args()
    with two_nodes() as nodes, connect(nodes.address):
        from streamhawkes.cluster.engine import ClusterEngine

        print(f"| log | counts | with {given.shards} shards |\n|---|---|---|")
        for case in given.items:
            path, horizon = case.rsplit(":", 1)
            events = read(path, Fields(text="none"))
            one, many = Engine(horizon), ClusterEngine(given.shards, horizon=parse_duration(horizon))
            change = deviance(many, events) / deviance(one, events) - 1
            print(f"| {Path(path).name}, {horizon} | {same_counts(one, many)} | deviance {change:+.1%} |", flush=True)
        for path in given.texts:
            events = read(path, Fields(item="none", title="label"))
            one, many = Engine(), ClusterEngine(given.shards)
            scores = [agreement(engine, events, events.title) for engine in (many, one)]
            print(f"| {Path(path).name} | {same_counts(one, many)} | NMI {scores[0]:.3f}; alone, {scores[1]:.3f} |")


if __name__ == "__main__":
    main()
