"""Files as services, warehouses and web servers write them."""

import gzip
import io
import json
from datetime import datetime

import pyarrow as pa
import pyarrow.parquet
import pytest

from streamhawkes.errors import InputError
from streamhawkes.events import Events, Fields
from streamhawkes_connectors.files import Log
from tests.events.test_records import rows
from tests.files.helpers import EVENTS, RECORDS, START, json_lines, pairs, read, table
from tests.files.test_formats import parquet

ISO = "2025-01-12T00:00:00.000Z"
TWEET = {"id": "1", "created_at": ISO, "author_id": "u", "text": "t", "entities": {"hashtags": [{"tag": "A"}]}}
REDDIT = {"created": START + 28800, "created_utc": START, "author": "u"}
GA4 = {
    "event_date": "20250112",
    "event_timestamp": START * 10**6,
    "event_params": [
        {"key": "ga_session_id", "value": {"string_value": None, "int_value": 1}},
        {"key": "page_location", "value": {"string_value": "/a?utm_source=x", "int_value": None}},
    ],
    "user_id": None,
    "user_pseudo_id": "u",
    "items": [],
}
POST = {"item": ["a"], "text": "t", "user": "u"}
TEXT = {"text": "t", "user": "u"}
PAGE = {"item": ["/a"], "user": "u"}
ACCESS = 'u - - [12/Jan/2025:09:00:00 +0900] "GET /a?fbclid=1 HTTP/1.1" 200 5'


def twice(record):
    return json_lines([record] * 2)


