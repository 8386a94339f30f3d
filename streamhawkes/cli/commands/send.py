"""`streamhawkes send`: a log's events, to a Kafka topic."""

import math
import time
from contextlib import closing
from typing import TYPE_CHECKING, Annotated

import typer

from streamhawkes.cli.commands import live
from streamhawkes.cli.options.records import FieldOptions, FileOptions, Files
from streamhawkes.cli.output.terminal import note, progress

if TYPE_CHECKING:
    from streamhawkes.events import Events


def send(
    files: Files,
    target: Annotated[str, typer.Argument(metavar="kafka://HOST:PORT/TOPIC", help="Where the events go.")],
    fields: FieldOptions,
    reading: FileOptions,
    speed: Annotated[
        float | None,
        typer.Option(metavar="X", help="So many times the log's own pace.", show_default="as fast as possible"),
    ] = None,
    kafka_config: live.KafkaConfig = None,
) -> None:
    """Send a log to Kafka in time order, one JSON message an event.

    \b
    streamhawkes send last-week.csv kafka://localhost:9092/events --speed 600
    """
    from streamhawkes.cli.logs import open_log
    from streamhawkes_connectors.kafka import Address, KafkaSink
    from streamhawkes_connectors.playback import Playback

    live.start_logging()
    live.check_speed(speed)
    sink = KafkaSink(Address.parse(target, kafka_config))
    sent = 0
    with closing(sink), open_log(files, fields, reading, has_horizon=False) as log:
        playback = Playback("log", log.batches(), speed or math.inf)
        needed = ["--weight weight"] * log.has_weights + ["--id id"] * bool(fields.id)  # `serve` finds the others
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


def _messages(events: "Events") -> list[bytes]:
    """Each field goes under its role's name, and the time as epoch seconds.

    The records' own timestamps stay those of sending: Kafka would soon delete records that carried an old log's.
    """
    import orjson

    batch = events.to_arrow()
    batch = batch.select([name for name in batch.schema.names if name != "row"])
    # `serve` keeps a field of this name private, and takes it for the item and the text unless there are others.
    if events.private and events.private_items:
        batch = batch.drop_columns("item")
    if events.private or events.private_items:
        batch = batch.rename_columns({"text" if events.private else "item": "query"})
    return list(map(orjson.dumps, batch.to_pylist()))
