"""Three shards on two nodes, beside one process."""

import json
import os
import signal
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest

from streamhawkes import Engine, InputError
from streamhawkes.cluster import actor_pool
from streamhawkes.cluster.engine import ClusterEngine
from streamhawkes.events import Events
from streamhawkes.persistence import checkpoint
from streamhawkes.simulated import simulate
from streamhawkes.snapshot import FOUND_KINDS, KINDS
from tests.persistence.store import burst
from tests.persistence.test_format import STORED, assert_same_rows
from tests.streams import DAY, START, by_key, cascades, column

EXACT = ["key", "count", "tracked_since", "recent"]
LEARNED = 24_000


@pytest.fixture(scope="module")
def events():
    """Items, texts, users, weights and segments, with repeats, and with late events among the first."""
    rng, plain = np.random.default_rng(0), Events.concat(list(simulate(START, START + 2 * DAY, 30_000)))
    count = len(plain)
    return replace(
        plain,
        time=plain.time - 600 * (rng.random(count) < 0.01) * (np.arange(count) < LEARNED),
        id=pa.array(rng.integers(10 * count, size=count).astype(str)),
        weight=rng.choice([1, 1, 1, 3], count),
    )


@pytest.fixture(scope="module")
def pair(connected, events):
    engines = Engine(), ClusterEngine(3)
    assert engines[1].snapshot(top=5) == engines[0].snapshot(top=5)
    for engine in engines:
        engine.learn_many(replace(events[:3], skipped=2, rejected=1))
        assert engine.snapshot().events == 3  # while some shards have no key yet
        engine.learn_many(events[3:20_000])
    one, many = (engine.learn_transform_many(events[20_000:LEARNED]) for engine in engines)
    assert one == many and one["topic"].null_count < len(one)
    return engines


def exact(snapshot, kind):
    return by_key(
        getattr(snapshot, kind).select(
            EXACT + {"items": ["title"], "terms": ["topic"], "watches": []}.get(kind, ["words"])
        )
    )


@pytest.mark.parametrize("segment", [None, "ja", "absent"])
def test_counts_and_topics_equal_one_processs(pair, segment):
    one, many = (engine.snapshot(segment=segment) for engine in pair)
    assert many.header() == one.header()
    for kind in KINDS:
        assert exact(many, kind) == exact(one, kind)
    assert column(many.topics, "forecast").tolist() == column(one.topics, "forecast").tolist()


def test_forecasts_are_close_to_one_processs(pair):
    one, many = (column(engine.snapshot().items.sort_by("key"), "forecast") for engine in pair)
    assert np.corrcoef(one, many)[0, 1] > 0.95 and 0.5 < many.sum() / one.sum() < 2


def test_what_is_global_is_counted_once(pair):
    names = ("events", "skipped", "rejected", "late")
    one, many = ([engine.health()[name] for name in names] for engine in pair)
    assert many == one and all(one)
    assert pair[1].segments == pair[0].segments == ["en", "ja"]
    assert pair[1].latest == pair[0].latest


def test_top_is_taken_after_the_merge_and_its_filters(pair):
    whole = pair[1].snapshot()
    hidden = [whole.ranked(kind, "forecast", 1)["key"][0].as_py() for kind in ("items", "terms")]
    few = pair[1].snapshot(top=3, min_users=2, exclude=hidden)
    for kind in ("items", "terms"):
        rows = [row for row in getattr(whole, kind).to_pylist() if row["users"] >= 2 and row["key"] not in hidden]
        firsts = [sorted(rows, key=lambda row: -row[by])[:3] for by in ("rising_score", "forecast")]
        assert set(by_key(getattr(few, kind))) == {row["key"] for first in firsts for row in first}
        assert getattr(few, kind).schema == getattr(pair[0].snapshot(top=3), kind).schema


@pytest.mark.parametrize("kind", KINDS)
def test_lookup_and_search_agree_with_the_snapshot(pair, kind):
    rows = by_key(getattr(pair[1].snapshot(top=1000), kind))
    key = max(rows, key=lambda key: rows[key]["forecast"])
    found = pair[1].lookup(kind, key)
    assert all(found[name] == pytest.approx(rows[key][name]) for name in ("count", "forecast", "rising_score"))
    assert pair[1].forecast([999999, key], "1h", kind=kind)["mean"].to_pylist() == [
        None,
        pytest.approx(found["forecast"]),
    ]
    assert found["history"] == pair[0].lookup(kind, key)["history"]
    alone, shared = (each.forecast(key, "1h", kind=kind, model="hawkes")["mean"][0].as_py() for each in pair)
    assert shared == pytest.approx(alone, rel=0.2)
    assert found.get("topic") == rows[key].get("topic") and pair[1].lookup(kind, "999999") is None
    assert pair[1].search(kind, "", 3)["key"].to_pylist() == sorted(rows, key=lambda key: -rows[key]["forecast"])[:3]


