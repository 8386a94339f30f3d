"""The Kafka source while real brokers lose records, topics and leaders."""

import socket
import time

import pytest
from kafka import TopicPartition, errors
from kafka.protocol.consumer import FetchResponse, ListOffsetsResponse
from kafka.record import MemoryRecords

from streamhawkes_connectors.kafka import internals
from tests.live.process import wait_for
from tests.live.support import drain, items, message, produce, producer, read_until, says


def numbered(*bounds):
    return [message(str(n), n) for n in range(*bounds)]


def delete(broker, topic):
    with broker.admin() as admin:
        admin.delete_topics([topic])
        wait_for(lambda: topic not in admin.list_topics())


def fail_partition_0(patch, kind, error):
    """Put an error that no broker can be made to give on demand into its responses of one kind."""

    def with_error(cls, *arguments, **options):
        response = decode(cls, *arguments, **options)
        for each in response.responses if kind is FetchResponse else response.topics:
            for partition in each.partitions:
                partition.error_code = error.errno if partition.partition_index == 0 else partition.error_code
        return response

    decode = kind.decode.__func__
    patch.setattr(kind, "decode", classmethod(with_error))


def test_an_offset_past_retention_is_reported_with_the_gap(broker, topic, consume, caplog):
    url = broker.create(topic)
    produce(broker, topic, {0: [message(str(n), n) for n in range(10)]})
    drain(first := consume(url))
    produce(broker, topic, {0: [message(str(n), n) for n in range(10, 50)]})
    with broker.admin() as admin:
        admin.delete_records({TopicPartition(topic, 0): 47})
    second = consume(url, first.position())
    assert items(drain(second)) == ["47", "48", "49"]
    assert second.lost == 37
    assert f"{topic}/0: 37 records (offsets 10 to 46) passed out of retention" in caplog.text


@pytest.mark.parametrize("fields", [4, 2], ids=["with a topic id", "as 0.2.0 saved it"])
def test_an_offset_just_past_the_end_recounts_nothing(broker, topic, consume, caplog, fields):
    url = broker.create(topic)
    produce(broker, topic, {0: numbered(998)})
    drain(first := consume(url))
    source = consume(url, {f"{topic}/0": [1000, 1000, *first.position()[f"{topic}/0"][2:fields]]})
    assert len(drain(source)) == 0
    assert f"{topic}/0: the broker has lost offsets 998 to 999" in caplog.text
    produce(broker, topic, {0: [message("a"), b"{"]})
    events = drain(source, 2)
    assert (items(events), events.rejected) == (["a"], 1)


def test_a_position_that_0_2_0_saved_resumes_and_gains_the_topics_id(broker, topic, consume):
    url = broker.create(topic)
    produce(broker, topic, {0: [message("a"), message("b"), b"{", message("c"), b"{"]})
    events = drain(source := consume(url, {f"{topic}/0": [1, 4]}))
    assert (items(events), events.rejected) == (["b", "c"], 1)
    drain(fresh := consume(url))
    assert source.position() == fresh.position() and source.position()[f"{topic}/0"][3]


def test_without_a_topic_id_a_far_shorter_log_is_a_new_topic(broker, topic, consume, caplog):
    url = broker.create(topic)
    produce(broker, topic, {0: [message("a"), b"{"]})
    events = drain(consume(url, {f"{topic}/0": [500, 500]}), 2)
    assert (items(events), events.rejected) == (["a"], 1)
    assert "created anew" in caplog.text


@pytest.mark.parametrize("count", [9, 30])
def test_a_topic_made_anew_is_read_from_its_beginning_whatever_its_length(broker, topic, consume, count):
    url = broker.create(topic, 2)
    produce(broker, topic, {0: [message("old")] * 10, 1: [message("old")]})
    drain(running := consume(url))
    saved = running.position()
    delete(broker, topic)
    broker.create(topic)
    produce(broker, topic, {0: numbered(count)})
    for source in (running, consume(url, saved)):
        assert items(drain(source, count)) == [str(n) for n in range(count)]


def test_one_topic_is_read_on_while_another_is_deleted(broker, topic, consume):
    for name in ("kept", "deleted"):
        broker.create(f"{topic}-{name}")
        produce(broker, f"{topic}-{name}", {0: [message(name)]})
    source = consume(f"kafka://{broker.address}/{topic}-kept,{topic}-deleted")
    assert len(drain(source)) == 2
    delete(broker, f"{topic}-deleted")
    read_until(source, says(source, f"waiting for the topic {topic}-deleted"))
    produce(broker, f"{topic}-kept", {0: [message("later")]})
    assert items(drain(source, 1)) == ["later"]
    with broker.admin() as admin:
        assert f"{topic}-deleted" not in admin.list_topics()  # asking for a topic must not create it


