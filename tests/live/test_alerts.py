"""One alert when a rise starts, and one when it stops."""

import json
from dataclasses import replace
from datetime import timedelta

import pyarrow as pa
import pytest

from streamhawkes.service.runtime import ingest
from streamhawkes.service.runtime.blocklist import Blocklist
from streamhawkes_connectors.appending import FileSink
from tests.live.support import T0, burst, steady

HOURS = 72
NOW = T0 + HOURS * 3600


@pytest.fixture
def sent(tmp_path):
    """The alerts that have reached the file, once a service has had its turn to send."""

    def read(service):
        service.service.alerts.deliver()
        return [json.loads(line) for line in (tmp_path / "alerts.jsonl").read_text().splitlines()]

    return read


@pytest.fixture
def sink(tmp_path):
    return FileSink(tmp_path / "alerts.jsonl")


def test_a_rise_is_announced_once_and_ended_under_its_id_across_crashes(start, sink, sent):
    (service := start(alerts=sink)).post(steady(T0, HOURS))
    assert sent(service) == []
    service.post(burst(NOW, "c"))
    (service := start(alerts=sink)).tick()  # the crash came before it was sent
    [rising] = sent(service)
    assert (rising["state"], rising["kind"], rising["key"]) == ("rising", "items", "c")
    assert rising["row"]["rising_score"] >= 3
    service = start(alerts=sink)
    for hour in range(4):
        service.post(steady(NOW + 300 + hour * 3600, 1))
    assert [(alert["id"], alert["state"]) for alert in sent(service)] == [
        (rising["id"], "rising"),
        (rising["id"], "stopped"),
    ]


def test_a_score_that_wavers_sends_nothing_more(start, sink, sent, monkeypatch):
    (service := start(alerts=sink)).post(steady(T0, HOURS, "a"))
    view, states = service.service.predictor.view, []
    monkeypatch.setattr(service.engine, "lookup", lambda *_: {"key": "a", "rising_score": score})
    for step, score in enumerate([2.9, 3.1, 2.9, 3.1, 1.0, 1.0, 3.5, 2.0, 2.0, 2.0, 1.0, 1.0, 1.0, 2.9, 3.0]):
        table = view.snapshot.items.drop_columns("rising_score").append_column("rising_score", pa.array([score]))
        at = view.snapshot.at + timedelta(minutes=10 * step)
        service.service.alerts.check(replace(view, snapshot=replace(view.snapshot, items=table, at=at)))
        states += [(step, alert["state"]) for alert in sent(service)[len(states) :]]
    assert states == [(1, "rising"), (12, "stopped"), (14, "rising")]
    assert len({alert["id"] for alert in sent(service)}) == 2


def test_nothing_is_sent_while_warming_or_catching_up(start, sink, sent, monkeypatch):
    (service := start(alerts=sink)).post(burst(T0 - 300, "first"))
    assert service.get("/v1/status")["warming"]
    with monkeypatch.context() as patch:
        patch.setattr(ingest, "_BEHIND_SECONDS", -1)
        service.post(steady(T0, HOURS) + burst(NOW, "c"))
    assert sent(service) == []
    service.tick()
    assert [alert["key"] for alert in sent(service)] == ["c"]


def test_one_user_makes_no_rise(start, sink, sent):
    (service := start(alerts=sink)).post(steady(T0, HOURS) + [each | {"user": "bot"} for each in burst(NOW, "spam")])
    assert sent(service) == []


def test_a_blocked_key_is_not_named_even_to_end_its_rise(start, sink, sent, tmp_path):
    (blocked := tmp_path / "blocked").write_text("slur\n")
    service = start(alerts=sink, blocklist=Blocklist(blocked))
    service.post(steady(T0, HOURS) + burst(NOW, "slur") + burst(NOW, "scam"))
    [rising] = sent(service)
    blocked.write_text("slur\nscam\n")
    for hour in range(2):
        service.post(steady(NOW + 300 + hour * 3600, 1))
    [_, stopped] = sent(service)
    assert (rising["key"], stopped["id"], stopped["key"], stopped["row"]) == ("scam", rising["id"], None, None)


def test_alerts_wait_for_a_sink_that_fails(start, sink, sent, tmp_path):
    (service := start(alerts=sink)).post(steady(T0, HOURS) + burst(NOW, "c"))
    (path := tmp_path / "alerts.jsonl").unlink()
    path.mkdir()
    service.service.alerts.deliver()
    assert "alerts.jsonl failed" in service.get("/v1/status")["problems"][0]
    path.rmdir()
    assert [alert["key"] for alert in sent(service)] == ["c"]
    assert service.get("/v1/status")["problems"] == []
