"""Every use of kafka-python's private modules. pyproject.toml pins the minor version that this file is tested with.

Its `KafkaConsumer` makes an object of each record, and raises one partition's error for all of them. So the connector
sends kafka-python's requests over kafka-python's connections itself, and gets whole record batches back.
"""

import random
import socket
import ssl
import struct
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, suppress
from functools import partial
from typing import Any, NamedTuple

from kafka import KafkaProducer, TopicPartition, errors
from kafka.future import Future
from kafka.net.compat import KafkaNetClient
from kafka.net.manager import KafkaConnectionManager
from kafka.net.selector import NetworkSelector
from kafka.protocol.consumer import FetchRequest, ListOffsetsRequest
from kafka.protocol.metadata import MetadataRequest
from kafka.record import MemoryRecords
from kafka.record.default_records import DefaultRecordBatch, DefaultRecordBatchBuilder

from streamhawkes_connectors.kafka.address import REFUSALS, Address
from streamhawkes_connectors.kafka.cursor import Cursor

LATEST, EARLIEST = -1, -2  # the timestamps that ask for a log's ends

_SETTINGS = {"client_id": "streamhawkes", "reconnect_backoff_max_ms": 250}
_PARTITION_BYTES = 2 << 20  # in one fetch. A larger batch still comes whole, if it is the first in its response
_FETCH_BYTES = 16 << 20
_RECEIVE_BYTES = 1 << 18  # at a time, which stay in the processor's cache
# How long a broker may hold a fetch: stock consumers' default. Before Kafka 3.8 it is also the time that a read from
# tiered storage gets, and one that is cut short fails (KIP-1018).
_MAX_WAIT_MS = 500
_REPLY_SECONDS = 0.1  # after which a fetcher returns, and leaves its fetches under way
_TIMEOUT_SECONDS = 5.0  # for metadata and offsets
_SIGN_IN_SECONDS = 15.0


class Leader(NamedTuple):
    node: int  # -1 if the partition has none
    epoch: int
    topic_id: str | None  # None before Kafka 2.8


class PartitionReply(NamedTuple):
    cursor: Cursor  # as it was when the request was sent
    error: Exception | None = None
    batches: bytes = b""
    end: int = -1
    aborted: tuple[tuple[int, int], ...] = ()  # each aborted transaction's first offset and producer
    divergence: tuple[int, int] | None = None  # where the log parts from what was read, and the leader epoch before it


class RecordBatch(NamedTuple):
    offsets: range
    records: memoryview | bytes | None = None  # decompressed; None if the batch is damaged
    size: int = 0  # in records
    epoch: int = -1
    timestamp: int = -1  # in milliseconds: the base of the records' own, or the broker's for all of them
    has_timestamp_deltas: bool = True
    transaction: int | None = None  # its producer's id
    is_marker: bool = False  # the end of that transaction


