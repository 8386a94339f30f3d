"""Messages written to one Kafka topic."""

import contextlib
import errno
from collections.abc import Sequence
from typing import Any

from kafka import errors

from streamhawkes.errors import InputError
from streamhawkes_connectors.kafka.address import REFUSALS, Address
from streamhawkes_connectors.kafka.internals import BrokerClient, is_throttled, open_producer

_TIMEOUT_MS = 30_000
_SETTINGS = {
    "batch_size": 256 << 10,
    "linger_ms": 20,
    "max_block_ms": _TIMEOUT_MS // 3,  # for the topic's metadata
    "request_timeout_ms": _TIMEOUT_MS // 3,
    "delivery_timeout_ms": _TIMEOUT_MS,
}
_TOO_LARGE = (errors.MessageSizeTooLargeError, errors.RecordListTooLargeError)
_BAD_RECORD = (errors.InvalidRecordError, errors.InvalidTimestampError, errors.PolicyViolationError)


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

        Raises `OSError`, with `EMSGSIZE` if a message is over the producer's limit (1 MiB) or the topic's, and with
        `EBADMSG` if the broker refuses it for another reason.
        """
        try:
            self._producer = self._producer or open_producer(self._address, **_SETTINGS)
            self._send(messages, key)
        except errors.KafkaError as error:
            failure = self._explain(error)
            self.close()
            raise failure from error

    def close(self) -> None:
        producer, self._producer = self._producer, None
        if producer:
            with contextlib.suppress(errors.KafkaError):  # after Ctrl-C, what `write` has not confirmed is given up
                producer.close(timeout=1)

    def _explain(self, error: Exception) -> OSError:
        [topic] = self._address.topics
        if isinstance(error, _TOO_LARGE):
            return OSError(errno.EMSGSIZE, f"a message is too large for {self}")
        if isinstance(error, _BAD_RECORD):
            return OSError(errno.EBADMSG, f"the broker refused a record for {topic} ({error})")
        if isinstance(error, errors.TopicAuthorizationFailedError):
            return OSError(errno.EACCES, f"this user lacks the right to Write to the topic {topic}; add an ACL for it")
        if isinstance(error, REFUSALS):
            return OSError(errno.EACCES, str(self._address.refusal(error)))
        if isinstance(error, errors.ThrottlingQuotaExceededError) or (self._producer and is_throttled(self._producer)):
            return OSError(errno.EAGAIN, f"a quota throttles writing to {topic}; raise this client's quota")
        if self._producer and self._is_topic_missing():  # for which a producer only waits until its time is up
            return OSError(errno.ENOENT, f"the topic {topic} does not exist; create it")
        if isinstance(error, errors.BrokerResponseError):
            return OSError(errno.EIO, f"the broker cannot write to {topic} ({error})")
        return ConnectionError(f"{self} cannot be reached ({error})")

    def _is_topic_missing(self) -> bool:
        with contextlib.suppress(errors.KafkaError), contextlib.closing(BrokerClient(self._address)) as client:
            return not client.leaders()
        return False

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
