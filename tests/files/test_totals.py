"""Tables of totals, from files and from Python."""

import io
from collections import Counter

import pandas as pd
import pytest

from streamhawkes import Engine
from streamhawkes.errors import InputError
from streamhawkes.events import Fields, to_events
from streamhawkes.events.times.durations import DAY, HOUR, MONTH
from streamhawkes_connectors.files import Log
from tests.files.helpers import read

DAYS = pd.date_range("2025-01-13", periods=6).strftime("%Y-%m-%d").tolist()


def table(header, *rows, times=DAYS):
    return f"{header}\n" + "".join(f"{time},{row}\n" for time in times for row in rows)


def sums(events):
    weights = [1] * len(events) if events.weight is None else events.weight.tolist()
    total = Counter()
    for key, weight in zip(events.item.to_pylist(), weights, strict=True):
        total[key] += weight
    return dict(+total)


TOTALS = {
    "a count": (table("date,item,count", "a,5", "b,2"), {"a": 30, "b": 12}),
    "views beside a price": (table("Day,Page,Price,Page views", "a,3,5"), {"a": 30}),
    "a count beside other numbers": (table("date,sku,views,count", "a,9,5"), {"a": 30}),
    "an unusual key": (table("date,store,sales", "a,5", "b,2"), {"a": 30, "b": 12}),
    "an id and a name": (table("date,station_id,name,rides", "7,x,5", "8,y,2"), {"7": 30, "8": 12}),
    "a row's id": (table("date,row_id,store,sales", "1,a,5", "1,b,2"), {"a": 30, "b": 12}),
    "titles": (table("date,title,views", "a,5", "b,2"), {"a": 30, "b": 12}),
    "one series": (table("ds,y,cap", "5,100"), {"y": 30}),
    "a column each": (table("Week,covid,flu,year,share", "5,2,2025,0.5"), {"covid": 30, "flu": 12}),
    "empty cells": (table("date,a,b", "5,", times=DAYS[:5]) + f"{DAYS[5]},,2\n", {"a": 25, "b": 2}),
    "one day": (table("date,item,views", "a,5", "b,2", times=DAYS[:1]), {"a": 5, "b": 2}),
}


@pytest.mark.parametrize("name", TOTALS)
def test_totals_need_no_options(tmp_path, name):
    content, expected = TOTALS[name]
    frame = pd.read_csv(io.StringIO(content))
    for file in (content, frame.to_json(orient="records", lines=True), frame.to_parquet()):
        assert sums(read(tmp_path, file)[0]) == expected
    assert sums(to_events(frame)) == sums(to_events(frame.to_dict("records"))) == expected


@pytest.mark.parametrize(
    "content",
    [
        table("date,item,user,views", "a,u,5"),
        table("date,item,text,views", "a,words,5"),
        table("date,item,quantity", "a,5", "a,2"),
        table("time,item,count", "a,5", times=[1736769611, 1736769702, 1736769750, 1736769999]),
        "date,item,views\n" + "".join(f"{day},video{day},5\n" for day in DAYS),
        table("date,item,rating", "a,5"),
    ],
    ids=["users", "posts", "a key twice a step", "no grid", "each key once", "no count"],
)
def test_in_any_other_table_a_row_counts_once(tmp_path, content):
    assert read(tmp_path, content)[0].weight is None


def test_totals_as_a_spreadsheet_shows_them(tmp_path):
    assert sums(read(tmp_path, table("date,a,b,c", '"1,200",<1,"2,000"'))[0]) == {"a": 7200, "c": 12000}
    assert sums(read(tmp_path, table("day,a,b\n,kg,kg", "1\xa0200,1.5E+3"))[0]) == {"a": 7200, "b": 9000}


def test_totals_with_decimals_are_refused_or_named(tmp_path):
    with pytest.raises(InputError, match=r"'2\.5' is not a whole number"):
        read(tmp_path, table("date,sales", "2.5"))
    (path := tmp_path / "log").write_text(table("date,tea,share", "5,0.5"))
    with Log([str(path)]) as log:
        assert "share is not the item (no count)" in str(log.readers[0].layout)


