"""Single-event POSTs from many clients to a service of its own, on loopback: python -m replay.bench.posts

Each client waits for its answer before it sends again. The service is then killed and started again, to show that
every acknowledged event was on disk.
"""

import argparse
import re
import selectors
import socket
import time
from contextlib import ExitStack
from tempfile import TemporaryDirectory

import numpy as np
import orjson

from tests.live.process import Server

_LONGEST_SECONDS = 120
_MOST_CLIENTS = 256


def post_singly(port: int, clients: int, seconds: float) -> list[float]:
    """The time that each request took. Bare sockets leave the processor to the service."""
    delays: list[float] = []
    sent_at: dict[socket.socket, float] = {}
    received: dict[socket.socket, bytes] = {}

    def send(client: socket.socket) -> None:
        number = len(delays)
        body = orjson.dumps({"time": time.time(), "item": f"item-{number**2 % 997}", "user": f"user-{number % 5003}"})
        head = b"POST /v1/events HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
        sent_at[client] = time.monotonic()
        received[client] = b""
        client.sendall(b"%bContent-Length: %d\r\n\r\n%b" % (head, len(body), body))

    with ExitStack() as stack:
        selector = stack.enter_context(selectors.DefaultSelector())
        deadline = time.monotonic() + seconds
        for _ in range(clients):
            client = stack.enter_context(socket.create_connection(("127.0.0.1", port), timeout=60))
            selector.register(client, selectors.EVENT_READ, client)
            send(client)
        while selector.get_map():
            ready = selector.select(60)
            assert ready, "no answer came for a minute"
            for client in (key.data for key, _ in ready):
                received[client] += (data := client.recv(4096))
                assert data and received[client].startswith(b"HTTP/1.1 200"), received[client]
                if data.endswith(b"}"):
                    delays.append(time.monotonic() - sent_at[client])
                    send(client) if time.monotonic() < deadline else selector.unregister(client)
    return delays


def _cpu_seconds(server: Server) -> float:
    return float(re.findall(r"^process_cpu_seconds_total (\S+)", server.client.get("/metrics").text, re.MULTILINE)[0])


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m replay.bench.posts", description=__doc__)
    parser.add_argument("--clients", type=int, default=32, help=f"{_MOST_CLIENTS} at most")
    parser.add_argument("--seconds", type=float, default=10, help=f"{_LONGEST_SECONDS} at most")
    options = parser.parse_args()
    if not (1 <= options.clients <= _MOST_CLIENTS and 0 < options.seconds <= _LONGEST_SECONDS):
        parser.error("--clients or --seconds is out of range")
    with TemporaryDirectory() as state:
        with Server("--state", state) as server:
            server.get("/readyz")
            port = int(server.url.rpartition(":")[2])
            warm_up = len(post_singly(port, options.clients, 1))
            server.reach(warm_up)
            cpu = _cpu_seconds(server)
            began = time.monotonic()
            delays = post_singly(port, options.clients, options.seconds)
            rate = len(delays) / (time.monotonic() - began)
            cpu = _cpu_seconds(server) - cpu
        with Server("--state", state) as server:
            server.get("/readyz")
            stored = server.get("/v1/status")["events"]
    assert stored == warm_up + len(delays), f"{stored:,} events are stored, of {warm_up + len(delays):,} acknowledged"
    median, tail = np.percentile(delays, [50, 99]) * 1000
    print(f"{rate:,.0f} POSTs/s from {options.clients} clients: median {median:.1f} ms, p99 {tail:.1f} ms")
    print(f"{cpu / len(delays) * 1e6:.0f} µs of the service's processor time each; all {stored:,} survived a kill")


if __name__ == "__main__":
    main()