@pytest.mark.parametrize(
    ("kind", "error"),
    [
        (FetchResponse, errors.UnknownError),
        (FetchResponse, errors.CorruptRecordError),
        (ListOffsetsResponse, errors.UnknownError),
    ],
)
def test_a_partitions_passing_error_is_named_and_retried(broker, topic, consume, monkeypatch, kind, error):
    url = broker.create(topic, 2)
    produce(broker, topic, {0: [message("delayed")], 1: [message("other")]})
    with monkeypatch.context() as patch:
        fail_partition_0(patch, kind, error)
        source = consume(url)
        assert items(drain(source, 1)) == ["other"]
        assert source.problem == f"cannot read {topic}/0 ({error.message}); trying again"
    events = drain(source, 1)
    assert (items(events), events.rejected, source.problem) == (["delayed"], 0, None)


def test_a_failed_partition_with_unread_records_is_waited_for_and_then_left_behind(broker, topic, consume, monkeypatch):
    monkeypatch.setattr("streamhawkes_connectors.kafka.merge._PATIENCE_SECONDS", 0.5)
    url = broker.create(topic, 2)
    produce(broker, topic, {0: [message("a", padding="x" * 600_000)] * 6, 1: [message("b", 1)]})
    source = consume(url)
    before = read_until(source, lambda: source.backlog)
    with monkeypatch.context() as patch:
        fail_partition_0(patch, FetchResponse, errors.KafkaStorageError)
        waiting = read_until(source, says(source, f"going on without {topic}/0"))
        assert "b" not in items(before)
        assert (items(waiting)[-1], source.backlog) == ("b", 0)
    unread = 7 - len(before) - len(waiting)
    assert items(drain(source, unread)) == ["a"] * unread and unread
    assert source.problem is None


@pytest.mark.parametrize("quota", [{"consumer_byte_rate": 20_000}, {"request_percentage": 0.001}])
def test_a_quota_is_named_and_is_no_outage(broker, topic, consume, caplog, tmp_path, quota):
    url = broker.create(topic)
    produce(broker, topic, {0: [message("a", padding="x" * 300_000)]})
    source = consume(url, properties=broker.limit(topic, tmp_path, **quota))
    read_until(source, says(source, "a quota throttles reading"))
    for _ in range(5):
        source.read()
    assert "trying again" not in caplog.text


def test_an_idle_fetch_waits_at_the_broker_and_a_record_ends_the_wait(broker, topic, consume, monkeypatch):
    def noted(*arguments):
        requests.append(request := build(*arguments))
        return request

    requests, build = [], internals._fetch_request
    monkeypatch.undo()
    monkeypatch.setattr(internals, "_fetch_request", noted)
    source, began = consume(broker.create(topic)), time.monotonic()
    read_until(source, lambda: len(requests) == 3)
    assert time.monotonic() - began >= 1 and {each.max_wait_ms for each in requests} == {500}
    produce(broker, topic, {0: [message("a")]})
    assert items(drain(source, 1)) == ["a"]


def test_a_batch_damaged_on_the_brokers_disk_is_stepped_over(broker, topic, consume):
    url = broker.create(topic)
    with producer(broker) as client:
        for names in (["a"], ["damaged", "with it"], ["b"]):
            for name in names:
                client.send(topic, message(name))
            client.flush()
    broker.damage(topic, b"damaged")
    events = drain(consume(url))
    assert (items(events), events.rejected) == (["a", "b"], 2)


def test_a_batch_damaged_once_on_the_way_loses_nothing(broker, topic, consume, monkeypatch):
    def damage_once(data):
        if data:
            monkeypatch.undo()
        return MemoryRecords(bytes(data).replace(b"item", b"iTem"))

    url = broker.create(topic)
    produce(broker, topic, {0: [message("a")]})
    monkeypatch.setattr("streamhawkes_connectors.kafka.internals.MemoryRecords", damage_once)
    events = drain(consume(url))
    assert (items(events), events.rejected) == (["a"], 0)


def test_a_server_that_never_answers_is_given_up(consume, monkeypatch):
    monkeypatch.setattr("streamhawkes_connectors.kafka.internals._TIMEOUT_SECONDS", 0.1)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        source = consume(f"kafka://127.0.0.1:{silent.getsockname()[1]}/events")
        source.read()
    assert "cannot be reached" in source.problem and "no answer" in source.problem
