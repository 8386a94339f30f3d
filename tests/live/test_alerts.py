"""Which of the engine's alerts are delivered, and that each is delivered once."""

import json
import math
import shutil
import time
import zipfile
from pathlib import Path

import numpy as np
import pytest

from streamhawkes.events import Fields, to_events
from streamhawkes.service.http.schemas import AlertMessage
from streamhawkes.service.outputs import wording
from streamhawkes.service.runtime.blocklist import Blocklist, censor_alert
from streamhawkes.snapshot import to_json
from streamhawkes.text.folding import Exclusions
from streamhawkes_connectors.appending import FileSink
from streamhawkes_connectors.growing import GrowingFile
from streamhawkes_connectors.playback import Playback
from streamhawkes_connectors.reading import Reader
from tests.live.support import T0, append, burst, counts, steady, stored_bytes
from tests.stories.streams import merged, texts

HOURS = 72
NOW = T0 + HOURS * 3600


@pytest.fixture
def sent(tmp_path):
    """The alerts that have reached the file, once a service has had its turn to send, but for those of growth."""

    def read(service, grown=False):
        service.deliver()
        messages = map(json.loads, (tmp_path / "alerts.jsonl").read_text().splitlines())
        return [message for message in messages if grown or message["state"] != "grown"]

    return read


@pytest.fixture
def sink(tmp_path):
    return FileSink(tmp_path / "alerts.jsonl")


def states(alerts):
    return [(alert["key"], alert["state"]) for alert in alerts]


def story(start, key="c"):
    """A rise, and the calm hours in which it stops."""
    return sorted(burst(start, key) + steady(start, 5), key=lambda record: record["time"])


def test_a_rise_is_announced_once_and_ended_under_its_id_across_crashes(start, sink, sent):
    (service := start(alerts=[sink])).post(steady(T0, HOURS))
    assert sent(service) == []
    service.post(burst(NOW, "c"))
    (service := start(alerts=[sink])).tick()  # the crash came before it was sent
    [rising] = sent(service)
    assert (rising["state"], rising["kind"], rising["key"]) == ("rising", "items", "c")
    assert service.get("/v1/status")["rising"] == 1 and states(sent(service, grown=True))[1:] == [("c", "grown")]
    start(alerts=[sink]).post(steady(NOW + 300, 5))
    (service := start(alerts=[sink])).tick()
    assert [(alert["id"], alert["state"]) for alert in sent(service)] == [
        (rising["id"], "rising"),
        (rising["id"], "stopped"),
    ]
    assert sent(service, grown=True) == [json.loads(to_json(message)) for _, message in service.engine.alert_messages()]
    for message in sent(service):
        assert AlertMessage.model_validate(message).model_fields_set == message.keys()


def test_a_new_states_backlog_pages_nobody_but_a_story_during_a_stop_is_told_once(start, sink, sent, tmp_path):
    def restart(records):
        append(log, b"".join(to_json(record) + b"\n" for record in records))
        reader = Reader(Fields())
        (service := start(alerts=[sink], source=GrowingFile(log, reader, None), reader=reader)).tick()
        return service

    log = tmp_path / "events.jsonl"
    service = restart(steady(T0, HOURS) + story(NOW, "past") + burst(NOW + 5 * 3600, "present"))
    assert states(sent(service)) == [("present", "rising")]
    assert states(service.get("/v1/alerts")["alerts"]) == [("past", "stopped"), ("present", "rising")]
    for query in ("limit=1", "since=2030-01-01T00:00:00Z"):
        assert states(service.get(f"/v1/alerts?{query}")["alerts"]) == [("present", "rising")]
    for records in (steady(NOW + 6 * 3600, 44) + story(NOW + 50 * 3600, "missed"), []):
        assert states(sent(restart(records)))[1:] == [("present", "stopped"), ("missed", "stopped")]


