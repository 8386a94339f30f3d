# mypy: disable-error-code="import-untyped"
"""The engine, called from Python on default settings."""

from collections import Counter
from collections.abc import Callable
from typing import Any

import polars as pl
import pyarrow as pa

from replay.bench.jobs.stream_peers import records
from replay.bench.worker import Facts, peak_bytes, timed
from streamhawkes import Engine
from streamhawkes.cli.startup import announce_compiling
from streamhawkes.topics.settings import DEFAULT_TOPICS

announce_compiling()  # so that a run which had to compile is repeated

_REHEARSAL = 5000  # events, from all over the log
_FORMS: dict[str, Callable[[pa.Table], Any]] = {
    "Arrow": lambda table: table,
    "pandas": pa.Table.to_pandas,
    "polars": pl.DataFrame,
    "a dict of lists": pa.Table.to_pydict,
    "a list of dicts": pa.Table.to_pylist,
}


def learn_one(path: str, topics: int = DEFAULT_TOPICS) -> Facts:
    events = records(path)
    for part in (events[:: len(events) // _REHEARSAL], events):
        engine = Engine(max_topics=topics)
        with timed() as facts:
            for event in part:
                engine.learn_one(event)
            learned = engine.health()["events"]  # which also learns those that still wait
    return facts | {"events": learned}


def learn_many(path: str, form: str) -> Facts:
    table = pa.ipc.open_stream(path).read_all()
    for part in (_sample(table), table):
        engine, events = Engine(), _FORMS[form](part)
        with timed() as facts:
            engine.learn_many(events)
            learned = engine.health()["events"]  # which waits for the engine's threads
    return facts | {"events": learned}


def learn_with(path: str, feature: str) -> Facts:
    """Learn a log on default settings, but for one `feature`."""
    table = pa.ipc.open_stream(path).read_all()
    settings: dict[str, dict[str, Any]] = {
        "default": {},
        "no stories": {"alert_settings": {"kinds": []}},
        "watches": {"alert_settings": {"watchlist": _watches(table)}},
        "holidays": {"holidays": "US"},
    }
    for part in (_sample(table), table):
        engine = Engine(**settings[feature])
        with timed() as facts:
            engine.learn_many(part)
            learned = engine.health()["events"]
    return facts | {"events": learned}


def ask(path: str) -> Facts:
    """The time of each question about stories, and of forecasts by paths."""
    engine = _learned(path)
    stories, terms = engine.stories()["id"], engine.snapshot(top=100).terms["key"][:100]
    assert len(stories) >= 10 and len(terms) == 100
    questions: dict[str, Callable[[], object]] = {
        "stories": engine.stories,
        "story paths": lambda: engine.forecast(stories[:10], "6h", kind="stories"),
        "key paths": lambda: engine.forecast(terms, "6h", kind="terms", model="hawkes"),
    }
    return {name: _least([_time(question) for _ in range(3)]) for name, question in questions.items()}


def grow(path: str, topics: int) -> Facts:
    """Learn a log and take one snapshot."""
    rehearsal = Engine(max_topics=topics)
    rehearsal.learn_many(pa.concat_batches([batch[::50] for batch in pa.ipc.open_stream(pa.OSFile(path))]))
    rehearsal.snapshot(top=100)
    del rehearsal
    with timed() as facts:
        _learned(path, topics).snapshot(top=100)
    return facts | {"bytes": peak_bytes()}


def hold(path: str) -> Facts:
    """What a service does all day: a few new events, and then a snapshot or a copy of the state."""
    engine = _learned(path)
    events, snapshots, states = engine.health()["events"], [], []
    last = pa.ipc.open_stream(pa.OSFile(path)).read_next_batch()[:1000].to_pydict()
    for _ in range(3):
        engine.learn_many(last | {"time": [(engine.latest or 0) + 1] * len(last["time"])})
        snapshots.append(
            _time(lambda: engine.snapshot((engine.latest or 0) + 60, 100))
        )  # late enough for rising scores
        states.append(_time(engine.state))
    facts = {"events": events, "snapshot": _least(snapshots), "state": _least(states), "bytes": peak_bytes()}
    return facts | {"keys": len(engine.snapshot().items)}


def _learned(path: str, topics: int = DEFAULT_TOPICS) -> Engine:
    """An engine that was fed the log a batch at a time, so that the log takes up no memory."""
    engine = Engine(max_topics=topics)
    for batch in pa.ipc.open_stream(pa.OSFile(path)):
        engine.learn_many(batch)
    return engine


def _watches(table: pa.Table) -> list[str]:
    """A thousand, each for items or words of the log. Most of its events meet none."""
    if "item" in table.column_names:
        items = table["item"].unique().to_pylist()
        return list(items[:: len(items) // 1000][:1000])
    counts = Counter(" ".join(table["text"][:50_000].to_pylist()).split())
    words = iter([word for word, _ in counts.most_common()][-4000:])
    return [f'{a} OR "{b} {c}" NOT {d}' for a, b, c, d in zip(words, words, words, words, strict=False)]


def _sample(table: pa.Table) -> pa.Table:
    return table[:: len(table) // _REHEARSAL]


def _time(work: Callable[[], object]) -> Facts:
    with timed() as facts:
        work()
    return facts


def _least(runs: list[Facts]) -> Facts:
    return {clock: min(run[clock] for run in runs) for clock in runs[0]}
