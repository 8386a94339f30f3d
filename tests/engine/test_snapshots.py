"""The tables, and the ways of asking for parts of them."""

import copy
import json

import numpy as np
import pytest

from streamhawkes import Engine, InputError
from streamhawkes.snapshot import SCHEMAS
from tests.streams import DAY, HOUR, START, by_key, learned, merge, poisson, rows, steady

NOW = START + 3 * DAY


@pytest.fixture(scope="module")
def engine():
    rng = np.random.default_rng(0)
    parts = [(*part, rng.integers(5000, size=len(part[1]))) for part in steady(rng, START, NOW)]
    news = poisson(rng, 20, NOW - HOUR, NOW)
    events = merge(*parts, ("News", news, np.arange(len(news))), ("bot", poisson(rng, 200, NOW - HOUR, NOW), 1))
    text = np.where(events["item"] == "News", "volcano erupts", "football goal")
    return learned(events | {"text": text, "title": np.char.add("About ", events["item"].astype(str))})


def test_tables_have_their_columns_and_one_json_form(engine):
    snapshot = engine.snapshot()
    assert all(getattr(snapshot, kind).schema == schema for kind, schema in SCHEMAS.items())
    parsed = json.loads(snapshot.to_json())
    assert parsed["at"].startswith("2023-11-17T22:1") and parsed["at"].endswith("Z")
    assert parsed["events"] == sum(row["count"] for row in parsed["items"]) and not parsed["warming"]
    topic = by_key(snapshot.terms)["volcano"]["topic"]
    assert set(by_key(snapshot.topics)[topic]["words"][:2]) == {"volcano", "erupts"}


def test_top_keeps_the_first_by_each_ranking_with_the_same_figures(engine):
    whole, top = engine.snapshot(), engine.snapshot(top=3)
    first = {key for by in ("rising", "forecast") for key in whole.ranked("items", by, 3)["key"].to_pylist()}
    assert set(by_key(top.items)) == first
    for key, row in by_key(top.items).items():
        history, path = row.pop("history"), row.pop("path")
        assert row | {"remaining": pytest.approx(row["remaining"])} == by_key(whole.items)[key]
        assert history[-1] == row["recent"]
        assert path[-1] == {"seconds": HOUR} | {name: row[name] for name in list(path[-1])[1:]}
        assert (np.diff([list(step.values()) for step in path], axis=0) >= 0).all()


@pytest.mark.parametrize("options", [{"top": 3}, {"top": 7, "min_users": 2}, {"top": 0}, {"min_users": 2}])
def test_many_keys_are_ranked_in_pieces_with_the_same_result(engine, monkeypatch, options):
    whole = engine.snapshot(**options).to_json()
    monkeypatch.setattr("streamhawkes.engine.answers.outlook.PIECE", 20)
    assert engine.snapshot(**options).to_json() == whole


def test_lists_are_filled_after_leaving_keys_out(engine):
    items = engine.snapshot(top=5, min_users=2, exclude=["NEWS", "k1"]).ranked("items", "forecast", 5)
    assert len(items) == 5 and not {"News", "k1", "bot"} & set(by_key(items))
    assert b"volcano" not in engine.snapshot(top=5, exclude=["Volcano"]).to_json()


def test_any_key_can_be_looked_up_or_searched_for(engine):
    assert engine.lookup("items", "k40") == by_key(engine.snapshot(top=100).items)["k40"]
    assert engine.lookup("items", "nobody") is None
    assert engine.search("items", "about K1", 2)["key"].to_pylist()[0] == "k1"
    topic = engine.search("topics", "VOLC").to_pylist()[0]
    assert "volcano" in topic["words"] and engine.lookup("topics", topic["key"]) == topic
    with pytest.raises(InputError, match="items, topics, terms"):
        engine.lookup("users", "u")


def test_a_snapshot_is_never_before_the_newest_event_and_cools_after_it(engine):
    assert engine.snapshot(at=START).to_json() == engine.snapshot().to_json()
    now, later = (engine.lookup("items", "bot", at) for at in (NOW, NOW + DAY))
    assert later["recent"] == 0 and later["forecast"] < now["forecast"] / 5


