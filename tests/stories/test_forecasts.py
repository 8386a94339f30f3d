"""A story's forecast by Ogata's paths."""

import numpy as np
import pytest

from streamhawkes import Engine
from tests.stories.streams import item, items, learned, merged


def after(hours, rate=200):
    rng, engine = np.random.default_rng(0), Engine()
    engine.learn_many(merged(*items(rng, 0, 100 + hours, 5, 5), item(rng, "news", rate, 100, 100 + hours)))
    [story] = engine.stories().to_pylist()
    return engine, story


def next_hour(engine, story):
    return engine.forecast(story["id"], "1h", kind="stories")["quantiles"][0].as_py()


def test_a_story_that_holds_its_pace_is_not_forecast_to_fade_and_its_range_narrows():
    (young_low, _, young_high), (low, median, high) = (next_hour(*after(hours)) for hours in (0.1, 8))
    assert median == pytest.approx(200, rel=0.3) and low < 200 < high
    assert young_low < 200 < young_high and (young_high + 1) / (young_low + 1) > 2 * high / low


@pytest.mark.parametrize("hours", [0.1, 1, 8])
def test_no_upper_quantile_is_absurd_and_the_final_size_is_beyond_them_all(hours):
    engine, story = after(hours)
    rows = engine.forecast([story["id"], "none"], ["1h", "1d", "7d"], kind="stories", reach=story["events"] + 50)
    *own, _, _, unknown = rows.to_pylist()
    highs, final = [row["quantiles"][2] for row in own], story["final_size"]
    assert highs == sorted(highs) and highs[-1] < 5 * 200 * 168 and unknown["mean"] is None
    assert story["events"] < final["low"] < final["mean"] < final["high"] >= story["events"] + highs[-1]
    assert 0 < own[0]["chance"] <= own[2]["chance"]


def test_the_streams_own_stories_teach_the_prior():
    rng = np.random.default_rng(0)

    def last_alert(hours):
        bursts = [item(rng, f"news{n}", 200, 50 + 12 * n, 50 + 12 * n + hours) for n in range(20)]
        engine = learned(*items(rng, 0, 300, 10, 3), *bursts)
        assert 0.5 < engine.health()["story_coverage"] <= 1
        return engine.alerts()["forecast"][-1].as_py()[1]

    short, long = last_alert(0.1), last_alert(5)
    assert short["high"] < long["high"] / 3 and long["low"] < 1000 < long["high"]
