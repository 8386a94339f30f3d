"""Events from Kafka topics.

The consumer joins no group and commits nothing. Its offsets are saved with the model that has learned up to them, so
the two cannot disagree, and neither a rebalance nor a slow poll can take a partition away.
"""

import logging
import time
from bisect import bisect_left
from dataclasses import replace
from typing import Any, Literal

import numpy as np
from kafka import KafkaConsumer, TopicPartition, errors

from streamhawkes.errors import InputError
from streamhawkes.events import Events
from streamhawkes_connectors.kafka.client import REFUSALS, Address
from streamhawkes_connectors.kafka.merge import Lane, merge
from streamhawkes_connectors.reading import Reader

log = logging.getLogger(__name__)

Start = Literal["earliest", "latest"] | float
Position = dict[str, list[int]]  # by "topic/partition": the lane's `offset` and `counted`
Fetched = dict[TopicPartition, list[Any]]  # kafka-python's records

_BATCH = 10_000  # records in one poll, and events in a lane before its partition is paused
_SURVEY_SECONDS = 0.5
_PATIENCE_SECONDS = 30.0  # for a partition whose records do not come, before the others go on without it
_TIMEOUT_MS = 3000
_SETTINGS = {
    "enable_auto_commit": False,
    "auto_offset_reset": "none",
    "isolation_level": "read_committed",
    "fetch_max_wait_ms": 50,  # a survey waits behind the fetch on the same connection
    "metadata_max_age_ms": 2000,
}


