"""Each command starts its own service and any broker, prints its figures, and stops them."""

import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from tempfile import TemporaryDirectory
from typing import Annotated

import numpy as np
import orjson
import typer

from replay.live import traffic
from streamhawkes_connectors.kafka import Address, KafkaSink
from tests.live import broker as brokers
from tests.live.process import Server

app = typer.Typer(help=__doc__, add_completion=False)
Text = Annotated[bool, typer.Option(help="Texts of three words, in place of items.")]
Load = Annotated[int, typer.Option(help="Events a second that come in meanwhile.")]


@app.command()
def posts(events: int = 2_000_000, batch: int = 5000, text: Text = False) -> None:
    """POSTing a day's events as JSON Lines until all are learned, beside a loop that only parses the same bodies."""
    rng, now = np.random.default_rng(0), time.time()
    parts = np.array_split(np.linspace(now - 86400, now, events), events // batch)
    bodies = [b"\n".join(traffic.messages(times, text, rng)) for times in parts]
    start = time.monotonic()
    for body in bodies:
        list(map(orjson.loads, body.splitlines()))
    bare = events / (time.monotonic() - start)
    with TemporaryDirectory() as state, Server("--state", state, "--clock", "event") as server:
        server.client.post("/v1/events", content=bodies[0]).raise_for_status()  # which loads the kernels
        server.reach(len(parts[0]))
        start = time.monotonic()
        with ThreadPoolExecutor(2) as clients:
            for answer in clients.map(lambda body: server.client.post("/v1/events", content=body), bodies[1:]):
                answer.raise_for_status()
        server.until(lambda: server.get("/v1/status")["backlog"] == 0)
        served = (events - len(parts[0])) / (time.monotonic() - start)
        assert server.reach(events)["events"] == events
    print(f"bare loop {bare:,.0f} events/s, serve {served:,.0f} events/s, ratio {served / bare:.2f}")


@app.command()
def delay(probes: int = 30, load: Load = 20_000, text: Text = False) -> None:
    """The time from sending an event to Kafka until its key is in /v1/trending."""
    delays, rng = [], np.random.default_rng(0)
    with _busy(load, text, "--segment", "segment") as (server, url), closing(KafkaSink(Address.parse(url))) as sink:
        for number in range(probes + 1):  # in a segment of their own, where no busier key hides them
            time.sleep(rng.random())
            sent = time.time()
            sink.write([orjson.dumps({"time": sent, "item": f"probe-{number}", "segment": "probes"})])
            path, key = "/v1/trending?kind=items&segment=probes&limit=100", f'"probe-{number}"'
            server.until(lambda: key in server.client.get(path).text)  # noqa: B023
            delays.append(time.time() - sent)
    median, worst = np.percentile(delays[1:], [50, 100])  # the first also connects the producer
    print(f"an event shows after {median:.2f} s (median), {worst:.2f} s at worst, of {probes} under {load:,} events/s")


@app.command()
def requests(per_second: int = 2000, seconds: int = 30, load: Load = 20_000, text: Text = False) -> None:
    """The time that /v1/trending takes to answer a steady stream of requests, while events come in."""
    with _busy(load, text) as (server, _):
        events, cpu, began = (
            traffic.metric(server, "events_total"),
            traffic.metric(server, "cpu_seconds_total"),
            time.monotonic(),
        )
        delays = traffic.request_times(server.url, "/v1/trending", per_second, seconds)
        elapsed = time.monotonic() - began
        learned = (traffic.metric(server, "events_total") - events) / elapsed
        share = (traffic.metric(server, "cpu_seconds_total") - cpu) / elapsed
    median, tail, worst = np.percentile(delays, [50, 99, 100]) * 1000
    print(f"{len(delays) / seconds:,.0f} requests/s: median {median:.1f} ms, p99 {tail:.1f} ms, worst {worst:.0f} ms")
    print(f"meanwhile {learned:,.0f} events/s were learned, and the service used {share:.2f} of a core")


@app.command()
def memory(minutes: float = 20, load: Load = 20_000, text: Text = False) -> None:
    """The service's resident memory over time, while events come in and a client reads."""
    sizes = []
    with _busy(load, text) as (server, _):
        for step in range(1, 21):
            traffic.request_times(server.url, "/v1/snapshot", 20, minutes * 3)
            sizes.append(traffic.metric(server, "resident_memory_bytes") / 1e6)
            events = traffic.metric(server, "events_total")
            print(f"minute {step * minutes / 20:4.1f}: {sizes[-1]:,.0f} MB after {events:,.0f} events", flush=True)
    print("mean of each quarter: " + ", ".join(f"{size:,.0f} MB" for size in np.reshape(sizes, (4, -1)).mean(axis=1)))


@contextmanager
def _busy(load: int, text: bool, *options: str) -> Iterator[tuple[Server, str]]:
    """A service that keeps up with a feed, and the feed's topic."""
    with brokers.running() as broker:
        url = broker.create("events", 3, {"segment.bytes": "50000000", "retention.bytes": "100000000"})
        with Server(url, "--state", broker.folder / "state", *options) as server, traffic.feeding(url, load, text):
            server.reach(10 * load)
            server.until(lambda: not server.get("/v1/status")["catching_up"])
            yield server, url


if __name__ == "__main__":
    app()
