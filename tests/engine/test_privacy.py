"""What one person wrote stays private, on default settings."""

import json

import numpy as np
import pytest

from streamhawkes import Engine
from streamhawkes.cli.commands.send import _messages
from streamhawkes.events import Fields, MessageParser, fold_keys, to_events
from streamhawkes.persistence.migrations import privacy
from streamhawkes.tracking.query_users import QueryUsers
from tests.streams import START, by_key


@pytest.mark.parametrize(
    ("link", "key"),
    [
        ("https://example.com/reset?email=ann%40example.com&token=abc&lang=en", "https://example.com/reset?lang=en"),
        ("/join?to=ann@example.com&access_token=1&code=US", "/join?code=US"),
        ("/back?code=4/0AX4XfWh7c9Zk2LmQ8rT5&next=%2Freset%3Ftoken%3Dabc", "/back"),
        ("https://ann:pw@example.com/stop/ann@example.com;jsessionid=1A", "https://example.com/stop/[email]"),
        ("https://example.com/#/reset?token=abc", "https://example.com/#/reset"),
        *((link, link) for link in ("/item?id=12345678", "/@ann@social.example/1", "/logo@2x.png", "/react@18.2.0")),
    ],
)
def test_a_link_loses_what_is_private_and_keeps_its_page(link, key):
    assert fold_keys([link, key], "links") == [key, key]


def test_queries_and_titles_are_masked_and_exact_keys_are_not():
    queries = ["Ann@example.com", "card 4111 1111 1111 1111", "@nasa", "CVE-2021-44228"]
    assert fold_keys(queries, "queries") == ["[email]", "card [number]", "@nasa", "cve-2021-44228"]
    engine = Engine()
    engine.learn_one({"time": START, "sku": "4006381333931", "title": "Lost dog; call 07700 900123"})
    assert by_key(engine.snapshot().items)["4006381333931"]["title"] == "Lost dog; call [number]"


def test_a_value_that_cannot_be_read_is_quoted_masked():
    records = [{"time": "jane doe, ann@example.com", "item": "a"}, {"time": START, "item": "a", "n": "call 555-0104"}]
    reasons = [reason for _, reason, _ in MessageParser(Fields(weight="n")).parse(records, START)[1].rejections]
    assert "'… …, [email]'" in reasons[0] and "'call [number]'" in reasons[1]


def searches(query, users, at=START):
    return [{"time": at + number, "query": query, "user": user, "segment": "en"} for number, user in enumerate(users)]


def shown(engine, **options):
    """Every name in the lists, and in searches, overall and in the segment."""
    snapshots = [engine.snapshot(segment=segment, **options) for segment in (None, "en")]
    tables = [getattr(snapshot, kind) for snapshot in snapshots for kind in ("items", "topics", "terms", "groups")]
    tables += [engine.search(kind, "zorblat", **options) for kind in ("items", "topics", "terms")]
    return str([table.to_pylist() for table in tables]).lower()


@pytest.fixture
def shop():
    engine = Engine()
    engine.learn_many(searches("red leather shoes", "abcdefgh") + searches("red leather shoes zorblat", ["ann"] * 9))
    return engine


def test_a_query_and_its_words_are_listed_from_the_third_user_on(shop):
    shop.learn_many(searches("red leather shoes zorblat", ["bob", None, None], START + 60))
    assert "leather" in str(shop.snapshot().topics["words"]) and "zorblat" not in shown(shop)
    assert shop.lookup("terms", "zorblat")["count"] == 12
    shop = shop.clone(include_attributes=True)
    shop.learn_many(searches("red leather shoes zorblat", ["cy"], START + 120))
    snapshot = shop.snapshot()
    assert all("zorblat" in str(table.to_pylist()) for table in (snapshot.items, snapshot.terms, snapshot.topics))


def test_the_number_of_users_can_change(shop):
    assert "zorblat" in shown(shop.clone({"query_min_users": 1}, include_attributes=True))
    assert "leather" not in shown(shop.clone({"query_min_users": 4}, include_attributes=True))


@pytest.mark.parametrize(
    ("record", "fields", "is_listed"),
    [
        ({"query": "zorblat"}, {}, True),
        ({"item": "zorblat", "user": "ann"}, {}, True),
        ({"query": "zorblat", "user": "ann"}, {"fold": "exact", "text": "none"}, False),
        ({"item": "sku", "query": "zorblat", "user": "ann"}, {}, False),
    ],
)
def test_only_queries_with_users_wait(record, fields, is_listed):
    (engine := Engine()).learn_many([record | {"time": START}], fields)
    assert ("zorblat" in shown(engine)) == is_listed
    assert ("sku" in shown(engine)) == (record.get("item") == "sku")


def test_a_forgotten_users_own_queries_leave_the_state(shop, tmp_path):
    shop.learn_many(searches("blue hat", ["ann", "bob"], START + 60))
    shop.forget_user("ann")
    shop.save(tmp_path / "state")
    assert b"zorblat" not in (tmp_path / "state").read_bytes()
    shop.learn_many(searches("blue hat", ["cy"], START + 120))
    assert shop.lookup("items", "blue hat")["count"] == 3 and "hat" not in by_key(shop.snapshot().terms)


def test_a_popular_query_stays_listed_among_endless_others():
    (engine := Engine(max_keys=50)).learn_many(searches("shoes", "abc"))
    for start in range(10, 500, 10):
        engine.learn_many([searches(f"q{start + n}" if n else "shoes", "a", START + start)[0] for n in range(10)])
    assert list(by_key(engine.snapshot().items)) == ["shoes"]


@pytest.mark.parametrize("item", ["query", "url"])
def test_a_forgotten_or_blocked_word_is_in_no_answer(item):
    record = {item: "zorblat news" if item == "query" else "/1", "text": "Police hold Zorblat 2 and zorblat-x"}
    record |= {"title": "Zorblat held", "segment": "en"}
    (engine := Engine()).learn_many([record | {"time": START + n, "user": n} for n in range(9)])
    assert "zorblat 2" in shown(engine) and "zorblat" not in shown(engine, exclude=["Zorblat"])
    engine.forget("terms", "Zorblat")
    assert "zorblat" not in shown(engine) and "police" in shown(engine)
    assert len(engine.snapshot().items) == (item == "url")


@pytest.mark.parametrize("fields", [{}, {"text": "none"}])
def test_queries_stay_private_when_a_log_is_sent_on(fields):
    messages = _messages(to_events(searches("zorblat", ["ann"]), fields))
    (engine := Engine()).learn_many(list(map(json.loads, messages)))
    assert "zorblat" not in shown(engine) and engine.lookup("items", "zorblat")


def test_the_windows_model_names_no_private_query(shop):
    shop.learn_many(searches("blue hat", range(99), START + 60))
    assert set(shop.window().items["key"].to_pylist()) == {"blue hat", "red leather shoes"}


def test_a_state_of_format_3_lists_only_queries_that_had_several_users():
    counters = np.array([(0.9,), (2.8,)], [("distinct", "f8")])
    keys = {"hashes": (hashes := np.array([7, 8], np.uint64)), "columns": {"counters": counters}}
    pipeline = {"trends": [[None, {"kinds": {"items": {"tracker": {"keys": keys, "seen_users": [64]}}}}]]}
    (users := QueryUsers(3, 100)).restore(privacy.query_users({"fold": "queries", "alerts": None}, pipeline))
    assert users.listable("items", hashes).tolist() == [False, True]
