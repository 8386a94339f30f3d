"""What a story is: one piece of news, titled, true to its dates, at any horizon."""

import numpy as np
import pytest

from streamhawkes import Engine, InputError
from streamhawkes.stories.titles import headline
from tests.stories.streams import BANK, HOUR, START, VOLCANO, hour, item, items, learned, merged, texts


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def stories(*parts, horizon="1h", **settings):
    engine = Engine(horizon, **settings)
    engine.learn_many(merged(*parts))
    return engine.stories().to_pylist()


@pytest.fixture(scope="module")
def week():
    """A story that breaks in minutes, and one that builds over two days, in chatter."""
    rng = np.random.default_rng(1)
    fast, slow = texts(rng, 900, 100, 100.1, VOLCANO), texts(rng, 1.5, 120, 168, BANK)
    return fast, slow, merged(texts(rng, 20, 0, 260, words=6), fast, slow)


@pytest.fixture(scope="module")
def engine(week):
    engine = Engine()
    engine.learn_many(week[2])
    return engine


def test_a_story_has_its_own_events_dates_and_words(week, engine):
    found = engine.stories().to_pylist()
    assert len(found) == 2 and found[0]["score"] > found[1]["score"] > 5
    for story, (times, _), themes in zip(found, week, (VOLCANO, BANK), strict=False):
        assert story["events"] == story["users"] == sum(story["series"]) == pytest.approx(len(times), abs=3)
        assert story["began"] <= story["alerted"] <= story["ended"] and story["began"] < story["peak"] < story["ended"]
        assert (hour(story["began"]), hour(story["ended"])) == pytest.approx((min(times), max(times)), abs=3)
        assert any(story["title"].startswith(theme) for theme in themes)
        assert all(example.startswith(tuple(themes)) for example in story["examples"]) and story["final_size"] is None
    assert {"kind": "terms", "key": "kestrel"} in found[0]["members"]
    assert "topics" in {member["kind"] for member in found[0]["members"]}


@pytest.mark.parametrize("horizon", ["1m", "1d"])
def test_the_horizon_does_not_change_the_stories(week, engine, horizon):
    other = Engine(horizon)
    other.learn_many(week[2])
    assert other.stories() == engine.stories()


def test_stories_are_chosen_by_time_by_query_and_by_id(engine):
    volcano, bank = engine.stories()["id"].to_pylist()

    def ids(**choice):
        return engine.stories(**choice)["id"].to_pylist()

    assert ids(since=START + 110 * HOUR) == ids(match="meridian AND NOT volcano") == [bank]
    assert ids(until=START + 110 * HOUR) == ids(limit=1) == ids(match="Kestrel OR zebra") == [volcano]
    assert engine.story(bank) == engine.stories().to_pylist()[1] and engine.story("none") is None
    assert "kestrel" not in str(engine.stories(exclude=["kestrel"]).to_pylist())
    with pytest.raises(InputError):
        engine.stories(match="(volcano")


def test_labels_name_each_events_story(week, engine):
    labels = Engine().learn_transform_many(week[2])["story"].value_counts().to_pylist()
    sizes = {each["values"]: each["counts"] for each in labels if each["values"]}
    assert sizes == {story["id"]: story["events"] for story in engine.stories().to_pylist()}


def test_a_hashtag_that_runs_for_hours_does_not_join_separate_peaks(rng):
    show = texts(rng, 100, 0, 30, ["#bigshow"])
    matches = [texts(rng, 400, at, at + 0.3, [f"{name} #bigshow", name]) for at, name in ((20, "ryback"), (21, "cena"))]
    assert sorted(s["members"][0]["key"] for s in stories(texts(rng, 300, 0, 30), show, *matches)) == ["cena", "ryback"]


def test_a_hashtag_of_a_name_is_that_names_story(rng):
    parts = texts(rng, 200, 20, 21, ["kestrel erupts"]), texts(rng, 200, 20.1, 21, ["#prayforkestrel"])
    [story] = stories(texts(rng, 100, 0, 30, words=6), *parts)
    assert story["events"] == pytest.approx(sum(len(times) for times, _ in parts), rel=0.05)


def test_own_words_rank_above_a_larger_campaign(rng):
    votes = rng.uniform(20, 21, 600)
    campaign = votes, {"text": [f"vote starlet teen choice awards tonight x{n}" for n in range(600)]}
    found = stories(texts(rng, 100, 0, 30, words=6), campaign, texts(rng, 100, 25, 26, VOLCANO))
    assert "kestrel" in found[0]["title"] and found[1]["events"] > 4 * found[0]["events"]


