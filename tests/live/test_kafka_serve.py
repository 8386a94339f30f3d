"""`send` and `serve` as real processes, around a real broker."""

import json
import os
import random
import threading
import time
from collections import Counter
from contextlib import ExitStack, closing

import numpy as np
from kafka import KafkaConsumer

from streamhawkes.engine.engine import Engine
from tests.live.process import Server, run
from tests.live.support import by_key, counts, drain, message, produce, producer

KILLS = int(os.environ.get("KILLS", 4))  # the full run has 20


def test_a_log_sent_to_kafka_is_served_as_replay_shows_it(broker, topic, tmp_path):
    log, url = tmp_path / "log.jsonl", broker.create(topic, 3)
    out = broker.create(f"{topic}-trends", configs={"max.message.bytes": "60000"})
    assert run("simulate", "--events", 20_000, "--out", log).returncode == 0
    records = {record["time"]: record for record in map(json.loads, log.read_text().splitlines())}  # no ties
    log.write_text("\n".join(map(json.dumps, records.values())))
    assert run("send", log, url).returncode == 0
    replayed = json.loads(run("replay", log, "--json", "--top", 100, "--horizon", "1h").stdout)
    with Server(url, "--clock", "event", "--state", tmp_path / "state", "--out", out, "--every", "0.5s") as server:
        assert by_key(server.reach(len(records))) == by_key(replayed)
        settings = {"auto_offset_reset": "earliest", "consumer_timeout_ms": 120_000}
        with closing(KafkaConsumer(f"{topic}-trends", bootstrap_servers=broker.address, **settings)) as consumer:
            written = next(each for record in consumer if (each := json.loads(record.value))["events"] == len(records))
        assert 0 < len(written["terms"]) < len(replayed["terms"])  # cut to fit the topic's limit
        assert server.stop() == 0


def test_a_changed_list_of_topics_counts_each_event_once(broker, topic, tmp_path):
    for name, second in (("a", 9), ("b", 0)):
        broker.create(topic + name)
        produce(broker, topic + name, {0: [message(name, second)] * 10})
    for names in ("a", "ab"):
        url = f"kafka://{broker.address}/{','.join(topic + name for name in names)}"
        with Server(url, "--clock", "event", "--state", tmp_path) as server:
            server.get("/readyz")
            counted = counts(server.get("/v1/snapshot"))
            assert server.stop() == 0
    assert counted == {"a": 10, "b": 10}


def test_queries_stay_private_when_they_are_sent(broker, topic, consume, tmp_path):
    log, url = tmp_path / "log.csv", broker.create(topic)
    log.write_text("time,search_query\n2024-05-01T10:00:00Z,red shoes\n")
    assert run("send", log, url, "--text", "search_query").returncode == 0
    events = drain(consume(url))
    assert (events.text.to_pylist(), events.private) == (["red shoes"], True)


def test_the_broker_may_be_down_at_the_start_and_again_midway(broker, topic):
    url = broker.create(topic, 2)
    produce(broker, topic, {0: [message("a")] * 100, 1: [message("b")] * 100})
    with Server(url, "--clock", "event") as early, ExitStack() as stack:
        early.reach(200)
        early.until(lambda: not early.get("/v1/status")["catching_up"])
        broker.stop()
        try:
            late = stack.enter_context(Server(url, "--clock", "event"))
            late.until(lambda: "cannot be reached" in str(late.get("/v1/status")["problems"]))
            assert late.client.get("/readyz").status_code == 503
            status = early.until(lambda: each if (each := early.get("/v1/status"))["catching_up"] else None)
            assert "cannot be reached" in str(status["problems"]) and status["backlog"] is None
        finally:
            broker.start()
        produce(broker, topic, {0: [message("a", 1)] * 50, 1: [message("c", 1)] * 50})
        for server in (early, late):
            assert counts(server.reach(300)) == {"a": 150, "b": 100, "c": 50}
            server.until(lambda server=server: not server.get("/v1/status")["problems"])


def stream(count):
    """Records over two days, one in a hundred of them damaged."""
    rng = np.random.default_rng(0)
    times, keys = np.sort(rng.uniform(0, 2 * 86400, count)).round(3), rng.zipf(1.5, count) % 40
    words = ["volcano ash", "football goal", "noodle recipe"]
    return [
        b"{" if n % 100 == 50 else message(f"k{key}", float(second), user=f"u{n % 97}", text=words[key % 3])
        for n, (second, key) in enumerate(zip(times, keys, strict=True))
    ]


def survive_kills(broker, topic, state, partitions, kills):
    """The last snapshot of a service that is killed again and again while records arrive, and the sound records."""
    url, values, chance = broker.create(topic, partitions), stream(2000 * kills), random.Random(partitions)
    arguments = (url, "--state", state, "--clock", "event", "--checkpoint-every", "0.05s")
    for life in range(kills):
        share = values[2000 * life : 2000 * (life + 1)]
        with Server(*arguments) as server:
            server.get("/readyz")
            feeder = threading.Thread(target=trickle, args=(broker, topic, share, partitions))
            feeder.start()
            time.sleep(chance.uniform(0, 0.6))
        feeder.join()
    records = [json.loads(value) for value in values if value != b"{"]
    with Server(*arguments) as server:
        server.get("/readyz")
        assert "Continuing from" in server.log
        return server.reach(len(records)), records


def trickle(broker, topic, values, partitions):
    with producer(broker) as client:
        for number, value in enumerate(values):
            client.send(topic, value, partition=number % partitions)
            time.sleep(0.02 * (number % 100 == 0))
        client.flush()


def test_kills_on_several_partitions_end_in_exact_counts(broker, topic, tmp_path):
    snapshot, records = survive_kills(broker, topic, tmp_path, 3, KILLS)
    assert counts(snapshot) == Counter(record["item"] for record in records)
    assert (snapshot["events"], snapshot["rejected"]) == (len(records), len(records) // 99)


def test_kills_on_one_partition_end_in_the_snapshot_of_an_uninterrupted_run(broker, topic, tmp_path):
    snapshot, records = survive_kills(broker, topic, tmp_path, 1, KILLS)
    (engine := Engine()).learn_many(records)
    assert snapshot == json.loads(engine.snapshot(top=100).to_json()) | {"rejected": len(records) // 99}
