"""confluent-kafka, which wraps the C client librdkafka. It fills the topic `events`, and is the peer that reads it."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from confluent_kafka import OFFSET_BEGINNING, Consumer, Producer, TopicPartition
from orjson import loads

from replay.bench.jobs.stream_peers import _count
from replay.bench.worker import Facts, timed

_PARTITIONS = 3


def produce(servers: str, path: str) -> Facts:
    """Send each line, to the partitions in turn, in batches of 16 KiB as Java's producer makes by default."""
    producer = Producer({"bootstrap.servers": servers, "batch.size": 16384, "enable.idempotence": True})
    for number, line in enumerate(Path(path).read_bytes().splitlines()):
        producer.produce("events", line, partition=number % _PARTITIONS)
        if number % 50_000 == 0:
            producer.flush()
    producer.flush()
    return {}


def count(servers: str, events: int) -> Facts:
    """A decayed count of each item. As for `serve`, the first tenth is not timed, and the rest is scaled up."""
    # By default librdkafka rests for a second whenever its queue is full, which would starve this loop.
    settings = {"group.id": "peer", "enable.auto.commit": False, "fetch.queue.backoff.ms": 10}
    consumer = Consumer({"bootstrap.servers": servers, **settings})
    consumer.assign([TopicPartition("events", number, OFFSET_BEGINNING) for number in range(_PARTITIONS)])

    def records(wanted: int) -> Iterator[dict[str, Any]]:
        while wanted:
            messages = consumer.consume(min(wanted, 1000), 1)
            wanted -= len(messages)
            yield from [loads(message.value() or b"") for message in messages]

    rest = events - events // 10
    _count(records(events - rest))
    with timed() as facts:
        _count(records(rest))
    consumer.close()
    return {clock: seconds * events / rest for clock, seconds in facts.items()} | {"events": events}