class KafkaSource:
    """`start` holds for a source without a saved position. A partition added later is read from its beginning."""

    unit = "records"

    def __init__(self, address: Address, reader: Reader, start: Start = "earliest") -> None:
        self.name = f"kafka:{','.join(address.topics)}"
        self.lost = 0
        self._address, self._reader, self._start = address, reader, start
        self._consumer: Any = None
        self._saved: Position | None = None
        self._lanes: dict[TopicPartition, Lane] = {}
        self._next_survey = 0.0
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
        lanes = {_label(partition): [lane.offset, lane.counted] for partition, lane in self._lanes.items()}
        return None if self._saved is None else self._saved | lanes

    def read(self) -> Events:
        counts = Events(np.empty(0))
        if time.monotonic() >= self._next_survey:
            is_new = self._saved is None
            self._survey()
            self._next_survey = time.monotonic() + _SURVEY_SECONDS
            if is_new:
                return counts
        if self._lanes:
            counts = self._fetch()
        lanes = list(self._lanes.values())
        events = merge(lanes, [lane.fetched < lane.end and lane.waited < _PATIENCE_SECONDS for lane in lanes])
        return replace(events, skipped=counts.skipped, rejected=counts.rejected)

    def close(self) -> None:
        if self._consumer:
            self._consumer.close(timeout_ms=_TIMEOUT_MS)

    def _survey(self) -> None:
        """Find new partitions, and where each one ends."""
        try:
            self._consumer = self._consumer or self._address.connect(KafkaConsumer, **_SETTINGS)
            numbers = {topic: self._consumer.partitions_for_topic(topic) for topic in self._address.topics}
            found = {TopicPartition(topic, number) for topic in numbers for number in numbers[topic]}
            self._assign(found - self._lanes.keys())
            for partition, end in self._consumer.end_offsets(list(self._lanes), _TIMEOUT_MS).items():
                self._lanes[partition].end = end
        except (*REFUSALS, errors.RetriableError, ConnectionError) as error:
            failure = error if isinstance(error, ConnectionError) else self._address.explain(error)
            if isinstance(failure, InputError):
                raise failure from error
            if self._reachable or not self._trouble:
                self._report(f"{failure}; trying again")
            self._reachable = False
        else:
            missing = ", ".join(topic for topic in numbers if not numbers[topic])
            self._report(f"waiting for the topic {missing}, which is not there or may not be read" if missing else None)
            self._reachable = True

    def _report(self, trouble: str | None) -> None:
        if trouble != self._trouble:
            log.log(logging.WARNING if trouble else logging.INFO, "%s", trouble or f"Reading {self._address}")
        self._trouble = trouble

    def _assign(self, new: set[TopicPartition]) -> None:
        saved = self._saved or {}
        firsts = self._first_offsets([partition for partition in new if _label(partition) not in saved])
        self._saved = saved
        if new:
            lanes = {each: Lane(*saved.get(_label(each)) or (firsts[each], 0)) for each in new}
            self._lanes = dict(sorted((self._lanes | lanes).items()))
            self._consumer.assign(list(self._lanes))
            for partition, lane in self._lanes.items():
                self._consumer.seek(partition, lane.fetched)

    def _first_offsets(self, partitions: list[TopicPartition]) -> dict[TopicPartition, int]:
        if self._saved is not None or self._start == "earliest":
            return dict(self._consumer.beginning_offsets(partitions, _TIMEOUT_MS))
        offsets = dict(self._consumer.end_offsets(partitions, _TIMEOUT_MS))
        if self._start != "latest":
            times = dict.fromkeys(partitions, max(self._start * 1000, 0))
            found = self._consumer.offsets_for_times(times, _TIMEOUT_MS)
            offsets |= {partition: first.offset for partition, first in found.items() if first}
        return offsets

    def _fetch(self) -> Events:
        """Fill the lanes that have room. What is returned holds only the counts of skipped and rejected records."""
        for partition, lane in self._lanes.items():
            (self._consumer.pause if len(lane.events) >= _BATCH else self._consumer.resume)(partition)
        starved = {each: lane for each, lane in self._lanes.items() if not len(lane.events) and lane.fetched < lane.end}
        began, fetched = time.monotonic(), {}
        try:
            fetched = self._consumer.poll(timeout_ms=100 if starved else 0, max_records=_BATCH)
            for partition in starved.keys() - fetched.keys():
                # Transaction markers and aborted records move the position, and show in no poll.
                starved[partition].fetched = self._consumer.position(partition, timeout_ms=0)
                starved[partition].waited += time.monotonic() - began
        except errors.OffsetOutOfRangeError as error:
            self._return_to_range(list(error.args[0]))
        except errors.LogTruncationError as error:
            for partition, divergent in error.divergent_offsets.items():
                self._rewind(partition, divergent.offset if divergent else self._lanes[partition].fetched)
        except errors.CorruptRecordError as error:
            self._step_over(error)
            return Events(np.empty(0), rejected=1)
        except REFUSALS as error:
            raise self._address.explain(error) from error
        cuts = {
            partition: bisect_left(records, self._lanes[partition].counted, key=lambda record: record.offset)
            for partition, records in fetched.items()
        }
        self._parse(
            {partition: fetched[partition][:cut] for partition, cut in cuts.items()}
        )  # counted before a restart
        return self._parse({partition: fetched[partition][cut:] for partition, cut in cuts.items()})

    def _parse(self, fetched: Fetched) -> Events:
        if not (records := [record for part in fetched.values() for record in part]):
            return Events(np.empty(0))
        stamps = np.array([record.timestamp for record in records], np.float64)
        events = self._reader.from_json(
            [b"{}" if record.value is None else record.value for record in records],  # a tombstone is skipped
            np.where(stamps < 0, np.nan, stamps / 1000),
            lambda row: f"{_label(records[row])} offset {records[row].offset}",
        )
        rows = np.arange(len(records)) if events.row is None else events.row
        offsets = np.array([record.offset for record in records])[rows]
        edges = rows.searchsorted(np.cumsum([0, *map(len, fetched.values())]))
        for (partition, part), start, stop in zip(fetched.items(), edges, edges[1:], strict=False):
            if part:
                self._lanes[partition].push(events[start:stop], offsets[start:stop], part[-1].offset + 1)
        return events

    def _return_to_range(self, partitions: list[TopicPartition]) -> None:
        try:
            firsts = self._consumer.beginning_offsets(partitions, _TIMEOUT_MS)
        except errors.RetriableError:
            return  # the next fetch is out of range again
        for partition, first in firsts.items():
            lane = self._lanes[partition]
            if first < lane.fetched:
                self._rewind(partition, first)
                continue
            gap = f"{first - lane.fetched:,} records (offsets {lane.fetched} to {first - 1})"
            log.warning("%s: %s passed out of retention before they were read", _label(partition), gap)
            self.lost += first - lane.fetched
            lane.fetched = first
            self._consumer.seek(partition, first)

    def _rewind(self, partition: TopicPartition, offset: int) -> None:
        message = "%s was cut short or made anew, and no longer has offset %d; continuing from %d"
        log.warning(message, _label(partition), self._lanes[partition].fetched, offset)
        self._lanes[partition].rewind(offset)
        self._consumer.seek(partition, offset)

    def _step_over(self, error: Exception) -> None:
        """Give up one record of a batch whose checksum is wrong. Only the error's text names the partition."""
        partition = next((each for each in self._lanes if str(each) in str(error)), None)
        if partition is None:
            raise error
        offset = self._consumer.position(partition, timeout_ms=0)
        self._reader.reject(f"{_label(partition)} offset {offset}", "damaged on the broker")
        self._lanes[partition].fetched = offset + 1
        self._consumer.seek(partition, offset + 1)


def _label(partition: TopicPartition) -> str:
    return f"{partition.topic}/{partition.partition}"
