"""A file that grows and is rotated gives each record once."""

import json
import os
import shutil
from contextlib import ExitStack, closing

import pytest

from streamhawkes.errors import InputError
from streamhawkes.events import Events, Fields
from streamhawkes_connectors.growing import MAX_LINE_BYTES, GrowingFile
from streamhawkes_connectors.reading import Reader
from tests.events.test_records import rows
from tests.files.helpers import read
from tests.files.test_exports import EXPORTS
from tests.files.test_formats import ORDINARY
from tests.live.support import T0, append, drain, items, message


@pytest.fixture
def path(tmp_path):
    (tmp_path / "events.jsonl").touch()
    return tmp_path / "events.jsonl"


@pytest.fixture
def follow():
    def open_source(path, position=None, rejected=None, **options):
        source = stack.enter_context(closing(GrowingFile(path, Reader(Fields(), rejected), **options)))
        if position:
            source.resume(json.loads(json.dumps(position)))
        return source

    with ExitStack() as stack:
        yield open_source


def test_a_record_counts_once_it_is_whole(path, follow):
    source, seen = follow(path), []
    for byte in message("日本") + b"\r\n\n" + message("b"):
        append(path, bytes([byte]))
        events = drain(source)
        assert events.rejected == 0
        seen += items(events)
    assert seen == ["日本", "b"]


@pytest.mark.parametrize("restart", [False, True])
@pytest.mark.parametrize("rotation", ["rename", "copy and truncate"])
def test_rotation_loses_and_repeats_nothing(path, follow, rotation, restart):
    append(path, "ab")
    source = follow(path)
    assert items(drain(source)) == list("ab")
    for age, unread in ((2, "c"), (1, "de")):
        append(path, unread)
        rotated = path.with_name(f"events.jsonl.{age}")
        if rotation == "rename":
            path.rename(rotated)
        else:
            shutil.copy(path, rotated)
            os.truncate(path, 0)
        os.utime(rotated, (T0 - age, T0 - age))
    append(path, "fghi")
    append(path.with_name("events-2.jsonl"), "x")  # another log altogether
    assert items(drain(follow(path, source.position()) if restart else source)) == list("cdefghi")


def test_the_old_file_is_read_until_the_writer_has_moved_on(path, follow):
    drain(source := follow(path))
    old = path.rename(path.with_name("events.jsonl.1"))
    append(old, "a")
    assert items(drain(source)) == ["a"]
    path.touch()
    assert items(drain(source)) == []
    append(old, "b")
    append(path, "c")
    assert items(drain(source)) == ["b", "c"]


def test_a_new_file_that_begins_like_the_old_one_counts_in_full(path, follow):
    append(path, "aa")
    drain(source := follow(path))
    path.rename(path.with_name("events.jsonl.1"))
    append(path, "aaa")
    assert items(drain(source)) == list("aaa")


def test_a_file_saved_anew_with_more_lines_is_not_counted_again(path, follow):
    append(path, "ab")
    drain(source := follow(path))
    append(draft := path.with_name("draft"), "abc")
    draft.replace(path)
    assert items(drain(source)) == ["c"]


def test_a_replaced_file_is_read_from_its_start_with_a_warning(path, follow, caplog):
    append(path, "ab")
    drain(source := follow(path))
    os.truncate(path, 0)
    append(path, "cde")
    assert items(drain(source)) == list("cde")
    assert "was replaced" in caplog.text


def test_bad_lines_are_named_and_kept(path, follow, caplog, tmp_path):
    append(path, b"\xef\xbb\xbf" + message("a") + b"\n\n{oops\n" + b"x" * (2 * MAX_LINE_BYTES))
    events = drain(source := follow(path, rejected=tmp_path / "rejected"))
    assert (items(events), events.rejected) == (["a"], 1)
    append(path, b"x\n" + message("b") + b"\n7\n")
    events = drain(source)
    assert (items(events), events.rejected) == (["b"], 2)
    assert all(f"events.jsonl line {line}: rejected" in caplog.text for line in (3, 4, 6))
    assert json.loads((tmp_path / "rejected").read_text().splitlines()[0])["record"] == "{oops"


