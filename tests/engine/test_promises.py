"""The same events in time order give the same snapshot, however they arrive."""

import copy
import json
import zipfile
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numba
import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamhawkes import Engine, Fields, InputError
from streamhawkes.persistence import checkpoint
from tests.streams import DAY, START, by_key, cascades, column, learned, rows

SETTINGS = {"horizon": "6h", "max_keys": 40, "max_topics": 4}


@pytest.fixture(scope="module")
def events():
    """With groups, evictions, texts, users, titles, weights and segments."""
    rng = np.random.default_rng(0)
    events = cascades(rng, 700, 20 * DAY, items=24, groups=3, branching=0.7, delay=30.0)
    size = len(events["time"])
    stray = rng.random(size) < 0.05
    events["item"][stray] = [f"stray{n}" for n in range(stray.sum())]
    words = np.array(["volcano", "lava", "ash", "football", "goal", "referee"])
    return events | {
        "text": np.array([" ".join(words[3 * rng.integers(2) + rng.integers(3, size=2)]) for _ in range(size)]),
        "user": np.char.add("secret-user-", rng.integers(30, size=size).astype(str)),
        "title": np.char.add("title ", np.arange(size).astype(str)),
        "segment": rng.choice(["en", "ja"], size),
        "weight": rng.integers(1, 3, size),
    }


def picture(engine):
    return [engine.snapshot(top=100, segment=segment).to_json() for segment in (None, "ja")]


@pytest.fixture(scope="module")
def whole(events):
    engine = learned(events, **SETTINGS)
    assert engine.health()["evicted"] and len(engine.snapshot().groups)
    return picture(engine)


@settings(derandomize=True, deadline=None, max_examples=3)
@given(st.lists(st.integers(0, 2500), min_size=2, max_size=6))
def test_batches_snapshots_and_restarts_change_nothing(events, whole, tmp_path_factory, cuts):
    engine, path = Engine(**SETTINGS), tmp_path_factory.mktemp("state") / "engine"
    edges = [0, *sorted(cuts), None]
    for start, stop in pairwise(edges):
        engine.learn_many(rows(events, slice(start, stop)))
        engine.snapshot(at=START + 30 * DAY, top=3)
        engine.save(path)
        engine = Engine.load(path)
    assert picture(engine) == whole


def test_threads_and_the_size_of_a_batch_of_texts_change_nothing(events, whole, monkeypatch):
    told = learned(events, **SETTINGS).stories(limit=None)
    monkeypatch.setattr("streamhawkes.engine.engine.LARGE", 0)
    monkeypatch.setattr("streamhawkes.engine.learning.BATCH_BYTES", 1000)
    engine = learned(events, **SETTINGS)
    assert picture(engine) == whole and engine.stories(limit=None).equals(told)


def test_a_failure_on_another_thread_is_raised_by_the_next_question(events, monkeypatch):
    monkeypatch.setattr("streamhawkes.engine.engine.LARGE", 0)
    monkeypatch.setattr("streamhawkes.engine.news.News.learn", lambda *_: 1 / 0)
    engine = Engine()
    with pytest.raises(ZeroDivisionError):
        engine.learn_many(events)
        engine.stories()


def test_a_refresh_in_flight_survives_a_restart(events, whole):
    engine, in_flight = Engine(**SETTINGS), 0
    for start in range(0, len(events["time"]), 100):
        engine.learn_many(rows(events, slice(start, start + 100)))
        in_flight += bool(
            engine.state()["pipeline"]["trends"][0][1]["kinds"]["items"]["tracker"]["hawkes"]["refresher"]["flight"]
        )
        engine = copy.deepcopy(engine)
    assert in_flight and picture(engine) == whole


def test_a_loaded_engine_has_the_same_types_so_nothing_compiles_again(events, tmp_path):
    def types(tree, path=()):
        if isinstance(tree, dict | list):
            for name, part in tree.items() if isinstance(tree, dict) else enumerate(tree):
                yield from types(part, (*path, name))
        elif isinstance(tree, np.ndarray):
            yield path, numba.typeof(tree)

    engine = learned(events, **SETTINGS)
    engine.save(tmp_path / "engine")
    loaded, own = dict(types(checkpoint.read(tmp_path / "engine")["engine"])), dict(types(engine.state()))
    assert [path for path in own if loaded[path] != own[path]] == []


def test_single_events_equal_a_batch_while_another_thread_looks(events, whole):
    engine = Engine(**SETTINGS)
    with ThreadPoolExecutor(1) as pool:
        looks = pool.submit(lambda: [engine.snapshot(top=2).events for _ in range(20)])
        for record in pa.table(events).to_pylist():
            engine.learn_one(record)
    assert looks.result() == sorted(looks.result())
    assert picture(engine) == whole


