# mypy: disable-error-code="import-not-found, import-untyped"
"""What a team would run in place of the engine. Some are timed as whole processes, so imports wait until needed."""

from collections import Counter
from collections.abc import Iterable
from math import exp
from typing import Any

from replay.bench.worker import Facts, timed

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