def test_each_entry_of_a_list_counts_once_and_keys_stay_text():
    engine = learned({"time": [1, 2, 3], "item": [["007", "7", "7"], ["NA"], []], "title": ["both", "one", "none"]})
    found = {key: (row["count"], row["title"]) for key, row in by_key(engine.snapshot().items).items()}
    assert found == {"007": (1, None), "7": (1, None), "NA": (1, "one")}


def test_an_engine_keeps_the_folding_of_its_first_items_and_folds_what_is_asked():
    engine = Engine()
    engine.learn_many({"time": [1, 2], "url": ["https://a.example/x?utm_source=1", "https://a.example/x#top"]})
    engine = copy.deepcopy(engine)
    engine.learn_one({"time": 3, "item": "https://a.example/x?fbclid=7"})
    assert engine.lookup("items", "https://a.example/x?utm_medium=2")["count"] == 3
    assert len(engine.snapshot(exclude=["https://a.example/x#end"]).items) == 0


def test_each_row_gets_its_topic_or_null():
    events = {"time": [1, None, 3, 4], "text": ["volcano lava", "volcano", "the", "volcano lava"]}
    first, rejected, empty, last = Engine().learn_transform_many(events)["topic"].to_pylist()
    assert first == last is not None and rejected is empty is None


def test_a_steady_topic_beside_short_lived_ones_has_no_cascades():
    rng, size = np.random.default_rng(0), 30_000
    time = np.sort(rng.uniform(START, START + DAY, size))
    passing = np.char.add(np.char.add("story", (np.arange(size) // 100).astype(str)), "x")
    text = np.where(rng.random(size) < 0.1 + 0.05 * np.arange(size) / size, passing, "volcano lava")
    engine = learned({"time": time, "text": text})
    assert engine.lookup("topics", engine.lookup("terms", "lava")["topic"])["branching"] < 0.1


def test_no_cascade_is_larger_than_its_whole_topic():
    rng = np.random.default_rng(0)
    usual = poisson(rng, 5, START, START + 20 * DAY)
    runs = (START + 20 * DAY + 60 * np.arange(10)[:, None] + 2 * np.arange(30)).ravel()  # 30 texts by each user
    users = np.r_[rng.integers(0, 500, len(usual)), 500 + np.arange(len(runs)) // 30]
    texts = ["football goal derby"] * len(usual) + ["volcano lava ash"] * len(runs)
    engine = learned({"time": np.r_[usual, runs], "user": users, "text": texts})
    row = engine.lookup("topics", engine.lookup("terms", "lava")["topic"])
    assert 10 < row["cascade_size"] <= 1 + row["count"] + row["remaining"]


def test_a_story_that_is_over_sets_off_nothing():
    usual, story = poisson(np.random.default_rng(0), 5, START, START + 60 * DAY), START + DAY + 10 * np.arange(500)
    texts = merge(("football goal derby", usual), ("volcano lava ash", story))
    for until, (least, most) in ((story[-1], (5, 500)), (usual[-1], (1, 1.5))):
        engine = learned(rows({"time": texts["time"], "text": texts["item"]}, texts["time"] <= until))
        row = engine.lookup("topics", engine.lookup("terms", "lava")["topic"])
        assert least <= row["cascade_size"] <= most and row["branching"] == pytest.approx(1 - 1 / row["cascade_size"])
    assert row["remaining"] < 0.5


def test_terms_and_topics_are_titled_as_people_write_them():
    texts = ["NASA picks SpaceX rocket", "nasa delays SpaceX rocket", "NASA tests SpaceX rocket"] * 3
    engine = learned({"time": START + np.arange(9), "text": texts})
    assert (
        engine.lookup("terms", "ＮＡＳＡ")["title"] == "NASA" and engine.lookup("terms", "rocket")["title"] == "rocket"
    )
    [topic] = engine.snapshot().topics.to_pylist()
    assert "spacex" in topic["title"].lower() and set(topic["examples"]) <= set(texts) and topic["examples"]
    assert b"spacex" not in engine.snapshot(exclude=["SpaceX"]).to_json().lower()
