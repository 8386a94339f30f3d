"""Alerts on a cluster, where a story's terms rise in different shards."""

import numpy as np

from streamhawkes.cluster.engine import ClusterEngine
from tests.alerts.streams import BANK, VOLCANO, merged, texts


def test_each_story_is_one_alert_across_shards(connected):
    rng = np.random.default_rng(0)
    events = merged(texts(rng, 100, 0, 22, words=6), texts(rng, 150, 12, 14, VOLCANO), texts(rng, 100, 13, 14, BANK))
    engine = ClusterEngine(2)
    engine.learn_many({name: column[:1350] for name, column in events.items()})
    [(_, first)] = engine.alert_messages()
    engine.learn_many({name: column[1350:] for name, column in events.items()})
    volcano, bank = engine.alerts().to_pylist()
    assert volcano["id"] == first["id"] and len(engine.alert_messages()) == 4
    for alert, words in ((volcano, {"kestrel", "volcano", "erupts"}), (bank, {"meridian", "bank"})):
        assert words <= {each["key"] for each in (alert, *alert["members"])}
