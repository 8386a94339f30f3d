"""A cluster whose nodes, and whose Kafka broker, are across a network that fails."""

import json
import secrets
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from tempfile import TemporaryDirectory

import numpy as np
import pytest

from replay.cluster.nodes import descendants
from streamhawkes import Engine
from streamhawkes.cluster.connection import PATIENT
from streamhawkes.snapshot import to_json
from tests.cluster.hosts import RAY_PORT, two_hosts
from tests.live import broker as brokers
from tests.live.process import Server, run
from tests.live.support import by_key, produce, program
from tests.stories.streams import BANK, VOLCANO, merged, texts

# Ray gives a silent host up after five checks: here in 8 seconds, and by default in a minute.
RAY = PATIENT | {"RAY_AUTH_MODE": "token", "RAY_health_check_period_ms": "200", "RAY_health_check_timeout_ms": "1400"}
STORY = ["id", "title", "events", "started"]


@pytest.fixture
def hosts(monkeypatch):
    """Two hosts with a Ray node each, and a broker on the first, where the test runs too."""

    def start_broker():
        with first.entered():
            return stack.enter_context(brokers.running(host=first.address))

    for name in ("java", "mvn", "ip"):
        program(name)
    brokers.classpath()  # which may need the network
    with ExitStack() as stack:
        folder = stack.enter_context(TemporaryDirectory(prefix="ray-", dir="/tmp", ignore_cleanup_errors=True))
        for name, value in (RAY | {"RAY_TMPDIR": folder, "RAY_AUTH_TOKEN": secrets.token_hex()}).items():
            monkeypatch.setenv(name, value)
        try:
            first, second = stack.enter_context(two_hosts())
        except OSError as error:
            pytest.skip(f"network namespaces cannot be made here ({error})")
        with ThreadPoolExecutor(1) as thread:
            broker = thread.submit(start_broker)
            assert first.start_node().stdout.readline() and second.start_node(first).stdout.readline()
        with first.entered():
            yield first, second, broker.result()


def stream():
    rng = np.random.default_rng(0)
    events = merged(texts(rng, 100, 0, 30, words=6), texts(rng, 150, 12, 14, VOLCANO), texts(rng, 150, 21, 22, BANK))
    columns = [np.asarray(column).tolist() for column in events.values()]
    return [dict(zip(events, row, strict=True)) for row in zip(*columns, strict=True)]


def counts(snapshot):
    """With the topics' words."""
    rows = [row for kind in ("terms", "topics") for row in snapshot[kind]]
    return snapshot["events"], {row["key"]: (row["count"], row.get("words")) for row in rows}


def test_counts_and_stories_equal_one_processs_through_a_cut_link_and_a_lost_host(hosts, tmp_path):
    def send(quarter):
        sent = len(lines) * quarter // 4
        produce(broker, "events", {0: lines[len(lines) * (quarter - 1) // 4 : sent]})
        return sent

    first, second, broker = hosts
    options = "--ray", f"{first.address}:{RAY_PORT}", "--shards", 2, "--horizon", "1h", "--top", 1000
    records = stream()
    (alone := Engine(horizon="1h")).learn_many(records)
    lines = list(map(to_json, records))
    for number in range(2):
        (tmp_path / f"{number}.jsonl").write_bytes(b"\n".join(lines[number::2]))
    replayed = json.loads(run("replay", *tmp_path.glob("*.jsonl"), "--json", *options).stdout)
    assert counts(replayed) == counts(alone.snapshot().to_dict())

    url = broker.create("events")
    with Server(url, "--clock", "event", "--state", tmp_path / "state", *options) as server:
        server.reach(send(1))
        assert any(each.title.startswith("ray::") and each.pid in second.pids() for each in descendants())
        second.set_link("down")
        sent = send(2)
        time.sleep(2)
        assert server.get("/v1/status")["events"] < sent
        second.set_link("up")
        server.reach(sent)
        send(3)
        second.kill()
        sent = send(4)
        server.until(lambda: "a host may be down" in str(server.get("/v1/status")["problems"]))
        assert by_key(server.reach(sent)) == by_key(replayed)
        assert server.get("/v1/status")["problems"] == [] and second.address in server.log
        served = [{name: story[name] for name in STORY} for story in server.get("/v1/alerts")["alerts"]]
        assert served == json.loads(to_json(alone.alerts().select(STORY).to_pylist())) and len(served) == 2
        assert server.stop() == 0
