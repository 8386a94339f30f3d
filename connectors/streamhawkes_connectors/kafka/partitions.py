"""What a fetcher knows of the cluster: each partition's leader, and why any partition cannot be read."""

import time
from collections import defaultdict
from collections.abc import Iterable

from kafka import TopicPartition, errors

from streamhawkes_connectors.kafka.address import REFUSALS, Address
from streamhawkes_connectors.kafka.cursor import label
from streamhawkes_connectors.kafka.internals import BrokerClient, Leader

_REFRESH_SECONDS = 0.5  # of the metadata, which is also the pause before a failed partition is tried again
_NAMED_PARTITIONS = 5
_THROTTLED_SECONDS = 10.0  # for which a quota is named, since its pauses come and go


class PartitionStatus:
    def __init__(self, address: Address, client: BrokerClient) -> None:
        self.leaders: dict[TopicPartition, Leader] = {}  # of every partition that exists, as last heard
        self._address = address
        self._client = client
        self._outage: str | None = None
        self._has_connected = False
        self._next_refresh = 0.0
        self._throttled_until = 0.0
        self._failures: dict[TopicPartition, str] = {}  # each partition's first error since it was last read
        self._retry_at: dict[TopicPartition, float] = {}

    @property
    def is_reachable(self) -> bool:
        return self._outage is None

    @property
    def _throttling(self) -> str:
        return f"a quota throttles reading {self._address}; raise this client's quota if the backlog grows"

    def refresh(self) -> None:
        """Fetch the metadata, if that is due. Raises `InputError` if the very first sign-in is refused."""
        if time.monotonic() < self._next_refresh:
            return
        try:
            self.leaders = self._client.leaders()
        except errors.ThrottlingQuotaExceededError:
            self._outage = None if self._has_connected else self._throttling
        except errors.KafkaError as error:
            if isinstance(error, REFUSALS) and not self._has_connected:
                raise self._address.refusal(error) from error
            self._outage = self._outage or f"{self._address} cannot be reached ({error}); trying again"
        else:
            self._outage = None
            self._has_connected = True
            self._failures = {each: reason for each, reason in self._failures.items() if self.has_leader(each)}
        self._next_refresh = time.monotonic() + _REFRESH_SECONDS

    def has_leader(self, partition: TopicPartition) -> bool:
        return partition in self.leaders and self.leaders[partition].node >= 0

    def available(self, partitions: Iterable[TopicPartition]) -> dict[TopicPartition, Leader]:
        """The leaders of those partitions that may be asked now."""
        now = time.monotonic()
        due = (each for each in partitions if self._retry_at.get(each, 0) <= now)
        return {each: self.leaders[each] for each in due if self.has_leader(each)}

    def failed(self, partition: TopicPartition, error: Exception, seconds: float = 0) -> None:
        """Set a partition aside: the longer, the more `seconds` its failure has cost the others."""
        if isinstance(error, errors.AuthorizationError):
            raise self._address.refusal(error) from error
        self._failures.setdefault(partition, getattr(error, "message", None) or str(error))
        self._retry_at[partition] = time.monotonic() + max(_REFRESH_SECONDS, 4 * seconds)

    def succeeded(self, partition: TopicPartition) -> None:
        self._failures.pop(partition, None)

    def problems(self, partitions: Iterable[TopicPartition]) -> list[str]:
        if self._outage:
            return [self._outage]
        if self._client.is_throttled:
            self._throttled_until = time.monotonic() + _THROTTLED_SECONDS
        by_reason = defaultdict(list)
        for partition in sorted(self.leaders.keys() & partitions):
            if reason := self._failures.get(partition) if self.has_leader(partition) else "no leader":
                by_reason[reason].append(label(partition))
        present = {partition.topic for partition in self.leaders}
        missing = [topic for topic in self._address.topics if topic not in present]
        return [
            *([self._throttling] if time.monotonic() < self._throttled_until else []),
            *(f"waiting for the topic {topic}, which is not there or may not be read" for topic in missing),
            *(f"cannot read {listing(names)} ({reason}); trying again" for reason, names in by_reason.items()),
        ]


def listing(names: list[str]) -> str:
    others = len(names) - _NAMED_PARTITIONS
    return ", ".join(names[:_NAMED_PARTITIONS]) + (f" and {others:,} more" if others > 0 else "")
