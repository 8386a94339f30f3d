"""Watches: the lines of the watchlist as keys, and `*`."""

import numpy as np
import pytest

from streamhawkes import Engine
from tests.streams import DAY, HOUR, START, by_key, column, rows

BRAND = '"Blue Heron" OR #blueheron OR sku-7 NOT grey'
POSTS = [
    {"text": "I love my BLUE HERON, my blue heron", "segment": "en"},
    {"text": "#BlueHeron", "segment": "fr"},
    {"text": "a heron, and the sky is blue", "segment": "en"},
    {"item": "sku-7", "segment": "en"},
    {"item": "sku-7", "text": "grey", "segment": "en"},
    {"item": "Up (2009)", "text": "Up (2009)"},
    {"item": "NOT FOUND", "text": "found"},
]


def watching(*lines):
    engine = Engine(alert_settings={"watchlist": lines})
    engine.learn_many([post | {"time": START + 60 * number} for number, post in enumerate(POSTS)])
    return engine


def counts(engine, segment=None):
    return {key: row["count"] for key, row in by_key(engine.snapshot(segment=segment).watches).items()}


def test_a_watch_is_a_key_like_any_other():
    engine = watching(f" {BRAND} ", "", "# a comment")
    assert counts(engine) == {"*": 7, BRAND: 3} and counts(engine, "en") == {"*": 4, BRAND: 2}
    assert engine.search("watches", "heron")["key"].to_pylist() == [BRAND]
    mean = engine.forecast(BRAND, "1h", kind="watches")["mean"][0].as_py()
    assert mean == pytest.approx(engine.lookup("watches", BRAND)["forecast"]) and mean > 0


def test_a_line_also_matches_its_item_and_a_bad_one_only_that(caplog):
    assert counts(watching("NOT FOUND", "", "Up (2009)", "heron AND")) == {"*": 7, "NOT FOUND": 7, "Up (2009)": 1}
    assert [message[:18] for message in caplog.messages] == ["watchlist, line 3:", "watchlist, line 4:"]


def test_operands_are_folded_as_the_items_are():
    engine = Engine(alert_settings={"watchlist": ["#SnowDay AND #NYC"]})
    engine.learn_many({"time": [START] * 2, "hashtags": [["snowday", "nyc"], ["snowday"]]})
    assert counts(engine) == {"*": 2, "#SnowDay AND #NYC": 1}


@pytest.mark.parametrize("on_loading", [False, True])
def test_the_watchlist_can_change(on_loading):
    engine = watching()
    for hour, lines in enumerate([["heron", "sky"], ["heron"], []], 1):
        if on_loading:
            engine = engine.clone({"alert_settings": {"watchlist": lines}}, include_attributes=True)
        else:
            engine.set_watchlist(lines)
        engine.learn_one({"time": START + hour * HOUR, "text": "heron in the sky"})
        assert counts(engine) == {"*": 7 + hour} | dict.fromkeys(lines, hour)


def test_the_total_is_exact_and_has_a_range_whatever_the_batches_and_the_reading():
    rng = np.random.default_rng(0)
    time = np.sort(rng.uniform(START, START + 4 * DAY, 96 * 200))
    events = {"time": time, "item": rng.integers(0, 50, len(time)).astype(str)}
    whole, pieces = Engine(), Engine()
    whole.learn_many(events)
    for part in np.array_split(np.arange(len(time)), 7):
        pieces.learn_many(rows(events, part))
        assert pieces.lookup("watches", "*")["count"] == part[-1] + 1
        pieces = pieces.clone(include_attributes=True)
    snapshot = whole.snapshot()
    assert pieces.snapshot().watches == snapshot.watches
    [total] = snapshot.watches.to_pylist()
    assert total["forecast_low"] < 200 < total["forecast_high"] and total["forecast"] == pytest.approx(200, rel=0.1)
    summed = (column(snapshot.items, "forecast_high") - column(snapshot.items, "forecast_low")).sum()
    assert total["forecast_high"] - total["forecast_low"] < summed / 3
