"""The Kafka connector, against a real broker."""

import json
import time

import numpy as np

from streamhawkes.events import Events
from streamhawkes_connectors.kafka.bookmarks import bookmark_name, carried_over
from tests.live.process import wait_for
from tests.live.support import T0, drain, items, message, produce, producer


def test_a_backlog_comes_in_time_order_past_a_silent_partition_and_through_a_restart(broker, topic, consume):
    url, count = broker.create(topic, 4), 120_000
    owners = np.random.default_rng(0).choice(3, count, p=[0.7, 0.29, 0.01])
    values = [b"{" if n % 1000 == 7 else message(str(n), n) for n in range(count)]
    produce(broker, topic, {each: [values[n] for n in np.flatnonzero(owners == each)] for each in range(3)})
    first, before = consume(url), []
    while sum(map(len, before)) < 5000:
        before.append(first.read())
    assert first.backlog > 0
    events = Events.concat([*before, drain(consume(url, first.position()))])
    assert items(events) == [str(n) for n in range(count) if n % 1000 != 7]
    assert events.rejected == count // 1000


def test_a_stalled_reader_holds_little_and_another_takes_nothing_from_it(broker, topic, consume):
    url, expected = broker.create(topic, 2), ["early"] * 40_000 + ["late"] * 40_000
    padding = "x" * 400  # so that one fetch brings under 5,000
    late, early = message("late", 1, padding=padding), message("early", padding=padding)
    produce(broker, topic, {0: [late] * 40_000, 1: [early] * 40_000})
    stalled, batches = consume(url), []
    while sum(map(len, batches)) < 30_000:
        batches.append(stalled.read())
    assert all(fetched - handed_on <= 20_000 for handed_on, fetched, *_ in stalled.position().values())
    assert items(drain(consume(url))) == expected
    assert items(Events.concat([*batches, drain(stalled)])) == expected


def test_several_topics_merge_and_one_may_come_later(broker, topic, consume):
    for number, name in enumerate((f"{topic}-a", f"{topic}-b")):
        broker.create(name)
        produce(broker, name, {0: [message(str(n), n) for n in range(number, 6, 2)]})
    source = consume(f"kafka://{broker.address}/{topic}-b,{topic}-a,{topic}-c")
    assert items(drain(source)) == list("012345")
    assert f"{topic}-c" in source.problem
    broker.create(f"{topic}-c")
    produce(broker, f"{topic}-c", {0: [message("late")]})
    assert items(drain(source, 1)) == ["late"]
    assert source.problem is None


def test_every_compression_is_read(broker, topic, consume):
    url, codecs = broker.create(topic), ["gzip", "snappy", "lz4", "zstd"]
    for codec in codecs:
        produce(broker, topic, {0: [message(codec)] * 25}, codec)
        with producer(broker, compression_type=codec) as client:  # which frames snappy as Java does
            for _ in range(25):
                client.send(topic, message(codec))
    assert items(drain(consume(url))) == [codec for codec in codecs for _ in range(50)]


def test_a_batch_larger_than_a_fetch_is_not_starved_by_a_busy_partition(broker, topic, consume):
    url = broker.create(topic, 2)
    large = [message("early", padding="x" * 2_000_000)]
    produce(broker, topic, {0: [message("late", 1, padding="x" * 50_000)] * 100, 1: large})
    assert items(drain(consume(url))) == ["early"] + ["late"] * 100


def test_fields_map_as_in_files_and_the_records_timestamp_stands_in(broker, topic, consume):
    url = broker.create(topic)
    with producer(broker) as client:
        stamp = int(time.time() - 60)
        client.send(topic, b'{"page": {"sku": "007"}, "lang": "en"}', timestamp_ms=stamp * 1000 + 500)
        client.send(topic, b'{"page": {"sku": "x"}, "lang": "fr"}')
        client.send(topic, b'{"page": {"sku": 7}, "lang": "en", "ts": "2023-11-14T22:13:20Z"}')
    events = drain(consume(url, item="page.sku", where="lang=en"))
    assert (items(events), events.time.tolist(), events.skipped) == (["007", "7"], [stamp + 0.5, T0], 1)


