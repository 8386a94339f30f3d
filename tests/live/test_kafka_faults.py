"""The Kafka source while real brokers lose records, topics and leaders."""

import signal
import socket

import pytest
from kafka import TopicPartition, errors
from kafka.protocol.consumer import FetchResponse, ListOffsetsResponse
from kafka.record import MemoryRecords

from streamhawkes.events import Events
from tests.live.process import wait_for
from tests.live.support import drain, items, message, produce, producer


def numbered(*bounds):
    return [message(str(n), n) for n in range(*bounds)]


def read_until(source, condition):
    batches = []
    wait_for(lambda: batches.append(source.read()) or condition())
    return Events.concat(batches)


def says(source, words):
    return lambda: words in (source.problem or "")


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


def test_a_quota_slows_reading_and_is_no_problem(broker, topic, consume, monkeypatch, caplog):
    def throttled(cls, *arguments, **options):
        response = decode(cls, *arguments, **options)
        response.throttle_time_ms = 300
        return response

    url, decode = broker.create(topic), FetchResponse.decode.__func__
    monkeypatch.setattr(FetchResponse, "decode", classmethod(throttled))
    drain(source := consume(url))
    produce(broker, topic, {0: [message("a")]})
    assert items(drain(source, 1)) == ["a"]
    assert "trying again" not in caplog.text


def test_a_batch_damaged_on_the_brokers_disk_is_stepped_over(broker, topic, consume):
    url = broker.create(topic)
    with producer(broker) as client:
        for names in (["a"], ["damaged", "with it"], ["b"]):
            for name in names:
                client.send(topic, message(name))
            client.flush()
    [segment] = (broker.folder / "data" / f"{topic}-0").glob("*.log")
    with segment.open("r+b") as file:
        file.seek(segment.read_bytes().index(b"damaged"))
        file.write(b"D")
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


def test_three_brokers_lose_leaders_and_a_logs_tail(broker, topic, consume, caplog):
    def send(round, *names, count=1):
        for name in names:
            produce(broker, f"{topic}-{name}", {0: [message(f"{name} {round}")] * count})

    replicas = {"replicated": [2, 3], "alone": [2], "apart": [1]}
    url = f"kafka://{broker.address}/" + ",".join(f"{topic}-{name}" for name in replicas)
    with broker.joined_by(2) as (second, third):
        for name, nodes in replicas.items():
            broker.place(f"{topic}-{name}", [nodes])
        send(1, *replicas)
        [segment] = (second.folder / "data" / f"{topic}-alone-0").glob("*.log")
        size = segment.stat().st_size
        send(2, "alone", count=2)
        source = consume(url)
        assert len(drain(source, 5)) == 5
        saved = source.position()

        # One partition fails over, and one has no leader. A source may also start meanwhile.
        second.stop()
        assert not len(read_until(source, says(source, f"cannot read {topic}-alone/0 (no leader)")))
        drain(late := consume(url, start="latest"))
        send(3, "replicated", "apart")
        for each in (source, late):
            assert sorted(items(drain(each, 2))) == ["apart 3", "replicated 3"]

        # The log comes back without its tail, and grows past the saved offset before that is tried.
        with segment.open("r+b") as file:
            file.truncate(size)
        second.start()
        read_until(late, lambda: not late.problem and late.backlog == 0)
        send(4, "alone", count=5)
        for each in (source, late):
            assert items(drain(each, 5)) == ["alone 4"] * 5
        assert sorted(items(drain(consume(url, saved), 7))) == [*["alone 4"] * 5, "apart 3", "replicated 3"]
        assert f"{topic}-alone/0: the broker has lost offsets 1 to 2" in caplog.text

        # A leader that hangs keeps its connections open. The others' partitions are read meanwhile.
        with producer(broker) as client:
            client.send(f"{topic}-apart", message("apart 5")).get()
            second.process.send_signal(signal.SIGSTOP)
            client.send(f"{topic}-apart", message("apart 6")).get()
            assert items(drain(source, 2)) == ["apart 5", "apart 6"]
            second.stop()
        third.stop()
        read_until(source, says(source, "replicated/0 (no leader)"))  # from here on, clients see only one broker
