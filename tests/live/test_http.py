"""What the endpoints answer."""

import json
import math
import time
from datetime import datetime

import pytest
from prometheus_client.parser import text_string_to_metric_families

from streamhawkes.engine.engine import Engine
from streamhawkes.events import Fields, to_events
from streamhawkes.service.http import api, posts
from streamhawkes.service.http.rounding import rounded
from streamhawkes.service.runtime import ingest, journal
from streamhawkes.service.runtime.blocklist import Blocklist
from streamhawkes_connectors.playback import Playback
from tests.live.support import T0, burst, counts, message, steady

# Key n has 40 - n events. The ten busiest are each one user's doing.
LADDER = [
    {"time": T0 + second, "item": f"k{n}", "user": "bot" if n < 10 else f"u{second}", "lang": "ja" if n % 2 else "en"}
    for second in range(40)
    for n in range(40 - second)
]


def test_a_posted_stream_gives_the_librarys_snapshot(start):
    records = [record | {"text": f"{record['item']} volcano ash"} for record in steady(T0, 3)]
    service, engine = start(), Engine()
    service.post(records[:100])
    service.post(records[100:])
    engine.learn_many(records)
    assert service.get("/v1/snapshot") == json.loads(engine.snapshot(top=100).to_json())


def test_trending_fills_its_limit_under_every_filter(start, tmp_path):
    (blocked := tmp_path / "blocked").touch()
    service = start(top=3, blocklist=Blocklist(blocked), fields=Fields(segment="lang"))
    service.post(LADDER)
    ranking = service.engine.snapshot().ranked("items", "forecast")["key"].to_pylist()
    blocked.write_text(f"# spam\n{ranking[0].upper()}\n")
    service.tick()
    assert service.keys("limit=3") == ranking[1:4]
    assert service.keys(f"limit=5&exclude={ranking[1]},{ranking[2].upper()}&exclude={ranking[3]}") == ranking[4:9]
    assert set(service.keys("limit=40&min_users=2")) >= {f"k{n}" for n in range(10, 35)} - {ranking[0]}
    assert set(service.keys("limit=40&min_users=2")).isdisjoint(f"k{n}" for n in range(10))
    assert set(service.keys("limit=40&segment=en")) == {f"k{n}" for n in range(0, 40, 2)} - {ranking[0]}
    assert service.keys("segment=fr") == []
    found = {row["key"] for row in service.get("/v1/search?text=K&limit=40")["rows"]}
    assert found == set(ranking[1:])
    assert [row["key"] for row in service.get("/v1/search?text=37")["rows"]] == ["k37"]
    assert service.get("/v1/forecast?key=k30")["row"]["count"] == 10
    assert service.client.get(f"/v1/forecast?key={ranking[0]}").status_code == 404

    blocked.unlink()
    service.tick()
    assert service.keys("limit=3") == ranking[1:4]
    blocked.write_text("")
    service.tick()
    assert service.keys("limit=3") == ranking[:3]


def test_a_blocked_word_shows_in_no_answer(start, tmp_path):
    (blocked := tmp_path / "blocked").write_text("Ｖolcano\nStraße\n")
    service = start(blocklist=Blocklist(blocked))
    service.post([{"time": T0 + second, "text": "volcano eruption straße"} for second in range(300)])
    trending = service.get("/v1/trending")
    assert trending["kind"] == "topics"
    for path in (
        "trending",
        "snapshot",
        "trending?kind=terms",
        "search?kind=topics&text=erupt",
        f"forecast?kind=topics&key={trending['rows'][0]['key']}",
    ):
        text = service.client.get(f"/v1/{path}").text
        assert "eruption" in text and "volcano" not in text and "straße" not in text


def test_a_link_is_blocked_however_it_was_copied(start, tmp_path):
    (blocked := tmp_path / "blocked").write_text("https://example.org/a?utm_source=x\n")
    (service := start(blocklist=Blocklist(blocked))).post(
        [{"time": T0, "url": f"https://example.org/{n}"} for n in "ab"]
    )
    assert service.keys() == ["https://example.org/b"]
    assert service.client.get("/v1/forecast?key=https://example.org/a").status_code == 404


