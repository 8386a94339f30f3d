import csv
import json
import os
import signal
import subprocess
import sys
from datetime import datetime

import numpy as np
import pyarrow.parquet
import pytest
from rich.cells import cell_len

from streamhawkes.cli import app
from streamhawkes.errors import InputError
from tests.files.helpers import EVENTS, KEYS, RECORDS, json_lines, table
from tests.stories.streams import item, merged, texts

COMMAND = [sys.executable, "-m", "streamhawkes"]


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs a command line in this process, in a folder that holds `log.csv`, and gives its stdout and stderr."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("streamhawkes.cli.app.hasten", lambda: None)  # it changes the whole process
    (tmp_path / "log.csv").write_text(table(), "utf-8")

    def run(line, columns=80):
        monkeypatch.setenv("COLUMNS", str(columns))
        app.build()(line.split(), standalone_mode=False)
        return capsys.readouterr()

    return run


def test_json_goes_to_stdout_and_what_was_read_to_stderr(run):
    out, err = run("replay log.csv --json --by forecast")
    snapshot = json.loads(out)
    assert {row["key"]: row["count"] for row in snapshot["items"]} == dict.fromkeys(KEYS, 15)
    forecasts = [row["forecast"] for row in snapshot["items"]]
    assert forecasts == sorted(forecasts, reverse=True)
    assert "time = time, item = item" in err and "2025-01-12 00:00:00 to 2025-01-16 23:00:00" in err
    assert "horizon: 1d" in err and snapshot["horizon_seconds"] == 86400


def test_a_log_that_has_to_be_sorted_gives_what_a_sorted_one_does(run, tmp_path):
    (tmp_path / "late.jsonl").write_text(json_lines(RECORDS[60:]), "utf-8")
    (tmp_path / "early.csv").write_text(table(events=EVENTS[:60]), "utf-8")
    expected = run("replay log.csv --json --horizon 1h").out
    assert run("replay late.jsonl early.csv --json --horizon 1h").out == expected
    assert run("replay log.csv --json --horizon 1h --every 7h --out all.jsonl").out == expected


def test_options_come_from_the_environment(run, monkeypatch):
    monkeypatch.setenv("STREAMHAWKES_JSON", "1")
    monkeypatch.setenv("STREAMHAWKES_WHERE", "item=007, NA")
    assert {row["key"] for row in json.loads(run("replay log.csv").out)["items"]} == {"007", "NA"}


def test_snapshots_at_local_midnights_in_each_format(run, tmp_path):
    for name in ("s.jsonl", "s.csv", "s.parquet"):
        run(f"replay log.csv --every 1d --timezone Asia/Tokyo --out {name}")
    snapshots = list(map(json.loads, (tmp_path / "s.jsonl").read_bytes().splitlines()))
    assert [snapshot["events"] for snapshot in snapshots] == [15, 39, 63, 87, 111, 120]
    assert snapshots[0]["at"] == "2025-01-12T15:00:00Z"
    expected = [(each["at"], row["key"], row["forecast"]) for each in snapshots for row in each["items"]]
    rows = pyarrow.parquet.read_table(tmp_path / "s.parquet").to_pylist()
    assert [(row["at"], row["key"], row["forecast"]) for row in rows] == [
        (datetime.fromisoformat(at), *rest) for at, *rest in expected
    ]
    with (tmp_path / "s.csv").open(encoding="utf-8-sig", newline="") as file:
        cells = [(row["at"], row["key"], float(row["forecast"])) for row in csv.DictReader(file)]
    assert cells == [(at, key.replace("=", "'="), forecast) for at, key, forecast in expected]


