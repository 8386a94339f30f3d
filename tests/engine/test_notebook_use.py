"""The engine in a river pipeline, and as a notebook shows it."""

from functools import partial

import numpy as np
import pytest
from river import base, checks, linear_model, metrics, optim, preprocessing

from streamhawkes import Engine, InputError
from tests.streams import START, learned

# These feed records without a time, or demand constant memory before the limits are reached.
UNFIT = ("constant", "emerging_features", "disappearing_features", "memory_growth", "learn_many_matches_learn_one")


@pytest.mark.parametrize(
    "check",
    [each for each in checks.yield_checks(Engine()) if not each.__name__.endswith(UNFIT)],
    ids=lambda c: c.__name__,
)
def test_it_passes_rivers_checks_on_events(check):
    events = [({"time": START + n, "item": f"k{n % 3}", "text": "volcano lava"}, 1.0) for n in range(8)]
    engine = Engine(horizon="15m")
    assert isinstance(engine, base.Transformer)
    check(engine, dataset=events) if isinstance(check, partial) else check(engine)


def test_it_feeds_a_river_model():
    """Whether an event is about football shows only through its topic, and whether its item is busy through a count."""
    rng, texts = np.random.default_rng(0), ["volcano lava ash", "football goal derby"]
    engine = Engine()
    model = engine | preprocessing.StandardScaler() | linear_model.LogisticRegression(optim.SGD(0.2))
    accuracy = metrics.Accuracy()
    for n in range(200):
        football, busy = rng.random(2) < 0.7  # both are true half of the time
        x = {"time": START + 60 * n, "text": texts[int(football)], "item": "busy" if busy else f"rare{n}", "user": n}
        if n >= 100:
            accuracy.update(football and busy, model.predict_one(x))
        model.learn_one(x, football and busy)
    assert accuracy.get() > 0.85 and engine.snapshot().events == 200
    found = engine.transform_one({"time": engine.latest, "item": "busy", "text": "lava"})
    assert found["item_count"] == engine.lookup("items", "busy")["count"]
    assert found[f"topic={engine.lookup('terms', 'lava')['topic']}"] == 1


def test_a_clone_with_attributes_has_learned_the_same_and_is_independent():
    engine = learned({"time": [1, 2], "item": ["a", "b"]})
    twin = engine.clone({"max_keys": 10}, include_attributes=True)
    assert twin.snapshot() == engine.snapshot() and twin.max_keys == 10 and engine.clone().snapshot().events == 0
    twin.learn_one({"time": 3, "item": "a"})
    assert (twin.snapshot().events, engine.snapshot().events) == (3, 2)
    with pytest.raises(InputError, match="horizon"):
        engine.clone({"horizon": "1d"}, include_attributes=True)


def test_text_and_html_forms_are_short_and_keep_users_text_as_text():
    engine = learned({"time": START + np.arange(500), "item": [f"<script>{n % 50}" for n in range(500)]})
    assert repr(engine) == "<Engine: horizon 1h, 500 events>"
    assert repr(engine.snapshot()) == "<Snapshot: 500 events until 2023-11-14 22:21:39 UTC, 50 items>"
    for html in (engine._repr_html_(), engine.snapshot()._repr_html_()):
        assert html.count("&lt;script&gt;") == 10 and "<script" not in html