def test_on_the_event_clock_every_story_in_a_long_post_is_sent(start, sink, sent):
    (service := start(alerts=[sink])).post(steady(T0, HOURS))
    for number in range(3):
        began = NOW + number * 30 * 3600
        service.post(story(began, f"k{number}") + steady(began + 5 * 3600, 25))
    assert states(sent(service)) == [(f"k{number}", state) for number in range(3) for state in ("rising", "stopped")]


def test_on_the_wall_clock_posted_history_pages_nobody_even_when_it_stops(start, sink, sent):
    (service := start(alerts=[sink], clock="wall")).tick()
    service.post(steady(T0, HOURS) + story(NOW, "past") + burst(NOW + 5 * 3600, "last"))
    assert len(service.get("/v1/alerts")["alerts"]) == 2
    service.post(steady(int(time.time()) - 3600, 1))
    assert sent(service) == []
    (service := start(alerts=[sink], clock="wall")).tick()
    assert sent(service) == []


def test_an_old_log_pages_once_the_clock_is_changed_to_its_own(start, sink, sent):
    start(alerts=[sink], clock="wall").post(steady(T0, HOURS) + story(NOW, "past"))
    (service := start(alerts=[sink])).post(burst(NOW + 5 * 3600, "next"))
    assert {alert["key"] for alert in sent(service)} == {"next"}


def test_each_tenfold_is_told_once_across_crashes(start, sink, sent, monkeypatch):
    (service := start(alerts=[sink])).post(steady(T0, HOURS) + burst(NOW, "c"))
    [(_, first), *_] = service.engine.alert_messages()
    later = [first | {"state": "grown", "events": size} for size in (10_000, 100_000)]
    for count in (1, 1, 2):
        service = start(alerts=[sink])
        numbered = list(enumerate([first, *later[:count]], 1))
        monkeypatch.setattr(service.engine, "alert_messages", lambda after, numbered=numbered: numbered[after:])
        service.tick()
    assert [alert["events"] for alert in sent(service, grown=True) if alert["events"] >= 10_000] == [10_000, 100_000]


def test_a_target_that_is_down_neither_delays_nor_repeats_the_others_messages(start, sink, sent, tmp_path):
    down = FileSink(path := tmp_path / "down.jsonl")
    path.unlink()
    path.mkdir()
    (service := start(alerts=[down, sink])).post(steady(T0, HOURS) + story(NOW))
    assert len(first := sent(service)) >= 2
    assert "down.jsonl failed" in service.get("/v1/status")["problems"][0]
    path.rmdir()
    (service := start(alerts=[sink, down])).tick()
    assert sent(service) == first and path.read_text() == (tmp_path / "alerts.jsonl").read_text()
    assert service.get("/v1/status")["problems"] == []


def test_a_played_log_sends_every_alert_once_though_it_is_played_again(start, sink, sent):
    log = to_events(steady(T0, HOURS) + story(NOW) + steady(NOW + 5 * 3600, 24))
    for _ in range(2):
        (service := start(alerts=[sink], source=Playback("log", [log], math.inf))).tick()
    assert states(sent(service)) == [("c", "rising"), ("c", "stopped")]


def test_a_blocked_key_is_not_named_even_to_end_its_rise(start, sink, sent, tmp_path):
    (blocked := tmp_path / "blocked").write_text("slur\n")
    service = start(alerts=[sink], blocklist=Blocklist(blocked))
    service.post(steady(T0, HOURS) + burst(NOW, "slur"))
    assert sent(service) == []
    service.post(burst(NOW + 300, "scam"))  # which may join the blocked key's alert, and is news all the same
    [rising] = sent(service)
    assert "slur" not in json.dumps([rising, service.get("/v1/alerts")])
    blocked.write_text("slur\nscam\n")
    for hour in range(4):
        service.post(steady(NOW + 600 + hour * 3600, 1))
    [_, stopped] = sent(service)
    assert (rising["key"], stopped["id"], stopped["key"]) == ("scam", rising["id"], None)
    assert "scam" not in json.dumps(stopped) and service.get("/v1/alerts")["alerts"] == []


