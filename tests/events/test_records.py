import json
import time
from datetime import UTC, datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamhawkes.errors import InputError
from streamhawkes.events import Events, Fields, MessageParser, to_events
from streamhawkes.events.messages.decoding import decode_values
from streamhawkes.events.parser import MAX_ITEMS, MAX_KEY_BYTES, MAX_TEXT_BYTES
from tests.events.test_times import quick

WHEN = [datetime(2025, 1, day, tzinfo=UTC) for day in (1, 2, 3)]
COLUMNS = {"time": WHEN, "item": [7, None, 8], "text": ["a", "b", None]}
EXPECTED = [
    {"time": 1735689600.0, "item": ["7"], "text": "a"},
    {"time": 1735776000.0, "text": "b"},
    {"time": 1735862400.0, "item": ["8"]},
]


def rows(events):
    """Each event's values, in one form whatever the types of the columns."""
    records = events.to_arrow().to_pylist()
    for record in records:
        record["item"] = [record["item"]] if isinstance(record.get("item"), str) else record.get("item")
        record["weight"], record["row"] = None if record.get("weight") == 1 else record.get("weight"), None
    return [{name: value for name, value in record.items() if value not in (None, [])} for record in records]


@pytest.mark.parametrize(
    "data",
    [
        COLUMNS,
        {name: np.array(values, object) for name, values in COLUMNS.items()},
        COLUMNS | {"time": np.array(["2025-01-01", "2025-01-02", "2025-01-03"], "M8[D]")},
        COLUMNS | {"item": ["7", float("nan"), 8.0], "text": np.array(["a", "b", ""])},
        pa.table(COLUMNS),
        pa.table(COLUMNS).to_pylist(),
        pa.concat_tables([pa.table(COLUMNS)[:1], pa.table(COLUMNS)[1:]]),
        pd.DataFrame(COLUMNS),
        pd.DataFrame(COLUMNS).convert_dtypes(),
        pd.DataFrame(COLUMNS).convert_dtypes().to_dict("records"),
        pd.DataFrame(COLUMNS).astype({"item": "category", "text": "category"}),
        pd.DataFrame(COLUMNS).set_index("time").tz_convert("Asia/Tokyo"),
        pd.DataFrame(COLUMNS).set_index("time").rename_axis(None),
        pl.DataFrame(COLUMNS),
        pl.DataFrame(COLUMNS).cast({"text": pl.Categorical, "time": pl.Date}),
        pl.DataFrame(COLUMNS | {"item": [[7, 7], None, [8, None]]}),
        pl.DataFrame(COLUMNS).to_dict(),
    ],
)
def test_every_kind_of_table_gives_the_same_events(data):
    events = to_events(data)
    assert rows(events) == EXPECTED
    assert events.row is None and events.time.flags.writeable


def test_numbers_are_epoch_seconds_unless_too_large_to_be():
    times = [0, 1, 45670, 20250113, 1736769600, 1736769600_000, 1736769600_000_000_000]
    assert to_events({"time": times, "item": ["a"] * 7}).time.tolist() == [*times[:4], *[1736769600] * 3]


def test_times_without_a_zone_are_in_that_of_the_fields_or_else_the_callers():
    data = {"time": [datetime(1970, 1, 1, 9)], "item": ["a"], "weight": [2]}
    assert rows(to_events(data, timezone="Asia/Tokyo")) == [{"time": 0, "item": ["a"], "weight": 2}]
    assert to_events(data, Fields(timezone="Asia/Dhaka"), timezone="Asia/Tokyo").time.tolist() == [3 * 3600]


def test_keys_are_text_without_unseen_differences():
    keys = ["007", 7, "NA", "null", 2**70, 1.5, True, " a ", "Cafe\u0301", "A"]
    expected = ["007", "7", "NA", "null", str(2**70), "1.5", "true", "a", "Café", "A"]
    assert to_events({"time": range(10), "item": keys}).item.to_pylist() == expected


def test_python_takes_an_events_own_fields_but_not_id():
    record = {"time": 0, "query": "q", "User ID": 1, "weight": 3, "segment": "s", "title": "t", "id": "x"}
    found = {"time": 0, "item": ["q"], "text": "q", "user": "1", "segment": "s", "title": "t"}
    assert rows(to_events([record])) == [found | {"weight": 3}]
    assert rows(to_events([record], {"id": "7"})) == [found | {"id": "x"}]
    assert to_events([record], Fields(text="none")).text is None


@pytest.mark.parametrize("kind", [list, pa.Table.from_pylist])
def test_nested_fields_and_filters(kind):
    posts = [
        {"post": {"at": 1, "tags": [{"name": "a"}, {"name": "b"}, {"name": "a"}]}, "langs": ["en", "ja"], "by": "x"},
        {"post": {"at": 2, "tags": []}, "langs": ["ja"], "by": "x"},
        {"post": {"at": 3, "tags": [{"name": "c"}]}, "langs": ["fr"], "by": "x"},
        {"post": {"at": 4, "tags": [{"name": "d"}]}, "langs": ["ja"], "by": "bot"},
        {"post": {"at": 5, "tags": [{"name": "e"}]}, "langs": None, "by": None},
    ]
    events = to_events(kind(posts), Fields("post.at", "post.tags.name", where=["langs=ja,", "by!=bot"]))
    assert events.item.to_pylist() == [["a", "b"], ["e"]]
    assert (events.row.tolist(), events.skipped, events.rejected) == ([0, 4], 3, 0)