EXPORTS = {
    "twitter 2": (twice(TWEET), POST),
    "twitter stream": (twice({"data": TWEET, "matching_rules": [{"id": "9", "tag": "x"}]}), POST),
    "twitter pages": (twice({"data": [TWEET], "includes": {"tweets": [TWEET] * 3}}) + '{"meta": {}}\n', POST),
    "indented pages": ("\n".join([json.dumps({"data": [TWEET]}, indent=1)] * 2), POST),
    "arrays on lines": (twice([TWEET]), POST),
    "pages with a time": (twice({"timestamp": START + 9, "items": [TWEET]}), POST),
    "twitter archive": ("window.YTD.tweets.part0 = " + json.dumps([{"tweet": TWEET}] * 2, indent=2), POST),
    "twitter 1": (
        twice({"created_at": ISO, "text": "t", "user": {"id": "u"}, "entities": {"hashtags": [{"text": "A"}]}}),
        POST,
    ),
    "jetstream": (twice({"did": "u", "time_us": START * 10**6, "commit": {"record": {"text": "t"}}}), TEXT),
    "bluesky feed": (
        twice({"feed": [{"post": {"author": {"did": "u"}, "record": {"createdAt": ISO, "text": "t"}}}]}),
        TEXT,
    ),
    "mastodon": (
        twice({"created_at": ISO, "url": "/1", "content": "t", "account": {"id": "u"}, "tags": [{"name": "A"}]}),
        POST,
    ),
    "reddit comments": (twice(REDDIT | {"body": "t", "link_id": "a"}), POST),
    "reddit listing": (
        json.dumps({"data": {"children": [{"kind": "t3", "data": REDDIT | {"title": "t", "selftext": "s"}}] * 2}}),
        {"text": "t\ns", "user": "u"},
    ),
    "kafka connect": (twice({"schema": {"type": "struct"}, "payload": {"ts": START, "url": "/a", "user": "u"}}), PAGE),
    "snowplow": ("collector_tstamp,user_id,domain_userid,page_url\n" + f"{ISO},,u,/a\n" * 2, PAGE),
    "ga4": (twice(GA4), PAGE),
    "ga4 parquet": (parquet([GA4] * 2), PAGE),
    "nixtla": ("unique_id,ds,y\n" + "A,2025-01-12,3.0\n" * 2, {"item": ["A"], "weight": 3}),
    "kaggle": ("user_created,user_name,tweet_created,text\n" + f"2009-01-01,u,{ISO},t\n" * 2, TEXT),
    "flattened": ("data.author.username,data.story_created,data.text\n" + f"u,{ISO},t\n" * 2, TEXT),
    "headlines": ("date,title,segment\n" + "2025-01-12,t,s\n" * 2, {"text": "t", "title": "t", "segment": "s"}),
    "common log": (f"{ACCESS}\n" * 2, PAGE),
    "combined log": (f'a.example:443 {ACCESS} "-" "Mozilla/5.0 \\"x\\", y" 0.1\n' * 2, PAGE),
    "spaces": ("user url time\n" + f"u /a {START}\n" * 2, PAGE),
    "spaces in times": (
        "Tags by time\ntime tags user\n" + "2025-01-12 00:00 A,a u\n" * 2,
        {"item": ["a"], "user": "u"},
    ),
    "aligned": ("# user  url  date  time\n" + "   u    /a   2025-01-12  00:00 \n" * 2, PAGE),
    "data of several lines": (f'retry: 5\n\ndata: {{"time": {START},\ndata: "text": "t", "user": "u"}}\n\n' * 2, TEXT),
    "a flag": ("time,tweet,body,user\n" + f"{START},False,t,u\n" * 2, TEXT),
    "a flag in JSON": (twice({"time": START, "message": True, "content": "t", "user": "u"}), TEXT),
    "a tweet's id": ("time,tweet,content,user\n" + f"{START},123,t,u\n" * 2, TEXT),
    "a duration": ("time,created_at,url,user\n" + f"0.25,{ISO},/a,u\n" * 2, PAGE),
    "a local time": ("date,sent_at,url,user\n" + f"12/01/2025 05:30,{START},/a,u\n" * 2, PAGE),
    "a local time in JSON": (twice({"time": "2025-01-11 19:00", "utc": ISO, "text": "t", "user": "u"}), TEXT),
    "a later epoch": ("date,paid_timestamp,url,user\n" + f"2025-01-12 00:00,{START + 400},/a,u\n" * 2, PAGE),
    "an unusual name for dates": ("Datum,url,user\n" + f"{ISO},/a,u\n" * 2, PAGE),
    "JSON in a message": (twice({"timestamp": START, "message": json.dumps({"msg": "t", "user": "u"})}), TEXT),
    "JSON beside an item": (twice({"ts": START, "message": json.dumps({"url": "/a", "user": "u"})}), PAGE),
    "JSON in a cell": ("id,properties\n" + f'1,"{{""time"": {START}, ""url"": ""/a"", ""user"": ""u""}}"\n' * 2, PAGE),
    "JSON in Parquet": (parquet([{"value": json.dumps({"time": START, "url": "/a", "user": "u"})}] * 2), PAGE),
    "mongo": (
        twice({"createdAt": {"$date": {"$numberLong": f"{START}000"}}, "text": "t", "user": {"$oid": "u"}}),
        TEXT,
    ),
    "dynamo": (twice({"Item": {"ts": {"N": f"{START}"}, "url": {"S": "/a"}, "userId": {"S": "u"}}}), PAGE),
    "pieces": (twice({"time": START, "text": ["un", {"type": "bold", "text": "cut"}]}), {"text": "uncut"}),
    "typed pieces": (twice({"time": START, "content": [{"text": "a"}, {"text": "b"}]}), {"text": "a b"}),
    "a whole text": ("time,text,full_text,user\n" + f"{START},…,t,u\n{START},t,,u\n", TEXT),
    "a long tweet": (twice({"data": TWEET | {"text": "…", "note_tweet": {"text": "t"}}}), POST),
    "a retweet": (json_lines([TWEET, TWEET | {"text": "RT…", "entities": {}, "retweeted_status": TWEET}]), POST),
    "a flattened retweet": ("time,text,retweeted_status.text,user\n" + f"{START},RT…,t,u\n{START},t,,u\n", TEXT),
    "gone": (twice(REDDIT | {"author": "[deleted]", "body": "[removed]", "link_id": "a"}), {"item": ["a"]}),
    "tickets": ("Created,Subject,Description,Tags\n" + f"{ISO},s,t,A\n" * 2, {"item": ["a"], "text": "s\nt"}),
    "products": ("date,sku,description,user\n" + f"{ISO},/a,Red mug,u\n" * 2, PAGE),
    "half an emoji": (f'{{"time": {START}, "text": "t\\ud83d"}}\n' * 2, {"text": "t\ufffd"}),
    "zone in the header": ("Time (JST),url,user\n" + "2025-01-12 09:00,/a,u\n" * 2, PAGE),
    "parquet.zst": (pa.compress(parquet([{"time": START, "url": "/a", "user": "u"}] * 2), "zstd", asbytes=True), PAGE),
    "parquet.gz": (gzip.compress(parquet([{"time": START, "url": "/a", "user": "u"}] * 2)), PAGE),
}


