"""One consumer, which fetches and parses its share of the partitions.

Each plan says how far they have been read, so a fetcher may live in another process, and be replaced at any moment.
"""

import time
import zlib
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa
from kafka import TopicPartition, errors
from numpy.typing import NDArray

from streamhawkes.events import Events, Fields, MessageParser
from streamhawkes.events.columns.mapping import State
from streamhawkes.events.messages.parser import Remarks
from streamhawkes_connectors.kafka import cursor as cursors
from streamhawkes_connectors.kafka.address import Address
from streamhawkes_connectors.kafka.cursor import OLDEST, START, Cursor, Recovery, label
from streamhawkes_connectors.kafka.internals import EARLIEST, LATEST, BrokerClient, PartitionReply
from streamhawkes_connectors.kafka.partitions import PartitionStatus
from streamhawkes_connectors.kafka.records import RecordColumns, decode
from streamhawkes_connectors.kafka.registry import AvroDecoder, RegistryError

Start = Literal["earliest", "latest"] | float


class FetchPlan(NamedTuple):
    cursors: dict[TopicPartition, Cursor]  # of the fetcher's known partitions
    wanted: list[TopicPartition]  # those whose buffers have room, the most urgent first
    starting: set[str]  # topics without a position; while there are any, find where they start and fetch nothing
    mapping: State  # of the source's fields, which every fetcher follows


class ParsedRecords(NamedTuple):
    events: Events
    offsets: NDArray[np.int64]  # of each event's record
    shares: dict[TopicPartition, slice]  # each partition's events
    remarks: Remarks


@dataclass
class FetchResult:
    cursors: dict[TopicPartition, Cursor]  # the plan's, moved on, and one for each new partition
    is_reachable: bool = False
    problems: list[str] = field(default_factory=list)
    parsed: list[ParsedRecords] = field(default_factory=list)
    skipped: int = 0
    rejected: int = 0
    lost: int = 0
    warnings: list[str] = field(default_factory=list)
    damaged: list[str] = field(default_factory=list)  # the places of records in damaged batches
    undecoded: dict[str, str] = field(default_factory=dict)  # why a framed value did not become JSON, by its place

    def recover(self, partition: TopicPartition, recovery: Recovery) -> None:
        self.cursors[partition] = recovery.cursor
        self.lost += recovery.lost
        if recovery.warning:
            self.warnings.append(f"{label(partition)}: {recovery.warning}")


def owner(partition: TopicPartition, fetchers: int) -> int:
    return int((zlib.crc32(partition.topic.encode()) + partition.partition) % fetchers)