class BrokerClient:
    """Connections to a cluster's brokers. It has no thread, and works only while a method runs.

    A broker answers a connection's requests in turn, so fetches, which it may hold, have connections of their own.
    """

    def __init__(self, address: Address) -> None:
        self._address = address
        settings = _SETTINGS | address.settings | {"receive_message_max_bytes": 2**31 - 1}
        self._loop = NetworkSelector()
        self._manager = _ConnectionManager(self._loop, bootstrap_servers=address.servers, **settings)
        self._fetching = _ConnectionManager(self._loop, bootstrap_servers=address.servers, **settings)
        self._metadata_node: int | str | None = None
        self._awaited: list[Future] = []  # new fetches of records that are known to be there
        self._fetches: dict[int, tuple[Future, dict[TopicPartition, Cursor], Mapping[TopicPartition, Leader]]] = {}

    @property
    def is_throttled(self) -> bool:
        return bool(_throttled(self._manager) | _throttled(self._fetching))

    def leaders(self) -> dict[TopicPartition, Leader]:
        """Every partition of those of the address's topics that exist. Raises `KafkaError` if no broker answers."""
        cluster = self._manager.cluster
        nodes = [broker.node_id for broker in (*cluster.brokers(), *cluster.bootstrap_brokers())]
        nodes.sort(key=lambda node: (node != self._metadata_node, random.random()))
        self._metadata_node = None
        deadline = time.monotonic() + _TIMEOUT_SECONDS
        for node in nodes:
            topics = [MetadataRequest.MetadataRequestTopic(name=name) for name in self._address.topics]
            answer = self._send(self._manager, node, MetadataRequest(topics=topics, allow_auto_topic_creation=False))
            self._wait([answer], _TIMEOUT_SECONDS)
            if answer.succeeded() and answer.value.brokers:
                self._metadata_node = node
                for manager in (self._manager, self._fetching):
                    manager.cluster.update_metadata(answer.value)
                return dict(_leaders(answer.value))
            if (
                isinstance(answer.exception, (*REFUSALS, errors.ThrottlingQuotaExceededError))
                or time.monotonic() > deadline
            ):
                break
        raise _failure(answer)

    def offsets(
        self, leaders: Mapping[TopicPartition, Leader], timestamp: int, committed: bool
    ) -> dict[TopicPartition, int | Exception]:
        """For each partition, its first offset from `timestamp` on (-1 if there is none), or an error."""
        topic_type = ListOffsetsRequest.ListOffsetsTopic
        answers = []
        for node, partitions in _by_node(leaders).items():
            topics: dict[str, Any] = {each.topic: topic_type(name=each.topic, partitions=[]) for each in partitions}
            for each in partitions:
                fields = {"partition_index": each.partition, "current_leader_epoch": leaders[each].epoch}
                topics[each.topic].partitions.append(topic_type.ListOffsetsPartition(timestamp=timestamp, **fields))
            request = ListOffsetsRequest(isolation_level=int(committed), topics=list(topics.values()), max_version=7)
            answers.append((self._send(self._manager, node, request), partitions))
        self._wait([answer for answer, _ in answers], _TIMEOUT_SECONDS)
        found: dict[TopicPartition, int | Exception] = {}
        for answer, partitions in answers:
            found |= dict.fromkeys(partitions, _failure(answer))
            for topic in answer.value.topics if answer.succeeded() else ():
                for each in topic.partitions:
                    found[TopicPartition(topic.name, each.partition_index)] = self._error(each) or each.offset
        return found

    def send_fetches(self, leaders: Mapping[TopicPartition, Leader], cursors: Mapping[TopicPartition, Cursor]) -> None:
        """Ask each leader that is idle, and not throttled by a quota, for its partitions' committed records."""
        busy = {*self._fetches, *_throttled(self._fetching)}
        for node, partitions in _by_node(leaders).items():
            if node not in busy:
                asked = {partition: cursors[partition] for partition in partitions}
                answer = self._send(self._fetching, node, _fetch_request(asked, leaders))
                self._fetches[node] = answer, asked, leaders
                if any(cursor.has_unfetched for cursor in asked.values()):
                    self._awaited.append(answer)
        for _ in range(2):  # a write takes two turns of the loop, which also ends throttling
            self._loop.poll(0)

    def replies(self) -> dict[TopicPartition, PartitionReply]:
        """The replies that have come. A slow or idle broker is waited for only while no other has records to give."""
        self._wait(self._awaited or [answer for answer, _, _ in self._fetches.values()], _REPLY_SECONDS)
        self._awaited = []
        answered = [node for node, (answer, _, _) in self._fetches.items() if answer.is_done]
        return dict(reply for node in answered for reply in self._replies(*self._fetches.pop(node)))

    def close(self) -> None:
        self._fetching.close()
        self._manager.close()
        self._loop.close()

    def _replies(
        self, answer: Future, asked: dict[TopicPartition, Cursor], leaders: Mapping[TopicPartition, Leader]
    ) -> Iterator[tuple[TopicPartition, PartitionReply]]:
        response, answer.value = answer.value, None  # the future is in a reference cycle, and would keep the records
        if error := answer.exception or self._error(response):
            yield from ((partition, PartitionReply(cursor, error)) for partition, cursor in asked.items())
            return
        names = {leaders[partition].topic_id: partition.topic for partition in asked}
        for topic in response.responses:
            for each in topic.partitions:
                partition = TopicPartition(topic.topic or names[str(topic.topic_id)], each.partition_index)
                end = each.last_stable_offset if each.last_stable_offset >= 0 else each.high_watermark
                aborted = tuple((txn.first_offset, txn.producer_id) for txn in each.aborted_transactions or ())
                parted = each.diverging_epoch
                divergence = (parted.end_offset, parted.epoch) if parted and parted.end_offset >= 0 else None
                batches = each.records or b""
                yield partition, PartitionReply(asked[partition], self._error(each), batches, end, aborted, divergence)

    def _error(self, response: Any) -> Exception | None:
        error = errors.for_code(response.error_code)() if response.error_code else None
        if isinstance(error, errors.InvalidMetadataError):
            self._metadata_node = None  # that broker's view is out of date, so another may be asked next
        return error

    def _send(self, manager: Any, node: int | str, request: Any) -> Future:
        if node in _throttled(manager):
            self._loop.poll(0)  # which ends the throttling when its time is up
            return Future().failure(errors.ThrottlingQuotaExceededError())
        try:
            connection = manager.get_connection(node, refresh_metadata_on_err=False)
        except errors.KafkaError as error:
            return Future().failure(error)
        if connection.initializing:  # kafka-python puts no time limit on a TLS handshake
            late = errors.KafkaTimeoutError("the broker did not finish the handshake")
            self._loop.call_later(_SIGN_IN_SECONDS, lambda: connection.initializing and connection.close(late))
        return connection.send_request(request)

    def _wait(self, answers: Iterable[Future], seconds: float) -> None:
        deadline = time.monotonic() + seconds
        for answer in answers:
            self._loop.poll(max(deadline - time.monotonic(), 0) * 1000, answer)


