"""The commands as real processes, without Kafka."""

import json
import os
import re
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack, closing
from http.client import HTTPConnection
from pathlib import Path

import httpx
import pytest

from streamhawkes.cli import app
from streamhawkes.errors import InputError
from streamhawkes.service.http.streams import MAX_STREAMS
from tests.live.process import Server, run
from tests.live.support import T0, append, burst, by_key, counts, message, steady, stored_bytes


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records).encode()


def server_sent(response):
    name = None
    for line in response.iter_lines():
        if line.startswith("event: "):
            name = line.removeprefix("event: ")
        elif line.startswith("data: "):
            yield name, json.loads(line.removeprefix("data: "))


def test_posts_survive_a_kill_and_sigterm_saves(tmp_path):
    token = "0123456789abcdef"
    environment = {"STREAMHAWKES_STATE": str(tmp_path), "STREAMHAWKES_ID": "id", "STREAMHAWKES_TOKEN": token}
    for life in range(2):
        with Server(**environment) as server:
            assert server.client.post("/v1/events", content=message("a")).status_code == 401
            server.client.headers["authorization"] = f"Bearer {token}"
            for number in range(life + 2):
                server.client.post(
                    "/v1/events", content=message("a", id=f"{life * number}-{number}")
                ).raise_for_status()
            if life:
                assert counts(server.reach(4)) == {"a": 4}
                assert "in use by another streamhawkes" in run("serve", "--state", tmp_path, "--port", 0).stderr
                assert server.stop() == 0
                assert token not in server.log
    for path in (tmp_path / "journal").iterdir():
        path.unlink()
    with Server("--state", tmp_path) as server:
        assert counts(server.get("/v1/snapshot")) == {"a": 4}


def test_serve_continues_a_replayed_state_and_streams_what_follows(tmp_path):
    log, state, now = tmp_path / "events.jsonl", tmp_path / "state", T0 + 72 * 3600
    append(log, lines(history := steady(T0, 72)))
    assert run("replay", log, "--state", state, "--horizon", "30m").returncode == 0
    refusal = run("serve", log, "--state", state, "--port", 0, "--horizon", "1h")
    assert refusal.returncode == 1 and "horizon" in refusal.stderr and "{" not in refusal.stderr
    outputs = ("--out", tmp_path / "out.jsonl", "--every", "0.5s", "--alerts", tmp_path / "alerts.jsonl")
    with Server(log, "--state", state, "--clock", "event", *outputs) as server:
        server.get("/readyz")
        with server.client.stream("GET", "/v1/stream") as response:
            events = server_sent(response)
            name, first = next(events)
            assert (name, first["events"], first["horizon_seconds"]) == ("snapshot", len(history), 1800)
            with server.client.stream("GET", "/v1/stream") as second:
                assert second.headers["content-type"].startswith("text/event-stream")
            append(log, lines(burst(now, "c")))
            alert = next(data for name, data in events if name == "alert")
            server.until(lambda: f'"events":{len(history) + 300}' in (tmp_path / "out.jsonl").read_text())
            assert server.stop() == 0
    assert alert["key"] == "c"
    assert json.loads((tmp_path / "alerts.jsonl").read_text().splitlines()[0]) == alert


