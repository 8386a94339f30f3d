"""What the tests of live sources share."""

import json
import time
from contextlib import closing

from kafka import KafkaProducer

from streamhawkes.events import Events

T0 = 1_700_000_000


def wait_for(condition, seconds=120):
    """The first true value of `condition`. The limit only keeps a failing test from hanging."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.02)
    return value


def drain(source, count=0):
    """All that a source gives until it has given `count` records and has nothing left."""
    batches = []

    def is_drained():
        batches.append(source.read())
        given = sum(len(each) + each.skipped + each.rejected for each in batches)
        return source.backlog == 0 and given >= count

    wait_for(is_drained)
    return Events.concat(batches)


def items(events):
    return [] if events.item is None else events.item.to_pylist()


def message(item, second=0, **more):
    return json.dumps({"time": T0 + second, "item": item, **more}).encode()


def producer(broker, **settings):
    return closing(KafkaProducer(bootstrap_servers=broker.address, batch_size=1 << 16, linger_ms=20, **settings))


def produce(broker, topic, by_partition, **settings):
    with producer(broker, **settings) as client:
        sent = [
            client.send(topic, value, b"k", partition=number)
            for number in by_partition
            for value in by_partition[number]
        ]
        client.flush()
        assert all(receipt.succeeded() for receipt in sent)