def test_a_large_file_comes_in_bounded_batches(path, follow):
    names = [str(number) for number in range(100_000)]
    append(path, names)
    source = follow(path)
    source.read()
    first = source.read()
    assert 0 < len(first) < len(names)
    assert items(first) + items(drain(follow(path, source.position()))) == names


def test_a_table_keeps_its_header_across_restarts_and_waits_for_a_closing_quote(tmp_path, follow):
    path = tmp_path / "events.csv"
    append(path, f'time;item\r\n{T0};007\r\n{T0};"two\r\n'.encode("cp932"))
    source = follow(path, encoding="cp932")
    assert items(drain(source)) == ["007"]
    append(path, f'lines"\r\n{T0};"a"b\r\n{T0};1;2\r\n{T0};そうめん\r\n'.encode("cp932"))
    events = drain(follow(path, source.position(), encoding="cp932"))
    assert (items(events), events.rejected) == (["two\nlines", '"a"b', "そうめん"], 1)


def test_from_end_takes_only_what_is_added(path, follow):
    append(path, message("old") + b"\n" + message("new")[:5])
    source = follow(path, from_end=True)
    assert items(drain(source)) == []
    append(path, message("new")[5:] + b"\n")
    assert items(drain(source)) == ["new"]


def test_records_that_fit_no_mapping_are_a_problem(path, follow):
    append(path, b'{"colour": "red"}\n')
    source = follow(path)
    assert drain(source).skipped == 1
    assert "no item or text column among colour" in source.problem


@pytest.mark.parametrize(("name", "advice"), [("missing.jsonl", "no such file"), ("log.jsonl.gz", "--speed")])
def test_what_cannot_be_followed_is_refused(tmp_path, follow, name, advice):
    with pytest.raises(InputError, match=advice):
        follow(tmp_path / name).read()


@pytest.mark.parametrize("form", ["array", "indented array", "indented objects"])
def test_json_that_is_no_record_a_line_is_refused_with_advice(path, follow, form):
    append(path, ORDINARY[form].encode())
    with pytest.raises(InputError, match="--speed"):
        follow(path).read()


def test_a_growing_table_of_totals_takes_its_count_unless_its_mapping_is_saved(path, follow):
    append(path, b"date,item,count\n2025-01-13,a,5\n2025-01-14,a,7\n")
    assert drain(follow(path)).weight.tolist() == [5, 7]
    saved = Reader(Fields())
    saved.restore({"roles": {"item": {"column": ["item"], "records": 100}}, "fold": "exact"})
    with closing(GrowingFile(path, saved)) as source:
        assert drain(source).weight is None


FOLLOWED = {name: text for name, text in ORDINARY.items() if name in ("csv", "tsv", "title", "spaces", "excel")}
FOLLOWED |= {name: EXPORTS[name][0] for name in ("twitter pages", "combined log", "aligned", "nixtla")}
FOLLOWED["stray quotes"] = "time\ttext\n" + f'{T0}\t"best tv\n' + f"{T0}\tplain\n" * 3 + f'{T0}\ttv 55"\n'


@pytest.mark.parametrize("step", [61, 10**6])
@pytest.mark.parametrize("form", FOLLOWED)
def test_a_followed_file_gives_what_the_finished_one_gives(path, follow, tmp_path, form, step):
    content, source, batches = FOLLOWED[form].encode(), follow(path), []
    for piece in [*(content[start : min(start + step, 400)] for start in range(0, 400, step)), content[400:]]:
        append(path, piece)
        batches.append(drain(source))
    events = Events.concat(batches)
    assert (rows(events), events.rejected, source.problem) == (rows(read(tmp_path, content)[0]), 0, None)


def test_a_column_added_at_a_rotation_takes_no_role(path, follow):
    append(path, f"time,url\n{T0},/a\n".encode())
    drain(source := follow(path))
    path.rename(path.with_name("events.jsonl.1"))
    append(path, f"query,time,url\nshoes,{T0},/b\n".encode())
    assert items(drain(source)) == ["/b"]


def test_a_table_without_times_or_without_items(path, follow):
    append(path, b"item,colour\na,red\n")
    assert items(drain(follow(path))) == ["a"]
    path.write_bytes(b"size,colour\n1,red\n")
    assert drain(source := follow(path)).skipped == 1
    assert "no item or text column among size, colour" in source.problem
