"""Waits, and how time and memory grow."""

import shutil
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from replay.bench.races import AS_JSON
from replay.bench.rows import Row, duration, multiple, ratio, size, verdict, within
from replay.bench.runner import COMPILING, ROOT, Bench

MOST_GROWTH = 12  # in time, for ten times the work


def latency(bench: Bench) -> Iterator[Row]:
    log, _ = bench.input("news", ".jsonl", 1000)
    runs = bench.race({"help": bench.command("--help"), "replay": bench.command("replay", log, *AS_JSON)})
    yield within("`--help`", runs["help"], "seconds", 0.3)
    yield within("`replay` of 1,000 events with items and text", runs["replay"], "seconds", 1)


def first_run(bench: Bench) -> Iterator[Row]:
    log, _ = bench.input("news", ".jsonl", 20_000)  # long enough to reach every kernel that a replay needs
    with TemporaryDirectory() as folder:
        _install_read_only(Path(folder))
        places = dict.fromkeys(("PYTHONPATH", "HOME", "XDG_CACHE_HOME"), folder)
        run = bench.once(bench.command("replay", log, *AS_JSON, **places, NUMBA_CACHE_DIR=""))
    if "failed" not in run and COMPILING not in run["stderr"]:
        run = {"failed": "it did not say that it was compiling"}
    yield within("the first `replay`, which compiles, from a read-only install", run, "seconds", 20)


def _install_read_only(folder: Path) -> None:
    """A copy of the package with a file in the place of each `__pycache__`, where even root cannot write."""
    copy = shutil.copytree(ROOT / "streamhawkes", folder / "streamhawkes", ignore=shutil.ignore_patterns("__pycache__"))
    for package in copy.rglob("__init__.py"):
        package.with_name("__pycache__").touch()


def keys(bench: Bench) -> Iterator[Row]:
    count = bench.sizes(100_000, 1_000_000)[-1]
    log, truth = bench.input("crowd", ".arrow", count)
    run = bench.once(bench.job("engine.hold", log), truth["events"])
    live = f"{run.get('keys', count):,} live keys"
    for work, key in (("top-100 snapshot", "snapshot"), ("pause for a checkpoint", "state")):
        yield within(f"{live}: {work}", run if "failed" in run else run[key], bench.clock, 0.2)
    yield within(f"{live}: peak memory", run, "bytes", 2e9)


def growth(bench: Bench) -> Iterator[Row]:
    base = bench.sizes(10_000, 100_000)[-1]
    # Each side is the name and arguments of an input, and the most topics.
    cases: dict[str, list[tuple[tuple[Any, ...], int]]] = {
        f"events, from {2 * base:,}, of the same keys": [(("crowd", base // 10, each), 32) for each in (20, 200)],
        f"keys and their events, from {base:,} keys": [(("crowd", base * times), 32) for times in (1, 10)],
        f"users and their queries, from {base:,} queries": [(("queries", base * times, 20), 20) for times in (1, 10)],
        f"topics, from 10, in {2 * base:,} queries": [(("queries", 2 * base, topics), topics) for topics in (10, 100)],
    }
    for what, sides in cases.items():
        jobs = [bench.job("engine.grow", bench.input(made[0], ".arrow", *made[1:])[0], most) for made, most in sides]
        before, after = bench.race(dict(zip(("before", "after"), jobs, strict=True))).values()
        times = ratio(after, before)
        yield {
            "ten times the": what,
            "time before": duration(before),
            "time after": duration(after),
            "ratio": multiple(times),
            "goal": f"{MOST_GROWTH}x at most",
            "met": verdict(None if times is None else times <= MOST_GROWTH),
            "peak memory before": size(before),
            "peak memory after": size(after),
        }
