"""`serve` on a real Kafka broker, beside the fastest other way to count the same topic. It needs Java and Maven."""

from collections.abc import Iterator
from pathlib import Path

from replay.bench.rows import Row, versus
from replay.bench.runner import Bench
from tests.live import broker as brokers

_WORK = "`serve` catching up on Kafka, 3 partitions"
_PEER = "confluent-kafka, orjson and a dict"


def kafka(bench: Bench) -> Iterator[Row]:
    items = bench.sizes(1_000_000, 4_000_000)[-1]
    texts = bench.sizes(300_000, 1_200_000)[-1]
    if not brokers.AVAILABLE:
        yield versus(_WORK, items, {name: {"failed": "no Java or Maven"} for name in ("ours", _PEER)}, 2)
        return
    with brokers.running() as broker:
        log = broker.folder / "messages.jsonl"
        bench.job("kafka_backlog.write_messages", log, items)()
        yield _race(bench, broker, "items", log, items)
        source = bench.texts or bench.input("breaking", ".jsonl", texts, 2000)[0]
        bench.job("kafka_backlog.repeat_log", log, source, texts)()
        yield _race(bench, broker, "texts", log, texts)


def _race(bench: Bench, broker: brokers.Broker, topic: str, log: Path, events: int) -> Row:
    url = broker.create(topic, 3)
    filled = bench.once(bench.peer("confluent-kafka", "kafka_peer.produce", broker.address, topic, log))
    contenders = {
        "ours": bench.job("kafka_backlog.serve", url, events),
        _PEER: bench.peer("confluent-kafka", "kafka_peer.count", broker.address, topic, events),
    }
    runs = dict.fromkeys(contenders, filled) if "failed" in filled else bench.race(contenders, events, patience=45)
    return versus(f"{_WORK} of {topic}", events, runs, 2)
