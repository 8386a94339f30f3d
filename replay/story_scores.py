"""How well stories are found: a labelled log's, buried in chatter, and planted bursts in simulated noise."""

from collections import Counter
from functools import cache, partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from replay.trials import Scores, Trial
from streamhawkes import Engine
from streamhawkes._numba.compiling import Ints
from streamhawkes.alerts.settings import AlertSettings
from streamhawkes.engine.key_batch import KeyBatch
from streamhawkes.engine.news import News
from streamhawkes.engine.settings import Settings
from streamhawkes.stories.bursts import DAY, HOUR

CHATTER = -1  # the label of an event that belongs to no story
LARGEST, LISTED = 20, 40  # so many of the largest labelled stories should be among so many of the best found
AGAIN = 6 * HOUR  # after a story's end, from which a second alert about it is no repeat
START = 1_736_640_000


class Stream(NamedTuple):
    batches: list[KeyBatch]  # with their topics, which no trial here changes
    label: Ints


def stream_of(columns: dict[str, object], label: Ints) -> Stream:
    order = np.argsort(np.asarray(columns["time"]), kind="stable")
    engine, stream = Engine(alert_settings={"kinds": ()}), Stream([], label[order])
    engine.on_batch = stream.batches.append
    engine.learn_many(pa.table(columns).take(order))
    engine.health()  # which waits for the last batch
    return stream


def figures(stream: Stream) -> dict[str, float]:
    news = News(Settings.checked(vars(Engine()) | {"horizon": "1h", "alert_settings": AlertSettings(figures=False)}))
    news.keep_labels()
    for batch in stream.batches:
        news.learn(batch)
    found = np.array(news.labels(np.arange(len(stream.label))).fill_null("").to_pylist())
    cells = Counter(zip(found[found != ""].tolist(), stream.label[found != ""].tolist(), strict=True))
    label_of = {story: label for (story, label), _ in reversed(cells.most_common())}
    sizes = np.bincount(stream.label[stream.label != CHATTER])
    largest = set(np.argsort(-sizes)[:LARGEST].tolist())
    stories = sorted(news.whole.stories(), key=lambda story: -story.score)

    first_told: dict[int, int] = {}
    over: dict[int, float] = {CHATTER: np.inf}
    wanted = []
    for story in sorted((each for each in stories if each.alerted), key=lambda each: each.alerted or 0):
        label = label_of.get(story.id, CHATTER)
        wanted.append((story.alerted or 0) > over.get(label, -np.inf) + AGAIN)
        over[label] = max(over.get(label, 0), story.stopped or np.inf)
        first_told.setdefault(label, story.first_told)
    whole = [max((n for (_, own), n in cells.items() if own == label), default=0) / sizes[label] for label in largest]
    return {
        "listed": len(largest & {label_of.get(story.id) for story in stories[:LISTED]}) / len(largest),
        "told": len(first_told.keys() - {CHATTER}) / len(sizes),
        "told early": float(np.mean([max(1 - first_told.get(label, np.inf) / sizes[label], 0) for label in largest])),
        "alerts wanted": float(np.mean(wanted or [False])),
        "pure": sum(cells[each] for each in label_of.items() if each[1] != CHATTER) / max(cells.total(), 1),
        "whole": float(np.mean(whole)),
    }


def scores_of(stream: Stream) -> Scores:
    """One run gives all the figures. It is made again when the first is asked for."""
    latest = cache(partial(figures, stream))
    first, *others = latest()

    def run() -> float:
        latest.cache_clear()
        return latest()[first]

    return {first: run} | {name: partial(lambda name: latest()[name], name) for name in others}


def log_scores(log: pa.Table, chatter: list[str]) -> Scores:
    """`log` has `time` in epoch seconds, `text` and `label`. The chatter begins two days before it."""
    time = log["time"].to_numpy().astype(float)
    label = np.unique(log["label"].to_numpy(), return_inverse=True)[1]
    time = np.r_[time, np.random.default_rng(0).uniform(time.min() - 2 * DAY, time.max(), len(chatter))]
    columns: dict[str, object] = {"time": time, "text": log["text"].to_pylist() + chatter}
    return scores_of(stream_of(columns, np.r_[label, np.full(len(chatter), CHATTER)]))


def simulated_scores(seed: int) -> Scores:
    """Ten days of 300 items, with a daily rhythm and uneven hours. Twenty rise for an hour, 3- to 30-fold."""
    rng = np.random.default_rng(seed)
    rates = np.outer(1 + 0.7 * np.sin(np.arange(240) * np.pi / 12), 200 / np.arange(1, 301))
    hour, item = np.divmod(
        np.arange(rates.size).repeat(rng.poisson(rates * rng.gamma(6, 1 / 6, rates.shape)).ravel()), 300
    )
    hours, items = 48 + 9 * np.arange(LARGEST), rng.choice(300, LARGEST, replace=False)
    label = np.arange(LARGEST).repeat((20 + rates[hours, items] * np.geomspace(3, 30, LARGEST)).astype(int))
    time = START + HOUR * (np.r_[hour, hours[label]] + rng.random(len(hour) + len(label)))
    columns: dict[str, object] = {"time": time, "item": np.r_[item, items[label]]}
    return scores_of(stream_of(columns, np.r_[np.full(len(hour), CHATTER), label]))


def _trial(name: str, **changes: float) -> Trial:
    """A constant is named by its module and its own name, as in `scan__FIT`."""
    return Trial(name, {"streamhawkes.stories." + each.replace("__", "."): value for each, value in changes.items()})


TRIALS = [
    _trial("allowance", bursts__ALLOWANCE=0),
    _trial("doubt", bursts__DOUBT=0.004),
    _trial("wildness", bursts__LEARNING=0),
    _trial("longest window", bursts__LONGEST=1e9),
    _trial("bar by the rate", scan__BAR_SLOPE=0, scan__LEAST_BAR=18),
    _trial("clock by events", scan__BY_TIME=1),
    _trial("copies", originality__COPY=1),
    _trial("variety", review__LEAST_VARIETY=1),
    _trial("joining by topic", finder__SAME_TOPIC=0),
    _trial("joining by name", open_story__NAME_LETTERS=1e9),
    _trial("lead-in", review__LEAD_IN=0),
    _trial("taking topics", review__OWN_TOPIC=2),
    _trial("key's rise", main_keys__KEY_RISE=1),
    _trial("patience", review__PATIENCE=0),
    _trial("quiet nights", review__QUIET=0),
    _trial("size in the score", story__SIZE_POWER=0),
]
