"""One consumer, which fetches and parses its share of the partitions.

Each request says how far they have been read, so a fetcher may live in another process, and be replaced at any moment.
"""

import time
import zlib
from bisect import bisect_left
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np
from kafka import KafkaConsumer, TopicPartition, errors

from streamhawkes.errors import InputError
from streamhawkes.events import Events, Fields, MessageParser
from streamhawkes_connectors.kafka.client import REFUSALS, Address
from streamhawkes_connectors.kafka.merge import Lane
from streamhawkes_connectors.reading import Remarks, parse

Start = Literal["earliest", "latest"] | float
Position = dict[str, list[int]]  # by "topic/partition": the lane's `offset` and `counted`
Fetched = dict[TopicPartition, list[Any]]  # kafka-python's records

_BATCH = 10_000  # records in one poll, and events in a lane before its partition is paused
_SURVEY_SECONDS = 0.5
_TIMEOUT_MS = 3000
_SETTINGS = {
    "enable_auto_commit": False,
    "auto_offset_reset": "none",
    "isolation_level": "read_committed",
    "fetch_max_wait_ms": 50,  # a survey waits behind the fetch on the same connection
    "metadata_max_age_ms": 2000,
}


class Request(NamedTuple):
    saved: Position | None  # where to begin partitions that have no lane yet; None until the source has started
    lanes: dict[TopicPartition, Lane]  # stubs


@dataclass
class Haul:
    lanes: dict[TopicPartition, Lane]  # the request's stubs, filled, and a lane for each new partition
    reachable: bool
    trouble: str | None
    skipped: int = 0
    rejected: int = 0
    lost: int = 0
    warnings: list[str] = field(default_factory=list)
    damaged: list[str] = field(default_factory=list)  # places
    remarks: list[Remarks] = field(default_factory=list)


