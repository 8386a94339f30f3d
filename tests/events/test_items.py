"""The spellings of one tag, query or link are one key, and ids stay exact."""

from decimal import Decimal

import pyarrow as pa
import pytest

from streamhawkes.errors import InputError
from streamhawkes.events import Events, Fields, MessageParser, fold_keys, to_events
from streamhawkes.events.messages.decoding import decode_values


def keys(name, values, **fields):
    events = to_events({"time": range(len(values)), name: values}, {"item": name, **fields})
    return [key if isinstance(key, list) else [key] for key in events.item.to_pylist()]


@pytest.mark.parametrize(
    ("name", "cell", "expected"),
    [
        ("hashtags", "#SnowDay", ["snowday"]),
        ("hashtags", "#Flood #river#FLOOD", ["flood", "river"]),
        ("Hashtags", "flood river", ["flood", "river"]),
        ("hashtags", "＃地震、＃津波", ["地震", "津波"]),
        ("hashtags", "['Flood', 'river']", ["flood", "river"]),
        ("hashtags", ["#Fußball", "FUSSBALL"], ["fussball"]),
        ("tags", "Machine Learning, C#; #AI #ML", ["machine learning", "c#", "ai", "ml"]),
        ("video_tags", '"a b"|"c"', ["a b", "c"]),
        ("tags", "<c++><.net>", ["c++", ".net"]),
        ("tags", '{a,"b c"}', ["a", "b c"]),
        ("tags", ["Washington, D.C.", "Café"], ["washington, d.c.", "café"]),
        ("tags", [{"name": "Flood", "url": "/tags/flood"}], ["flood"]),
        ("query", " Snow \t Boots", ["snow boots"]),
        ("searchTerm", "ｓｎｏｗ　ｂｏｏｔｓ, #1", ["snow boots, #1"]),
        ("url", "https://a.example/Storm?utm_source=x&id=7&fbclid=y#top", ["https://a.example/Storm?id=7"]),
        ("url", "HTTPS://A.example:443?gclid=1", ["https://a.example/"]),
        ("page_url", "https://a.example/#/inbox?utm_medium=x", ["https://a.example/#/inbox"]),
        ("link", "a.example/x?v=aB#!page", ["a.example/x?v=aB#!page"]),
        ("page", "/storm?UTM_campaign=a&amp;utm_term=b#:~:text=x", ["/storm"]),
        ("page", "C#", ["C#"]),
        *((name, "aB3, x#y", ["aB3, x#y"]) for name in ("item", "tag_id", "sku", "link_id", "etag", "query_id")),
    ],
)
def test_the_columns_name_says_how_items_are_folded(name, cell, expected):
    assert keys(name, [cell]) == [expected]
    assert keys(name, ["x", cell, ["y"]])[1] == keys(name, [cell, cell])[1] == expected


def test_a_cell_without_tags_is_no_event():
    events = to_events({"time": [1, 2, 3, 4], "hashtags": ["[]", "#", " , ", "a"]})
    assert (len(events), events.skipped) == (1, 3)


def test_the_option_overrides_the_name():
    assert keys("query", ["A  b"], fold="exact") == [["A  b"]]
    assert keys("item", ["A|b"], fold="tags") == [["a", "b"]]
    with pytest.raises(InputError, match="exact, hashtags"):
        Fields(fold="lower")


def test_a_query_is_folded_as_an_item_and_stays_as_a_text():
    events, remarks = MessageParser().parse([{"time": 1, "query": "Snow Boots"}])
    assert (events.item.to_pylist(), events.text.to_pylist()) == (["snow boots"], ["Snow Boots"])
    assert "item = query (folded as queries)" in remarks.fields


def test_items_join_earlier_ones_under_their_fold():
    queries = {"time": [1], "query": ["A"]}
    assert to_events(queries, fold="exact").item.to_pylist() == ["A"]
    assert to_events(to_events({"time": [1], "item": ["A"]}), fold="queries").item.to_pylist() == ["a"]
    with pytest.raises(InputError, match="learned with fold='exact'"):
        to_events(queries, {"fold": "queries"}, fold="exact")
    with pytest.warns(UserWarning, match="fold='exact'"):
        to_events(to_events(queries), fold="exact")


def test_events_remember_their_fold():
    events = to_events({"time": [2, 1], "hashtag": ["A", "B"]})
    copies = [events[:1], events.sorted(), Events.concat([events]), Events.from_arrow(events.to_arrow())]
    assert {copy.fold for copy in copies} == {"hashtags"}
    assert to_events({"time": [1], "text": ["a"]}).fold is None


def test_queries_stay_marked_as_private():
    queries, posts = (to_events({"time": [2, 1], name: ["a", "b"]}) for name in ("search_term", "text"))
    copies = [queries[:1], queries.sorted(), Events.concat([posts, queries]), Events.from_arrow(queries.to_arrow())]
    assert all(copy.private for copy in copies) and not posts.private


def test_a_key_that_is_asked_for_is_folded_alike():
    asked = [
        ("#C#", "tags"),
        (" A  b", "queries"),
        ("/a#b", "links"),
        (" Cafe\u0301", "exact"),
        (7, None),
        ("", "tags"),
    ]
    assert [fold_keys([key], fold)[0] for key, fold in asked] == ["c#", "a b", "/a", "Café", "7", ""]
    assert fold_keys([], "links") == fold_keys([], "tags") == []


def test_long_integers_and_decimals_keep_their_digits():
    ids = [2**64, 2**64 + 1, -(2**63) - 1, 5]
    messages = [b'{"time": 1, "item": %d}' % number for number in ids]
    for batch in (decode_values(messages), pa.array(messages)):
        assert MessageParser().parse(batch)[0].item.to_pylist() == list(map(str, ids))
    scaled = pa.array([Decimal(7), Decimal("0.5"), Decimal(10**28 + 1), Decimal(0)], pa.decimal128(38, 9))
    assert keys("item", scaled) == [["7"], ["0.5"], [str(10**28 + 1)], ["0"]]


def test_a_list_of_segments_is_kept_whole():
    events = to_events({"time": [1, 2], "item": ["a", "b"], "segment": [["en", "es", "en"], "de"]})
    assert events.segment.to_pylist() == [["en", "es"], ["de"]]
