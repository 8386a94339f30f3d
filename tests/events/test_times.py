from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamhawkes.errors import InputError
from streamhawkes.events import parse_duration, parse_time
from streamhawkes.events.times.reader import TimeReader, time_column

NOON = 1_736_769_600  # 2025-01-13 12:00 UTC
quick = settings(max_examples=60, derandomize=True, deadline=None, database=None)


def read(values, time_format=None, timezone="UTC"):
    reader, column = TimeReader(time_format, timezone), time_column(values)
    reader.study(column)
    return reader.doubt or reader.read(column).tolist()


SPELLINGS = [
    *(str(NOON * ticks) for ticks in (1, 10**3, 10**6, 10**9)),
    "1.7367696E+09",
    "2025-01-13T12:00:00Z",
    "2025-01-13T12:00:00.000000000+00:00",
    "2025-01-13 21:00+0900",
    "2025-01-13 17:30:00 +05:30",
    "2025-01-13 12:00:00,000",
    "2025-01-13 12:00:00 UTC",
    "2025-01-13 21:00:00 +0900 JST",
    "2025-01-13T13:00:00+01:00[Europe/Paris]",
    "20250113T120000Z",
    "20250113T120000.000Z",
    "20250113T210000,0+0900",
    "2025-01-13 21:00 (JST)",
    "2025/01/13 (Mon) 21:00（日本時間）",
    "2025-01-13 12:00 (Mon)",
    "2025-01-13 21:00 (UTC+9)",
    "2025-01-13T21:00[Asia/Tokyo]",
    "2025-01-13 07:00 AM America/New_York",
    "2025/1/13 12:00",
    "2025-01-13T12",
    "2025-01-13 21+09",
    "2025年1月13日12時",
    "Jan 13, 2025 12 pm",
    "２０２５年１月１３日(月) 12時00分",
    "13.01.2025 12:00",
    "13/1/25 12:00 PM",
    "13/Jan/2025:07:00:00 -0500",
    "Mon, 13 Jan 2025 04:00:00 PST",
    "Mon Jan 13 12:00:00 +0000 2025",
    "January 13th, 2025 at 12:00pm",
    "Mon Jan 13 2025 21:00:00 GMT+0900 (Japan Standard Time)",
]


@pytest.mark.parametrize("text", SPELLINGS)
def test_usual_spellings(text):
    assert read([text]) == [NOON]


def test_spellings_may_be_mixed_with_each_other_and_with_damage():
    damage = ["soon", None, "", "2025-02-30", "2025-01-13 25:00", "2025-01-13 12:00 IST", "inf", "0001-01-01T00:00Z"]
    damage += ["2025-01-13-10", "2025-01-1310", "2025-01-13 12:00 (CST)", "2025-01-13 12:00 (Japan Standard Time)"]
    times = read([*SPELLINGS, NOON, float(NOON), datetime.fromtimestamp(NOON, UTC), *damage, True, {"a": 1}])
    assert times[: len(SPELLINGS) + 3] == [NOON] * (len(SPELLINGS) + 3)
    assert np.isnan(times[len(SPELLINGS) + 3 :]).all()


@pytest.mark.parametrize(
    ("values", "time_format", "first"),
    [
        (["01/02/2025", "03/02/2025"], "day-first", datetime(2025, 2, 1)),
        (["01/02/2025", "03/02/2025"], "month-first", datetime(2025, 1, 2)),
        (["20250113", "20250114"], "%Y%m%d", datetime(2025, 1, 13)),
        ([2025011312, 2025011313], "%Y%m%d%H", datetime(2025, 1, 13, 12)),
        (["45670.5", "45671"], "excel", datetime(2025, 1, 13, 12)),
        ([45670, 45671], "epoch", datetime(1970, 1, 1, 12, 41, 10)),
    ],
)
def test_what_reads_two_ways_needs_a_format(values, time_format, first):
    doubt = read(values)
    assert str(values[0]) in doubt and "--time-format" in doubt and time_format in doubt
    assert read(values, time_format)[0] == first.replace(tzinfo=UTC).timestamp()


