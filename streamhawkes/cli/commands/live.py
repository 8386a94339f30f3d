"""What `serve`, `send` and `demo` share."""

import logging
import math
import time
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from streamhawkes.cli.output.terminal import note
from streamhawkes.errors import InputError

KAFKA = "kafka://"
PORT = 8080

Port = Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="The port to listen on; 0 takes a free one.")]
Duration = Annotated[str | None, typer.Option("--duration", metavar="DURATION", help="Stop after so long, such as 5m.")]
KafkaConfig = Annotated[
    Path | None, typer.Option(metavar="FILE", help="A Kafka client's properties file, for SASL and TLS.")
]


def check_speed(speed: float | None) -> None:
    if speed is not None and (speed <= 0 or math.isnan(speed)):
        raise InputError(f"--speed {speed:g} is not above 0; 1 is the log's own pace, and 600 is ten minutes a second")


def start_logging() -> None:
    """Send the service's log to stderr. kafka-python's stays off: it repeats each retry, and quotes records."""
    handler = _Lines()
    for name in ("streamhawkes", "streamhawkes_connectors", "uvicorn"):
        logging.getLogger(name).addHandler(handler)
        logging.getLogger(name).setLevel(logging.ERROR if name == "uvicorn" else logging.INFO)


class _Lines(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        when = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(record.created))
        trace = logging.Formatter().formatException(record.exc_info).splitlines() if record.exc_info else []
        with suppress(OSError):  # a log on a full disk must not stop the service
            for line in (record.getMessage().rstrip(), *trace):
                note(f"{when} {record.levelname.lower()}: {line}")