def test_texts_that_end_in_a_counter_rank_below_the_same_texts_without(rng):
    chatter, (times, plain) = texts(rng, 100, 0, 30, words=6), texts(rng, 200, 20, 21, ["#newvideo"], words=6)
    counted = {"text": [f"{text} x{n}" for n, text in enumerate(plain["text"])]}
    [own_words], found = stories(chatter, (times, plain)), stories(chatter, (times, counted))
    assert sum(story["score"] for story in found) < own_words["score"] / 2


def test_a_story_lasts_through_a_quiet_night_and_its_end_is_final(rng):
    days = [texts(rng, 30, at, at + 16, VOLCANO) for at in (200, 224)]
    chatter = [texts(rng, 60, at, at + 16, words=6) for at in range(8, 400, 24)]
    again = texts(rng, 100, 370, 371, VOLCANO)
    first, second = sorted(stories(*chatter, *days, again), key=lambda story: story["began"])
    assert first["events"] == pytest.approx(sum(len(times) for times, _ in days), rel=0.02)
    assert hour(first["ended"]) == pytest.approx(240, abs=0.5) and hour(second["began"]) == pytest.approx(370, abs=0.2)


def test_a_silent_feeds_stories_have_ended(rng):
    engine = Engine()
    engine.learn_many(merged(*items(rng, 0, 30), item(rng, "news", 200, 29, 30)))
    assert engine.stories()["ended"].null_count == 1 and engine.stories(at=START + 50 * HOUR)["ended"].null_count == 0


def test_without_examples_and_for_queries_a_title_is_words_that_several_wrote(rng):
    parts = texts(rng, 100, 0, 14, words=6), texts(rng, 100, 12, 13, VOLCANO)
    [story] = stories(*parts, topic_settings={"examples": False})
    assert story["examples"] == [] and set(story["title"].split()) <= set(" ".join(VOLCANO).replace(",", "").split())
    engine, events = Engine(), merged(*parts)
    engine.learn_many({"query": events.pop("text"), **events})
    [story] = engine.stories().to_pylist()
    assert story["examples"] == [] and "kestrel" in story["title"]


def test_a_small_segment_has_stories_of_its_own(rng):
    engine = Engine()
    large = item(rng, "home", 3000, 0, 14, segment="en"), item(rng, "tea", 300, 0, 14, segment="en")
    engine.learn_many(
        merged(*large, *items(rng, 0, 14, 5, 3, segment="ja"), item(rng, "tea", 60, 12, 13, segment="ja"))
    )
    assert len(engine.stories()) == len(engine.stories(segment="en")) == len(engine.alerts()) == 0
    [story] = engine.stories(segment="ja").to_pylist()
    assert (story["title"], story["segment"], story["alerted"]) == ("tea", "ja", None)


def test_a_story_in_a_stream_too_fast_to_look_back_over_keeps_its_size(rng):
    burst = item(rng, "news", 3000, 10, 12)
    [story] = stories(item(rng, "home", 9000, 0, 12), burst, max_keys=100)
    assert story["events"] == pytest.approx(len(burst[0]), abs=2) and story["users"] == pytest.approx(6000, rel=0.1)


@pytest.mark.parametrize(
    ("text", "title"),
    [
        ("RT @…: BREAKING: Kim Kardashian is pregnant!!! https://t.co/… #KUWTK #wow", "Kim Kardashian is pregnant"),
        ("Ask HN: Kim Kardashian is pregnant (2015)", "Kim Kardashian is pregnant"),
        ("omg no way. Dr. Smith says Kim Kardashian is pregnant. wow", "Dr. Smith says Kim Kardashian is pregnant"),
    ],
)
def test_a_title_is_a_phrase_that_someone_wrote(text, title):
    assert headline(["KIM!!!", text], {"kim": 2, "kardashian": 3, "pregnant": 3}) == (1, title)


@pytest.mark.parametrize("casual", ["so Kim Kardashian is pregnant", "Wtf Kim Kardashian is pregnant"])
def test_a_title_is_a_plain_phrase_before_a_shorter_casual_one(casual):
    plain = "Reality star Kim Kardashian is pregnant again"
    assert headline([casual, plain], {"kim": 2, "kardashian": 3, "pregnant": 3}) == (1, plain)


def test_the_rising_topics_rank_own_words_above_votes_and_leave_out_the_silent(rng):
    votes = rng.uniform(20, 21, 600), {"text": "vote starlet teen choice awards tonight"}
    chatter, over = texts(rng, 100, 0, 21, words=6), texts(rng, 100, 10, 11, BANK)
    snapshot = learned(chatter, over, votes, texts(rng, 100, 20, 21, VOLCANO)).snapshot(top=1000)
    first, *others = (" ".join(words) for words in snapshot.trending("topics")["words"].to_pylist())
    assert "kestrel" in first and any("starlet" in each for each in others)
    assert not any("meridian" in each for each in others)
    assert any("meridian" in words for words in snapshot.ranked("topics")["words"].to_pylist())
