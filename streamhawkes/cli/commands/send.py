"""`streamhawkes send`: a log's events, to a Kafka topic."""

import math
import time
from contextlib import closing

import orjson

from streamhawkes.cli.logs import OpenLog
from streamhawkes.cli.options.live import Send
from streamhawkes.cli.output.terminal import note, progress, start_logging
from streamhawkes.events import Events
from streamhawkes_connectors.kafka import Address, KafkaSink
from streamhawkes_connectors.playback import Playback


def run(options: Send) -> None:
    start_logging()
    sink = KafkaSink(Address.parse(options.target, options.kafka_config))
    sent = 0
    with closing(sink), OpenLog(options.files, options) as log:
        playback = Playback("log", log.finish().batches(), options.speed or math.inf)
        has_weights = any("weight" in reader.layout.roles or reader.layout.series for reader in log.readers)
        needed = ["--weight weight"] * has_weights + ["--id id"] * bool(options.id)  # `serve` finds the others
        if log.fields.fold not in (None, "exact"):
            needed.append(f"--fold {log.fields.fold}")
        if needed:
            note(f"to read these events as the log has them, serve this topic with {' '.join(needed)}")
        with progress("sending") as advance:
            while not playback.finished:
                if len(events := playback.read()):
                    sink.write(_messages(events))
                    sent += len(events)
                    advance(sent / log.count, sent)
                time.sleep(0 if playback.backlog else 0.02)
    note(f"sent {sent:,} events to {sink}")


def _messages(events: Events) -> list[bytes]:
    """Each field goes under its role's name, and the time as epoch seconds.

    The records' own timestamps stay those of sending: Kafka would soon delete records that carried an old log's.
    """
    batch = events.to_arrow()
    batch = batch.select([name for name in batch.schema.names if name != "row"])
    # `serve` keeps a field of this name private, and takes it for the item and the text unless there are others.
    if events.private and events.private_items:
        batch = batch.drop_columns("item")
    if events.private or events.private_items:
        batch = batch.rename_columns({"text" if events.private else "item": "query"})
    return list(map(orjson.dumps, batch.to_pylist()))