@pytest.mark.parametrize("name", EXPORTS)
def test_an_export_needs_no_options(tmp_path, name):
    content, expected = EXPORTS[name]
    events, rejections = read(tmp_path, content)
    assert (rows(events), rejections) == ([{"time": START} | expected] * 2, [])


@pytest.mark.parametrize(
    ("header", "row", "mapping"),
    [
        ("url,body", "/{},text", "text = body; url is not the item (different in every row)"),
        ("url,page,body", "/{},/a,text", "item = page (folded as links), text = body; url is not the item"),
        ("url,body", "/a,text", "item = url (folded as links), text = body"),
        ("title,comment", "Tea,edit {}", "item = title (exact), text = comment"),
        ("message,body", "f,text", "text = body; message is not the text (true or false)"),
        ("key,offset,body", "ann,{},text", "text = body; key is not the item"),
        ("url", "/{}", "item = url (folded as links)"),
    ],
)
def test_a_files_rows_have_a_say_and_the_mapping_tells_it(tmp_path, header, row, mapping):
    (path := tmp_path / "log").write_text(f"time,{header}\n" + "".join(f"{START},{row.format(n)}\n" for n in range(4)))
    with Log([str(path)]) as log:
        assert str(log.readers[0].layout).startswith(f"time = time, {mapping}")


def test_only_a_file_that_was_not_named_is_passed_over_and_never_a_damaged_one(tmp_path):
    (tmp_path / "day.csv").write_text(table(), "utf-8")
    (tmp_path / "users.json").write_text('[{"id": 1}]')
    with Log([str(tmp_path)]) as log:
        assert log.wait() and log.count == len(EVENTS) and "users.json: no time column" in log.passed_over[0]
    with pytest.raises(InputError, match=r"users\.json"), Log([f"{tmp_path}/day.csv", f"{tmp_path}/users.json"]):
        pass
    (tmp_path / "next.csv.gz").write_bytes(gzip.compress(table().encode())[:-30])
    with pytest.raises(InputError, match="cut short"), Log([str(tmp_path)]):
        pass


def test_a_record_with_a_list_of_objects_is_no_page(tmp_path):
    events, _ = read(tmp_path, twice({"time": START, "items": [{"item_id": "A", "created": 5}, {"item_id": "B"}]}))
    assert rows(events) == [{"time": START, "item": ["A", "B"]}] * 2


@pytest.mark.parametrize("prefix", ["", "results."])
def test_a_pages_fields_are_named_with_or_without_its_list(tmp_path, prefix):
    events, _ = read(
        tmp_path, twice({"results": [{"when": START, "x": "a"}] * 2}), time=f"{prefix}when", item=f"{prefix}x"
    )
    assert pairs(events) == [(START, "a")] * 4


def test_an_odd_first_record_chooses_no_column(tmp_path):
    views = [{"timestamp": START, "url": "/a"}] * 5
    events, _ = read(tmp_path, json_lines([views[0] | {"query": "q", "time": 12.5}, *views]))
    assert pairs(events) == [(START, "/a")] * 6


def test_a_request_that_is_no_request_is_skipped_and_status_can_filter(tmp_path):
    lines = [ACCESS, ACCESS.replace("200", "404"), ACCESS.replace("GET /a?fbclid=1 HTTP/1.1", "\\x16\\x03"), "oops"]
    events, (rejection,) = read(tmp_path, "\n".join(lines), where="status=200")
    assert (len(events), events.skipped, rejection.place, rejection.record) == (1, 2, 4, None)


@pytest.mark.parametrize(("separator", "count"), [("\t", 100), (",", 99)])
def test_two_stray_quotes_swallow_no_rows(tmp_path, separator, count):
    texts = ['"best tv', *["plain"] * 98, 'tv 55"']
    lines = [f"{START + number},a,{text}\n" for number, text in enumerate(texts)]
    events, rejections = read(tmp_path, "".join(["time,item,text\n", *lines]).replace(",", separator))
    assert (events.text.to_pylist(), len(rejections)) == (texts[-count:], 100 - count)


