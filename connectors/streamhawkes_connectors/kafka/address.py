"""Where a cluster is, and how a client signs in to it."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from kafka import errors

from streamhawkes.errors import InputError
from streamhawkes_connectors.kafka.properties import read_properties
from streamhawkes_connectors.kafka.registry import Registry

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
    registry: Registry | None = None

    @classmethod
    def parse(cls, url: str, properties: Path | None = None, registry_url: str | None = None) -> Self:
        """`registry_url` takes the place of the one in the `properties`."""
        if not (match := _URL.fullmatch(url)):  # the message leaves the address out, as it may hold a password
            raise InputError(
                "a Kafka address reads kafka://HOST:PORT/TOPIC, with commas between several hosts or topics; "
                "a user and password go in the file that --kafka-config names"
            )
        servers = match[1]
        topics = tuple(sorted(set(match[2].split(","))))
        if properties:
            settings, registry = read_properties(properties, registry_url)
            return cls(servers, topics, settings, properties.absolute(), registry)
        return cls(servers, topics, {}, None, Registry(registry_url) if registry_url else None)

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process reads the file for itself, so that no password is sent to it or logged on the way."""
        return self.parse, (str(self), self.properties, self.registry and self.registry.url)

    def __str__(self) -> str:
        return f"kafka://{self.servers}/{','.join(self.topics)}"

    def refusal(self, error: Exception) -> InputError:
        """One of `REFUSALS`, met while reading."""
        return InputError(f"{self}: refused ({error}); check --kafka-config and this user's rights")
