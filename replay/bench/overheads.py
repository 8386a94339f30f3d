"""How far each way in is from merely reading its bytes."""

from collections.abc import Iterator
from pathlib import Path

from replay.bench.races import AS_JSON
from replay.bench.rows import Row, duration, multiple, ratio
from replay.bench.runner import Bench
from replay.bench.worker import Facts

_FORMATS = {"JSON Lines": ".jsonl", "gzipped JSON Lines": ".jsonl.gz", "CSV": ".csv", "Parquet": ".parquet"}


def formats(bench: Bench) -> Iterator[Row]:
    events = bench.sizes(200_000, 2_000_000)[-1]
    for name, suffix in _FORMATS.items():
        yield _beside_reading(bench, f"`replay` of {name}", bench.input("shares", suffix, events)[0], events)
    yield _beside_reading(
        bench, "`replay` of shuffled JSON Lines", bench.input("shuffled", ".jsonl", events)[0], events
    )


def languages(bench: Bench) -> Iterator[Row]:
    events = bench.sizes(20_000, 200_000)[-1]
    for name, style in (("tweet-length text", "tweets"), ("Japanese text", "japanese")):
        yield _beside_reading(bench, f"`replay` of {name}", bench.input(style, ".jsonl", events)[0], events)


def commands(bench: Bench) -> Iterator[Row]:
    events = bench.sizes(20_000, 200_000)[-1]
    log, _ = bench.input("shares", ".jsonl", events)
    every = "--every", "1h", "--out", bench.folder / "snapshots.parquet"
    contenders = {
        "`replay`": bench.command("replay", log, *AS_JSON),
        "`replay --every 1h` over a week": bench.command("replay", log, *every, *AS_JSON),
        "`backtest`": bench.command("backtest", log, *AS_JSON),
    }
    runs = bench.race(contenders | {"read": bench.job("reading.read", log)})
    for work in contenders:
        yield _row(work, events, runs[work], runs["read"])


def _beside_reading(bench: Bench, work: str, log: Path, events: int) -> Row:
    runs = bench.race({"ours": bench.command("replay", log, *AS_JSON), "read": bench.job("reading.read", log)}, events)
    return _row(work, events, runs["ours"], runs["read"])


def _row(work: str, events: int, ours: Facts, floor: Facts) -> Row:
    return {
        "work": work,
        "events": f"{events:,}",
        "streamhawkes": duration(ours),
        "merely reading": duration(floor),
        "times as long": multiple(ratio(ours, floor)),
    }
