import json
from dataclasses import asdict

import pytest

from streamhawkes import Engine
from streamhawkes.errors import InputError
from streamhawkes.topics.settings import TopicSettings


def test_settings_survive_json():
    settings = TopicSettings(stop_words={"b", "a ", ""}, phrases=["new york"], kernel="exponential", decay=0.1)
    assert settings.stop_words == ("a", "b")
    assert TopicSettings(**json.loads(json.dumps(asdict(settings)))) == settings


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"kernel": "gaussian"}, "'power_law' or 'exponential'"),
        ({"decay": 0.1}, "power_law kernel has no decay"),
        ({"kernel": "exponential", "decay": -1}, "positive number"),
        ({"cutoff": float("nan")}, "positive number"),
        ({"exponent": "0.6"}, "positive number"),
        ({"stop_words": "word"}, "list of strings"),
        ({"phrases": [7]}, "list of strings"),
        ({"phrases": ["x" * 101]}, "over 100 bytes"),
        ({"max_words": 10}, "from 256"),
        ({"learning_offset": 0}, "from 1 to"),
        ({"learning_decay": float("nan")}, "from 0.5 to 1"),
        ({"examples": "no"}, "True or False"),
        ({"max_users": 1e6}, "whole number"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(InputError, match=message):
        TopicSettings(**settings)


@pytest.mark.parametrize("max_topics", [0, 50_001])
def test_max_topics_is_bounded(max_topics):
    with pytest.raises(InputError, match="from 1 to 50,000"):
        Engine(max_topics=max_topics)