def test_a_blocked_word_leaves_an_alerts_title_members_and_examples():
    members = [{"kind": "terms", "key": "#slur"}, {"kind": "topics", "key": 3}, {"kind": "terms", "key": "ash"}]
    alert = {"kind": "terms", "key": "volcano", "title": "Volcano SLUR", "members": members}
    censored = censor_alert(alert | {"examples": ["a slur here", "slurp noodles"]}, Exclusions(["slur"]))
    assert censored == alert | {"title": "volcano ash", "members": members[1:], "examples": ["slurp noodles"]}
    led_by_another = censor_alert(censored, Exclusions(["volcano"]))
    assert led_by_another == {"kind": "terms", "key": "ash", "title": "ash", "members": members[1:2], "examples": []}


def test_a_forgotten_key_leaves_the_alerts_that_wait_and_its_rise_ends(start, sink, sent, tmp_path):
    (service := start(alerts=[sink])).post(steady(T0, HOURS) + burst(NOW, "secret"))
    assert b"secret" in stored_bytes(tmp_path / "state")
    service.client.post("/v1/forget", json={"items": ["secret"]}).raise_for_status()
    assert b"secret" not in stored_bytes(tmp_path / "state")
    service.post(steady(NOW + 300, 5))
    assert states(sent(service)) == [(None, "rising"), (None, "stopped")]


@pytest.mark.parametrize("cause", ["no examples", "forgotten users"])
def test_users_words_leave_the_alerts_that_wait(start, sink, sent, tmp_path, cause):
    rng = np.random.default_rng(0)
    events = merged(texts(rng, 30, 0, 12, words=6), texts(rng, 60, 11, 12, ["the volcano is erupting"], words=6))
    records = [dict(zip(events, row, strict=True)) for row in zip(*events.values(), strict=True)]
    (service := start(alerts=[sink])).post(records)
    assert b"volcano is erupting" in (tmp_path / "state/alerts.zip").read_bytes()
    if cause == "no examples":
        service.service.saver.save()
        service = start(alerts=[sink], changes={"topic_settings": {"examples": False}}, has_new_settings=True)
    else:
        service.client.post("/v1/forget", json={"users": [record["user"] for record in records]}).raise_for_status()
    assert b"volcano is erupting" not in (tmp_path / "state/alerts.zip").read_bytes()
    [rising] = sent(service)
    assert "volcano" in rising["title"] and not rising["examples"] and rising["row"]["recent"] > 0


@pytest.mark.parametrize("release", ["1", "2", "3"])
def test_a_released_folder_keeps_its_journal_and_its_open_and_unsent_alerts(start, sink, sent, tmp_path, release):
    stored = Path(__file__).parents[1] / "persistence/states" / release
    shutil.copytree(stored / "service", tmp_path / "state")
    lines = (stored / "service-alerts.jsonl").read_text().splitlines()
    with (
        zipfile.ZipFile(stored / "service/alerts.zip") as old,
        zipfile.ZipFile(tmp_path / "state/alerts.zip", "w") as new,
    ):
        outline = json.loads(old.read("tree.json"))
        outline["tree"]["unsent"] = (
            lines if release < "3" else [*map(json.loads, lines)]
        )  # as if the sink had been down
        new.writestr("tree.json", json.dumps(outline))
    released = [json.loads(line) for line in lines]
    for _ in range(2):
        (service := start(alerts=[sink])).tick()
        assert counts(service.get("/v1/snapshot")) == counts(json.loads((stored / "service.json").read_text()))
        assert [alert | old for alert, old in zip(sent(service), released, strict=True)] == sent(service)
    assert "news" in wording.lines(sent(service)[0], 3600)[0]
    latest = int(service.engine.latest)
    service.post([{"time": latest + hour * 3600, "item": "k1"} for hour in range(1, 48)])
    assert [(alert["id"], alert["state"]) for alert in sent(service)[len(released) :]] == [
        (alert["id"], "stopped") for alert in released
    ]
