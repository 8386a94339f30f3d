import io
import sys
import threading
from pathlib import Path

import numpy as np
import pytest

from streamhawkes.errors import InputError
from streamhawkes.events import Events
from streamhawkes_connectors.files import Log
from streamhawkes_connectors.files.runs import count_strays
from tests.files.helpers import EVENTS, RECORDS, START, json_lines, pairs, read, table

pytestmark = pytest.mark.usefixtures("small_blocks")


@pytest.mark.parametrize("distinct", [1, 3, 50, 10**6])
def test_files_in_any_order_come_out_sorted_with_ties_as_written(tmp_path, distinct):
    times = START + np.random.default_rng(distinct).integers(distinct, size=900)
    events = [(time, f"k{number}") for number, time in enumerate(times.tolist())]
    records = [{"time": time, "item": [key]} for time, key in events[500:]]
    found, _ = read(tmp_path, table(events=events[:500]), json_lines(records))
    assert pairs(found) == sorted(events, key=lambda event: event[0])


@pytest.mark.parametrize(
    ("records", "as_written"),
    [(RECORDS, True), (RECORDS[60:] + RECORDS[:60], False), ([{"time": 0, "item": "a"}, *RECORDS], False)],
)
def test_early_batches_stand_only_for_a_log_in_order_without_strays(tmp_path, records, as_written):
    (tmp_path / "log").write_text(json_lines(records), "utf-8")
    with Log([str(tmp_path / "log")]) as log:
        early = list(log.early_batches())
        assert log.wait() and log.as_written == as_written
        assert pairs(Events.concat(early if as_written else list(log.batches()))) == EVENTS


@pytest.mark.parametrize(
    ("records", "rejected"), [(RECORDS[60:] + RECORDS[:60], [41]), ([{"time": 0, "item": "a"}, *RECORDS], [41, 1])]
)
def test_events_given_early_are_read_again_if_the_bet_is_lost(tmp_path, records, rejected):
    (tmp_path / "log").write_text(json_lines(records[:40]) + "damaged\n" + json_lines(records[40:]), "utf-8")
    taken, places = threading.Event(), []

    def hold_up(rejection):
        places.append(rejection.place)
        assert taken.wait(30)

    with Log([str(tmp_path / "log")], on_reject=hold_up) as log:
        for number, _ in enumerate(log.early_batches()):
            if number == 2:
                taken.set()
        assert log.wait() and not log.as_written
        events = Events.concat(list(log.batches()))
    assert pairs(events) == EVENTS
    assert (places, events.rejected, log.count) == (rejected, len(rejected), len(EVENTS))


def test_strays_are_named_by_line(tmp_path):
    records = [{"time": START + second, "item": "a"} for second in range(300)]
    strays = {10: 0, 150: START + 299 + 300, 200: 0}
    for line, time in strays.items():
        records.insert(line - 1, {"time": time, "item": "stray"})
    events, rejections = read(tmp_path, json_lines(records))
    assert [rejection.place for rejection in rejections] == list(strays)
    assert events.item.to_pylist() == ["a"] * 300


def test_more_than_one_row_in_a_hundred_are_no_strays(tmp_path):
    events, _ = read(tmp_path, table(events=[(0, "a"), (1, "b"), *EVENTS]))
    assert len(events) == len(EVENTS) + 2


@pytest.mark.parametrize("seed", range(30))
def test_strays_equal_those_of_the_definition(seed):
    times = np.sort(np.random.default_rng(seed).standard_cauchy(600) ** 3)
    most = len(times) // 100

    def is_apart(early, late):
        rest = times[early : len(times) - late]
        return all(max(rest[0] - time, time - rest[-1]) > np.ptp(rest) for time in np.setdiff1d(times, rest))

    expected = max(i + j for i in range(most + 1) for j in range(most + 1 - i) if is_apart(i, j))
    found = count_strays(times[: most + 1], times[::-1][: most + 1])
    assert is_apart(*found) and sum(found) == expected


def test_since_is_included_and_until_is_not(tmp_path):
    (tmp_path / "log").write_text(table(events=EVENTS[::-1]), "utf-8")
    with Log([str(tmp_path / "log")], since=EVENTS[10][0], until=EVENTS[50][0]) as log:
        events = Events.concat(list(log.batches()))
        assert log.resolution() == 3600
    assert pairs(events) == EVENTS[10:50] and events.skipped == len(EVENTS) - 40


def test_patterns_and_folders_name_each_file_once(tmp_path):
    (tmp_path / "a.csv").write_text(table(events=EVENTS[60:]), "utf-8")
    (tmp_path / "b[1].csv").write_text(table(events=EVENTS[:60]), "utf-8")
    (tmp_path / "_SUCCESS").write_text("done")
    with Log([str(tmp_path), f"{tmp_path}/*.csv", str(tmp_path / "b[1].csv")]) as log:
        assert pairs(Events.concat(list(log.batches()))) == EVENTS
    with pytest.raises(InputError, match="no such file"), Log([f"{tmp_path}/*.tsv"]):
        pass


def test_standard_input_is_copied_to_a_file_that_is_closed_before_it_is_read(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(table().encode())))
    with Log(["-"]) as log:
        assert pairs(Events.concat(list(log.batches()))) == EVENTS
        copy = log.sources[0].path
        assert copy not in {link.resolve() for link in Path("/proc/self/fd").glob("*")}
    assert not copy.parent.exists()
