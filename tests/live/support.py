"""What the tests of live sources share."""

import json
import os
import shutil
from contextlib import closing

import pytest
from kafka import KafkaProducer

from streamhawkes.events import Events
from streamhawkes.snapshot import KINDS
from tests.live.process import wait_for

T0 = 1_700_000_000


def program(name):
    return shutil.which(name) or (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {name} on PATH")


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


def append(path, data):
    """Add bytes to a file, or one event for each of some items."""
    with path.open("ab") as file:
        file.write(data if isinstance(data, bytes) else b"".join(message(item) + b"\n" for item in data))


def stored_bytes(folder):
    """All that the folder's files hold."""
    return b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())


def counts(snapshot):
    return {row["key"]: row["count"] for row in snapshot["items"]}


def by_key(snapshot):
    """A snapshot without the order of its rows, which `replay` sorts for reading."""
    return snapshot | {kind: {row["key"]: row for row in snapshot[kind]} for kind in KINDS}


def steady(start, hours, keys="abcde"):
    """Records of each key, once every two minutes and each from another user."""
    seconds = range(0, hours * 3600, 120)
    return [{"time": start + second, "item": key, "user": f"{key}{second}"} for second in seconds for key in keys]


def burst(start, key, count=300):
    return [{"time": start + number, "item": key, "user": f"fan{number}"} for number in range(count)]
