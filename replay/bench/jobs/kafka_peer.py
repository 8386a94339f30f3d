"""confluent-kafka, which wraps the C client librdkafka. It fills a topic, and is the peer that reads it."""

import re
from collections.abc import Iterator
from math import exp
from pathlib import Path
from typing import Any

from confluent_kafka import OFFSET_BEGINNING, Consumer, Producer, TopicPartition
from orjson import loads

from replay.bench.jobs.stream_peers import _count
from replay.bench.worker import Facts, timed

_PARTITIONS = 3


def produce(servers: str, topic: str, path: str) -> Facts:
    """Send each line, to the partitions in turn, in batches of 16 KiB as Java's producer makes by default."""
    producer = Producer({"bootstrap.servers": servers, "batch.size": 16384, "enable.idempotence": True})
    for number, line in enumerate(Path(path).read_bytes().splitlines()):
        producer.produce(topic, line, partition=number % _PARTITIONS)
        if number % 50_000 == 0:
            producer.flush()
    producer.flush()
    return {}


def count(servers: str, topic: str, events: int) -> Facts:
    """A decayed count of each item or word. As for `serve`, the first tenth is not timed, and the rest is scaled up."""
    # By default librdkafka rests for a second whenever its queue is full, which would starve this loop.
    settings = {"group.id": "peer", "enable.auto.commit": False, "fetch.queue.backoff.ms": 10}
    consumer = Consumer({"bootstrap.servers": servers, **settings})
    consumer.assign([TopicPartition(topic, number, OFFSET_BEGINNING) for number in range(_PARTITIONS)])

    def records(wanted: int) -> Iterator[dict[str, Any]]:
        while wanted:
            messages = consumer.consume(min(wanted, 1000), 1)
            wanted -= len(messages)
            yield from [loads(message.value() or b"") for message in messages]

    rest = events - events // 10
    counter = _count_words if topic == "texts" else _count
    counter(records(events - rest))
    with timed() as facts:
        counter(records(rest))
    consumer.close()
    return {clock: seconds * events / rest for clock, seconds in facts.items()} | {"events": events}


def _count_words(events: Iterator[dict[str, Any]]) -> None:
    counters: dict[str, list[float]] = {}
    find_words = re.compile(r"#?\w+").findall
    for event in events:
        now = event["time"]
        for word in set(find_words(event["text"].lower())):
            if (counter := counters.get(word)) is None:
                counters[word] = [1.0, now]
            else:
                counter[0] = counter[0] * exp((counter[1] - now) / 3600) + 1
                counter[1] = now