class Fetcher:
    """The `index`th of `count`."""

    def __init__(self, address: Address, fields: Fields, start: Start, index: int, count: int) -> None:
        self._address, self._parser, self._start = address, MessageParser(fields), start
        self._index, self._count = index, count
        self._consumer: Any = None
        self._offsets: dict[TopicPartition, int] = {}  # where the consumer is
        self._next_survey = 0.0
        self._reachable = False
        self._trouble: str | None = None

    def __call__(self, request: Request) -> Haul:
        haul = Haul(request.lanes, self._reachable, self._trouble)
        if time.monotonic() >= self._next_survey or (request.saved is None and self._reachable):
            self._survey(request.saved, haul)
            self._next_survey = time.monotonic() + _SURVEY_SECONDS
            self._reachable, self._trouble = haul.reachable, haul.trouble
        if request.saved is not None and haul.lanes and self._consumer:
            self._follow(haul.lanes)
            self._fetch(haul)
            self._offsets = {partition: lane.fetched for partition, lane in haul.lanes.items()}
        return haul

    def close(self) -> None:
        if self._consumer:
            self._consumer.close(timeout_ms=_TIMEOUT_MS)

    def _survey(self, saved: Position | None, haul: Haul) -> None:
        """Find new partitions, and where each one ends."""
        try:
            self._consumer = self._consumer or self._address.connect(KafkaConsumer, **_SETTINGS)
            numbers = {topic: self._consumer.partitions_for_topic(topic) for topic in self._address.topics}
            found = [TopicPartition(topic, number) for topic in numbers for number in numbers[topic]]
            haul.lanes |= self._open([each for each in found if self._is_own(each) and each not in haul.lanes], saved)
            for partition, end in self._consumer.end_offsets(list(haul.lanes), _TIMEOUT_MS).items():
                haul.lanes[partition].end = end
        except (*REFUSALS, errors.RetriableError, ConnectionError) as error:
            failure = error if isinstance(error, ConnectionError) else self._address.explain(error)
            if isinstance(failure, InputError):
                raise failure from error
            if haul.reachable or not haul.trouble:
                haul.trouble = f"{failure}; trying again"
            haul.reachable = False
        else:
            missing = ", ".join(topic for topic in numbers if not numbers[topic])
            haul.trouble = (
                f"waiting for the topic {missing}, which is not there or may not be read" if missing else None
            )
            haul.reachable = True

    def _is_own(self, partition: TopicPartition) -> bool:
        return bool((zlib.crc32(partition.topic.encode()) + partition.partition) % self._count == self._index)

    def _open(self, new: list[TopicPartition], saved: Position | None) -> dict[TopicPartition, Lane]:
        known = saved or {}
        firsts = self._first_offsets([each for each in new if label(each) not in known], saved is None)
        return {each: Lane(*known.get(label(each)) or (firsts[each], 0)) for each in new}

    def _first_offsets(self, partitions: list[TopicPartition], is_start: bool) -> dict[TopicPartition, int]:
        if not is_start or self._start == "earliest":
            return dict(self._consumer.beginning_offsets(partitions, _TIMEOUT_MS))
        offsets = dict(self._consumer.end_offsets(partitions, _TIMEOUT_MS))
        if self._start != "latest":
            times = dict.fromkeys(partitions, max(self._start * 1000, 0))
            found = self._consumer.offsets_for_times(times, _TIMEOUT_MS)
            offsets |= {partition: first.offset for partition, first in found.items() if first}
        return offsets

    def _follow(self, lanes: dict[TopicPartition, Lane]) -> None:
        """Put the consumer where the lanes are, and pause those that are full."""
        if lanes.keys() != self._offsets.keys():
            self._consumer.assign(sorted(lanes))
            self._offsets = {}
        for partition, lane in lanes.items():
            if lane.fetched != self._offsets.get(partition):
                self._consumer.seek(partition, lane.fetched)
            (self._consumer.pause if lane.behind >= _BATCH else self._consumer.resume)(partition)

    def _fetch(self, haul: Haul) -> None:
        starved = {each: lane for each, lane in haul.lanes.items() if not lane.behind and lane.fetched < lane.end}
        began, fetched = time.monotonic(), {}
        try:
            fetched = self._consumer.poll(timeout_ms=100 if starved else 0, max_records=_BATCH)
            for partition in starved.keys() - fetched.keys():
                # Transaction markers and aborted records move the position, and show in no poll.
                starved[partition].fetched = self._consumer.position(partition, timeout_ms=0)
                starved[partition].waited += time.monotonic() - began
        except errors.OffsetOutOfRangeError as error:
            self._return_to_range(list(error.args[0]), haul)
        except errors.LogTruncationError as error:
            for partition, divergent in error.divergent_offsets.items():
                self._rewind(partition, divergent.offset if divergent else haul.lanes[partition].fetched, haul)
        except errors.CorruptRecordError as error:
            self._step_over(error, haul)
            return
        except REFUSALS as error:
            raise self._address.explain(error) from error
        cuts = {
            partition: bisect_left(records, haul.lanes[partition].counted, key=lambda record: record.offset)
            for partition, records in fetched.items()
        }
        self._parse({each: fetched[each][:cut] for each, cut in cuts.items()}, haul)  # counted before a restart
        new = self._parse({each: fetched[each][cut:] for each, cut in cuts.items()}, haul)
        haul.skipped, haul.rejected = new.skipped, new.rejected

    def _parse(self, fetched: Fetched, haul: Haul) -> Events:
        if not (records := [record for part in fetched.values() for record in part]):
            return Events(np.empty(0))
        stamps = np.array([record.timestamp for record in records], np.float64)
        events, remarks = parse(
            self._parser,
            [b"{}" if record.value is None else record.value for record in records],  # a tombstone is skipped
            np.where(stamps < 0, np.nan, stamps / 1000),
            lambda row: f"{label(records[row])} offset {records[row].offset}",
        )
        haul.remarks.append(remarks)
        rows = np.arange(len(records)) if events.row is None else events.row
        offsets = np.array([record.offset for record in records])[rows]
        edges = rows.searchsorted(np.cumsum([0, *map(len, fetched.values())]))
        for (partition, part), start, stop in zip(fetched.items(), edges, edges[1:], strict=False):
            if part:  # a copy, since a slice would take all of `events` along to another process
                own = Events.concat([events[start:stop]])
                haul.lanes[partition].push(own, offsets[start:stop], part[-1].offset + 1)
        return events

    def _return_to_range(self, partitions: list[TopicPartition], haul: Haul) -> None:
        try:
            firsts = self._consumer.beginning_offsets(partitions, _TIMEOUT_MS)
        except errors.RetriableError:
            return  # the next fetch is out of range again
        for partition, first in firsts.items():
            lane = haul.lanes[partition]
            if first < lane.fetched:
                self._rewind(partition, first, haul)
                continue
            gap = f"{first - lane.fetched:,} records (offsets {lane.fetched} to {first - 1})"
            haul.warnings.append(f"{label(partition)}: {gap} passed out of retention before they were read")
            haul.lost += first - lane.fetched
            lane.fetched = first
            self._consumer.seek(partition, first)

    def _rewind(self, partition: TopicPartition, offset: int, haul: Haul) -> None:
        haul.warnings.append(
            f"{label(partition)} was cut short or made anew, and no longer has offset {haul.lanes[partition].fetched}; "
            f"continuing from {offset}"
        )
        haul.lanes[partition].rewind(offset)
        self._consumer.seek(partition, offset)

    def _step_over(self, error: Exception, haul: Haul) -> None:
        """Give up one record of a batch whose checksum is wrong. Only the error's text names the partition."""
        partition = next((each for each in haul.lanes if str(each) in str(error)), None)
        if partition is None:
            raise error
        offset = self._consumer.position(partition, timeout_ms=0)
        haul.damaged.append(f"{label(partition)} offset {offset}")
        haul.rejected, haul.lanes[partition].fetched = 1, offset + 1
        self._consumer.seek(partition, offset + 1)


def label(partition: TopicPartition) -> str:
    return f"{partition.topic}/{partition.partition}"
