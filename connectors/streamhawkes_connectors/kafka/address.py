"""Where a cluster is, and how a client signs in to it."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from kafka import errors

from streamhawkes.errors import InputError
from streamhawkes_connectors.kafka.properties import read_properties

# The errors that asking again cannot mend.
REFUSALS = (
    errors.AuthorizationError,
    errors.IncompatibleBrokerVersion,
    errors.SaslAuthenticationFailedError,
    errors.UnsupportedSaslMechanismError,
    errors.UnsupportedVersionError,
)
_SERVER = r"(?:[\w.-]+|\[[0-9a-fA-F:]+\])(?::\d{1,5})?"
_TOPIC = r"[\w.-]{1,249}"
_URL = re.compile(rf"kafka://({_SERVER}(?:,{_SERVER})*)/({_TOPIC}(?:,{_TOPIC})*)/?", re.ASCII)


@dataclass(frozen=True)
class Address:
    """Bootstrap servers, topics, and kafka-python's settings for TLS and SASL."""

    servers: str
    topics: tuple[str, ...]
    settings: dict[str, Any] = field(repr=False)
    properties: Path | None = None  # the file that the settings came from

    @classmethod
    def parse(cls, url: str, properties: Path | None = None) -> Self:
        if not (match := _URL.fullmatch(url)):  # the message leaves the address out, as it may hold a password
            raise InputError(
                "a Kafka address reads kafka://HOST:PORT/TOPIC, with commas between several hosts or topics; "
                "a user and password go in the file that --kafka-config names"
            )
        servers = match[1]
        topics = tuple(sorted(set(match[2].split(","))))
        if properties:
            return cls(servers, topics, read_properties(properties), properties.absolute())
        return cls(servers, topics, {})

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process reads the file for itself, so that no password is sent to it or logged on the way."""
        return self.parse, (str(self), self.properties)

    def __str__(self) -> str:
        return f"kafka://{self.servers}/{','.join(self.topics)}"

    def explain(self, error: Exception) -> InputError | ConnectionError:
        """One of kafka-python's errors, as one that users must put right or one that may pass."""
        if isinstance(error, REFUSALS):
            return InputError(f"{self}: refused ({error}); check --kafka-config and this user's rights")
        return ConnectionError(f"{self} cannot be reached ({error})")
