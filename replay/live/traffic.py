"""The benchmarks' messages and requests."""

import asyncio
import multiprocessing
import re
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager

import numpy as np
import orjson

from streamhawkes._numba.compiling import Floats
from streamhawkes_connectors.kafka import Address, KafkaSink
from tests.live.process import Server

ITEMS, USERS, WORDS = 100_000, 1_000_000, 20_000
_CONNECTIONS = 64


def messages(times: Floats, text: bool, rng: np.random.Generator) -> list[bytes]:
    """Each has a time, a user, and an item or a text of three words. Items and words follow Zipf's law."""
    users = rng.integers(USERS, size=len(times)).tolist()
    if text:
        words = (rng.zipf(1.2, (len(times), 3)) % WORDS).tolist()
        name, values = "text", [f"word{a} word{b} word{c}" for a, b, c in words]
    else:
        name, values = "item", [f"item-{number}" for number in (rng.zipf(1.2, len(times)) % ITEMS).tolist()]
    rows = zip(times.round(3).tolist(), users, values, strict=True)
    return [orjson.dumps({"time": when, "user": f"user-{user}", name: value}) for when, user, value in rows]


def metric(server: Server, name: str) -> float:
    return float(re.findall(rf"^\w+_{name} (\S+)", server.client.get("/metrics").text, re.MULTILINE)[0])


@contextmanager
def feeding(url: str, rate: int, text: bool) -> Iterator[None]:
    """Another process sends `rate` events a second, stamped with the present."""
    feeder = multiprocessing.get_context("spawn").Process(target=_feed, args=(url, rate, text), daemon=True)
    feeder.start()
    try:
        yield
    finally:
        feeder.kill()
        feeder.join()


def _feed(url: str, rate: int, text: bool) -> None:
    rng, sent_until = np.random.default_rng(0), time.time()
    with closing(KafkaSink(Address.parse(url))) as sink:
        while True:
            time.sleep(0.02)
            count = int(min(time.time() - sent_until, 1) * rate)
            sink.write(messages(sent_until + np.arange(count) / rate, text, rng))
            sent_until += count / rate


def request_times(url: str, path: str, rate: float, seconds: float) -> Floats:
    """Each answer's delay from when its request was due, so that a stall counts against all that it holds up."""

    async def client(number: int, start: float) -> list[float]:
        host, port = url.removeprefix("http://").split(":")
        reader, writer = await asyncio.open_connection(host, int(port))
        delays = []
        for due in start + np.arange(number, rate * seconds, _CONNECTIONS) / rate:
            await asyncio.sleep(due - time.monotonic())
            if time.monotonic() > start + seconds + 1:
                break
            writer.write(f"GET {path} HTTP/1.1\r\nHost: {host}\r\n\r\n".encode())
            head = await reader.readuntil(b"\r\n\r\n")
            length = re.match(rb"HTTP/1.1 200 .*content-length: (\d+)", head, re.DOTALL)
            assert length, head
            await reader.readexactly(int(length[1]))
            delays.append(time.monotonic() - due)
        writer.close()
        return delays

    async def clients() -> list[list[float]]:
        start = time.monotonic() + 0.2
        return await asyncio.gather(*(client(number, start) for number in range(_CONNECTIONS)))

    return np.concatenate(asyncio.run(clients()))
