"""Which connector stands behind each of `serve`'s options."""

import re
import tempfile
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, NamedTuple

import typer

from streamhawkes.cli.commands import live
from streamhawkes.cli.options.records import FieldOptions, FileOptions
from streamhawkes.errors import InputError

if TYPE_CHECKING:
    from streamhawkes.cluster.readers import Readers
    from streamhawkes.persistence.checkpoint import Tree
    from streamhawkes.service.outputs.sinks import Sink
    from streamhawkes.service.runtime.ingest import Source
    from streamhawkes_connectors.reading import Reader


def _option(panel: str, metavar: str, about: str, **limits: Any) -> Any:
    return typer.Option(help=about, metavar=metavar, rich_help_panel=panel, **limits)


@dataclass(frozen=True)
class SourceOptions:
    source: Annotated[
        str | None,
        typer.Argument(metavar="SOURCE", help="kafka://HOST:PORT/TOPIC or a growing file. With none, POSTs."),
    ] = None
    start: Annotated[
        str | None, _option("Source", "WHEN", "Where a source new to the state starts: earliest, latest or a time.")
    ] = None
    speed: Annotated[float | None, _option("Source", "X", "Play a finished log at so many times its pace.")] = None
    clock: Annotated[
        Literal["wall", "event"] | None,
        _option("Source", "wall|event", "Forecast from now (the default), or from the newest event (with --speed)."),
    ] = None
    kafka_config: live.KafkaConfig = None
    schema_registry: Annotated[
        str | None, _option("Source", "URL", "The Confluent-compatible registry of a Kafka source's Avro schemas.")
    ] = None

    @property
    def is_file(self) -> bool:
        return self.source is not None and not self.source.startswith(live.KAFKA)


@dataclass(frozen=True)
class OutputOptions:
    out: Annotated[str | None, _option("Outputs", "TARGET", "Write snapshots to a file or kafka://…")] = None
    every: Annotated[str, _option("Outputs", "DURATION", "How often --out gets a snapshot.")] = "10s"
    alerts: Annotated[
        list[str] | None, _option("Outputs", "TARGET", "Send alerts to a file, kafka://… or https://… May be repeated.")
    ] = None
    public_url: Annotated[
        str | None, _option("Outputs", "URL", "Where people reach the dashboard, for a link in each alert.")
    ] = None
    top: Annotated[int, _option("Outputs", "N", "Keys of each ranking in a snapshot.", min=1, max=1000)] = 100
    blocklist: Annotated[Path | None, _option("Outputs", "FILE", "Keys never to show, one a line.")] = None


def check_combination(origin: SourceOptions, outputs: OutputOptions, reading: FileOptions) -> None:
    from streamhawkes.cli.logs import keep_apart

    live.check_speed(origin.speed)
    if origin.is_file and "://" in str(origin.source):
        raise InputError("the source is kafka://HOST:PORT/TOPIC or the name of a file")
    if origin.speed and not origin.is_file:
        raise InputError("--speed plays a finished log; name its file")
    if (reading.since or reading.until) and not origin.speed:
        raise InputError("--since and --until cut a log that --speed plays; for a live source, use --start")
    if origin.start and (origin.speed or not origin.source):
        raise InputError("--start is for Kafka or a growing file; for a log that --speed plays, use --since")
    if origin.schema_registry and (origin.is_file or not origin.source):
        raise InputError("--schema-registry is for a Kafka source")
    if reading.encoding and not origin.is_file:
        raise InputError("--encoding is for files; Kafka's messages and POSTs are JSON in UTF-8")
    if _scheme(outputs.out) not in ("", "kafka"):
        raise InputError("--out is kafka://HOST:PORT/TOPIC or the name of a file")
    if any(_scheme(target) not in ("", "kafka") and not _is_web(target) for target in outputs.alerts or ()):
        raise InputError("--alerts is kafka://HOST:PORT/TOPIC, an http or https address, or the name of a file")
    if outputs.public_url and not re.fullmatch(r"https?://[\w.:\[\]-]+(/[\w./~%-]*)?", outputs.public_url):
        raise InputError("--public-url reads https://HOST or https://HOST/PATH, with no password, query or fragment")
    targets = [target for target in (outputs.out, *set(outputs.alerts or ())) if target]
    written = [*(Path(target) for target in targets if not _scheme(target)), reading.rejected, outputs.blocklist]
    keep_apart([str(origin.source)] if origin.is_file and Path(str(origin.source)).exists() else [], written)
    if origin.source and not origin.is_file:
        from streamhawkes_connectors.kafka import Address

        read = Address.parse(origin.source)
        for address in (Address.parse(each) for each in targets if _scheme(each) == "kafka"):
            if address.servers == read.servers and set(address.topics) & set(read.topics):
                raise InputError(f"{address} is also the source, which would read its own output; choose another topic")


