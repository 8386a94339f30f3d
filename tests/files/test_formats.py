import bz2
import gzip
import io
import json
import lzma
import zipfile
from datetime import UTC, datetime

import fastavro
import openpyxl
import pyarrow as pa
import pyarrow.parquet
import pytest
from backports import zstd
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from streamhawkes.errors import InputError
from streamhawkes.events.messages.arrow_json import ArrowReader
from streamhawkes_connectors.files import sources
from streamhawkes_connectors.files.formats import delimited
from tests.events.test_records import rows
from tests.files.helpers import EVENTS, RECORDS, START, json_lines, pairs, read, table


def spelled(pattern):
    return lambda time: datetime.fromtimestamp(time, UTC).strftime(pattern)


def parquet(records):
    pyarrow.parquet.write_table(pa.Table.from_pylist(records), file := io.BytesIO(), row_group_size=50)
    return file.getvalue()


def zipped(*texts):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for number, text in enumerate(texts):
            archive.writestr(f"{number}.csv", text)
    return file.getvalue()


def long_window(text):
    compressor = zstd.ZstdCompressor(options={zstd.CompressionParameter.window_log: 28})
    return compressor.compress(text.encode()) + compressor.flush()


def avro(records, codec="null"):
    time = {"name": "time", "type": {"type": "long", "logicalType": "timestamp-millis"}}
    schema = {"type": "record", "name": "view", "fields": [time, {"name": "item", "type": ["null", "string"]}]}
    fastavro.writer(file := io.BytesIO(), schema, [each | {"time": 1000 * each["time"]} for each in records], codec)
    return file.getvalue()


def workbook(*sheets):
    book = openpyxl.Workbook()
    for cells in sheets:
        sheet = book.create_sheet()
        for row in cells:
            sheet.append(row)
        for cell in sheet["B"]:
            cell.data_type = "s" if cell.data_type == "f" else cell.data_type  # "=1+1" is a key
    book.save(file := io.BytesIO())
    return file.getvalue()


CELLS = [[datetime.fromtimestamp(time, UTC).replace(tzinfo=None), 7 if key == "7" else key] for time, key in EVENTS]
NESTED = [{"post": {"at": time, "films": [{"name": key}]}} for time, key in EVENTS]
ORDINARY = {
    "json lines": json_lines(),
    "blank lines and CRLF": json_lines().replace("\n", "\r\n\r\n"),
    "pandas' NaN": json_lines(record | {"user": float("nan")} for record in RECORDS),
    "array": json.dumps(RECORDS),
    "indented array": json.dumps(RECORDS, indent=2),
    "indented objects": "\n".join(json.dumps(record, indent=2) for record in RECORDS),
    "array in an object": json.dumps({"time": 0.2, "data": RECORDS}),
    "csv": table(),
    "tsv": table(separator="\t"),
    "title": "Shares; January, 2025\nsep=;\n\n" + table(separator=";"),
    "spaces": table(separator=" , "),
    "excel": "\ufeff" + table("Created At (UTC),Item\n").replace("\n", "\r\n") + ",\r\n",
    "old mac": table().replace("\n", "\r"),
    "separators at the ends": table().replace('"\n', '",\n'),
    "separator after the header": table("time,item,\n"),
    "utf-16": table(separator="\t").encode("utf-16"),
    "day first": table(spell=spelled("%d/%m/%Y %H:%M")),
    "month first": table(spell=spelled("%m/%d/%Y %I:%M %p")),
    "date and time apart": table("Date,Time,Item\n", spell=spelled("%Y-%m-%d,%H:%M")),
    "gzip": gzip.compress(json_lines().encode()),
    "bzip2": bz2.compress(table().encode()),
    "xz": lzma.compress(table().encode("utf-16")),
    "zstd": pa.compress(json_lines().encode(), "zstd", asbytes=True),
    "zstd with a long window": long_window(json_lines(RECORDS[:60])) + long_window(json_lines(RECORDS[60:])),
    "zip": zipped(table()),
    "zip of many": zipped(table(events=EVENTS[:60]), "Read me", b"\x89PNG\r\n\x1a\n\0\0", avro(RECORDS[60:])),
    "workbook": workbook([["Notes"]], [["Shares"], [], ["time", "item"], *CELLS[:60]], [["time", "item"], *CELLS[60:]]),
    "zipped workbook with a summary": zipped(
        workbook([["time", "item"], *CELLS], [["date", "count"], [CELLS[0][0], 9]])
    ),
    **{f"avro, {codec}": avro(RECORDS, codec) for codec in ("deflate", "snappy", "zstandard")},
    "server-sent events": ":ok\n\n" + "".join(f"event: view\nid: 1\ndata:{json.dumps(each)}\n\n" for each in RECORDS),
    "parquet": parquet([{"time": datetime.fromtimestamp(time, UTC), "item": key} for time, key in EVENTS]),
}
WITH_OPTIONS = {
    "no header": (table(""), {"time": "1", "item": "2"}),
    "numbers and a header": ("A title\n" + table("when,what\n"), {"time": "1", "item": "2"}),
    "shift_jis": (table("日時,商品\n").replace("é", "e").encode("cp932"), {"encoding": "shift_jis"}),
    "nested": (json_lines(NESTED), {"time": "post.at", "item": "post.films.name"}),
    "nested parquet": (parquet(NESTED), {"time": "post.at", "item": "post.films.name"}),
    "packed": (table(spell=spelled("%Y%m%d%H")), {"time_format": "%Y%m%d%H"}),
}
FORMS = {name: (content, {}) for name, content in ORDINARY.items()} | WITH_OPTIONS


