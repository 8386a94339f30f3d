"""Alerts as a part of the engine's state."""

from itertools import pairwise

import numpy as np
import pytest

from streamhawkes import Engine
from streamhawkes.persistence import checkpoint
from tests.alerts.streams import BANK, HOUR, START, VOLCANO, hour, item, items, learned, merged, texts
from tests.streams import rows


@pytest.fixture(scope="module")
def events():
    rng = np.random.default_rng(1)
    stories = texts(rng, 90, 8, 10, VOLCANO, item="volcano"), texts(rng, 80, 9, 10, BANK)
    return merged(texts(rng, 60, 0, 24, words=6), *items(rng, 0, 24, keys=5), *stories, item(rng, "late", 70, 23, 24))


def test_batches_questions_and_restarts_change_nothing(events, tmp_path):
    whole, engine = Engine(max_keys=300), Engine(max_keys=300)
    whole.learn_many(events)
    assert whole.alerts()["state"].to_pylist() == ["stopped", "stopped", "rising"]
    cuts = np.searchsorted(events["time"], START + HOUR * np.r_[0, 3, 8:8.3:0.03, 9:9.3:0.06, 10, 12, 23.5, 25])
    for step, (start, stop) in enumerate(pairwise(cuts)):
        engine.learn_many(rows(events, slice(start, stop)))
        if step % 3 == 1:
            engine.alerts()
        elif step % 3 == 2:
            engine.save(tmp_path / "state")
            engine = Engine.load(tmp_path / "state")
    assert engine.alert_messages() == whole.alert_messages() and engine.alerts() == whole.alerts()
    assert engine.alert_messages(after=3) == whole.alert_messages()[3:]


def test_a_message_rests_on_no_later_event(events):
    whole = Engine()
    whole.learn_many(events)
    first = whole.alert_messages()[0]
    engine = Engine()
    engine.learn_many(rows(events, events["time"] < first[1]["at"].timestamp() + 1e-3))
    assert engine.alert_messages() == [first]


def test_without_figures_the_alerts_are_the_same_but_for_their_forecasts(events):
    full, bare = Engine(), Engine(alert_settings={"figures": False})
    for engine in (full, bare):
        engine.learn_many(events)
    assert bare.alerts().drop_columns("forecast") == full.alerts().drop_columns("forecast")
    assert all(full.alerts()["forecast"].to_pylist()) and not any(bare.alerts()["forecast"].to_pylist())


def test_only_the_newest_are_kept(monkeypatch):
    monkeypatch.setattr("streamhawkes.alerts.history.MOST_ALERTS", 2)
    monkeypatch.setattr("streamhawkes.alerts.history.MOST_MESSAGES", 3)
    rng = np.random.default_rng(0)
    engine = learned(*items(rng, 0, 100, 5, 5), *(item(rng, f"at {at}", 50, at, at + 1) for at in (10, 50, 90)))
    assert engine.alerts()["key"].to_pylist() == ["at 50", "at 90"]
    assert [number for number, _ in engine.alert_messages()] == [4, 5, 6]


def test_a_state_without_detectors_is_watched_at_once_and_its_open_alerts_carry_over():
    rng = np.random.default_rng(0)
    parts = *items(rng, 0, 40), item(rng, "lasting", 80, 29.5, 33), item(rng, "new", 80, 30.5, 31)
    events = merged(*parts)
    cut = np.searchsorted(events["time"], START + 30 * HOUR)
    engine = Engine(alert_settings={"kinds": ["terms"]})
    engine.learn_many(rows(events, slice(cut)))
    engine = Engine.from_state(engine.state(), alert_settings={"kinds": ["items"]})
    old = [{"id": key, "kind": "items", "key": key, "started": START + 29.6 * HOUR} for key in ("lasting", "over")]
    for _ in range(2):
        engine.adopt_alerts(old)
        engine = Engine.from_state(engine.state())
    assert engine.alerts()["state"].to_pylist() == ["rising", "rising"]
    engine.learn_many(rows(events, slice(cut, None)))
    messages = {(message["key"], message["state"]): message for _, message in engine.alert_messages()}
    assert set(messages) == {("new", "rising"), *((key, "stopped") for key in ("new", "lasting", "over"))}
    assert messages["lasting", "stopped"]["id"] == "lasting"
    assert hour(messages["over", "stopped"]["at"]) < 31.1 and hour(messages["lasting", "stopped"]["at"]) > 33


def test_an_alert_stops_when_its_kind_is_no_longer_watched(events):
    engine = Engine()
    engine.learn_many(events)
    engine = Engine.from_state(engine.state(), alert_settings={"kinds": ["terms"]})
    _, last = engine.alert_messages()[-1]
    assert (last["key"], last["state"]) == ("late", "stopped")


def test_what_is_forgotten_leaves_alerts_and_the_state(events, tmp_path):
    engine = Engine()
    engine.learn_many(events)
    example = engine.alerts()["examples"][1][0].as_py()
    engine.forget_user(events["user"][events["text"] == example][0])
    engine.forget("terms", "kestrel")
    engine.forget("items", "late")
    checkpoint.write(tmp_path / "state", {"alerts": engine._alerts.state()})
    for held in (
        str(engine.alert_messages()),
        str(engine.alerts().to_pylist()),
        str((tmp_path / "state").read_bytes()),
    ):
        assert "meridian" in held and not any(gone in held for gone in (example, "kestrel", '"late"', "'late'"))