def _scheme(target: str | None) -> str:
    """Of an address, and empty for a file's name."""
    scheme, separator, _ = (target or "").partition("://")
    return scheme.lower() if separator else ""


def _is_web(target: str) -> bool:
    """A chat service may be named first, as in `teams+https://`."""
    return _scheme(target).rpartition("+")[2] in ("http", "https")


def start_time(start: str | None, fields: FieldOptions) -> Literal["earliest", "latest"] | float:
    from streamhawkes.events import parse_time

    if start in (None, "earliest", "latest"):
        return "latest" if start == "latest" else "earliest"
    return parse_time(str(start), fields.timezone or "UTC")


def open_sink(target: str, kafka_config: Path | None) -> "Sink":
    from streamhawkes_connectors.appending import FileSink

    if _scheme(target):
        from streamhawkes_connectors.kafka import Address, KafkaSink

        return KafkaSink(Address.parse(target, kafka_config))
    return FileSink(Path(target))


def open_alert_sinks(targets: list[str], kafka_config: Path | None, horizon_seconds: float) -> dict[str, "Sink"]:
    """By their addresses. A webhook's is a secret, so the log knows one of several by its place among the options."""
    from streamhawkes.service.outputs.webhook import WebhookSink

    sinks: dict[str, Sink] = {}
    for number, target in enumerate(filter(None, targets), 1):
        name = f"the webhook (--alerts number {number})" if len(targets) > 1 else "the webhook"
        sinks[target] = (
            WebhookSink(target, horizon_seconds, name) if _is_web(target) else open_sink(target, kafka_config)
        )
    return sinks


class OpenSource(NamedTuple):
    source: "Source"
    reader: "Reader | None"  # a finished log has none,
    horizon: float | None = None  # but has a horizon that suits it


def open_source(
    stack: ExitStack,
    origin: SourceOptions,
    start: Literal["earliest", "latest"] | float,
    fields: FieldOptions,
    reading: FileOptions,
    state: Path | None,
    horizon: float | None,
    readers: "Readers | None",
) -> OpenSource:
    from streamhawkes.cli.logs import open_log
    from streamhawkes.service.runtime.journal import Journal
    from streamhawkes_connectors.growing import GrowingFile
    from streamhawkes_connectors.playback import Playback
    from streamhawkes_connectors.reading import Reader

    if origin.source and origin.speed:
        played = stack.enter_context(open_log([origin.source], fields, reading, horizon, elsewhere=readers))
        name = f"log:{Path(origin.source).absolute()}:{played.first}"
        return OpenSource(Playback(name, played.batches(), origin.speed, played.failures), None, played.horizon)
    reader = Reader(fields.fields(), reading.rejected)
    if origin.source is None:
        folder = state or Path(stack.enter_context(tempfile.TemporaryDirectory()))
        return OpenSource(Journal(folder / "journal"), reader)
    if origin.is_file:
        return OpenSource(
            GrowingFile(Path(origin.source), reader, reading.encoding, from_end=start == "latest"), reader
        )
    from streamhawkes_connectors.kafka import Address, KafkaSource

    address = Address.parse(origin.source, origin.kafka_config, origin.schema_registry)
    return OpenSource(KafkaSource(address, reader, start, readers), reader)


def bookmarks_for(origin: SourceOptions, saved: "Tree") -> "Tree":
    """A checkpoint's bookmarks. Kafka's topics keep their positions when the list of them changes."""
    if origin.is_file or not origin.source:
        return saved
    from streamhawkes_connectors.kafka import Address
    from streamhawkes_connectors.kafka.bookmarks import carried_over

    return carried_over(saved, Address.parse(origin.source).topics)
