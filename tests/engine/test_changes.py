"""Forgetting, and changing the settings of a saved engine."""

import copy
import zipfile

import numpy as np
import pytest

from streamhawkes import Engine, InputError
from tests.streams import DAY, HOUR, START, by_key, column, learned, merge, steady


@pytest.fixture(scope="module")
def saved():
    events = merge(*steady(np.random.default_rng(0), START, START + DAY, keys=10))
    number = np.arange(len(events["time"]))
    text = np.where(number % 2, "volcano lava #Embarrassing", "football goal derby")
    events |= {"text": text, "user": (number % 7).astype(str), "segment": np.where(number % 3, "en", "ja")}
    events["item"][events["item"] == "k2"] = "secret-item"
    return learned(events).state()


def contents(engine, path):
    engine.save(path)
    with zipfile.ZipFile(path) as archive:
        return b"".join(map(archive.read, archive.namelist())).lower()


@pytest.mark.parametrize(("kind", "key"), [("items", "secret-item"), ("terms", "EMBARRASSING")])
def test_a_forgotten_key_leaves_every_list_and_the_state(saved, kind, key, tmp_path):
    engine = Engine.from_state(copy.deepcopy(saved))
    before = engine.lookup("items", "k3")
    assert key.lower().encode() in contents(engine, tmp_path / "before")
    engine.forget(kind, key)
    assert key.lower().encode() not in contents(engine, tmp_path / "after")
    assert engine.lookup("items", "k3")["history"] == before["history"]


def test_a_forgotten_key_starts_again_from_zero(saved):
    engine = Engine.from_state(copy.deepcopy(saved))
    engine.forget("items", "k1")
    engine.learn_many({"time": [engine.latest + 1], "item": ["k1"]})
    assert engine.lookup("items", "k1")["count"] == 1


def test_a_forgotten_user_is_new_again():
    engine = learned({"time": [1, 2], "item": ["a", "a"], "user": ["ann", "bob"]})
    engine.forget_user("ann")
    engine.learn_many({"time": [3, 4], "item": ["a", "a"], "user": ["ann", "bob"]})
    assert engine.lookup("items", "a")["users"] == 3


def test_limits_and_stop_words_change_in_place(saved):
    changes = {"max_keys": 5, "topic_settings": {"stop_words": ["Lava"]}}
    engine = Engine.from_state(copy.deepcopy(saved), **changes)
    engine.learn_many({"time": [engine.latest + 1], "text": ["lava volcano"]})
    assert len(engine.snapshot().items) <= 5 and "k1" in by_key(engine.snapshot().items)
    assert b"lava" not in engine.snapshot().to_json()
    engine = Engine.from_state(engine.state(), max_keys=100)
    engine.learn_many({"time": engine.latest + np.arange(50), "item": np.arange(50)})
    assert len(engine.snapshot().items) > 50 and engine.settings()["topic_settings"]["stop_words"] == ["Lava"]


@pytest.mark.parametrize("zone", ["Asia/Tokyo", "America/Los_Angeles"])
def test_the_daily_rhythm_survives_a_change_of_time_zone(zone):
    rng = np.random.default_rng(0)
    time = np.sort(rng.uniform(START, START + 12 * DAY, 30_000))
    time = time[(time % DAY < 6 * HOUR) | (rng.random(len(time)) < 0.1)]
    first, second = (
        {"time": part, "item": rng.integers(5, size=len(part))} for part in np.split(time, [len(time) * 2 // 3])
    )
    same = learned(first)
    moved = Engine.from_state(same.state(), timezone=zone)
    for more in ({"time": [], "item": []}, second):
        for engine in (same, moved):
            engine.learn_many(more)
        for hours in (0, 8, 16):
            ours, theirs = (column(e.snapshot(same.latest + hours * HOUR).items, "forecast") for e in (moved, same))
            assert ours == pytest.approx(theirs, rel=0.25, abs=0.1)


def test_what_cannot_change_is_refused_in_words(saved):
    with pytest.raises(InputError, match="learned with horizon 1h, which cannot become 30m"):
        Engine.from_state(saved, horizon="30m")
    with pytest.raises(InputError, match="kernel power_law, which cannot become exponential"):
        Engine.from_state(saved, topic_settings={"kernel": "exponential"})