def test_a_repeated_question_reaches_the_engine_once_a_view(start, monkeypatch):
    service, asked = start(), []
    service.post(LADDER)
    snapshot = service.engine.snapshot
    monkeypatch.setattr(service.engine, "snapshot", lambda *a, **k: asked.append(k) or snapshot(*a, **k))
    for query in ("", "limit=5", "min_users=2", "min_users=2"):
        service.keys(query)
    assert len(asked) == 1
    service.post([{"time": T0 + 40, "item": "k0"}])
    assert service.get("/v1/trending?by=forecast&min_users=2")["events"] == len(LADDER) + 1


def test_the_wall_clock_cools_a_quiet_key_but_not_while_the_service_is_behind(start, monkeypatch):
    service, last = start(clock="wall"), time.time() - 6 * 3600
    service.post([{"time": last - second, "item": "a"} for second in range(100, -1, -1)])
    assert service.get("/v1/trending")["rows"] == []
    cooled = service.get("/v1/trending?by=forecast")
    monkeypatch.setattr(ingest, "_BEHIND_SECONDS", -1)
    service.tick()
    behind = service.get("/v1/trending")
    assert datetime.fromisoformat(behind["at"]).timestamp() == pytest.approx(last, abs=1e-3)
    assert datetime.fromisoformat(cooled["at"]).timestamp() >= last + 6 * 3600
    assert cooled["rows"][0]["recent"] < 1 < 90 < behind["rows"][0]["recent"]
    assert service.get("/v1/status")["catching_up"]


def test_a_shelf_is_one_small_request_and_empty_while_nothing_rises(start):
    shelf = "/v1/trending?min_score=3&fields=title,users&fields=rising_score"
    (service := start()).post(steady(T0, 72))
    assert service.get(shelf)["rows"] == []
    service.post(burst(T0 + 72 * 3600, "c"))
    [row] = service.get(shelf)["rows"]
    exact = service.engine.lookup("items", "c")
    assert row == {"key": "c", "title": None} | {
        name: float(f"{exact[name]:.4g}") for name in ("users", "rising_score")
    }


def test_forecasts_for_several_keys_and_distances_are_the_engines(start, tmp_path):
    (blocked := tmp_path / "blocked").write_text("e\n")
    (service := start(blocklist=Blocklist(blocked))).post(steady(T0, 72))
    asked = "ahead=450.5,6h&ahead=1d&quantiles=0.1,0.9&reach=2400"
    exact = service.engine.forecast(["b", "a,b", "a"], [450.5, "6h", "1d"], quantiles=(0.1, 0.9), reach=2400)
    forecasts = service.get(f"/v1/forecast?key=b&key=a,b&key=a&key=e&{asked}")["forecasts"]
    assert forecasts[:9] == rounded(exact.to_pylist())
    assert [each["mean"] is None for each in forecasts[::3]] == [False, True, False, True]
    assert forecasts[0]["chance"] < 0.1 < 0.9 < forecasts[2]["chance"]
    assert [each["ahead_seconds"] for each in service.get("/v1/forecast?key=a&key=b")["forecasts"]] == [3600, 3600]
    listed = {row["key"]: row["forecasts"] for row in service.get(f"/v1/trending?fields=key&{asked}")["rows"]}
    assert (listed["b"], listed["a"]) == (forecasts[:3], forecasts[6:9])
    assert service.get(f"/v1/trending?min_score=3&{asked}")["rows"] == []
    paths = service.get("/v1/forecast?key=a&ahead=6h&model=hawkes")["forecasts"]
    assert paths == rounded(service.engine.forecast("a", "6h", model="hawkes").to_pylist())
    assert paths[0]["mean"] == pytest.approx(forecasts[7]["mean"], rel=0.1) and paths[0]["mean"] != forecasts[7]["mean"]


def test_a_row_is_for_a_snapshots_time_until_a_later_event_is_learned(start):
    service = start(clock="wall", top=1)
    now = time.time()
    service.post([{"time": now - 3000 + second, "item": "ab"[second % 9 == 0]} for second in range(2000)])
    paused = service.get("/v1/trending?limit=2&by=forecast")
    service.tick()
    assert service.get("/v1/trending")["at"] != paused["at"]
    for row in paused["rows"]:
        found = service.get(f"/v1/search?text={row['key']}&at={paused['at']}")
        opened = service.get(f"/v1/forecast?key={row['key']}&at={paused['at']}")
        assert (found["at"], found["rows"], opened["at"], opened["row"]) == (paused["at"], [row], paused["at"], row)
    service.post([{"item": "b"}])
    assert service.get(f"/v1/forecast?key=b&at={paused['at']}")["at"] == service.get("/v1/status")["latest"]