def test_a_count_that_is_not_taken_is_pointed_out(tmp_path):
    (path := tmp_path / "log").write_text(table("date,item,country,count", "a,de,5", "a,fr,2"))
    with Log([str(path)]) as log:
        assert str(log.readers[0].layout).endswith("each row counts once, whatever its count (see --weight)")
    with pytest.warns(UserWarning, match="whatever its count"):
        to_events(pd.read_csv(path))
    assert sums(read(tmp_path, path.read_text(), segment="country")[0]) == {"a": 42}
    assert sums(read(tmp_path, path.read_text(), where="country=de")[0]) == {"a": 30}


def test_several_counts_are_refused_until_one_is_named(tmp_path):
    content = table("date,query,clicks,impressions", "a,5,90")
    with pytest.raises(InputError, match=r"clicks, impressions.*--weight"):
        read(tmp_path, content)
    with pytest.raises(InputError, match="--weight"):
        to_events(pd.read_csv(io.StringIO(content)))
    assert [sums(read(tmp_path, content, weight=name)[0]) for name in ("clicks", "none")] == [{"a": 30}, {"a": 6}]


def test_files_of_which_only_some_look_like_totals_are_refused(tmp_path):
    days = table("date,sku,quantity", "a,5", times=DAYS[:1]), table("date,sku,quantity", "a,5", "a,2", times=DAYS[1:2])
    with pytest.raises(InputError, match=r"1\.log is no table of totals.*--weight"):
        read(tmp_path, *days)


def test_the_series_and_periods_of_pandas():
    assert sums(to_events(pd.Series([5] * 6, pd.to_datetime(DAYS), name="visits"))) == {"visits": 30}
    months = to_events(pd.DataFrame({"ds": pd.period_range("2024-01", periods=3, freq="M"), "y": 5}))
    assert (months.time[0], months.step) == (pd.Timestamp("2024-01-01").timestamp(), MONTH)


def spelled(frequency, count=30, pattern="%Y-%m-%d %H:%M", start="2021-03-13"):
    return pd.date_range(start, periods=count, freq=frequency).strftime(pattern)


@pytest.mark.parametrize(
    ("times", "step"),
    [
        (spelled("5min"), 300),
        (spelled("h", 200), HOUR),
        (spelled("D"), DAY),
        (spelled("B"), DAY),
        (spelled("D", pattern="%m/%d/%Y"), DAY),
        (spelled("W"), 7 * DAY),
        (spelled("28D"), 28 * DAY),
        (spelled("ME"), MONTH),
        (spelled("MS", pattern="%Y-%m"), MONTH),
        (spelled("MS", pattern="%b %Y"), MONTH),
        (spelled("QS", 8), 3 * MONTH),
        (spelled("YS", 4), 12 * MONTH),
    ],
)
def test_the_step_holds_across_weekends_and_changes_of_the_clock(tmp_path, times, step):
    (path := tmp_path / "log").write_text(table("period,a,count", "x,5", "y,2", times=times))
    with Log([str(path)], Fields(timezone="America/New_York")) as log:
        assert log.wait() and log.step() == step


def test_an_engines_first_table_decides_its_horizon_and_whether_later_ones_are_totals():
    totals = {"date": DAYS[:5], "item": ["a"] * 5, "views": [5] * 5}
    engine, hourly = Engine(), Engine(horizon="1h")
    engine.learn_many(totals)
    hourly.learn_many(totals)
    assert (engine.horizon_seconds, hourly.horizon_seconds) == (DAY, HOUR)
    engine = Engine.from_state(engine.state())
    engine.learn_many({"date": [DAYS[5]] * 2, "item": ["a"] * 2, "views": [1, 2]})
    assert engine.lookup("items", "a")["count"] == 28

    orders = Engine()
    with pytest.warns(UserWarning, match="quantity"):
        orders.learn_many({"date": [DAYS[0]] * 2, "item": ["a"] * 2, "quantity": [5, 5]})
        orders.learn_many({"date": [DAYS[1]], "item": ["a"], "quantity": [5]})
    assert orders.lookup("items", "a")["count"] == 3
