"""What the tests of live sources share."""

import json
import os
import shutil
import threading
import time
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest
from confluent_kafka import Producer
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


def read_until(source, condition):
    batches = []
    wait_for(lambda: batches.append(source.read()) or condition())
    return Events.concat(batches)


def says(source, words):
    return lambda: words in (source.problem or "")


@contextmanager
def web_server(answer):
    """A local server. `answer` gives a request's status, headers and body, and `requests` are those that came."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["content-length"] or 0))
            request = SimpleNamespace(path=self.path, headers=self.headers, body=body and json.loads(body))
            request.time = time.monotonic()
            status, headers, reply = answer(request)
            server.requests.append(request)
            self.send_response(status)
            for header in headers.items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write((reply if isinstance(reply, str) else json.dumps(reply)).encode())

        do_GET = do_CONNECT = do_POST

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests = []
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        try:
            yield server
        finally:
            server.shutdown()


def items(events):
    return [] if events.item is None else events.item.to_pylist()


def message(item, second=0, **more):
    return json.dumps({"time": T0 + second, "item": item, **more}).encode()


def producer(broker, **settings):
    return closing(KafkaProducer(bootstrap_servers=broker.address, batch_size=1 << 16, linger_ms=20, **settings))


def produce(broker, topic, by_partition, codec="none"):
    """With librdkafka, which is many times as fast as `producer`."""
    failures = []
    settings = {
        "batch.size": 1 << 16,
        "message.max.bytes": 5_000_000,
        "queue.buffering.max.messages": 0,
        "log_level": 0,
    }
    reports = {"delivery.report.only.error": True, "on_delivery": lambda error, _: failures.append(error)}
    client = Producer(settings | reports | {"bootstrap.servers": broker.address, "compression.type": codec})
    for number, values in by_partition.items():
        for value in values:
            client.produce(topic, value, b"k", number)
    assert not client.flush(240) and not failures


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
    """A snapshot without the order of its rows, which `replay` sorts for reading. It lists `*` only with watches."""
    rows = {kind: {row["key"]: row for row in snapshot[kind]} for kind in KINDS}
    return snapshot | rows | ({"watches": {}} if len(rows["watches"]) == 1 else {})


def steady(start, hours, keys="abcde"):
    """Records of each key, once every two minutes and each from another user."""
    seconds = range(0, hours * 3600, 120)
    return [{"time": start + second, "item": key, "user": f"{key}{second}"} for second in seconds for key in keys]


def burst(start, key, count=300):
    return [{"time": start + number, "item": key, "user": f"fan{number}"} for number in range(count)]
