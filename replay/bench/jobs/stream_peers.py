# mypy: disable-error-code="import-not-found, import-untyped"
"""What a team would run in place of the engine. Some are timed as whole processes, so imports wait until needed."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from math import exp, hypot, log, sqrt
from typing import Any

from replay.bench.worker import Facts, timed

_TF_IDF_NEAR = 0.2  # the cosine from which a text joins a cluster
_TF_IDF_COMMON = 50  # a word in more clusters is not looked up, which makes the peer several times as fast
_RIVER_TEXTS = 300  # all that river's LDA is given, as it is slow. Its time is scaled up to the whole log


def count_file(path: str) -> Facts:
    from orjson import loads

    with open(path, "rb") as file:  # noqa: PTH123 (importing pathlib would be charged to the peer)
        return {"keys": len(_count(map(loads, file)))}


def count_each(path: str) -> Facts:
    events = records(path)
    with timed() as facts:
        _count(events)
    return facts | {"events": len(events)}


def wabbit_lda(path: str, events: int, topics: int) -> Facts:
    """One pass of online LDA over a file in Vowpal Wabbit's own format."""
    from vowpalwabbit import Workspace

    options = f"--lda {topics} --lda_D {events} --lda_alpha 0.1 --minibatch 256 --bit_precision 16 --quiet"
    with Workspace(arg_list=["--data", path, *options.split()]) as workspace:
        return {"events": round(workspace.get_weighted_examples())}


def river_lda(path: str, topics: int) -> Facts:
    """It is handed counted words, and only the first texts, on which its vocabulary is smallest and it is fastest."""
    from river.preprocessing import LDA

    events = records(path)
    bags = [Counter(event["text"].split()) for event in events[:_RIVER_TEXTS]]
    model = LDA(topics, number_of_documents=len(events), seed=0)
    with timed() as facts:
        for bag in bags:
            model.learn_one(bag)
    scaled = {clock: seconds * len(events) / len(bags) for clock, seconds in facts.items()}
    return scaled | {"events": len(events), "note": f"scaled up from the first {len(bags)} texts"}


def tf_idf(path: str) -> Facts:
    """Each text joins the cluster nearest by TF-IDF cosine, through an inverted index, or starts a new one."""
    import re

    texts = [event["text"] for event in records(path)]
    words_of = re.compile(r"\w+").findall
    frequency: Counter[str] = Counter()
    index: defaultdict[str, dict[int, float]] = defaultdict(dict)
    squares: list[float] = []
    with timed() as facts:
        for seen, text in enumerate(texts, 1):
            frequency.update(words := set(words_of(text.lower())))
            weights = {word: log(1 + seen / frequency[word]) for word in words}
            length = hypot(*weights.values())
            products: defaultdict[int, float] = defaultdict(float)
            for word, weight in weights.items():
                if len(index[word]) <= _TF_IDF_COMMON:
                    for cluster, value in index[word].items():
                        products[cluster] += weight * value
            cosine, nearest = max(((dot / length / sqrt(squares[c]), c) for c, dot in products.items()), default=(0, 0))
            if cosine < _TF_IDF_NEAR:
                nearest = len(squares)
                squares.append(0)
            for word, weight in weights.items():
                before = index[word].get(nearest, 0)
                index[word][nearest] = after = before + weight / length
                squares[nearest] += after**2 - before**2
    return facts | {"events": len(texts), "note": f"{len(squares):,} clusters"}


def lightgbm_predict(keys: int) -> Facts:
    """`predict` alone, of default models for three quantiles at three distances, on 27 ready-made features."""
    import lightgbm
    import numpy as np

    rng = np.random.default_rng(0)
    features = rng.normal(size=(20_000, 27))
    targets = features @ rng.normal(size=(27, 3)) + rng.normal(size=(20_000, 3))
    models = [
        lightgbm.train({"objective": "quantile", "alpha": level, "verbose": -1}, lightgbm.Dataset(features, target))
        for target in targets.T.copy()
        for level in (0.05, 0.5, 0.95)
    ]
    runs = []
    for _ in range(10):
        with timed() as facts:
            for model in models:
                model.predict(features[:keys])
        runs.append(facts)
    return min(runs, key=lambda run: run["wall"]) | {"events": keys}


def records(path: str) -> list[dict[str, Any]]:
    from orjson import loads

    with open(path, "rb") as file:  # noqa: PTH123
        return list(map(loads, file))


def _count(events: Iterable[dict[str, Any]]) -> dict[str, list[float]]:
    """Each item's count, which decays by e in an hour, and the time of its last event."""
    counters: dict[str, list[float]] = {}
    for event in events:
        now, counter = event["time"], counters.get(event["item"])
        if counter is None:
            counters[event["item"]] = [1.0, now]
        else:
            counter[0] = counter[0] * exp((counter[1] - now) / 3600) + 1
            counter[1] = now
    return counters
