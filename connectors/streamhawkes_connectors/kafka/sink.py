"""Messages written to one Kafka topic."""

import contextlib
import errno
from collections.abc import Sequence
from typing import Any

from kafka import errors

from streamhawkes.errors import InputError
from streamhawkes_connectors.kafka.address import Address
from streamhawkes_connectors.kafka.internals import open_producer

_TIMEOUT_MS = 30_000
_SETTINGS = {
    "batch_size": 256 << 10,
    "linger_ms": 20,
    "max_block_ms": _TIMEOUT_MS,
    "request_timeout_ms": _TIMEOUT_MS // 3,
    "delivery_timeout_ms": _TIMEOUT_MS,
}


class KafkaSink:
    """Connects on first use, and again after a failure."""

    def __init__(self, address: Address) -> None:
        if len(address.topics) > 1:
            raise InputError(f"{address}: name one topic to write to")
        self._address = address
        self._producer: Any = None

    def __str__(self) -> str:
        return str(self._address)

    def write(self, messages: Sequence[bytes], key: bytes | None = None) -> None:
        """Return once every replica in sync has the messages. Those of one key stay in order.

        Raises `OSError`, with `EMSGSIZE` if a message is over the producer's limit (1 MiB) or the topic's.
        """
        try:
            self._producer = self._producer or open_producer(self._address, **_SETTINGS)
            self._send(messages, key)
        except errors.KafkaError as error:
            self.close()
            if isinstance(error, errors.MessageSizeTooLargeError | errors.RecordListTooLargeError):
                raise OSError(errno.EMSGSIZE, f"a message is too large for {self}") from error
            raise self._address.explain(error) from error

    def close(self) -> None:
        producer, self._producer = self._producer, None
        if producer:
            with contextlib.suppress(errors.KafkaError):  # after Ctrl-C, what `write` has not confirmed is given up
                producer.close(timeout=1)

    def _send(self, messages: Sequence[bytes], key: bytes | None) -> None:
        """Wait for each message in turn. The producer's `flush` fails on a batch that the broker has had split."""
        receipts = []
        try:
            for message in messages:
                receipts.append(self._producer.send(self._address.topics[0], message, key))
            for receipt in receipts:
                receipt.get()
        except errors.KafkaError:
            for receipt in receipts:  # a producer cannot be closed while any is on its way
                with contextlib.suppress(errors.KafkaError):
                    receipt.get()
            raise