def test_killed_workers_change_nothing(pair, events, tmp_path, monkeypatch, caplog):
    """The twin begins from a saved state, gets other batches, and loses a shard and the topics."""
    checkpoint.write(tmp_path / "state", pair[1].state())
    pair[1].learn_many(events[LEARNED:])
    monkeypatch.setattr(actor_pool, "KEPT_BATCHES", 3)
    twin = ClusterEngine.from_state(checkpoint.read(tmp_path / "state"))
    for step, rows in enumerate(np.array_split(np.arange(LEARNED, len(events)), 8)):
        doomed = twin._pool.ask(dict.fromkeys((step % 3, twin.shards), lambda _: os.getpid()))
        twin.learn_many(events.take(rows))
        for pid in doomed if step == 5 else ():
            os.kill(pid, signal.SIGKILL)
        twin.health()
        assert len(twin._pool._kept) <= 3
    assert "of the workers restarted" in caplog.text
    assert twin.snapshot(top=1000).to_json() == pair[1].snapshot(top=1000).to_json()


@pytest.fixture(scope="module")
def small(connected):
    engine = ClusterEngine(2, horizon=60, max_keys=101)
    engine.learn_many(cascades(np.random.default_rng(1), 9000, 1e6, items=60, groups=2, branching=0.7, delay=10.0))
    return engine, engine.snapshot()


def test_groups_have_ids_that_no_other_shard_has(small):
    _, snapshot = small
    groups, items = by_key(snapshot.groups), by_key(snapshot.items)
    assert len(groups) == len(snapshot.groups) >= 4
    for key, group in groups.items():
        assert {items[member]["group"] for member in group["members"]} == {key} == {group["excites"][0]["group"]}


def test_keys_make_way_within_the_limits_of_the_whole(small):
    engine, alone, number = small[0], Engine(horizon=60), np.arange(500)
    events = {"time": START + 1e6 + 25 * number, "item": number.astype(str), "segment": (number // 5).astype(str)}
    for each in (engine, alone):
        each.learn_many(events)
    assert engine.segments == alone.segments and len(alone.segments) == 100
    kept, whole = (exact(each.snapshot(segment="99"), "items") for each in (engine, alone))
    assert 0 < len(kept) <= engine.shards and all(row == whole[key] for key, row in kept.items())  # one key a shard
    kept = len(engine.snapshot().items)
    in_segments = sum(len(engine.snapshot(segment=name, kinds="items").items) for name in engine.segments)
    assert 70 < kept <= 101 and engine.health()["evicted"] == (560 - kept) + (500 - in_segments)


def test_a_key_is_forgotten_in_every_worker(small):
    engine = small[0]
    assert engine.lookup("items", "499", segment="99")
    engine.forget("items", "499")
    assert engine.lookup("items", "499") is engine.lookup("items", "499", segment="99") is None


def test_a_cluster_that_a_release_saved_opens_with_its_forecasts(connected):
    [path] = (STORED / "2" / "cluster").glob("checkpoint-*.zip")
    engine = ClusterEngine.from_state(checkpoint.read(path)["engine"])
    assert_same_rows(engine.snapshot(), json.loads((STORED / "2" / "cluster.json").read_text()))
    engine.learn_many(burst(30))
    assert engine.lookup("items", "news", segment="en")["count"] == 30


def test_a_state_is_refused_by_the_other_kind_of_engine(small):
    with pytest.raises(InputError, match="--ray and --shards 2"):
        Engine.from_state(small[0].state())
    with pytest.raises(InputError, match="leave out --ray"):
        ClusterEngine.from_state(Engine().state())


def test_watches_and_the_privacy_of_queries_are_as_in_one_process(connected):
    def listed(engine):
        queries = [("red leather shoes", user) for user in "abcdefgh"] + [("red leather shoes zorblat", "ann")] * 9
        for hour, lines in enumerate([[], ["shoes NOT zorblat", "red leather"]]):
            engine.set_watchlist(lines)
            engine.learn_many([{"time": START + 3600 * hour, "query": query, "user": user} for query, user in queries])
        assert "zorblat" not in str([getattr(engine.snapshot(), kind).to_pylist() for kind in FOUND_KINDS])
        engine.forget_user("ann")
        assert engine.lookup("terms", "zorblat") is None
        return {kind: by_key(getattr(engine.snapshot(), kind).select(EXACT)) for kind in KINDS}

    one = listed(Engine())
    assert listed(ClusterEngine(2)) == one and sorted(row["count"] for row in one["watches"].values()) == [8, 17, 34]