class Fetcher:
    """The `index`th of `count`."""

    def __init__(self, address: Address, fields: Fields, start: Start, index: int, count: int) -> None:
        self._start = start
        self._index = index
        self._count = count
        self._parser = MessageParser(fields)
        self._avro = AvroDecoder(address.registry)
        self._client = BrokerClient(address)
        self._status = PartitionStatus(address, self._client)
        self._suspects: dict[TopicPartition, range | None] = {}  # a batch that was damaged in the last reply

    def __call__(self, plan: FetchPlan) -> FetchResult:
        result = FetchResult(dict(plan.cursors))
        self._status.refresh()
        if self._status.is_reachable:
            self._follow_metadata(plan.starting, result)
            self._find_first_offsets(result)
            if not plan.starting:
                self._fetch(plan, result)
        result.is_reachable = self._status.is_reachable
        result.problems = self._status.problems(result.cursors)
        return result

    def close(self) -> None:
        self._client.close()

    def _follow_metadata(self, starting: set[str], result: FetchResult) -> None:
        """Add new partitions, restart those of a topic that was created anew, and expect nothing of deleted ones."""
        for partition, leader in self._status.leaders.items():
            if owner(partition, self._count) == self._index:
                first_offset = START if partition.topic in starting else OLDEST
                cursor = result.cursors.setdefault(partition, Cursor(first_offset, topic_id=leader.topic_id))
                if cursor.topic_id and leader.topic_id and cursor.topic_id != leader.topic_id:
                    result.recover(partition, cursors.after_recreation(leader.topic_id))
        for partition, cursor in result.cursors.items():
            if partition not in self._status.leaders:
                result.cursors[partition] = cursor._replace(end=cursor.offset)
            elif not self._status.has_leader(partition):
                _settle_end(partition, result)

    def _find_first_offsets(self, result: FetchResult) -> None:
        unknown = [partition for partition, cursor in result.cursors.items() if cursor.offset < 0]
        # Those that do not start at their oldest record.
        later = [each for each in unknown if result.cursors[each].offset == START and self._start != "earliest"]
        offsets = self._offsets(later, LATEST, result)
        if not isinstance(self._start, str):  # a partition with no record from that time on starts at its end
            found = self._offsets(list(offsets), max(int(self._start * 1000), 0), result)
            offsets = {partition: first if first >= 0 else offsets[partition] for partition, first in found.items()}
        offsets |= self._offsets(sorted(set(unknown) - set(later)), EARLIEST, result)
        for partition, offset in offsets.items():
            result.cursors[partition] = result.cursors[partition]._replace(offset=offset, end=None)

    def _offsets(
        self, partitions: list[TopicPartition], timestamp: int, result: FetchResult, *, committed: bool = True
    ) -> dict[TopicPartition, int]:
        began = time.monotonic()
        offsets = {}
        for partition, answer in self._client.offsets(self._status.available(partitions), timestamp, committed).items():
            if isinstance(answer, Exception):
                self._status.failed(partition, answer, time.monotonic() - began)
                _settle_end(partition, result)
            else:
                offsets[partition] = answer
        return offsets

    def _fetch(self, plan: FetchPlan, result: FetchResult) -> None:
        self._send_fetches(plan, result)
        recounted, new = {}, {}
        for partition, reply in self._client.replies().items():
            if reply.cursor != result.cursors.get(partition) or partition not in self._status.leaders:
                continue  # a slow broker's answer to an earlier plan
            if isinstance(reply.error, errors.OffsetOutOfRangeError):
                self._return_to_range(partition, result)
            elif reply.error:
                self._status.failed(partition, reply.error)
                _settle_end(partition, result)
            elif reply.divergence:
                result.recover(partition, cursors.after_truncation(reply.cursor, *reply.divergence))
            else:
                self._status.succeeded(partition)
                topic_id = reply.cursor.topic_id or self._status.leaders[partition].topic_id
                result.cursors[partition] = reply.cursor._replace(end=reply.end, topic_id=topic_id)
                if reply.batches and (records := self._decode(partition, reply, result)):
                    recounted[partition], new[partition] = records.split(reply.cursor.counted)
        if any(result.cursors[partition].has_unfetched for partition in new):
            self._send_fetches(plan, result)  # so that the next records travel while these are parsed
        self._parser.mapping.restore(plan.mapping)
        self._parse(recounted, result)  # their skipped and rejected records were counted before a restart
        events = self._parse(new, result)
        result.skipped = events.skipped
        result.rejected = events.rejected + len(result.damaged)

    def _send_fetches(self, plan: FetchPlan, result: FetchResult) -> None:
        """A broker holds a fetch that finds nothing, so it gets none while it has records for a buffer that is full."""
        leaders = self._status.available(each for each in plan.wanted if result.cursors[each].offset >= 0)
        unread = self._status.available(each for each, cursor in result.cursors.items() if cursor.has_unfetched)
        spared = {leader.node for leader in unread.values()} - {unread[each].node for each in unread.keys() & leaders}
        asked = {partition: leader for partition, leader in leaders.items() if leader.node not in spared}
        self._client.send_fetches(asked, result.cursors)

    def _decode(self, partition: TopicPartition, reply: PartitionReply, result: FetchResult) -> RecordColumns | None:
        """A reply's records as JSON, or None if they must be fetched again.

        A damaged batch is given up only the second time, as the network may be at fault.
        """
        records, offset, epoch, damaged = decode(reply.batches, reply.cursor.offset, reply.aborted)
        began = time.monotonic()
        try:
            values, reasons = self._avro.as_json(records.values)
        except RegistryError as error:
            self._status.failed(partition, error, time.monotonic() - began)
            return None
        result.undecoded |= {_place(partition, records.offsets[row]): reason for row, reason in reasons.items()}
        if damaged and damaged == self._suspects.get(partition):
            uncounted = range(max(damaged.start, reply.cursor.counted), min(damaged.stop, reply.end))
            result.damaged += [_place(partition, each) for each in uncounted]
            offset = min(damaged.stop, reply.end)
            epoch = -1  # the batch may have begun another, and the broker takes an old one for a truncated log
        self._suspects[partition] = damaged
        result.cursors[partition] = result.cursors[partition].advanced(offset, epoch)
        return records._replace(values=values)

    def _return_to_range(self, partition: TopicPartition, result: FetchResult) -> None:
        oldest = self._offsets([partition], EARLIEST, result)
        if ends := self._offsets(list(oldest), LATEST, result, committed=False):
            cursor = result.cursors[partition]
            topic_id = self._status.leaders[partition].topic_id
            result.recover(partition, cursors.after_out_of_range(cursor, oldest[partition], ends[partition], topic_id))

    def _parse(self, fetched: dict[TopicPartition, RecordColumns], result: FetchResult) -> Events:
        """Parse all partitions' records in one call, which costs far less than a call for each."""
        partitions = [partition for partition, records in fetched.items() if len(records.offsets)]
        if not partitions:
            return Events(np.empty(0))
        offsets, timestamps, values = zip(*(fetched[partition] for partition in partitions), strict=True)
        bounds = np.cumsum([0, *map(len, offsets)])
        all_offsets = np.concatenate(offsets)

        def place(row: int) -> str:
            return _place(partitions[bounds.searchsorted(row, "right") - 1], all_offsets[row])

        events, remarks = self._parser.parse(pa.concat_arrays(values), np.concatenate(timestamps), place)
        remarks.rejections[:] = [(at, result.undecoded.get(at, why), kept) for at, why, kept in remarks.rejections]
        edges = bounds if events.row is None else events.row.searchsorted(bounds)
        shares = dict(zip(partitions, map(slice, edges, edges[1:]), strict=False))
        kept = all_offsets if events.row is None else all_offsets[events.row]
        result.parsed.append(ParsedRecords(events, kept, shares, remarks))
        return events


def _place(partition: TopicPartition, offset: int) -> str:
    return f"{label(partition)} offset {offset}"


def _settle_end(partition: TopicPartition, result: FetchResult) -> None:
    """A partition that cannot be read holds the others back only if it is known to have unread records."""
    if (cursor := result.cursors[partition]).end is None:
        result.cursors[partition] = cursor._replace(end=cursor.offset)