def test_the_start_is_earliest_latest_or_a_time(broker, topic, consume):
    url, now = broker.create(topic, 2), int(time.time())
    with producer(broker) as client:
        for name, partition, age in (("old", 0, 300), ("older", 1, 400), ("recent", 0, 100)):
            client.send(
                topic, json.dumps({"item": name}).encode(), partition=partition, timestamp_ms=(now - age) * 1000
            )
    assert items(drain(consume(url))) == ["older", "old", "recent"]
    assert items(drain(consume(url, start=now - 200.0))) == ["recent"]
    latest = consume(url, start="latest")
    assert items(drain(latest)) == []
    produce(broker, topic, {1: [message("new")]})
    assert items(drain(consume(url, latest.position(), start="latest"))) == ["new"]


def test_an_added_partition_is_read_from_its_beginning(broker, topic, consume):
    url = broker.create(topic)
    produce(broker, topic, {0: [message("before")]})
    source = consume(url, start="latest")
    drain(source)
    stopped = source.position()
    with broker.admin() as admin:
        admin.create_partitions({topic: 2})
        wait_for(lambda: len(admin.describe_topics([topic])[0]["partitions"]) == 2)
    produce(broker, topic, {0: [message("a", 1)], 1: [message("b", 2)]})
    assert sorted(items(drain(source, 2))) == ["a", "b"]
    assert items(drain(consume(url, stopped, start="latest"))) == ["a", "b"]


def test_aborted_records_markers_and_an_open_transaction_count_nothing_and_hold_nothing(broker, topic, consume):
    url = broker.create(topic, 2)
    produce(broker, topic, {1: [message("plain", 9)]})
    with producer(broker, transactional_id=topic) as client:
        client.init_transactions()
        for name, end in (("kept", client.commit_transaction), ("aborted", client.abort_transaction), ("open", None)):
            client.begin_transaction()
            client.send(topic, message(name), partition=0)
            client.flush()
            if end:
                end()
        events = drain(source := consume(url), 2)
        assert (items(events), events.skipped, events.rejected) == (["kept", "plain"], 0, 0)
        client.commit_transaction()
    assert items(drain(source, 1)) == ["open"]
    wait_for(lambda: not len(source.read()) and source.position()[f"{topic}/0"][0] == 6)


def test_bad_records_are_named_and_stop_nothing(broker, topic, consume, caplog):
    url = broker.create(topic)
    huge = message("huge", text="x" * 3_000_000)  # more than one fetch asks for
    values = [message("a"), None, b"\x00\x01avro", b"[1]", huge, message("future", 10**10), b"[" * 50_000, message("b")]
    produce(broker, topic, {0: values})
    events = drain(consume(url))
    assert (items(events), events.skipped, events.rejected) == (["a", "b"], 1, 5)
    assert all(f"{topic}/0 offset {offset}: rejected" in caplog.text for offset in (2, 3, 4, 5, 6))


def test_each_topic_keeps_its_position_whatever_the_list(broker, topic, consume):
    def serve(names, start="earliest"):
        nonlocal bookmarks
        topics = [f"{topic}-{name}" for name in names]
        bookmarks = carried_over(bookmarks, topics)
        bookmark = bookmarks.setdefault(bookmark_name(topics), {"position": None})
        source = consume(f"kafka://{broker.address}/{','.join(topics)}", bookmark["position"], start)
        events = drain(source)
        bookmark["position"] = source.position()
        return sorted(items(events))

    def send(names, number):
        for name in names:
            produce(broker, f"{topic}-{name}", {0: [message(f"{name}{number}")]})

    bookmarks = {}
    for name in "abc":
        broker.create(f"{topic}-{name}")
    send("abc", 1)
    assert [serve("a"), serve("ab"), serve("ad")] == [["a1"], ["b1"], []]
    broker.create(f"{topic}-d")
    send("abd", 2)
    assert [serve("b"), serve("abcd", "latest"), serve("c")] == [["b2"], ["a2", "d2"], []]


def test_of_the_positions_that_0_3_0_kept_for_each_list_the_furthest_holds():
    kept = {
        "kafka:a": {"position": {"a/0": [9], "a/1": [2]}, "after": None},
        "kafka:a,b": {"position": {"a/0": [5], "a/1": [4], "b/0": [3]}, "after": 60.0},
        "http": {"position": [1, 0], "after": None},
    }
    joined = {"position": {"a/0": [9], "a/1": [4], "b/0": [3]}, "after": None}
    assert carried_over(kept, ["a"]) == {"http": kept["http"], "kafka:a": joined}