def test_a_fast_clients_events_are_dated_by_their_arrival(start):
    (service := start(clock="wall")).post([{"time": time.time() + 240, "item": "a"}])
    arrived = service.engine.latest
    (service := start(clock="wall")).tick()
    status = service.get("/v1/status")
    assert service.engine.latest == arrived <= datetime.fromisoformat(status["at"]).timestamp() <= time.time()


def test_times_that_are_hours_behind_are_a_problem_until_they_stop(start):
    def problems_after(count, hours):
        service.post([{"time": time.time() - hours * 3600, "item": "a"}] * count)
        return service.get("/v1/status")["problems"]

    (service := start(clock="wall")).tick()
    assert problems_after(20, 0) == problems_after(1, 5) == []
    [problem] = problems_after(20, 5)
    assert "about 5 h in the past" in problem and "--time none" in problem and "--timezone" not in problem
    assert problems_after(1, 0) == []


@pytest.mark.parametrize(
    ("hours", "written", "advice", "remedy"),
    [
        (-5, "%Y-%m-%d %H:%M:%S", "--timezone", Fields(timezone="Etc/GMT+5")),
        (9, "%Y-%m-%d %H:%M:%S", "--timezone", Fields(timezone="Asia/Tokyo")),
        (-5, "%Y-%m-%dT%H:%M:%SZ", "--time none", Fields(time="none")),
        (9, "%Y-%m-%dT%H:%M:%SZ", "--time none", Fields(time="none")),
    ],
)
def test_times_that_are_hours_off_get_advice_that_works(start, hours, written, advice, remedy):
    records = [{"time": time.strftime(written, time.gmtime(time.time() + hours * 3600)), "item": "a"}] * 20
    (service := start(clock="wall")).tick()
    service.client.post("/v1/events", json=records)
    service.tick()
    status = service.get("/v1/status")
    [problem] = status["problems"]
    assert advice in problem and ("--timezone" in problem) == (advice == "--timezone")
    assert [each["count"] for each in status["rejections"]] == [20] * (hours > 0)
    (service := start(clock="wall", fields=remedy)).tick()
    service.post(records)
    assert service.get("/v1/status")["problems"] == []
    assert service.get("/v1/forecast?key=a")["row"]["recent"] == 20


def test_status_says_when_a_log_has_ended_or_is_too_old_for_the_wall_clock(start):
    for clock in ("event", "wall"):
        (service := start(source=Playback(clock, [to_events(LADDER)], math.inf), clock=clock)).tick()
        status = service.get("/v1/status")
        assert (status["ended"], status["stale"]) == (True, clock == "wall")
        assert ("from 2023-11-14" in str(status["problems"])) == (clock == "wall")


def test_readiness_status_and_metrics(start):
    service = start(fields=Fields(segment="lang"))
    assert [service.client.get(path).status_code for path in ("/healthz", "/readyz", "/v1/snapshot")] == [200, 503, 503]
    service.post([*LADDER, {"time": "soon", "item": "a"}, {"time": T0}])
    status = service.get("/v1/status")
    assert (sorted(status["segments"]), status["backlog"], status["problems"]) == (["en", "ja"], 0, [])
    assert {"lag_seconds", "forecast_error", "coverage", "late", "evicted"} <= status.keys()
    families = text_string_to_metric_families(service.client.get("/metrics").text)
    figures = {sample.name.removeprefix("streamhawkes_"): sample.value for each in families for sample in each.samples}
    assert (figures["events_total"], figures["rejected_total"], figures["skipped_total"]) == (len(LADDER), 1, 1)
    assert (figures["latest_event_timestamp_seconds"], figures["backlog_bytes"]) == (T0 + 39, 0)
    assert service.get("/readyz")
    assert {"/v1/trending", "/v1/events", "/v1/stream"} <= service.get("/openapi.json")["paths"].keys()