def test_forecasts_further_ahead_in_tables_and_files(run, tmp_path):
    out = run("replay log.csv --horizon 8h --ahead 8h,4d --out s.csv", 120).out
    assert all(heading in out for heading in ("next 8h", "next 4d", "90% 4d"))
    with (tmp_path / "s.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == len(KEYS)
    for row in rows:
        near, far = json.loads(row["forecasts"])
        assert near["mean"] == pytest.approx(float(row["forecast"])) and far["ahead_seconds"] == 4 * 86400
        assert far["quantiles"][0] <= 12 <= far["quantiles"][2]  # each key has an event every eight hours


def test_rejected_records_are_named_and_written(run, tmp_path):
    (tmp_path / "bad.csv").write_text("time,item\n\x1b[2Jsoon,a\n" + table(""), "utf-8")
    out, err = run("replay bad.csv --json --rejected r.jsonl")
    assert json.loads(out)["rejected"] == 1 and "bad.csv, line 2" in err and "\x1b" not in err
    assert json.loads((tmp_path / "r.jsonl").read_text())["record"] == "\x1b[2Jsoon,a"


@pytest.mark.parametrize("columns", [60, 80, 160])
def test_the_table_is_aligned_and_users_text_stays_text(run, tmp_path, columns):
    keys = ["そうめんの簡単レシピ" * 3, "\x1b]0;x\x07", "[red]a[/]", ":smile:", "plain"]
    (tmp_path / "t.csv").write_text(table(events=[(time, key) for time, _ in EVENTS for key in keys]), "utf-8")
    out = run("replay t.csv", columns).out
    rows = out.split("\n\n")[1].splitlines()
    assert len(set(map(cell_len, rows))) == 1 and cell_len(rows[0]) <= columns
    assert all(name in rows[0] for name in ("usual", "next", "90%", "rising", "N∞"))
    assert "\x1b" not in out and all(text in out for text in (r"\x1b]0;x\x07", "[red]a[/]", ":smile:", "そうめん"))


def test_the_simulated_story_is_what_rises(run, tmp_path):
    run("simulate --events 20000 --out news.parquet")
    (tmp_path / "stop.txt").write_text("ash\n")
    line = "replay news.parquet --title title --segment lang --stop-words stop.txt"
    snapshot = json.loads(run(f"{line} --json --top 0 --labels labels.parquet --show-segment en").out)
    assert snapshot["items"][0]["key"].startswith("volcano") and snapshot["items"][0]["rising_score"] > 3
    assert snapshot["segment"] == "en" and not {"ash", "噴火"} & {row["key"] for row in snapshot["terms"]}
    labels, log = (pyarrow.parquet.read_table(tmp_path / name) for name in ("labels.parquet", "news.parquet"))
    assert labels.select(["time", "user", "text"]) == log.select(["time", "user", "text"])
    assert len(labels["topic"].unique()) >= 5
    assert "Volcano erupts on Kestrel Island (volcano-1)" in run(line, 160).out


def test_the_timeline_and_the_alerts_file_tell_of_the_same_news(run, tmp_path):
    rng = np.random.default_rng(0)
    story = texts(rng, 80, 20, 21, ["volcano erupts on \x1b[2J[red] kestrel"])
    events = merged(
        texts(rng, 30, 0, 30, words=6, item="home"), story, item(rng, "launch", 60, 29, 30, title="New\x07 phone")
    )
    pyarrow.parquet.write_table(pyarrow.table(events), tmp_path / "news.parquet")
    out = run("replay news.parquet --title title --horizon 1h --timezone Asia/Tokyo --alerts a.jsonl").out
    messages = list(map(json.loads, (tmp_path / "a.jsonl").read_bytes().splitlines()))
    messages = [message for message in messages if message["state"] != "grown"]
    assert [message["state"] for message in messages] == ["rising", "stopped", "rising"]
    heading, _, first, *_, second, _ = out.split("\n\n")[0].splitlines()
    assert "Top stories" in heading and "\x1b" not in out and "\x07" not in out and "[red] kestrel" in first
    assert first.startswith("2025-01-13 05:0") and messages[1]["title"][:12] in first
    assert first.split()[-2] == str(messages[1]["events"]) and "New phone" in second and "+ " in second
    (tmp_path / "watch.txt").write_text("launch\n")
    line = "replay news.parquet --horizon 1h --alerts a.jsonl --json --alert-kind items --watchlist watch.txt"
    assert json.loads(run(line).out)["events"] == len(events["time"])
    assert json.loads((tmp_path / "a.jsonl").read_bytes().splitlines()[0])["at"] < messages[2]["at"]


def test_a_state_is_warmed_once(run, tmp_path):
    from streamhawkes.engine.engine import Engine
    from streamhawkes.service.runtime.state import StateFolder

    run("replay log.csv --state state")
    with StateFolder(tmp_path / "state") as folder:
        assert Engine.from_state(folder.load()["engine"]).snapshot().events == len(EVENTS)
    with pytest.raises(InputError, match="already holds a state"):
        run("replay log.csv --state state")


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--out log.csv", "already an input"),
        ("--out a.csv --labels a.csv", "already an input or an output"),
        ("--alerts log.csv", "already an input"),
        ("--alerts https://hooks.example/x", "only to a file"),
        ("--alerts a.jsonl --alert-budget 0", "alert budget"),
        ("--alert-segment ja", "needs --segment"),
        ("--ahead 1s", "ahead must be from"),
        ("--every 1ms", "make it longer"),
        ("--show-segment ja", "needs --segment"),
        ("--item item --segment item --show-segment ja", "the log has .*007"),
        ("--since 2025-02-01 --until 2025-01-01", "not before"),
        ("--since 2025-02-01", "no events: all 120 records"),
        ("--kernel exponential --cutoff 3", "no cutoff"),
    ],
)
def test_options_that_cannot_be_met(run, tmp_path, options, words):
    with pytest.raises(InputError, match=words):
        run(f"replay log.csv {options}")
    assert [path.name for path in tmp_path.iterdir()] == ["log.csv"]


def test_standard_input_and_an_error_without_a_traceback():
    done = subprocess.run([*COMMAND, "replay", "-"], input=b"foo,bar\nx,y\n", capture_output=True)
    assert (done.returncode, done.stdout) == (1, b"")
    assert done.stderr.decode().splitlines() == [
        "error: standard input: no time column among foo, bar; give its name or number with --time"
    ]


@pytest.mark.parametrize("is_interrupted", [False, True])
def test_a_closed_pipe_and_ctrl_c_end_quietly(is_interrupted):
    line = [*COMMAND, "simulate", "--events", "5000000"]
    with subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert "item" in json.loads(process.stdout.readline())
        if is_interrupted:
            process.send_signal(signal.SIGINT)
            process.stdout.read()
        process.stdout.close()
        messages = process.stderr.read().decode().splitlines()
    assert process.returncode == (130 if is_interrupted else 1)
    assert all(message.startswith("compiling") for message in messages)


def test_tables_are_utf_8_whatever_the_pipes_encoding():
    variables = os.environ | {"PYTHONIOENCODING": "cp1252"}
    done = subprocess.run([*COMMAND, "replay", "-"], input=table().encode(), capture_output=True, env=variables)
    assert "N∞" in done.stdout.decode()


def test_help_loads_nothing_heavy():
    done = subprocess.run([*COMMAND, "replay", "--help"], capture_output=True, env=os.environ | {"PYTHONVERBOSE": "1"})
    assert b"Examples" in done.stdout and b"import 'typer'" in done.stderr
    assert not [name for name in ("numpy", "pyarrow", "numba") if f"import '{name}'".encode() in done.stderr]
