"""The commands that run a stream. Each class's docstring is its help."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

import typer

from streamhawkes.cli.options import option
from streamhawkes.cli.options.cluster import ClusterOptions
from streamhawkes.cli.options.engine import AlertOptions
from streamhawkes.cli.options.records import Files, RecordOptions
from streamhawkes.errors import InputError

_source = partial(option, panel="Source")
_output = partial(option, panel="Outputs")


def _above_0(speed: float | None) -> float | None:
    if speed is not None and not speed > 0:
        raise InputError(f"--speed {speed:g} is not above 0; 1 is the log's own pace, and 600 is ten minutes a second")
    return speed


KafkaConfig = Annotated[Path | None, option("A Kafka client's properties file, for SASL and TLS.", "FILE")]
Speed = Annotated[float | None, option("Play a finished log at so many times its pace.", "X", callback=_above_0)]


@dataclass(frozen=True, kw_only=True)
class ServerOptions:
    port: Annotated[int, option("The port to listen on; 0 takes a free one.", "N", min=0, max=65535)] = 8080
    duration: Annotated[str | None, option("Stop after so long, such as 5m.", "LENGTH")] = None


@dataclass(frozen=True, kw_only=True)
class Demo(ServerOptions):
    """Watch a story break in a simulated news site, after a week with several others."""

    seed: Annotated[int, option("Another seed gives another stream.", "N", min=0)] = 0


@dataclass(frozen=True, kw_only=True, repr=False)  # it holds secrets
class Serve(ServerOptions, ClusterOptions, AlertOptions):
    """Run live, and answer over HTTP what is trending.

    \b
    streamhawkes serve --state state
    streamhawkes serve kafka://localhost:9092/events --state state --alerts alerts.jsonl
    streamhawkes serve last-week.csv --speed 600
    """

    source: Annotated[
        str | None,
        typer.Argument(metavar="SOURCE", help="kafka://HOST:PORT/TOPIC or a growing file. With none, POSTs."),
    ] = None
    host: Annotated[str, option("Any but loopback needs a token.", "ADDRESS")] = "127.0.0.1"
    token: Annotated[str | None, option("What clients must send. Best set as STREAMHAWKES_TOKEN.", "SECRET")] = None
    state: Annotated[Path | None, option("Keep checkpoints here, and continue.", "DIR")] = None
    checkpoint_every: Annotated[str, option("How often to save.", "DURATION")] = "30s"
    speed: Speed = None
    kafka_config: KafkaConfig = None
    start: Annotated[
        str | None, _source("Where a source new to the state starts: earliest, latest or a time.", "WHEN")
    ] = None
    clock: Annotated[
        Literal["wall", "event"] | None,
        _source("Forecast from now (the default), or from the newest event (with --speed).", "wall|event"),
    ] = None
    schema_registry: Annotated[str | None, _source("A Confluent-compatible registry of Avro schemas.", "URL")] = None
    out: Annotated[str | None, _output("Write snapshots to a file or kafka://…", "TARGET")] = None
    every: Annotated[str, _output("How often --out gets a snapshot.", "DURATION")] = "10s"
    alerts: Annotated[
        list[str] | None, _output("Send alerts to a file, kafka://… or https://… May be repeated.", "TARGET")
    ] = None
    public_url: Annotated[str | None, _output("Where people reach the dashboard, for links in alerts.", "URL")] = None
    top: Annotated[int, _output("Keys of each ranking in a snapshot.", "N", min=1, max=1000)] = 100
    blocklist: Annotated[Path | None, _output("Keys never to show, one a line.", "FILE")] = None


@dataclass(frozen=True, kw_only=True)
class Send(RecordOptions):
    """Send a log to Kafka in time order, one JSON message an event.

    Without --speed, it goes as fast as possible.

    \b
    streamhawkes send last-week.csv kafka://localhost:9092/events --speed 600
    """

    files: Files
    target: Annotated[str, typer.Argument(metavar="kafka://HOST:PORT/TOPIC", help="Where the events go.")]
    speed: Speed = None
    kafka_config: KafkaConfig = None
