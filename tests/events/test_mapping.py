"""A live stream's mapping, its bulk parser, and what it says when records fail."""

import json
import re
import stat
import time
from datetime import UTC, datetime

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamhawkes.events import Events, Fields, MessageParser, to_events
from streamhawkes.events.messages import splitting
from streamhawkes.events.messages.decoding import decode_values
from streamhawkes_connectors.reading import Reader
from tests.events.test_records import rows
from tests.events.test_times import quick

VIEW = {"timestamp": 1_736_769_600, "url": "/a"}
ODD = VIEW | {"query": "shoes", "time": 12.5}


def encoded(records):
    return pa.array(json.dumps(record).encode() for record in records)


def seen(events):
    return set(zip(events.time.tolist(), events.item.to_pylist(), strict=True))


@pytest.mark.parametrize("size", [1, 7, 1000])
@pytest.mark.parametrize("before", [1, 5, 150])
def test_one_odd_record_takes_no_role(before, size):
    records = [VIEW] * before + [ODD] + [VIEW] * 20
    state, batches = None, []
    for start in range(0, len(records), size):
        parser = MessageParser()  # as after a restart
        parser.mapping.restore(json.loads(json.dumps(state)))
        batches.append(parser.parse(encoded(records[start : start + size]), 0.0)[0])
        state = parser.mapping.state()
    for events in (Events.concat(batches), to_events(records)):
        assert (len(events), seen(events)) == (len(records), {(VIEW["timestamp"], "/a")})


def test_a_settled_role_keeps_its_column_against_any_number_and_an_option_changes_it():
    parser = MessageParser()
    parser.parse(encoded([VIEW] * 100))
    for _ in range(20):
        assert seen(parser.parse(encoded([ODD] * 200))[0]) == {(VIEW["timestamp"], "/a")}
    renamed = MessageParser(Fields(item="query"))
    renamed.mapping.restore(parser.mapping.state())
    assert seen(renamed.parse(encoded([ODD]))[0]) == {(VIEW["timestamp"], "shoes")}


def test_a_first_record_that_was_a_test_binds_nothing():
    parser = MessageParser()
    parser.parse(encoded([{"time": 1, "item": "test"}]))
    assert all(seen(parser.parse(encoded([VIEW]), 0.0)[0]) == {(VIEW["timestamp"], "/a")} for _ in range(3))


def test_another_writer_may_use_another_name_for_the_time_or_a_roles_own_name():
    parser = MessageParser()
    parser.parse(encoded([VIEW] * 100))
    events, _ = parser.parse(encoded([VIEW, {"created_at": "1970-01-02", "item": "/b"}]), 0.0)
    assert seen(events) == {(VIEW["timestamp"], "/a"), (86400, "/b")}


def test_parsers_that_share_a_source_come_to_one_mapping():
    reader, other = Reader(Fields()), MessageParser()
    reader.tell(MessageParser().parse(encoded([VIEW] * 100), 0.0)[1])
    reader.tell(other.parse(encoded([ODD]), 0.0)[1])
    other.mapping.restore(reader.state())
    assert seen(other.parse(encoded([ODD]))[0]) == {(VIEW["timestamp"], "/a")}


def test_an_object_where_no_one_asked_for_a_user_or_title_costs_no_event():
    events, _ = MessageParser().parse(
        encoded([VIEW | {"user": "u"}, VIEW | {"user": {"x": 1}, "title": {"html": "t"}}])
    )
    assert (len(events), events.user.to_pylist()) == (2, ["u", None])


@pytest.mark.parametrize("kind", [list, encoded])
def test_a_live_records_content_has_a_say(kind):
    post = {"ts": 5, "tweet": False, "payload": json.dumps({"body": "cut…", "extended_tweet": {"body": "whole"}})}
    assert rows(MessageParser().parse(kind([post] * 2))[0]) == [{"time": 5, "text": "whole"}] * 2


GOOD = b'{"time":5,"item":"a","user":"u"}'
MESSAGES = st.sampled_from(
    [
        *(GOOD, GOOD, GOOD + b"\n", b" " + GOOD, GOOD + GOOD, GOOD + b"\n" + GOOD, GOOD[:-1], b"}", b""),
        *(None, b"{}", b"\0", b'{"time":5,\n"item":"b"}', b'{"time":6.5,"item":7}', b'{"item":"c"}'),
        *(b'{"time":"x","item":["a","b"]}', b'{"item":"\\ud83d"}', b'{"item":"\xff"}', b'{"item":"a","x":[}', b"[1]"),
        *(b'{"item":"a","item":"b"}', b'{"ts":7,"text":"t","more":{"a":NaN}}', b'{"time":1e999,"item":true}'),
    ]
)