@pytest.mark.parametrize("is_large", [False, True])
@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_events(tmp_path, request, form, is_large):
    if is_large:
        request.getfixturevalue("small_blocks")
    events, rejections = read(tmp_path, FORMS[form][0], **FORMS[form][1])
    expected = [(time, key.replace("é", "e") if form == "shift_jis" else key) for time, key in EVENTS]
    assert (pairs(events), rejections, events.skipped) == (expected, [], 0)


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize(
    ("write", "line", "reason"),
    [
        (json_lines, b'{"time": 17366', "not valid JSON"),
        (json_lines, b"[1]", "not an object"),
        (json_lines, b'{"item": "a"}', "no time"),
        (json_lines, b'{"time": 1736640000, "item": "\xff"}', "--encoding"),
        (json_lines, b'{"time": 1736640000, "item": "a"}{"time": 1736640000, "item": "a"}', "not valid JSON"),
        (json_lines, b"[" * 5000, "not valid JSON"),
        (table, b"soon,a", "'soon'"),
        (table, b"Total,600,shares", "3 cells"),
        (table, b'1736640000,"unclosed', "quote"),
        (table, b"1736640000,\xff", "--encoding"),
    ],
)
def test_a_damaged_line_is_named_and_kept_and_spoils_no_other(tmp_path, write, line, reason):
    halves = (json_lines(RECORDS[:64]), json_lines(RECORDS[64:]))
    before, after = halves if write is json_lines else (table(events=EVENTS[:64]), table("", events=EVENTS[64:]))
    events, (rejection,) = read(tmp_path, before.encode() + line + b"\n" + after.encode())
    assert pairs(events) == EVENTS
    assert rejection.place == before.count("\n") + 1 and reason in rejection.reason
    assert rejection.record == line.decode(errors="backslashreplace")


def test_an_array_that_is_cut_short_loses_only_its_last_record(tmp_path):
    events, (rejection,) = read(tmp_path, json.dumps(RECORDS)[:-5])
    assert pairs(events) == EVENTS[:-1] and (rejection.unit, rejection.place) == ("record", len(EVENTS))


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("", "no events"),
        ("time,item\n", "no events"),
        ("[]", "no events"),
        ("foo,bar\nx,y\n", "no time column among foo, bar.*--time"),
        ('{"time": 1, "a": {"b": 2}}\n' * 2, "no item or text column among time, a.b"),
        ("time,item\n01/02/2025,a\n03/02/2025,b\n", "'01/02/2025'.*--time-format"),
        ("time,item\nx,a\ny,b\n1,c\n", "2 of 3 records.*line 2"),
        ("time,item\n1,café\n2,crème\n".encode("cp1252"), "--encoding"),
        (table().encode("utf-16-le"), "--encoding"),
        (gzip.compress(table().encode())[:-30], "cut short"),
        (parquet(RECORDS)[:-30], "cut short"),
        (zipped("a", "b"), "no time column"),
        (zipped(table())[:-30], "cut short"),
        (long_window(table())[:-9], "cut short"),
        (avro(RECORDS)[:-30], "cut short"),
        (workbook([["time"]]).replace(b"xl/worksheets", b"xl/worksheetz"), "damaged"),
        (json.dumps(RECORDS, indent=1).replace('"NA"', "NA"), "line 12 is not valid JSON"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "bytes",
)
def test_what_cannot_be_read_is_refused_with_its_cause(tmp_path, content, words):
    with pytest.raises(InputError, match=words) as error:
        read(tmp_path, content)
    assert "0.log" in str(error.value)


