"""What each release saved opens whole. A release's own code made each file under `states/`: see `store.py`."""

import json
from contextlib import suppress
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pytest

import streamhawkes
from streamhawkes import Engine
from streamhawkes.persistence import checkpoint
from tests.persistence.store import BATCH_MODELS, burst
from tests.streams import DAY, START, by_key, column

STORED = Path(__file__).parent / "states"
RELEASED = ("1", "2", "3")


def assert_same_rows(now, then):
    """`now` is a snapshot of a loaded state, and `then` the JSON of the release's own."""
    assert now.events == then["events"]
    for kind in ("items", "topics", "terms"):
        rows = by_key(getattr(now, kind))
        assert rows.keys() == {row["key"] for row in then[kind]}
        for old in then[kind]:
            new = rows[old["key"]]
            assert (new["count"], new["group"]) == (old["count"], old["group"])
            assert (new["recent"], new["users"]) == pytest.approx((old["recent"], old["users"]), abs=0.5)
            assert old["forecast_low"] <= new["forecast"] <= old["forecast_high"]  # by another formula than then
            if kind == "topics":
                assert set(new["words"][:2]) == set(old["words"][:2])
    half_lives = [group["half_life_seconds"] for group in then["groups"]]
    assert sorted(now.groups["half_life_seconds"].to_pylist()) == pytest.approx(sorted(half_lives))


@pytest.mark.parametrize("version", RELEASED)
def test_a_stored_engine_opens_with_its_forecasts_and_goes_on(version, tmp_path):
    then = json.loads((STORED / version / "engine.json").read_text())
    Engine.load(STORED / version / "engine.zip").save(tmp_path / "again")
    engine = Engine.load(tmp_path / "again")
    assert_same_rows(engine.snapshot(), then)
    assert engine.segments == ["en"] and engine.snapshot(segment="en").events == then["events"]

    volcano = next(row for row in then["topics"] if "volcano" in row["words"])
    later = {"time": np.linspace(START + 3 * DAY, START + 9 * DAY, 2000), "item": ["k1"] * 2000}
    engine.learn_many(later | {"text": ["volcano lava"] * 2000, "segment": ["en"] * 2000})
    assert column(engine.snapshot(segment="en").items, "count").sum() == then["events"] + 2000
    assert engine.lookup("topics", volcano["key"])["count"] == volcano["count"] + 2000


@pytest.mark.parametrize("version", RELEASED)
def test_what_a_release_learned_is_kept_exactly(version, monkeypatch):
    now = dict(Engine.load(STORED / version / "engine.zip").state()["pipeline"]["trends"])[None]["kinds"]
    monkeypatch.setattr(checkpoint, "upgrade", lambda tree, _: tree)
    stored = checkpoint.read(STORED / version / "engine.zip")["engine"]
    then = (stored.get("trends") or dict(stored["pipeline"]["trends"])[None])["kinds"]
    assert then.keys() == {"items", "topics", "terms"}
    for kind, old in then.items():
        keys, old_keys = now[kind]["tracker"]["keys"]["columns"], old["tracker"]["keys"]
        for column_name, name in ("counters", "decayed"), ("hawkes", "own"), ("hawkes", "background"):
            old_rows = old_keys["rows"] if "rows" in old_keys else old_keys["columns"][column_name]
            assert np.array_equal(keys[column_name][name], old_rows[name])
        learner, old_learner = now[kind]["learner"], old.get("learner", old)
        rates = np.delete(old_learner["blend"]["weights"].reshape(-1, 20), [10, 14, 15, 16, 17], 1)  # no floor or surge
        assert learner["blend"]["weights"].sum(1)[: len(rates)] == pytest.approx(rates.sum(1))
        if "network" in old_learner:
            assert np.array_equal(learner["network"]["weights"], old_learner["network"]["weights"])


def test_stored_alerts_become_stories_and_an_open_one_stops():
    then = json.loads((STORED / "3" / "alerts.json").read_text())
    engine = Engine.from_state(Engine.load(STORED / "3" / "alerts.zip").state())
    assert json.loads(json.dumps(engine.alerts().to_pylist(), default=str)) == then
    assert [message["state"] for _, message in engine.alert_messages()] == ["rising", "stopped", "rising"]
    stories = {(story["id"], story["title"], story["events"]) for story in engine.stories().to_pylist()}
    assert stories == {(alert["id"], alert["title"], alert["events"]) for alert in then}
    engine.learn_many({"time": engine.latest + np.arange(1, 9) * 3600, "item": ["k1"] * 8})
    assert [(message["id"], message["state"]) for _, message in engine.alert_messages(3)] == [
        (then[1]["id"], "stopped")
    ]


@pytest.mark.parametrize("name", BATCH_MODELS)
@pytest.mark.parametrize("version", RELEASED)
def test_a_stored_batch_model_gives_the_same_answers(version, name):
    then = json.loads((STORED / version / "models.json").read_text())[name]
    model = getattr(streamhawkes, name).load(STORED / version / f"{name}.zip")
    assert model.score(burst(2))["PL"] == pytest.approx(then["score"])
    for new, old in zip(model.items.to_pylist(), then["items"], strict=True):
        assert {column: new[column] for column in old} == pytest.approx(old)


@pytest.mark.parametrize("version", RELEASED)
def test_a_stored_lda_hawkes_gives_the_same_answers(version):
    then = json.loads((STORED / version / "models.json").read_text())["LDAHawkes"]["terms"]
    terms = streamhawkes.LDAHawkes.load(STORED / version / "LDAHawkes.zip").terms.to_pylist()
    for new, old in zip(terms, then, strict=True):
        assert {column: new[column] for column in old} == pytest.approx(old)


def test_any_flipped_bit_is_reported_as_damage_or_changes_nothing(tmp_path):
    checkpoint.write(path := tmp_path / "state", {"counts": np.arange(600)})  # more than zipfile reads ahead
    whole = path.read_bytes()
    for place in [*range(200), *range(len(whole) - 300, len(whole))]:
        for bit in (1, 8, 32):
            path.write_bytes(whole[:place] + bytes([whole[place] ^ bit]) + whole[place + 1 :])
            with suppress(checkpoint.DamagedError):
                assert checkpoint.read(path)["counts"].tolist() == list(range(600))


def test_the_lines_of_a_stored_watchlist_stay_literal_keys(tmp_path):
    lines = ["acme", "NOT FOUND", 'a OR "b"', "*", "Up (2009)"]
    with ZipFile(STORED / "3/engine.zip") as old, ZipFile(tmp_path / "state", "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b'"watchlist": []', f'"watchlist": {json.dumps(lines)}'.encode()))
    engine = Engine.load(tmp_path / "state")
    engine.learn_many({"time": [engine.latest] * 7, "item": [*lines, "a", "b"]})
    assert column(engine.snapshot().watches, "count").tolist() == [7, 1, 1, 1, 1, 1]