def test_a_quoted_text_may_have_lines_as_wide_as_the_table(tmp_path):
    text = "Storm\n1,500 hurt, 3 dead\n2024, a bad year, again"
    events, _ = read(tmp_path, "time,item,text\n" + f'{START},a,"{text}"\n' * 2)
    assert events.text.to_pylist() == [text] * 2


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("id,sent,text\n" + f'1,{START},"a, b, c\nd"\n' * 3, "among id, sent, text;"),
        ("id,sent,text\n" + f"1,{START},what time is the item due\n" * 3, "among id, sent, text;"),
        ("Report\nid sent text\n" + f"1 {START} a\n" * 3, "among id, sent, text;"),
        ("id,sent,text\n" + f"1,{START},a,\n" * 3, "among id, sent, text;"),
        ("name,2025-01-01,2025-01-02\na,1,2\nb,3,4\n", "among name, 2025-01-01, 2025-01-02;"),
        (f"{START},a\n" * 3, "no header.*--time 1"),
    ],
)
def test_an_error_lists_the_header_and_never_a_row(tmp_path, content, words):
    with pytest.raises(InputError, match=words):
        read(tmp_path, content)


def test_a_parquet_map_is_read_by_its_keys(tmp_path):
    props = pa.array([[("film", "A")], [("other", "x")]], pa.map_(pa.string(), pa.string()))
    pyarrow.parquet.write_table(pa.table({"time": [START] * 2, "props": props}), file := io.BytesIO())
    assert pairs(read(tmp_path, file.getvalue(), item="props.film")[0]) == [(START, "A")]
    with pytest.raises(InputError, match=r"props\.film, props\.other"):
        read(tmp_path, file.getvalue(), item="props")


def test_int96_times_are_utc(tmp_path):
    times = pa.table({"time": [datetime(2025, 1, 12)], "item": ["a"]})
    pyarrow.parquet.write_table(times, file := io.BytesIO(), use_deprecated_int96_timestamps=True)
    assert pairs(read(tmp_path, file.getvalue(), timezone="Asia/Tokyo")[0]) == [(START, "a")]


@pytest.mark.parametrize(
    "content", [parquet(RECORDS[:2]), json_lines(RECORDS[:2]).encode(), table(events=EVENTS[:2]).encode()]
)
@pytest.mark.parametrize("pattern", ["", "/**/part*"])
def test_a_spark_folder_gives_its_partitions_and_not_its_drafts(tmp_path, content, pattern):
    for folder in ("country=C%C3%B4te", "country=__HIVE_DEFAULT_PARTITION__", "country=fr", "_temporary/0/country=de"):
        (part := tmp_path / "_out" / "date=2025-01-01" / folder / "part-0").parent.mkdir(parents=True)
        part.write_bytes(content)
    with Log([f"{tmp_path}/_out{pattern}"], Fields(segment="country", where="country!=fr")) as log:
        events = Events.concat(list(log.batches()))
    assert (pairs(events), events.segment.to_pylist()) == (sorted(EVENTS[:2] * 2), ["Côte", None] * 2)


def test_all_files_fold_like_the_first(tmp_path):
    events, _ = read(tmp_path, f"time,hashtag\n{START},A\n", f"time,item\n{START},#a\n")
    assert (pairs(events), events.fold) == ([(START, "a")] * 2, "hashtags")


def test_no_user_is_kept_with_a_rejected_record(tmp_path):
    lines = [f"{START + number},a,alice\n" for number in range(200)] + ["soon,a,alice\n", "alice,a\n", "0,a,alice\n"]
    _, rejections = read(tmp_path, "time,item,user\n" + "".join(lines))
    kept = [rejection.record and json.loads(rejection.record) for rejection in rejections]
    assert kept == [{"time": "soon", "item": "a"}, None, {"time": 0, "item": "a"}]


@pytest.mark.parametrize("wild", [0, START + 400 * 86400])
@pytest.mark.parametrize("count", [5, 50])
def test_a_wild_time_in_a_short_log_does_not_stretch_its_usual_span(tmp_path, wild, count):
    (tmp_path / "log").write_text(table(events=[(wild, "a"), *EVENTS[:count]]), "utf-8")
    with Log([str(tmp_path / "log")]) as log:
        assert log.wait() and log.usual_span() == 3600 * (count - 1)