class _ConnectionManager(KafkaConnectionManager):  # type: ignore[misc]
    async def _build_transport(self, node: Any, timeout_at: float | None = None) -> Any:
        transport = await super()._build_transport(node, timeout_at)
        transport._sock_recv = partial(_receive, transport._sock)
        return transport


def _throttled(manager: Any) -> set[int | str]:
    """The nodes that have asked for a pause, as a quota is used up."""
    return {node for node, connection in manager._conns.copy().items() if "throttle" in connection.paused}


def _receive(connection: socket.socket) -> tuple[bytes, Exception | None]:
    """In place of kafka-python's, which reads 4 KiB at a time and drops what came just before the broker hung up.

    That is how a broker refuses a password, so the reason would be lost.
    """
    chunks: list[bytes] = []
    try:
        while sum(map(len, chunks)) < _RECEIVE_BYTES:
            if not (chunk := connection.recv(_RECEIVE_BYTES)):
                raise ConnectionResetError("the broker closed the connection")
            chunks.append(chunk)
    except (BlockingIOError, ssl.SSLWantReadError, ssl.SSLWantWriteError):
        pass
    except OSError as error:
        if not chunks:  # otherwise the next call finds the connection closed
            return b"", errors.KafkaConnectionError(error)
    return b"".join(chunks), None


def open_producer(address: Address, **settings: object) -> KafkaProducer:
    """Raises `KafkaError` with the cause, such as a wrong password, which a producer alone would only log."""
    with closing(BrokerClient(address)) as client:
        client.leaders()
        versions = client._manager.broker_version_data

    def network(**config: object) -> KafkaNetClient:
        # A producer that knows the versions connects in the background. One that fails to connect in its constructor
        # leaves its thread and sockets open.
        made = KafkaNetClient(**config)
        made._manager.broker_version_data = versions
        return made

    chosen = _SETTINGS | settings | address.settings
    return KafkaProducer(bootstrap_servers=address.servers, kafka_client=network, metrics_enabled=False, **chosen)


def is_throttled(producer: KafkaProducer) -> bool:
    return bool(_throttled(producer._sender._client._manager))