def test_settings_change_in_place_and_are_kept(tmp_path):
    (stop_words := tmp_path / "stop").write_text("noodles\n")
    changes = ("--no-examples", "--stop-words", stop_words, "--max-keys", 2_000_000, "--timezone", "Asia/Tokyo")
    record = {"item": "a", "text": "spicy noodles"}
    example = "lava flows from the volcano toward town"
    for life, options in enumerate([(), changes, ()]):
        with Server("--state", tmp_path / "state", "--clock", "event", *options) as server:
            if life == 0:
                posts = [
                    record | {"time": "2024-01-01 08:00", "item": None, "text": example, "user": n} for n in "abcd"
                ]
                server.client.post("/v1/events", json=posts).raise_for_status()
            if life != 1:
                server.client.post(
                    "/v1/events", json=record | {"time": f"2024-01-0{life + 1} 09:00"}
                ).raise_for_status()
            snapshot = server.reach(5 + life // 2)
            assert server.stop() == 0
        assert (example.encode() in stored_bytes(tmp_path / "state")) == (life == 0)
        assert not stored_bytes(tmp_path / "state/journal")
    assert (snapshot["at"], counts(snapshot)) == ("2024-01-03T00:00:00Z", {"a": 2})
    assert {row["key"]: row["count"] for row in snapshot["terms"] if row["key"] not in example} == {"spicy": 2}


def test_watches_are_served_and_follow_their_file(tmp_path):
    (watchlist := tmp_path / "watchlist").write_text("heron\n")
    with Server("--watchlist", watchlist, "--clock", "event") as server:
        server.client.post("/v1/events", json={"text": "blue heron"}).raise_for_status()
        server.reach(1)
        watchlist.write_text("heron\n\nsky OR\nBlue Heron\n")
        server.until(lambda: "watchlist, line 3" in server.log)
        server.client.post("/v1/events", json={"text": "blue heron"}).raise_for_status()
        server.reach(2)
        rows = server.get("/v1/trending?kind=watches")["rows"]
        assert {row["key"]: row["count"] for row in rows} == {"*": 2, "heron": 2, "Blue Heron": 1}
        assert server.get("/v1/forecast?kind=watches&key=*&ahead=6h")["forecasts"][0]["mean"] > 0


def test_the_containers_health_check_asks_no_proxy():
    dockerfile = (Path(__file__).parents[2] / "Dockerfile").read_text()
    _, *arguments = json.loads(re.search(r"HEALTHCHECK CMD (.*)", dockerfile)[1])
    with Server() as server, socket.create_server(("127.0.0.1", 0)) as silent:
        proxy = {"http_proxy": f"http://127.0.0.1:{silent.getsockname()[1]}", "no_proxy": ""}
        variables = os.environ | proxy | {"STREAMHAWKES_PORT": server.url.rpartition(":")[2]}
        subprocess.run([sys.executable, *arguments], env=variables, check=True, timeout=120)


def test_a_finished_log_is_played_to_what_replay_gives(tmp_path):
    rows = [f"{record['item']},{record['time']}" for record in reversed(steady(T0, 10))]
    (log := tmp_path / "log.csv").write_text("\n".join(["Product,Timestamp", *rows]), encoding="utf-16")
    (watchlist := tmp_path / "watchlist").write_text("c OR d\n")
    with Server(log, "--speed", 36_000, "--top", 20, "--watchlist", watchlist) as server:
        replayed = by_key(json.loads(run("replay", log, "--json", "--watchlist", watchlist).stdout))
        assert by_key(server.reach(len(rows))) == replayed and replayed["watches"].keys() == {"*", "c OR d"}


def test_open_streams_and_headers_have_limits():
    with Server() as server, httpx.Client(base_url=server.url, limits=httpx.Limits(), trust_env=False) as client:
        server.get("/readyz")
        with ExitStack() as stack:
            streams = [stack.enter_context(client.stream("GET", "/v1/stream")) for _ in range(MAX_STREAMS + 1)]
            assert [stream.status_code for stream in streams] == [200] * MAX_STREAMS + [429]

        def opens():
            with client.stream("GET", "/v1/stream") as stream:
                return stream.status_code == 200

        server.until(opens)
        assert client.get("/healthz", headers={"padding": "x" * 1_000_000}).status_code == 400
        with closing(HTTPConnection(server.url.removeprefix("http://"))) as connection:  # httpx refuses so long a URL
            connection.request("GET", "/v1/forecast?" + "&".join(f"key=k{number}" for number in range(10_000)))
            assert "at most 1,000 keys" in json.load(connection.getresponse())["error"]


@pytest.mark.skipif(sys.platform != "linux", reason="another process's limit on file size stands in for a full disk")
def test_a_full_disk_refuses_posts_keeps_serving_and_loses_nothing(tmp_path):
    import resource  # which Windows lacks

    def allow(size):
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    large = [{"item": "b", "time": T0}] * 2000
    with Server("--state", tmp_path, "--checkpoint-every", "0.2s", "--clock", "event") as server:
        server.get("/readyz")
        allow(4000)
        assert server.client.post("/v1/events", json=large).status_code == 507
        server.client.post("/v1/events", content=message("a")).raise_for_status()
        server.until(lambda: "cannot be saved" in str(server.get("/v1/status")["problems"]))
        assert counts(server.reach(1)) == {"a": 1}
        allow(resource.RLIM_INFINITY)
        server.client.post("/v1/events", json=large).raise_for_status()
        server.until(lambda: not server.get("/v1/status")["problems"])
        allow(4000)
        server.until(lambda: server.client.post("/v1/events", content=message("c")).is_success)
        server.reach(2002)
        assert server.stop() == 1
    with Server("--state", tmp_path) as server:
        assert counts(server.reach(2002)) == {"a": 1, "b": 2000, "c": 1}


def test_a_sink_that_is_down_holds_up_neither_forecasts_nor_the_exit(tmp_path):
    with socket.socket() as refusing:
        refusing.bind(("127.0.0.1", 0))
        with Server("--state", tmp_path, "--out", f"kafka://127.0.0.1:{refusing.getsockname()[1]}/trends") as server:
            for count in (1, 2):
                server.client.post("/v1/events", content=message("a")).raise_for_status()
                assert counts(server.reach(count)) == {"a": count}
            assert server.stop() == 0
            assert "Traceback" not in server.log


def test_a_thread_that_dies_ends_the_process_loudly():
    sabotage = "from streamhawkes import cli, Engine; Engine.health = lambda self: 1 / 0; cli.main()"
    ended = subprocess.run([sys.executable, "-c", sabotage, "serve", "--port", "0"], capture_output=True, timeout=240)
    assert ended.returncode == 1 and b"ZeroDivisionError" in ended.stderr


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        ("--speed 600", "name its file"),
        ("log.jsonl --speed 0", "above 0"),
        ("log.jsonl --out log.jsonl", "already an input"),
        ("{kafka} --out {kafka}", "its own output"),
        ("log.jsonl --since 2025-01-01", "--start"),
        ("--blocklist missing.txt", "missing.txt"),
        ("--token short", "16 or more"),
    ],
)
def test_options_that_cannot_work_are_refused(tmp_path, monkeypatch, arguments, advice):
    monkeypatch.chdir(tmp_path)
    for name in ("app.hasten", "commands.serve.start_logging"):  # they change the whole process
        monkeypatch.setattr(f"streamhawkes.cli.{name}", lambda: None)
    (tmp_path / "log.jsonl").touch()
    with socket.create_server(("127.0.0.1", 0)) as silent, pytest.raises(InputError, match=advice):
        kafka = f"kafka://127.0.0.1:{silent.getsockname()[1]}/events"
        app.build()(f"serve --port 0 --duration 1s {arguments.format(kafka=kafka)}".split(), standalone_mode=False)


def test_the_demo_shows_a_story_break_and_ends_quietly_on_ctrl_c():
    def story_is_rising():
        [row] = server.get("/v1/trending?limit=1")["rows"]
        return row["key"].startswith("volcano") and row["rising_score"] >= 3

    with Server(command="demo") as server:
        assert not server.get("/v1/status")["warming"]
        server.until(story_is_rising)
        server.process.send_signal(signal.SIGINT)
        assert server.process.wait(120) == 0
        assert "Traceback" not in server.log
