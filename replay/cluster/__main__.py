"""What a million events cost on a cluster: `python -m replay.cluster`, in about five minutes. It prints two tables.

CPU seconds are those of every process of two nodes on this machine, by role. The first tenth of the events, with the
start of the processes and the loading of kernels, is left out. The Kafka rows need Java and Maven.
"""

import argparse
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np

from replay.bench.jobs import inputs
from replay.cluster.nodes import descendants, two_nodes
from streamhawkes.cluster.connection import connect
from streamhawkes.cluster.engine import ClusterEngine
from streamhawkes.cluster.readers import Readers
from streamhawkes.cluster.serialisation import pack
from streamhawkes.cluster.splitting import split
from streamhawkes.engine.base import BaseEngine
from streamhawkes.engine.engine import Engine
from streamhawkes.engine.intake.admission import Admitted
from streamhawkes.engine.learning import BATCH
from streamhawkes.events import Events, Fields
from streamhawkes.topics.settings import TopicSettings
from streamhawkes_connectors.files import Log
from streamhawkes_connectors.kafka import Address, KafkaSink, KafkaSource
from streamhawkes_connectors.reading import Reader
from tests.live import broker as brokers

FILES = PARTITIONS = 8  # of the first tenth, and as many of the rest
ROLES = ("driver", "readers and splits", "shards", "topics", "Ray")
_TITLES = {"ray::Shard": "shards", "ray::TopicWorker": "topics", "ray::RuntimeEnv": "Ray", "ray::": ROLES[1]}
Feed = Callable[[BaseEngine], object]


class Load(NamedTuple):
    name: str
    events: int  # after the first tenth
    open: Callable[[ExitStack, Readers | None], tuple[Feed, Feed]]  # gives ways to learn the first tenth and the rest


@contextmanager
def metered() -> Iterator[dict[str, float]]:
    """CPU seconds by role. A worker may end meanwhile, so the processes are looked at all along."""
    before, latest = {each.pid: each.cpu for each in descendants()}, {}
    seconds, done, began = dict.fromkeys(ROLES, 0.0), threading.Event(), time.process_time()

    def watch() -> None:
        while True:
            is_last = done.wait(0.25)
            latest.update({each.pid: each for each in descendants() if each.title})
            if is_last:
                break
        seconds["driver"] -= time.thread_time()

    (watcher := threading.Thread(target=watch)).start()
    try:
        yield seconds
    finally:
        done.set()
        watcher.join()
    seconds["driver"] += time.process_time() - began
    for pid, _, title, cpu in latest.values():
        if "kafka.Kafka" not in title:
            role = next((role for start, role in _TITLES.items() if title.startswith(start)), "Ray")
            seconds[role] += cpu - before.get(pid, 0)


def cost(load: Load, shards: int | None) -> str:
    """A row of the table. Without `shards`, one process does it all."""
    with ExitStack() as stack:
        engine = ClusterEngine(shards) if shards else Engine()
        first, rest = load.open(stack, Readers(shards) if shards else None)
        first(engine)
        before = engine.snapshot(top=20).events
        with metered() as seconds:
            rest(engine)
            assert engine.snapshot(top=20).events - before == load.events
    roles = ROLES if shards else ROLES[:1]
    each = [seconds[role] / load.events * 1e6 for role in roles]
    cells = [f"{value:.2f}" for value in each] if shards else [""] * len(ROLES)
    return f"| {load.name} | {shards or 'one process'} | {sum(each):.2f} | {' | '.join(cells)} |"


def traffic(name: str, path: Path) -> str:
    """The packed size of one batch, on each of its three hops."""
    with Log([str(path)]) as log:
        events = Events.concat([Events.concat(list(log.batches()))[:BATCH]])
        written = path.stat().st_size / log.count
    batch = pack(Admitted(events, 0, None))
    *shards, topics = map(len, split(4, TopicSettings(), [batch]))
    hops = [size / len(events) for size in (len(pack(events)), len(batch), sum(shards), topics)]
    return f"| {name} | {written:.0f} | {' | '.join(f'{size:.0f}' for size in (*hops, sum(hops)))} |"


def cut(path: Path) -> list[Path]:
    """A log as files that follow each other in time, the first `FILES` with a tenth of it."""
    lines = path.read_bytes().splitlines(keepends=True)
    edges = np.r_[
        np.linspace(0, len(lines) // 10, FILES, False), np.linspace(len(lines) // 10, len(lines), FILES + 1)
    ].astype(int)
    parts = [path.with_suffix(f".{number}.jsonl") for number in range(2 * FILES)]
    for part, start, stop in zip(parts, edges, edges[1:], strict=False):
        part.write_bytes(b"".join(lines[start:stop]))
    return parts


def from_files(parts: list[Path], _: ExitStack, readers: Readers | None) -> tuple[Feed, Feed]:
    def feed(paths: list[Path], engine: BaseEngine) -> None:
        with Log([*map(str, paths)], elsewhere=readers) as log:
            for events in log.early_batches():
                engine.learn_many(events)

    return partial(feed, parts[:FILES]), partial(feed, parts[FILES:])


def from_kafka(url: str, total: int, stack: ExitStack, readers: Readers | None) -> tuple[Feed, Feed]:
    source = stack.enter_context(closing(KafkaSource(Address.parse(url), Reader(Fields()), elsewhere=readers)))
    read, held = 0, Events(np.empty(0))

    def feed(until: int, engine: BaseEngine) -> None:
        nonlocal read, held
        while read < until:
            events = held if len(held) else source.read()
            events, held = events[: until - read], events[until - read :]
            engine.learn_many(events)
            read += len(events)

    return partial(feed, total // 10), partial(feed, total)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--events", type=int, default=10_000_000, help="of items; texts and Kafka get a fifth")
    count = parser.parse_args().events
    with ExitStack() as stack:
        folder, few = Path(stack.enter_context(TemporaryDirectory())), count // 5
        inputs.shares(str(folder / "items.jsonl"), count)
        inputs.queries(str(folder / "texts.jsonl"), few, 20)
        items, texts = cut(folder / "items.jsonl"), cut(folder / "texts.jsonl")
        loads = [Load("items, files", count - count // 10, partial(from_files, items))]
        loads += [Load("texts, files", few - few // 10, partial(from_files, texts))]
        if brokers.AVAILABLE:
            url = stack.enter_context(brokers.running()).create("items", PARTITIONS)
            with closing(KafkaSink(Address.parse(url))) as sink, (folder / "items.jsonl").open("rb") as lines:
                for start in range(0, few, 10_000):
                    sink.write([next(lines) for _ in range(min(10_000, few - start))])
            loads += [Load("items, Kafka", few - few // 10, partial(from_kafka, url, few))]
        stack.enter_context(connect(stack.enter_context(two_nodes()).address))
        print(f"| events | shards | CPU s a million | {' | '.join(ROLES)} |\n{'|---' * 8}|")
        for load in loads:
            cost(load, None)  # so that no row pays for compiling
            for shards in (None, 1, 2, 4):
                print(cost(load, shards), flush=True)
        print("\n| bytes an event | as JSON | reader → driver | driver → split | → shards | → topics | moved in all |")
        print("|---" * 7 + "|", traffic("items", items[-1]), traffic("texts", texts[-1]), sep="\n")


if __name__ == "__main__":
    main()