def record_batches(data: bytes) -> Iterator[RecordBatch]:
    """The whole batches in a partition's reply, with their checksums verified."""
    with suppress(errors.CorruptRecordError, struct.error):  # an impossible length, after which no batch can be found
        for batch in MemoryRecords(data):
            try:
                opened = _open(batch)
            except Exception:  # each codec's library has errors of its own
                is_plausible = batch.magic == 2 and batch.records_count == batch.last_offset_delta + 1 > 0
                size = batch.records_count if is_plausible else 1
                opened = RecordBatch(range(batch.base_offset, batch.base_offset + size))
            yield opened


def _open(batch: Any) -> RecordBatch:
    if not batch.validate_crc():
        raise errors.CorruptRecordError
    if batch.magic < 2:
        return _open_legacy(list(batch))
    batch._maybe_uncompress()
    is_appended = batch.timestamp_type == batch.LOG_APPEND_TIME
    return RecordBatch(
        range(batch.base_offset, batch.next_offset),
        memoryview(batch._buffer)[batch._pos :],
        batch.records_count,
        batch.leader_epoch,
        batch.max_timestamp if is_appended else batch.first_timestamp,
        not is_appended,
        batch.producer_id if batch.is_transactional else None,
        batch.is_control_batch,
    )


def _open_legacy(records: list[Any]) -> RecordBatch:
    """Messages in the formats from before Kafka 0.11, which a log may still hold, rewritten in the present one."""
    offsets = range(records[0].offset, records[-1].offset + 1)
    builder = DefaultRecordBatchBuilder(2, 0, False, -1, -1, -1, batch_size=2**31)
    for record in records:
        builder.append(record.offset - offsets.start, record.timestamp or -1, None, record.value, [])
    return _open(DefaultRecordBatch(builder.build()))._replace(offsets=offsets, epoch=-1)


def _leaders(metadata: Any) -> Iterator[tuple[TopicPartition, Leader]]:
    for topic in metadata.topics:
        topic_id = topic.topic_id and str(topic.topic_id)
        for each in topic.partitions:
            epoch = each.leader_epoch if metadata.API_VERSION >= 9 else -1  # older brokers' may be stale (KAFKA-9212)
            yield TopicPartition(topic.name, each.partition_index), Leader(each.leader_id, epoch, topic_id)


def _fetch_request(cursors: Mapping[TopicPartition, Cursor], leaders: Mapping[TopicPartition, Leader]) -> Any:
    """The broker fills the response in the order of `cursors`, so a topic may be named more than once."""
    topics: list[Any] = []
    for partition, cursor in cursors.items():
        if not topics or topics[-1].topic != partition.topic:
            topic_id = leaders[partition].topic_id
            topics.append(FetchRequest.FetchTopic(topic=partition.topic, topic_id=topic_id, partitions=[]))
        wanted = FetchRequest.FetchTopic.FetchPartition(
            partition=partition.partition,
            current_leader_epoch=leaders[partition].epoch,
            fetch_offset=cursor.offset,
            last_fetched_epoch=cursor.epoch,
            partition_max_bytes=_PARTITION_BYTES,
        )
        topics[-1].partitions.append(wanted)
    return FetchRequest(
        max_wait_ms=_MAX_WAIT_MS,
        min_bytes=1,
        max_bytes=_FETCH_BYTES,
        isolation_level=1,
        topics=topics,
        forgotten_topics_data=[],
        min_version=4,  # the first with transactions
        max_version=13 if all(topic.topic_id for topic in topics) else 12,  # 13 names topics by their ids
    )


def _by_node(leaders: Mapping[TopicPartition, Leader]) -> dict[int, list[TopicPartition]]:
    partitions = defaultdict(list)
    for partition, leader in leaders.items():
        partitions[leader.node].append(partition)
    return partitions


def _failure(answer: Future) -> Exception:
    error: Exception = answer.exception or errors.KafkaTimeoutError("the broker gave no answer")
    if not isinstance(error, errors.KafkaError):  # SCRAM raises ValueError
        error = errors.KafkaConnectionError(error)
    return error
