"""Which connector stands behind each of `serve`'s options."""

import re
import tempfile
from contextlib import ExitStack
from pathlib import Path

from streamhawkes.cli.logs import keep_apart
from streamhawkes.cli.options.live import Serve
from streamhawkes.errors import InputError
from streamhawkes.service.outputs.sinks import Sink
from streamhawkes.service.outputs.webhook import WebhookSink
from streamhawkes.service.runtime.ingest import Source
from streamhawkes.service.runtime.journal import Journal
from streamhawkes_connectors.appending import FileSink
from streamhawkes_connectors.growing import GrowingFile
from streamhawkes_connectors.kafka import Address, KafkaSink, KafkaSource
from streamhawkes_connectors.kafka.fetcher import Start
from streamhawkes_connectors.kafka.source import FetcherHost
from streamhawkes_connectors.reading import Reader


def check_combination(options: Serve) -> None:
    source = options.source or ""
    is_kafka = _scheme(source) == "kafka"
    is_file = bool(source) and not _scheme(source)
    if source and not is_file and not is_kafka:
        raise InputError("the source is kafka://HOST:PORT/TOPIC or the name of a file")
    if options.speed and not is_file:
        raise InputError("--speed plays a finished log; name its file")
    if (options.since or options.until) and not options.speed:
        raise InputError("--since and --until cut a log that --speed plays; for a live source, use --start")
    if options.start and (options.speed or not source):
        raise InputError("--start is for Kafka or a growing file; for a log that --speed plays, use --since")
    if options.schema_registry and not is_kafka:
        raise InputError("--schema-registry is for a Kafka source")
    if options.encoding and not is_file:
        raise InputError("--encoding is for files; Kafka's messages and POSTs are JSON in UTF-8")
    if _scheme(options.out) not in ("", "kafka"):
        raise InputError("--out is kafka://HOST:PORT/TOPIC or the name of a file")
    if any(_scheme(target) not in ("", "kafka") and not _is_web(target) for target in options.alerts or ()):
        raise InputError("--alerts is kafka://HOST:PORT/TOPIC, an http or https address, or the name of a file")
    if options.public_url and not re.fullmatch(r"https?://[\w.:\[\]-]+(/[\w./~%-]*)?", options.public_url):
        raise InputError("--public-url reads https://HOST or https://HOST/PATH, with no password, query or fragment")
    targets = [target for target in (options.out, *set(options.alerts or ())) if target]
    written = [*(Path(target) for target in targets if not _scheme(target)), options.rejected, options.blocklist]
    keep_apart([source] if is_file and Path(source).exists() else [], written)
    if is_kafka:
        read = Address.parse(source)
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


def open_sink(target: str, options: Serve) -> Sink:
    return KafkaSink(Address.parse(target, options.kafka_config)) if _scheme(target) else FileSink(Path(target))


def open_alert_sinks(options: Serve, horizon_seconds: float) -> dict[str, Sink]:
    """By their addresses. A webhook's is a secret, so the log knows one of several by its place among the options."""
    targets = [target for target in options.alerts or () if target]
    sinks: dict[str, Sink] = {}
    for number, target in enumerate(targets, 1):
        name = f"the webhook (--alerts number {number})" if len(targets) > 1 else "the webhook"
        sinks[target] = WebhookSink(target, horizon_seconds, name) if _is_web(target) else open_sink(target, options)
    return sinks


def open_source(options: Serve, start: Start, reader: Reader, readers: FetcherHost | None, stack: ExitStack) -> Source:
    """A live one: POSTs, Kafka or a growing file."""
    if not options.source:
        return Journal((options.state or Path(stack.enter_context(tempfile.TemporaryDirectory()))) / "journal")
    if _scheme(options.source):
        address = Address.parse(options.source, options.kafka_config, options.schema_registry)
        return KafkaSource(address, reader, start, readers)
    return GrowingFile(Path(options.source), reader, options.encoding, from_end=start == "latest")
