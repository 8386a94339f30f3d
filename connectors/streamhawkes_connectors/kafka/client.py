"""Where a cluster is, and how a client reaches it."""

import logging
import re
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from kafka import errors
from kafka.net.compat import KafkaNetClient

from streamhawkes.errors import InputError
from streamhawkes_connectors.kafka.properties import read_properties

# What a broker answers when asking again cannot help.
REFUSALS = (
    errors.AuthorizationError,
    errors.SaslAuthenticationFailedError,
    errors.UnsupportedSaslMechanismError,
    errors.UnsupportedVersionError,
)
_SERVER = r"(?:[\w.-]+|\[[0-9a-fA-F:]+\])(?::\d{1,5})?"
_TOPIC = r"[\w.-]{1,249}"
_URL = re.compile(rf"kafka://({_SERVER}(?:,{_SERVER})*)/({_TOPIC}(?:,{_TOPIC})*)/?", re.ASCII)


@dataclass(frozen=True)
class Address:
    """Brokers to ask first, topics, and kafka-python's settings for TLS and SASL."""

    servers: str
    topics: tuple[str, ...]
    settings: dict[str, Any] = field(repr=False)
    properties: Path | None = None  # the file that they came from

    @classmethod
    def parse(cls, url: str, properties: Path | None = None) -> Self:
        if not (match := _URL.fullmatch(url)):  # the message leaves the address out, as it may hold a password
            raise InputError(
                "a Kafka address reads kafka://HOST:PORT/TOPIC, with commas between several hosts or topics; "
                "a user and password go in the file that --kafka-config names"
            )
        servers, topics = match[1], tuple(sorted(set(match[2].split(","))))
        if properties:
            return cls(servers, topics, read_properties(properties), properties.absolute())
        return cls(servers, topics, {})

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process reads the file for itself, so that no password travels or is logged on the way."""
        return self.parse, (str(self), self.properties)

    def __str__(self) -> str:
        return f"kafka://{self.servers}/{','.join(self.topics)}"

    def connect(self, kind: Callable[..., Any], **settings: object) -> Any:
        """A new consumer or producer. Raises `ConnectionError` where another try may succeed."""
        networks: list[KafkaNetClient] = []

        def network(**config: object) -> KafkaNetClient:
            networks.append(KafkaNetClient(**config))
            return networks[-1]

        common = {"client_id": "streamhawkes", "bootstrap_timeout_ms": 5000, "reconnect_backoff_max_ms": 1000}
        chosen = common | settings | self.settings

        def hang_up() -> None:
            for opened in networks:
                opened.close()

        # kafka-python can wait past its own time limit, for ever, on a connection that failed while signing in.
        watchdog = threading.Timer(float(str(chosen["bootstrap_timeout_ms"])) / 1000 + 2, hang_up)
        watchdog.start()
        try:
            with _Causes() as causes:
                return kind(bootstrap_servers=self.servers, kafka_client=network, metrics_enabled=False, **chosen)
        except errors.KafkaError as error:
            watchdog.cancel()
            watchdog.join()
            hang_up()  # a constructor that fails leaves its thread and sockets open
            raise self.explain(causes.last or error) from error
        finally:
            watchdog.cancel()

    def explain(self, error: Exception) -> InputError | ConnectionError:
        """One of kafka-python's errors, as one that users must put right or one that may pass."""
        if isinstance(error, REFUSALS):
            return InputError(f"{self}: refused ({error}); check --kafka-config and this user's rights")
        return ConnectionError(f"{self} cannot be reached ({error})")


class _Causes(logging.Handler):
    """Why a first connection failed, such as a wrong password. kafka-python only logs that, and raises a timeout."""

    last: Exception | None = None

    def __enter__(self) -> Self:
        logging.getLogger("kafka.net.manager").addHandler(self)
        return self

    def __exit__(self, *_: object) -> None:
        logging.getLogger("kafka.net.manager").removeHandler(self)

    def emit(self, record: logging.LogRecord) -> None:
        # A broker that refuses may hang up before its reason is read, so one refusal outweighs what later tries say.
        if str(record.msg).startswith("Bootstrap connection") and not isinstance(self.last, REFUSALS):
            cause = next((each for each in record.args or () if isinstance(each, Exception)), None)
            if not self.last or not isinstance(cause, errors.KafkaTimeoutError):  # the last try is merely cut short
                self.last = cause
