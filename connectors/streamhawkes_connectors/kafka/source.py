"""Events from Kafka topics.

The consumer joins no group and commits nothing. Its offsets are saved with the model that has learned up to them, so
the two cannot disagree, and neither a rebalance nor a slow poll can take a partition away.
"""

import logging
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Protocol

from kafka import TopicPartition

from streamhawkes.events import Events
from streamhawkes_connectors.kafka.address import Address
from streamhawkes_connectors.kafka.bookmarks import bookmark_name
from streamhawkes_connectors.kafka.cursor import Cursor, label
from streamhawkes_connectors.kafka.fetcher import Fetcher, FetchPlan, FetchResult, Start, owner
from streamhawkes_connectors.kafka.merge import PartitionBuffer, merge
from streamhawkes_connectors.kafka.partitions import listing
from streamhawkes_connectors.reading import Reader

log = logging.getLogger(__name__)

Position = dict[str, list[Any]]  # by "topic/partition", the first fields of a `Cursor`
Submit = Callable[[FetchPlan], Callable[[], FetchResult]]  # hands a fetcher a plan; returns a way to await the result

_BUFFERED_EVENTS = 10_000  # of a partition, from which on it is not fetched
_BACKOFF_SECONDS = 0.02


class FetcherHost(Protocol):
    """Runs fetchers in other processes: those where `probe` gives what it gives here."""

    def actors(self, make: Callable[[int, int], Fetcher], probe: Callable[[], object]) -> Sequence[Submit]: ...


class KafkaSource:
    """`start` holds for a topic without a saved position. A partition added later is read from its beginning."""

    unit = "records"

    def __init__(
        self, address: Address, reader: Reader, start: Start = "earliest", elsewhere: FetcherHost | None = None
    ) -> None:
        self.name = bookmark_name(address.topics)
        self.lost = 0
        self.backlog: int | None = None
        self.address = address
        self._reader = reader
        self._resources = ExitStack()
        make = partial(Fetcher, address, reader.fields, start)
        if elsewhere:
            self._fetchers = elsewhere.actors(make, partial(_can_sign_in, str(address), address.properties))
        else:
            fetcher = self._resources.enter_context(closing(make(0, 1)))
            thread = self._resources.enter_context(ThreadPoolExecutor(1, "fetcher"))
            self._fetchers = [lambda plan: thread.submit(fetcher, plan).result]
        self._pending: list[Callable[[], FetchResult]] = []
        self._buffers: dict[TopicPartition, PartitionBuffer] = {}
        self._starting = set(address.topics)
        self._problem: str | None = None
        self._last_read = time.monotonic()

    @property
    def problem(self) -> str | None:
        return self._problem or self._reader.problem

    def resume(self, position: Position) -> None:
        for name, saved in position.items():
            topic, number = name.split("/")
            self._starting.discard(topic)
            self._buffers[TopicPartition(topic, int(number))] = PartitionBuffer(Cursor(*saved))

    def position(self) -> Position | None:
        if self._starting:
            return None
        return {label(partition): [each.offset, *each.cursor[1:4]] for partition, each in self._buffers.items()}

    def read(self) -> Events:
        results = [wait() for wait in self._pending or self._submit()]
        is_reachable = all(result.is_reachable for result in results)
        if is_reachable:  # a start holds only once every fetcher has found its partitions
            self._starting = set()
        for result in () if self._starting else results:
            self._take(result)
        buffers = [self._buffers[partition] for partition in sorted(self._buffers)]
        self._count_waiting(is_reachable)
        events = merge(buffers, [each.cursor.has_unfetched and not each.is_stalled for each in buffers])
        self._report([problem for result in results for problem in result.problems])
        self.backlog = _backlog([each for each in buffers if not each.is_stalled]) if is_reachable else None
        if self.backlog and not len(events) and not any(result.parsed for result in results):
            time.sleep(_BACKOFF_SECONDS)  # nothing comes, but the caller does not rest while there is a backlog
        self._pending = self._submit()  # the fetchers work on while these events are learned
        skipped = sum(result.skipped for result in results)
        return replace(events, skipped=skipped, rejected=sum(result.rejected for result in results))

    def close(self) -> None:
        self._resources.close()

    def _submit(self) -> list[Callable[[], FetchResult]]:
        plans = [FetchPlan({}, [], self._starting, self._reader.state()) for _ in self._fetchers]
        # A broker fills its response in the order asked, and sends an oversized batch only in the first place.
        for partition, buffer in sorted(self._buffers.items(), key=lambda pair: (-pair[1].waited, len(pair[1].events))):
            plan = plans[owner(partition, len(plans))]
            plan.cursors[partition] = buffer.cursor
            if len(buffer.events) < _BUFFERED_EVENTS:
                plan.wanted.append(partition)
        return [submit(plan) for submit, plan in zip(self._fetchers, plans, strict=True)]

    def _take(self, result: FetchResult) -> None:
        for partition, cursor in result.cursors.items():
            if partition not in self._buffers:
                self._buffers[partition] = PartitionBuffer(cursor)
            self._buffers[partition].move(cursor)
        for parsed in result.parsed:
            self._reader.tell(parsed.remarks)
            for partition, share in parsed.shares.items():
                self._buffers[partition].push(parsed.events[share], parsed.offsets[share])
        self.lost += result.lost
        for warning in result.warnings:
            log.warning("%s", warning)
        for place in result.damaged:
            self._reader.reject(place, "damaged on the broker")

    def _count_waiting(self, is_reachable: bool) -> None:
        now = time.monotonic()
        seconds = min(now - self._last_read, 1.0)  # a longer pause was the caller's, and is no partition's fault
        self._last_read = now
        for buffer in self._buffers.values():
            if is_reachable and buffer.cursor.has_unfetched and not len(buffer.events):
                buffer.waited += seconds

    def _report(self, problems: list[str]) -> None:
        if stalled := [label(partition) for partition, buffer in self._buffers.items() if buffer.is_stalled]:
            problems = [*problems, f"going on without {listing(stalled)}, whose records do not come"]
        problem = "; ".join(dict.fromkeys(problems)) or None
        if problem != self._problem:
            log.log(logging.WARNING if problem else logging.INFO, "%s", problem or f"Reading {self.address}")
        self._problem = problem


def _backlog(buffers: Sequence[PartitionBuffer]) -> int | None:
    """None while the end of any partition is unknown."""
    unread = [max(each.cursor.end - each.offset, 0) for each in buffers if each.cursor.end is not None]
    return sum(unread) if len(unread) == len(buffers) else None


def _can_sign_in(url: str, properties: Path | None) -> bool:
    return bool(Address.parse(url, properties))