def test_a_line_past_the_limit_is_refused(tmp_path, monkeypatch, small_blocks):
    monkeypatch.setattr(sources, "MAX_LINE_BYTES", 1000)
    with pytest.raises(InputError, match="a line is longer"):
        read(tmp_path, table() + "x" * 2000)


def test_a_days_file_takes_the_order_of_day_and_month_from_the_others(tmp_path):
    events, _ = read(tmp_path, "time,item\n12/01/2025,a\n", "", "time,item\n13/01/2025,b\n")
    assert pairs(events) == [(START, "a"), (START + 86400, "b")]


def test_a_field_that_first_comes_late_is_taken(tmp_path, small_blocks):
    events, _ = read(tmp_path, json_lines([*RECORDS, *[{"time": EVENTS[-1][0], "text": "late", "more": 1}] * 30]))
    assert events.text.to_pylist() == [None] * len(RECORDS) + ["late"] * 30


def test_quotes_in_a_tsv_that_does_not_quote_are_text(tmp_path):
    texts = ['"new york" hotels', '5" disk', '"open', "plain"]
    events, _ = read(tmp_path, "time\tquery\n" + "".join(f"{START}\t{text}\n" for text in texts))
    assert events.text.to_pylist() == texts


@pytest.mark.parametrize(
    ("cells", "weights"),
    [(["2", "1,500", "1.500", "１２"], [2, 1500, 1500, 12]), (["1,000", "1 500", "1,000,000"], [1500, 10**6])],
)
def test_separators_in_a_weight_are_thousands_only_where_that_is_certain(tmp_path, cells, weights):
    events, _ = read(tmp_path, "time;item;n\n" + "".join(f"{START};a;{cell}\n" for cell in cells), weight="n")
    assert events.weight.tolist() == weights


JSON_LINES = st.sampled_from(
    [
        *('{"time":5,"item":"a"}', '{"time":6.5,"item":7}', '{"item":"b","time":7,"user":"u"}', '{"time":null}', "{}"),
        *('{"time":8,"item":"a","item":"b"}', '{"time":1e999,"item":"a"}', '{"time":9,"item":["a"]}', "", "{", "}"),
        *(
            '{"time":9,"item":""}',
            '{"time":9,"item":"\\ud800"}',
            '{"time":9,"item":"a"}{}',
            '{"time":9,"item":"a","x":[}',
        ),
    ]
)
CSV_LINES = st.text('5a", ', max_size=6).map("5,".__add__) | st.text('5a",', max_size=4)


@settings(
    max_examples=150,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(
    st.tuples(st.just('{"time":5,"item":"a"}\n' * 30), st.lists(JSON_LINES, max_size=4))
    | st.tuples(st.just("time,item\n" + "5,a\n" * 60), st.lists(CSV_LINES, max_size=4))
)
def test_the_fast_readers_agree_with_the_careful_ones(tmp_path, small_blocks, parts):
    content = parts[0] + "\n".join(parts[1])
    fast, fast_rejections = read(tmp_path, content)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ArrowReader, "read", lambda *_: None)
        patch.setattr(delimited, "split_regular", lambda *_: None)
        careful, rejections = read(tmp_path, content)
    assert (rows(fast), fast.skipped, fast_rejections) == (rows(careful), careful.skipped, rejections)
    if content.startswith("{"):
        assert len(fast) + fast.skipped + fast.rejected == len(content.split())
