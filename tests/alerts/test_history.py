"""Alerts as a part of the engine's state."""

from itertools import pairwise

import numpy as np
import pytest

from streamhawkes import Engine
from streamhawkes.persistence import checkpoint
from tests.stories.streams import BANK, HOUR, START, VOLCANO, item, items, learned, merged, texts
from tests.streams import rows


@pytest.fixture(scope="module")
def events():
    rng = np.random.default_rng(1)
    stories = texts(rng, 90, 8, 10, VOLCANO, item="volcano"), texts(rng, 80, 9, 10, BANK)
    return merged(texts(rng, 60, 0, 24, words=6), *items(rng, 0, 24, keys=5), *stories, item(rng, "late", 70, 23, 24))


def test_batches_questions_and_restarts_change_nothing(events, tmp_path):
    whole, engine = (Engine(max_keys=300, alert_settings={"watchlist": ["volcano"]}) for _ in range(2))
    whole.learn_many(events)
    assert whole.alerts()["state"].to_pylist() == ["stopped", "stopped", "stopped", "rising"]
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


def test_only_the_best_stories_and_the_newest_messages_are_kept(monkeypatch):
    monkeypatch.setattr("streamhawkes.stories.finder.MOST_ENDED", 2)
    monkeypatch.setattr("streamhawkes.alerts.alerter.MOST_MESSAGES", 3)
    rng = np.random.default_rng(0)
    bursts = (item(rng, f"at {at}", rate, at, at + 1) for at, rate in ((10, 60), (40, 20), (70, 50)))
    engine = learned(*items(rng, 0, 100, 5, 5), *bursts)
    assert engine.alerts()["key"].to_pylist() == ["at 10", "at 70"]
    assert [number for number, _ in engine.alert_messages()] == [4, 5, 6]


def test_an_adopted_alert_stops_a_horizon_later():
    rng = np.random.default_rng(0)
    engine = learned(*items(rng, 0, 30))
    for _ in range(2):
        engine.adopt_alerts([{"id": "old", "kind": "items", "key": "k1", "started": START + 29.6 * HOUR}])
        engine = Engine.from_state(engine.state())
    assert engine.alerts()["state"].to_pylist() == ["rising"]
    engine.learn_many(merged(*items(rng, 30, 32)))
    assert [(message["id"], message["state"]) for _, message in engine.alert_messages()] == [("old", "stopped")]


def test_what_is_forgotten_leaves_alerts_and_the_state(events, tmp_path):
    engine = Engine()
    engine.learn_many(events)
    example = engine.alerts()["examples"][1][0].as_py()
    engine.forget_user(events["user"][events["text"] == example][0])
    engine.forget("terms", "kestrel")
    engine.forget("items", "late")
    checkpoint.write(tmp_path / "state", {"news": engine.state()["pipeline"]["news"]})
    for held in (
        str(engine.alert_messages()),
        str(engine.alerts().to_pylist()),
        str((tmp_path / "state").read_bytes()),
    ):
        assert "meridian" in held and not any(gone in held for gone in (example, "kestrel", '"late"', "'late'"))
