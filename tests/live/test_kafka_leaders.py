"""The Kafka source on three real brokers, and beside librdkafka's consumer."""

import json
import random
import signal
from contextlib import closing

from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaError, Producer, TopicPartition

from tests.live.process import wait_for
from tests.live.support import drain, items, message, produce, producer, read_until, says

PARTITIONS = 2
COMPACTED = {"cleanup.policy": "compact", "segment.ms": "50", "min.cleanable.dirty.ratio": "0"}


class Stock:
    def __init__(self, broker, topic):
        settings = {"isolation.level": "read_committed", "enable.partition.eof": True, "enable.auto.commit": False}
        settings |= {"fetch.wait.max.ms": 20, "fetch.error.backoff.ms": 20}
        self._consumer = Consumer(settings | {"bootstrap.servers": broker.address, "group.id": topic, "log_level": 0})
        self._consumer.assign([TopicPartition(topic, number, OFFSET_BEGINNING) for number in range(PARTITIONS)])
        self.close = self._consumer.close

    def read(self, last):
        """The item and timestamp of each record, until every partition has given the item `last`."""
        records = []
        while [item for item, _ in records].count(last) < PARTITIONS:
            record = self._consumer.poll(120)
            if record.error():
                assert record.error().code() == KafkaError._PARTITION_EOF
            elif record.value():
                records.append((json.loads(record.value())["item"], record.timestamp()[1]))
        return sorted(records)


def ours(source, count):
    events = drain(source, count)
    assert not events.rejected
    return sorted(zip(items(events), (events.time * 1000).round().tolist(), strict=True))


def transactional(broker, name, codec):
    settings = {"transactional.id": name + codec, "compression.type": codec, "retry.backoff.ms": 10, "log_level": 0}
    (client := Producer(settings | {"bootstrap.servers": broker.address})).init_transactions()
    client.list_topics(name)
    return client


def write(clients, topic, last, chance):
    """Two producers' interleaved transactions, with tombstones and keys that repeat, and then the item `last`."""
    for turn in range(3):
        for client in clients:
            client.begin_transaction()
        for number in range(4):
            for each in range(30):
                value = json.dumps({"item": f"{last} {turn} {number} {each}"}) if each % 10 else None
                clients[number % 2].produce(topic, value, str(chance.randrange(150)), chance.randrange(PARTITIONS))
            clients[number % 2].flush()
        clients[turn % 2].abort_transaction()
        clients[1 - turn % 2].commit_transaction()
    clients[0].begin_transaction()
    for number in range(PARTITIONS):
        clients[0].produce(topic, json.dumps({"item": last}), last, number)
    clients[0].commit_transaction()


def test_transactions_a_new_leader_and_compaction_give_a_stock_consumers_records(broker, others, topic, consume):
    url, chance = broker.place(topic, [[2, 3]] * PARTITIONS, COMPACTED | {"cleanup.policy": "delete"}), random.Random(0)
    source, everything = consume(url), []
    clients = [transactional(broker, topic, codec) for codec in ("none", "zstd")]
    with closing(Stock(broker, topic)) as stock:
        for last, leader in (("first", 3), ("second", 1), ("third", None)):
            write(clients, topic, last, chance)
            expected = stock.read(last)
            assert ours(source, len(expected)) == expected and len(expected) == 3 * 54 + PARTITIONS
            everything += expected
            if leader:
                broker.move(topic, leader, PARTITIONS)

    def afresh():
        with closing(Stock(broker, topic)) as stock:
            return stock.read("third")

    def agree_once_compacted():
        """The cleaner may still be at work, so ours is read between two stock readings that are equal."""
        before, read, after = afresh(), ours(consume(url), 0), afresh()
        assert before != after or read == before
        return before == after and len(before) < 0.7 * len(everything)

    broker.configure(topic, COMPACTED)
    wait_for(agree_once_compacted)


def test_a_damaged_batch_that_begins_a_leader_epoch_is_rejected_once(broker, others, topic, consume, caplog):
    def send(item):
        client.produce(topic, message(item))
        client.flush()

    url, client = broker.place(topic, [[2, 1]]), Producer({"bootstrap.servers": broker.address})
    send("a")
    broker.move(topic, 1)
    send("damaged")
    broker.damage(topic, b"damaged")
    events = drain(source := consume(url), 2)
    send("b")
    assert (items(events), events.rejected, items(drain(source, 1))) == (["a"], 1, ["b"])
    assert "has lost" not in caplog.text


def test_three_brokers_lose_leaders_and_a_logs_tail(broker, others, topic, consume, caplog):
    """It leaves the other brokers stopped, so it comes last."""

    def send(round, *names, count=1):
        for name in names:
            produce(broker, f"{topic}-{name}", {0: [message(f"{name} {round}")] * count})

    replicas = {"replicated": [2, 3], "alone": [2], "apart": [1]}
    url = f"kafka://{broker.address}/" + ",".join(f"{topic}-{name}" for name in replicas)
    second, third = others
    for name, nodes in replicas.items():
        broker.place(f"{topic}-{name}", [nodes])
    send(1, *replicas)
    [segment] = (second.folder / "data" / f"{topic}-alone-0").glob("*.log")
    size = segment.stat().st_size
    send(2, "alone", count=2)
    source = consume(url)
    assert len(drain(source, 5)) == 5
    saved = source.position()

    # One partition fails over, and one has no leader. A source may also start meanwhile.
    second.stop()
    assert not len(read_until(source, says(source, f"cannot read {topic}-alone/0 (no leader)")))
    drain(late := consume(url, start="latest"))
    send(3, "replicated", "apart")
    for each in (source, late):
        assert sorted(items(drain(each, 2))) == ["apart 3", "replicated 3"]

    # The log comes back without its tail, and grows past the saved offset before that is tried.
    with segment.open("r+b") as file:
        file.truncate(size)
    second.start()
    read_until(late, lambda: not late.problem and late.backlog == 0)
    send(4, "alone", count=5)
    for each in (source, late):
        assert items(drain(each, 5)) == ["alone 4"] * 5
    assert sorted(items(drain(consume(url, saved), 7))) == [*["alone 4"] * 5, "apart 3", "replicated 3"]
    assert f"{topic}-alone/0: the broker has lost offsets 1 to 2" in caplog.text

    # A leader that hangs keeps its connections open. The others' partitions are read meanwhile.
    with producer(broker) as client:
        client.send(f"{topic}-apart", message("apart 5")).get()
        second.process.send_signal(signal.SIGSTOP)
        client.send(f"{topic}-apart", message("apart 6")).get()
        assert items(drain(source, 2)) == ["apart 5", "apart 6"]
        second.stop()
    third.stop()
    read_until(source, says(source, "replicated/0 (no leader)"))  # from here on, clients see only one broker