@pytest.mark.parametrize(
    ("data", "words"),
    [
        ({"when": [1], "item": ["a"]}, "no time column among when, item"),
        ({"time": [1], "film": ["a"]}, "no item or text column among time, film"),
        ({"time": [1, 2], "item": ["a"]}, "differ in length"),
        ({"time": 1, "item": "a"}, "learn_one"),
        ("log.csv", "not str"),
        ({"time": ["01/02/2025"], "item": ["a"]}, "day first or month first"),
        ({"time": ["soon"] * 100, "item": ["a"] * 100}, "100 of 100 rows"),
    ],
)
def test_what_cannot_be_events_is_an_error(data, words):
    with pytest.raises(InputError, match=words):
        to_events(data)


@pytest.mark.parametrize("data", [[], {}, {"time": [], "item": []}, pd.DataFrame(), pa.table(COLUMNS)[:0]])
def test_an_empty_batch(data):
    assert len(to_events(data)) == 0


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"time": None}, "no time"),
        ({"time": "soon"}, "'soon'"),
        ({"time": time.time() + 86400}, "in the future"),
        ({"item": {"a": 1}}, "not text or a number"),
        ({"item": ["a", "x" * (MAX_KEY_BYTES + 1)]}, "over 8,192 bytes"),
        ({"item": list(range(MAX_ITEMS + 1))}, "more than 1,000 items"),
        ({"text": "x" * (MAX_TEXT_BYTES + 1)}, "over 100,000 bytes"),
        *(({"n": weight}, "the weight") for weight in (-1, 1.5, 1e10, "1.000", "many", [1])),
    ],
)
def test_a_bad_message_is_named_and_spoils_no_other(change, reason):
    good = {"time": 1, "item": "a", "n": 2}
    messages = [json.dumps(record).encode() for record in (good, good | change, good)]
    events, remarks = MessageParser(Fields(weight="n")).parse(pa.array(messages))
    [(place, why, _)] = remarks.rejections
    assert rows(events) == [{"time": 1, "item": ["a"], "weight": 2}] * 2
    assert place == "1" and reason in why


def test_fallback_times_serve_only_messages_without_one():
    messages = [b'{"item":"a"}', b'{"item":"b","time":5}', b'{"item":"c","time":"x"}', b'{"item":"d","time":9e9}']
    events, _ = MessageParser().parse(pa.array(messages), np.array([1.0, 2, 3, 4]))
    assert (events.time.tolist(), events.rejected) == ([1, 5], 2)


def test_a_field_is_taken_whenever_it_first_comes():
    parser = MessageParser()
    events, remarks = parser.parse([{"ping": 1, "user": None}])
    assert events.skipped == 1 and "no item or text" in remarks.problem
    assert rows(parser.parse([{"ts": 2, "query": "q", "user": {"id": 5}}])[0]) == [
        {"time": 2, "item": ["q"], "text": "q", "user": "5"}
    ]


scalars = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=4) | st.just("2025-01-01")
values = scalars | st.lists(scalars, max_size=3) | st.dictionaries(st.just("a"), scalars)
records = st.fixed_dictionaries(
    {"time": st.integers(0, 9999) | values}, optional=dict.fromkeys(["item", "text", "user", "weight"], values)
)


@quick
@given(st.lists(records.map(lambda record: json.dumps(record).encode()) | st.binary(max_size=6), max_size=8))
def test_every_message_is_accounted_for_however_they_are_split(messages):
    fields = Fields("time", "item", "text", "user", weight="weight", time_format="epoch")
    parser = MessageParser(fields)
    whole, remarks = MessageParser(fields).parse(pa.array(messages, pa.binary()))
    singly = Events.concat([parser.parse(decode_values([message]))[0] for message in messages])
    assert len(whole) + whole.skipped + whole.rejected == len(messages) and whole.rejected == len(remarks.rejections)
    assert (rows(whole), whole.skipped, whole.rejected) == (rows(singly), singly.skipped, singly.rejected)


def test_slices_and_their_concatenation():
    events = to_events({"time": [3, 1, 3, None, 2], "item": list("abcde"), "weight": [1, 2, 3, 4, 5]})
    assert events.sorted().item.to_pylist() == list("beac") and events.sorted().row.tolist() == [1, 4, 0, 2]
    assert events[1:3].rejected == 0 and events.take([2, 0]).weight.tolist() == [3, 1]
    lists = to_events({"time": [9], "item": [["x", "y"]], "user": ["u"]})
    joined = Events.concat([events[:1], events[1:], lists])
    assert rows(joined) == rows(events) + rows(lists) == rows(Events.from_arrow(joined.to_arrow()))