@quick
@given(st.sampled_from([0, 3, 120]), st.lists(MESSAGES, max_size=6))
def test_an_arrow_array_gives_what_a_list_gives(regular, others):
    messages = [GOOD] * regular + others + [GOOD] * (regular // 2)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(splitting, "_PART", 25)
        array = pa.array([b"cut off", *messages], pa.large_binary())[1:]
        fast, fast_remarks = MessageParser().parse(array, 9.0)
    listed = [b"{}" if message is None else message for message in messages]
    careful, remarks = MessageParser().parse(decode_values(listed), 9.0)
    fast_reasons, reasons = ([each[:2] for each in own.rejections] for own in (fast_remarks, remarks))
    assert (rows(fast), fast.skipped, fast_reasons) == (rows(careful), careful.skipped, reasons)


def test_regular_messages_become_no_python_objects_beyond_a_sample(monkeypatch):
    decoded, decode = [], decode_values
    monkeypatch.setattr(splitting, "decode_values", lambda messages: decoded.extend(messages) or decode(messages))
    messages = [b'{"time":5,"item":"a","unused":{"b":[1]}}'] * 5000 + [b"oops", None]
    events, _ = MessageParser().parse(pa.array(messages))
    assert (len(events), events.rejected, events.skipped) == (5000, 1, 1)
    assert len(decoded) < 250


def ahead(spell):
    return VIEW | {"timestamp": spell(time.time() + 9 * 3600)}


def local(seconds):
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%d %H:%M:%S}"


@pytest.mark.parametrize(
    ("message", "words", "remedy"),
    [
        (lambda: ahead(local), "9h in the future; it has no zone.*--timezone", {"timezone": "Asia/Tokyo"}),
        (lambda: ahead(float), "9h in the future.*--time none", {"time": "none"}),
        (lambda: ahead(lambda at: local(at) + "Z"), "local time as UTC.*--time none", {"time": "none"}),
        (lambda: decode_values([b"Obj\x01\x04"])[0], "Avro.*schema registry", None),
        (lambda: {"timestamp": 5, "film": "a"}, "lack url.*have timestamp, film.*--item", {"item": "film"}),
    ],
)
def test_a_stream_that_keeps_failing_has_a_problem_with_a_remedy_that_works(message, words, remedy):
    reader = Reader(Fields())
    reader.parse(encoded([VIEW] * 100), time.time(), str)
    reader.parse([message()], time.time(), str)
    assert reader.problem is None
    reader.parse([message()] * 100, time.time(), str)
    assert re.search(words, reader.problem)
    if remedy:
        mended = Reader(Fields(**remedy))
        mended.restore(reader.state())
        assert len(mended.parse([message()], time.time(), str)[0]) == 1
    reader.parse(encoded([VIEW]), time.time(), str)
    assert reader.problem is None


def test_reasons_are_counted_by_kind_and_a_missing_zone_is_known():
    reader = Reader(Fields())
    reader.parse([*decode_values([b"{"]), *(VIEW | {"timestamp": n} for n in ("a", "b", "2025-01-13 12:00"))], 0.0, str)
    assert [(each["reason"][:24], each["count"]) for each in reader.failures.by_reason()] == [
        ("cannot read the time 'b'", 2),
        ("not valid JSON", 1),
    ]
    assert reader.times_lack_zone
    reader.parse(encoded([VIEW | {"timestamp": "2025-01-13 12:00Z"}]), 0.0, str)
    assert not reader.times_lack_zone


def test_the_file_of_rejected_records_is_private_and_holds_no_user(tmp_path):
    (path := tmp_path / "rejected").touch(0o644)
    record = {"time": "soon", "item": "a", "user": {"id": "alice", "name": "Alice"}, "ip": "192.0.2.1"}
    Reader(Fields(), path).parse([record, *decode_values([b'": "alice"}, "item": "a"}'])], 0.0, str)
    kept = [json.loads(line)["record"] for line in path.read_text().splitlines()]
    assert (json.loads(kept[0]), kept[1]) == ({"time": "soon", "item": "a"}, None)
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
