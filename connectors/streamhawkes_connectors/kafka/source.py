"""Events from Kafka topics.

The consumer joins no group and commits nothing. Its offsets are saved with the model that has learned up to them, so
the two cannot disagree, and neither a rebalance nor a slow poll can take a partition away.
"""

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Protocol

from kafka import TopicPartition

from streamhawkes.events import Events
from streamhawkes_connectors.kafka.client import Address
from streamhawkes_connectors.kafka.fetcher import Fetcher, Haul, Position, Request, Start, label
from streamhawkes_connectors.kafka.merge import Lane, merge
from streamhawkes_connectors.reading import Reader

log = logging.getLogger(__name__)

Send = Callable[[Request], Callable[[], Haul]]  # hands a fetcher a request, and returns a way to await the answer
_PATIENCE_SECONDS = 30.0  # for a partition whose records do not come, before the others go on without it


class Elsewhere(Protocol):
    """Runs fetchers in other processes: those where `probe` gives what it gives here."""

    def helpers(self, make: Callable[[int, int], Fetcher], probe: Callable[[], object]) -> Sequence[Send]: ...


class KafkaSource:
    """`start` holds for a source without a saved position. A partition added later is read from its beginning."""

    unit = "records"

    def __init__(
        self, address: Address, reader: Reader, start: Start = "earliest", elsewhere: Elsewhere | None = None
    ) -> None:
        self.name = f"kafka:{','.join(address.topics)}"
        self.lost = 0
        self._address, self._reader = address, reader
        make = partial(Fetcher, address, reader.fields, start)
        self._own = own = make(0, 1)  # it connects only if it is asked
        self._fetchers: Sequence[Send] = [lambda request: partial(own, request)]
        if elsewhere:
            self._fetchers = elsewhere.helpers(make, partial(_can_sign_in, str(address), address.properties))
        self._shares: list[list[TopicPartition]] = [[] for _ in self._fetchers]
        self._awaited: list[Callable[[], Haul]] = []
        self._saved: Position | None = None
        self._lanes: dict[TopicPartition, Lane] = {}
        self._reachable = False
        self._trouble: str | None = None

    @property
    def backlog(self) -> int | None:
        return sum(max(lane.end - lane.offset, 0) for lane in self._lanes.values()) if self._reachable else None

    @property
    def problem(self) -> str | None:
        return self._trouble or self._reader.problem

    def resume(self, position: Position) -> None:
        self._saved = position

    def position(self) -> Position | None:
        lanes = {label(partition): [lane.offset, lane.counted] for partition, lane in self._lanes.items()}
        return None if self._saved is None else self._saved | lanes

    def read(self) -> Events:
        hauls = [wait() for wait in self._awaited or self._request()]
        self._report(next((haul.trouble for haul in hauls if haul.trouble), None))
        reachable = all(haul.reachable for haul in hauls)
        if reachable or self._saved is not None:  # a start holds only once every partition has one
            self._saved = self._saved or {}
            for number, haul in enumerate(hauls):
                self._take(number, haul)
        self._reachable = reachable
        lanes = list(self._lanes.values())
        events = merge(lanes, [lane.fetched < lane.end and lane.waited < _PATIENCE_SECONDS for lane in lanes])
        self._awaited = self._request()  # fetchers elsewhere work on while these events are learned
        return replace(events, skipped=sum(h.skipped for h in hauls), rejected=sum(h.rejected for h in hauls))

    def close(self) -> None:
        self._own.close()

    def _request(self) -> list[Callable[[], Haul]]:
        stubs = [{partition: self._lanes[partition].stub() for partition in share} for share in self._shares]
        return [send(Request(self._saved, lanes)) for send, lanes in zip(self._fetchers, stubs, strict=True)]

    def _take(self, number: int, haul: Haul) -> None:
        for partition, stub in haul.lanes.items():
            if partition in self._lanes:
                self._lanes[partition].extend(stub)
            else:  # another thread may be going through the old dictionary
                self._lanes = dict(sorted((self._lanes | {partition: stub}).items()))
        self._shares[number] = list(haul.lanes)
        self.lost += haul.lost
        for warning in haul.warnings:
            log.warning("%s", warning)
        for place in haul.damaged:
            self._reader.reject(place, "damaged on the broker")
        for remarks in haul.remarks:
            self._reader.tell(remarks, number)

    def _report(self, trouble: str | None) -> None:
        if trouble != self._trouble:
            log.log(logging.WARNING if trouble else logging.INFO, "%s", trouble or f"Reading {self._address}")
        self._trouble = trouble


def _can_sign_in(url: str, properties: Path | None) -> bool:
    return bool(Address.parse(url, properties))
