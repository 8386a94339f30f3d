"""What one person wrote stays private, on default settings."""

import pytest

from streamhawkes import Engine
from streamhawkes.events import Fields, MessageParser, fold_keys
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
    reasons = {}
    records = [{"time": "jane doe, ann@example.com", "item": "a"}, {"time": START, "item": "a", "n": "call 555-0104"}]
    MessageParser(Fields(weight="n")).parse_records(records, START, on_reject=reasons.__setitem__)
    assert "'… …, [email]'" in reasons[0] and "'call [number]'" in reasons[1]
