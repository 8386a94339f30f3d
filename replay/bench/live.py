"""`serve` on a real Kafka broker, beside the fastest other way to count the same topic. It needs Java and Maven."""

from collections.abc import Iterator

from replay.bench.rows import Row, versus
from replay.bench.runner import Bench
from tests.live import broker as brokers

_WORK = "`serve` catching up on Kafka, 3 partitions"
_PEER = "confluent-kafka, orjson and a dict"


def kafka(bench: Bench) -> Iterator[Row]:
    events = bench.sizes(1_000_000, 4_000_000)[-1]
    if not brokers.AVAILABLE:
        yield versus(_WORK, events, {name: {"failed": "no Java or Maven"} for name in ("ours", _PEER)}, 2)
        return
    with brokers.running() as broker:
        url = broker.create("events", 3)
        log = broker.folder / "messages.jsonl"
        bench.job("kafka_backlog.write_messages", log, events)()
        filled = bench.once(bench.peer("confluent-kafka", "kafka_peer.produce", broker.address, log))
        contenders = {
            "ours": bench.job("kafka_backlog.serve", url, events),
            _PEER: bench.peer("confluent-kafka", "kafka_peer.count", broker.address, events),
        }
        runs = dict.fromkeys(contenders, filled) if "failed" in filled else bench.race(contenders, events, patience=45)
    yield versus(_WORK, events, runs, 2)