@pytest.mark.parametrize(
    ("text", "pattern"),
    [
        ("Jan 13 2025 21:00 JST", "%b %d %Y %H:%M %Z"),
        ("UTC 2025|01|13 12", "%Z %Y|%m|%d %H"),
        ("2025|01|13 13 (Europe/Paris)", "%Y|%m|%d %H (%Z)"),
        ("2025|01|13 17:30 +0530 IST", "%Y|%m|%d %H:%M %z %Z"),
        ("2025|01|13T12Z", "%Y|%m|%dT%HZ"),
        ("Jan 13 07:00:00", "2025 %b %d %H:%M:%S"),
    ],
)
def test_a_pattern_keeps_the_zone_and_may_give_the_year(text, pattern):
    assert read([text], pattern, "America/New_York") == [NOON]


def test_a_pattern_guesses_neither_zone_nor_year():
    assert np.isnan(read(["2025 13 IST"], "%Y %j %Z")).all()
    with pytest.raises(InputError, match=r"no year.*'20\d\d %b %d'"):
        read([], "%b %d")


def test_one_value_settles_day_and_month_for_all():
    assert read(["01/02/2025", "13/02/2025"])[0] == parse_time("2025-02-01")
    assert read(["01/02/2025", "02/13/2025"])[0] == parse_time("2025-01-02")


def test_an_abbreviation_with_several_meanings_follows_the_time_zone():
    assert read(["2025-01-13 20:00 CST"], timezone="Asia/Shanghai") == [NOON]
    assert read(["2025-01-13 06:00 CST"], timezone="America/Chicago") == [NOON]


@quick
@given(
    st.lists(st.datetimes(datetime(1975, 1, 1), datetime(2060, 1, 1)), min_size=1, max_size=5),
    st.sampled_from(["UTC", "America/New_York", "Australia/Lord_Howe", "Asia/Kathmandu"]),
    st.sampled_from(["%Y-%m-%dT%H:%M:%S.%f", "%d/%m/%Y %I:%M:%S.%f %p", "%b %d, %Y %H:%M:%S.%f"]),
)
def test_local_times_agree_with_datetime(times, zone, pattern):
    expected = [time.replace(tzinfo=ZoneInfo(zone), fold=0).timestamp() for time in times]
    texts = [time.strftime(pattern) for time in times]
    assert read(texts, "day-first", zone) == read(texts, pattern, zone) == expected
    assert read([*texts, "damage"], "day-first", zone)[:-1] == expected


@quick
@given(
    st.lists(st.text("0123456789-/.:TZ+ apmJan", max_size=24) | st.text() | st.floats() | st.integers() | st.none()),
    st.sampled_from([None, "day-first", "ms", "excel", "%Y%m%d"]),
)
def test_any_value_is_a_time_that_can_be_shown_or_none(values, time_format):
    times = read(values, time_format, "Asia/Tokyo")
    if not isinstance(times, str):
        assert len(times) == len(values)
        assert all(datetime.fromtimestamp(time, UTC).year >= 1000 for time in times if not np.isnan(time))


@pytest.mark.parametrize("year", [1500, 2300])
def test_years_beyond_those_of_nanoseconds(year):
    assert read([f"{year}-01-01T00:00:00Z"]) == [datetime(year, 1, 1, tzinfo=UTC).timestamp()]


@pytest.mark.parametrize("time_format", ["dd/mm/yyyy", "%Q", "%Y%Y"])
def test_a_format_that_is_none(time_format):
    with pytest.raises(InputError, match="day-first"):
        read([], time_format)


def test_one_time():
    assert parse_time(0) == 0 and parse_time(45670) == 45670
    assert parse_time(date(2025, 1, 13)) == parse_time(np.datetime64("2025-01-13")) == NOON - 43200
    for value in ("01/02/2025", "20250113", "yesterday", float("nan")):
        with pytest.raises(InputError, match="cannot read"):
            parse_time(value)
    with pytest.raises(InputError, match="Asia/Tokyo"):
        parse_time(0, "Tokyo")


def test_durations():
    assert {parse_duration(value) for value in (5400, "5400", "90m", "1.5 Hours", "1h 30min", np.int64(5400))} == {5400}
    for value in (0, -1, "", "1x", "h", "nan", "inf", None, True, timedelta(0)):
        with pytest.raises(InputError, match="15m"):
            parse_duration(value)