def test_large_batches_of_text_that_are_tracked_on_another_thread_equal_small_ones():
    rng, words = np.random.default_rng(0), np.array(["volcano lava", "ash lava", "football goal"])
    texts = {"time": START + np.arange(30_000.0), "text": rng.choice(words, 30_000)}
    large, small, reused = Engine(), Engine(), np.empty(10_000)
    for start in range(0, 30_000, 10_000):
        reused[:] = texts["time"][start : start + 10_000]
        large.learn_many({"time": reused, "text": texts["text"][start : start + 10_000]})
    for start in range(0, 30_000, 3000):
        small.learn_many(rows(texts, slice(start, start + 3000)))
    assert picture(large) == picture(small)


def test_a_row_of_weight_three_equals_three_rows(events):
    events = {name: events[name] for name in ("time", "item", "user")}
    weighted = learned(events | {"weight": np.full(len(events["time"]), 3)}, **SETTINGS).snapshot().items
    repeated = learned({name: values.repeat(3) for name, values in events.items()}, **SETTINGS).snapshot().items
    assert weighted["key"] == repeated["key"]
    for name in weighted.column_names[4:]:
        assert column(weighted, name) == pytest.approx(column(repeated, name), rel=1e-6, nan_ok=True), name


def test_a_late_event_counts_with_the_decay_that_it_would_have_had():
    time, item = START + np.array([0, 500, 1000, 4000, 4100]), np.array(list("aabab"))
    in_order, late = (learned(rows({"time": time, "item": item}, order)) for order in (slice(None), [0, 2, 3, 4]))
    assert late.latest == time[-1]
    late.learn_one({"time": time[1], "item": item[1]})
    for name in ("count", "recent", "intensity"):
        assert column(late.snapshot().items, name) == pytest.approx(column(in_order.snapshot().items, name))
    assert (in_order.health()["late"], late.health()["late"]) == (0, 1)


def test_repeats_are_dropped_only_where_an_id_is_named_and_also_after_a_restart():
    batch = {"time": [1, 2, 3], "item": ["a"] * 3, "id": ["x", "x", None]}
    assert learned(batch).snapshot().events == 3
    engine = Engine()
    engine.learn_many(batch, Fields(id="id"))
    engine = copy.deepcopy(engine)
    engine.learn_many(batch, Fields(id="id"))
    assert (by_key(engine.snapshot().items)["a"]["count"], engine.snapshot().skipped) == (3, 3)


def test_a_saved_state_holds_no_user_and_no_pickle(events, tmp_path):
    learned(events, **SETTINGS).save(tmp_path / "engine")
    with zipfile.ZipFile(tmp_path / "engine") as archive:
        assert {name.rsplit(".")[-1] for name in archive.namelist()} == {"json", "npy", "arrow"}
        assert not any(b"secret-user" in archive.read(name) for name in archive.namelist())
    assert [path.name for path in tmp_path.iterdir()] == ["engine"]


def test_a_failed_save_leaves_the_old_file(tmp_path):
    checkpoint.write(tmp_path / "state", {"a": 1})
    with pytest.raises(ValueError, match="pickle"):
        checkpoint.write(tmp_path / "state", {"a": np.array([object()])})
    assert checkpoint.read(tmp_path / "state") == {"a": 1} and len(list(tmp_path.iterdir())) == 1


def test_damage_anywhere_is_named_or_harmless(tmp_path):
    path, values = tmp_path / "state", np.arange(50)
    checkpoint.write(path, {"a": values, "b": pa.array(["x"])})
    good, refused = path.read_bytes(), 0
    for place in range(len(good)):
        path.write_bytes(good[:place] + bytes([good[place] ^ 0x41]) + good[place + 1 :])
        try:
            tree = checkpoint.read(path)
        except checkpoint.DamagedError:
            refused += 1
        else:
            assert (tree["a"] == values).all() and tree["b"].to_pylist() == ["x"]
    assert refused > len(good) / 2


def test_a_later_format_is_refused_with_the_remedy(tmp_path):
    with zipfile.ZipFile(tmp_path / "state", "w") as archive:
        archive.writestr("tree.json", json.dumps({"version": checkpoint.VERSION + 1, "tree": {}}))
    with pytest.raises(InputError, match="upgrade"):
        Engine.load(tmp_path / "state")


def test_a_tokenizer_must_be_given_again(tmp_path):
    learned({"time": [1], "text": ["A-B c"]}, tokenizer=str.split).save(tmp_path / "engine")
    with pytest.raises(InputError, match="tokenizer"):
        Engine.load(tmp_path / "engine")
    assert len(Engine.load(tmp_path / "engine", str.split).snapshot().terms) == 2
