"""`Engine.forecast`: its table, and its refusals. tests/forecast judges the figures."""

from datetime import timedelta

import numpy as np
import pytest

from streamhawkes import Engine, InputError
from tests.streams import DAY, HOUR, START, learned, merge, steady


@pytest.fixture(scope="module")
def engine():
    events = merge(*steady(np.random.default_rng(0), START, START + 2 * DAY, keys=5))
    return learned(events | {"text": ["Volcano lava"] * len(events["time"]), "segment": events["item"]})


@pytest.mark.parametrize("model", ["learned", "hawkes"])
def test_rows_come_in_the_order_asked_and_an_untracked_key_has_nulls(engine, model):
    count = engine.lookup("items", "k1")["count"]
    rows = engine.forecast(
        ["k2", "nobody", "k1"], ["6h", HOUR], quantiles=[0.9, 0.1], reach=count + 100, model=model
    ).to_pylist()
    assert [(row["key"], row["ahead_seconds"]) for row in rows] == [
        (key, seconds) for key in ("k2", "nobody", "k1") for seconds in (6 * HOUR, HOUR)
    ]
    assert rows[2]["mean"] is rows[2]["quantiles"] is rows[2]["chance"] is None
    assert rows[4]["quantiles"][1] < 180 < rows[4]["quantiles"][0] and rows[4]["chance"] > 0.9 > 0.1 > rows[5]["chance"]


@pytest.mark.parametrize(("kind", "segment"), [("items", None), ("items", "k1"), ("terms", None), ("topics", None)])
def test_one_horizon_ahead_is_the_snapshots_forecast(engine, kind, segment):
    table = getattr(engine.snapshot(segment=segment), kind)
    ahead = engine.forecast(table["key"], timedelta(hours=1), kind=kind, segment=segment)
    assert len(table) and ahead["key"] == table["key"] and ahead["chance"].null_count == len(table)
    assert ahead["mean"].to_pylist() == pytest.approx(table["forecast"].to_pylist())
    assert [high for *_, high in ahead["quantiles"].to_pylist()] == table["forecast_high"].to_pylist()


@pytest.mark.parametrize("kind", ["items", "terms", "topics"])
def test_a_keys_paths_are_the_same_at_each_call_whatever_else_is_asked_for(engine, kind):
    table = getattr(engine.snapshot(), kind)
    together, alone = (
        engine.forecast(keys, "1h", kind=kind, model="hawkes") for keys in (table["key"], table["key"][-1:])
    )
    assert together[-1:] == alone and together["mean"].to_pylist() == pytest.approx(
        table["forecast"].to_pylist(), rel=0.2
    )


def test_no_keys_and_no_events(engine):
    assert len(engine.forecast([], "1h")) == 0 and Engine().forecast("a", "1h")["mean"].to_pylist() == [None]


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        ({"ahead": "1m"}, "from 7m30s to 7d"),
        ({"ahead": "8d"}, "from 7m30s to 7d"),
        ({"ahead": []}, "ahead must"),
        ({"quantiles": [5, 95]}, "between 0 and 1"),
        ({"reach": float("nan")}, "reach must"),
        ({"model": "ogata"}, "learned or hawkes"),
        ({"model": "hawkes", "ahead": [HOUR] * 50_001}, "several calls"),
        ({"kind": "topics"}, "its number"),
        ({"kind": "users"}, "kind must"),
    ],
)
def test_a_wrong_argument_is_named(engine, arguments, problem):
    with pytest.raises(InputError, match=problem):
        engine.forecast("k1", **{"ahead": "1h"} | arguments)


def test_a_plot_shows_the_count_and_its_fan(engine):
    count, median = engine.plot("items", "k1", "1d").axes[0].lines
    assert count.get_ydata()[-1] == median.get_ydata()[0] == engine.lookup("items", "k1")["count"]
    assert median.get_ydata()[-1] - median.get_ydata()[0] == pytest.approx(24 * 30, rel=0.2)


def test_the_timeline_names_each_alert():
    events = merge(
        *steady(np.random.default_rng(0), START, START + 3 * DAY), ("$a_b$", START + 2 * DAY + np.arange(90))
    )
    figure = learned(events).plot()
    assert "$a_b$ (90)" in [label.get_text() for label in figure.axes[0].get_yticklabels()]
    assert figure._repr_png_().startswith(b"\x89PNG") and Engine().plot()._repr_png_()
