"""What stories, watches, the calendar and paths cost."""

from collections.abc import Iterator
from pathlib import Path

from replay.bench.rows import Row, versus, within
from replay.bench.runner import Bench


def stories(bench: Bench) -> Iterator[Row]:
    for name, (log, events) in _logs(bench).items():
        yield _beside(bench, f"`learn_many` of {name}, with stories", log, events, "default", "no stories", 0.5)


def watches(bench: Bench) -> Iterator[Row]:
    for name, (log, events) in _logs(bench).items():
        yield _beside(bench, f"`learn_many` of {name}, with 1,000 watches", log, events, "watches", "default", 0.8)


def calendar(bench: Bench) -> Iterator[Row]:
    log, events = _logs(bench)["a sparse year"]
    yield _beside(bench, "`learn_many` of a sparse year, with holidays", log, events, "holidays", "default", 0.8)


def paths(bench: Bench) -> Iterator[Row]:
    run = bench.once(bench.job("engine.ask", _logs(bench)["texts"][0]))
    for question, what, seconds in (
        ("stories", "the top 100 stories", 0.2),
        ("story paths", "six hours of 10 stories, by paths", 0.2),
        ("key paths", "six hours of the top 100 terms, by paths", 1),
    ):
        yield within(what, run if "failed" in run else run[question], bench.clock, seconds)


def _logs(bench: Bench) -> dict[str, tuple[Path, int]]:
    size = bench.sizes(50_000, 300_000)[-1]
    return {
        "texts": (bench.input("breaking", ".arrow", size, size // 150)[0], size),
        "items": (bench.input("shares", ".arrow", 10 * size)[0], 10 * size),
        "a sparse year": (bench.input("sparse", ".arrow", size)[0], size),
    }


def _beside(bench: Bench, work: str, log: Path, events: int, ours: str, other: str, goal: float) -> Row:
    jobs = {"ours": bench.job("engine.learn_with", log, ours), other: bench.job("engine.learn_with", log, other)}
    return versus(work, events, bench.race(jobs, events), goal)