@pytest.mark.parametrize(
    ("path", "status", "words"),
    [
        ("/v1/trending?kind=people", 422, "kind"),
        ("/v1/trending?limit=0", 422, "limit"),
        ("/v1/trending?limit=1001", 422, "1000"),
        ("/v1/trending?horizon=1h", 422, "horizon: no such parameter; this takes segment"),
        ("/v1/trending?limit=1&limit=2", 422, "limit: given 2 times"),
        ("/v1/trending?fields=key,colour", 422, "fields"),
        ("/v1/status?segment=en", 422, "takes none"),
        ("/v1/forecast", 422, "key"),
        ("/v1/forecast?key=k1&ahead=1000d", 422, "168"),
        ("/v1/forecast?key=k1&ahead=soon", 422, "soon"),
        ("/v1/forecast?key=k1&quantiles=5,95", 422, "quantiles"),
        ("/v1/forecast?key=k1&model=arima", 422, "hawkes"),
        ("/v1/forecast?key=unseen", 404, "no such key"),
        ("/v1/forecast?kind=terms&key=unseen", 404, "no such key"),
        ("/v1/forecast?kind=topics&key=abc", 422, "number"),
    ],
)
def test_a_bad_question_is_told_what_is_wrong(start, path, status, words):
    (service := start()).post(LADDER)
    answer = service.client.get(path)
    assert answer.status_code == status
    assert words in answer.json()["error"]


@pytest.mark.parametrize(
    "body",
    [
        b'[{"item": ["a", "b"]}]',
        b'\xef\xbb\xbf{"item": "a"}\r\n\r\n{"item": "b"}\r\n',
        b'{\n  "item": ["a", "b"]\n}',
        b'[{"item": "a", "price": NaN}, {"item": "b"}]',
    ],
)
def test_a_body_is_an_array_an_object_or_lines(start, body):
    service = start()
    assert service.client.post("/v1/events", content=body).json()["rejected"] == 0
    service.tick()
    assert counts(service.get("/v1/snapshot")) == {"a": 1, "b": 1}


def test_bad_records_are_named_and_the_rest_count(start):
    service = start()
    body = b"\n".join([message("a"), b"", b"{", message("x" * 9000), message("future", 10**10), message("b")])
    answer = service.client.post("/v1/events", content=body).json()
    service.tick()
    assert (answer["accepted"], answer["rejected"]) == (2, 3)
    assert [problem.split(":")[0] for problem in answer["problems"]] == ["line 3", "line 4", "line 5"]
    assert datetime.fromisoformat(service.get("/v1/snapshot")["at"]).timestamp() == T0


@pytest.mark.parametrize(
    ("body", "status", "words"),
    [
        (b'[{"item": "a"},', 400, "is not one"),
        (b"[" * 100_000, 400, "nested"),
        (b"item=a", 400, "not valid JSON"),
        (b'{"colour": "red"}', 400, "no item or text column among colour"),
        (b"{}\n" * (posts.MAX_RECORDS + 1), 413, "records"),
        (b" " * (posts.MAX_BODY_BYTES + 1), 413, "bytes"),
        ([b" " * posts.MAX_BODY_BYTES, b" "], 413, "bytes"),
    ],
    ids=["cut short", "deep", "a form", "no item", "many", "large", "large in chunks"],
)
def test_an_unusable_body_is_refused(start, body, status, words):
    answer = start().client.post("/v1/events", content=body)
    assert answer.status_code == status
    assert words in answer.json()["error"]


def test_posts_wait_for_a_slow_engine(start, monkeypatch):
    monkeypatch.setattr(journal, "MAX_BACKLOG_BYTES", 10)
    service = start()
    assert [service.client.post("/v1/events", content=message("a")).status_code for _ in range(2)] == [200, 429]
    service.tick()
    service.post([{"item": "a"}])
    assert counts(service.get("/v1/snapshot")) == {"a": 2}


def test_a_service_with_a_source_takes_no_posts(start):
    service = start(source=Playback("log", [to_events(LADDER)], 1e9))
    assert service.client.post("/v1/events", content=message("a")).status_code == 409


def test_the_dashboards_files_are_served_under_a_strict_policy(start, tmp_path, monkeypatch):
    (files := tmp_path / "dashboard").mkdir()
    (files / "index.html").write_text("<p>page")
    (files / "app.js").write_text("export {}")
    (tmp_path / "secret").write_text("secret")
    monkeypatch.setattr(api, "DASHBOARD", files)
    client = start(token="t" * 16).client
    assert (client.get("/").text, client.get("/static/app.js").text) == ("<p>page", "export {}")
    assert client.get("/static/%2e%2e/secret").status_code == 404
    policy = client.get("/").headers["content-security-policy"]
    assert "default-src 'none'" in policy and "unsafe" not in policy
