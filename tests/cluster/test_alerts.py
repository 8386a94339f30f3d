"""Stories on a cluster, where their keys are counted in different shards."""

import numpy as np
import pytest

from streamhawkes import Engine
from streamhawkes.cluster.engine import ClusterEngine
from tests.stories.streams import BANK, VOLCANO, item, items, merged, texts


def test_stories_labels_and_messages_are_those_of_one_process(connected):
    rng = np.random.default_rng(0)
    news = texts(rng, 150, 12, 14, VOLCANO), texts(rng, 100, 13, 14, BANK), item(rng, "launch", 60, 20, 22)
    events = merged(texts(rng, 100, 0, 22, words=6), *items(rng, 0, 22, keys=4), *news)
    watching = {"watchlist": ["meridian bank"]}
    cluster, alone = ClusterEngine(2, alert_settings=watching), Engine(alert_settings=watching)
    assert cluster.learn_transform_many(events) == alone.learn_transform_many(events)
    assert cluster.stories() == alone.stories() and cluster.alert_messages() == alone.alert_messages()
    assert sorted(alone.alerts()["kind"].to_pylist()) == ["items", "terms", "terms", "watches"]


def test_a_shard_knows_which_terms_come_in_copies(connected):
    rng = np.random.default_rng(0)
    pasted = rng.uniform(11, 12, 300), {"text": "claim your casino bonus tonight"}
    events, scores = merged(texts(rng, 100, 0, 12, words=6), pasted), []
    for engine in (ClusterEngine(2), Engine()):
        engine.learn_many(events)
        scores.append(engine.lookup("terms", "casino")["rising_score"])
    assert scores[0] == pytest.approx(scores[1], rel=0.2)
