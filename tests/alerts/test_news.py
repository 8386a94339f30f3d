"""What raises an alert, and what does not."""

import numpy as np
import pytest

from streamhawkes import Engine
from streamhawkes.errors import InputError
from tests.stories.streams import (
    BANK,
    FILLER,
    HOUR,
    START,
    VOLCANO,
    alerts,
    hour,
    item,
    items,
    learned,
    merged,
    poisson,
    texts,
)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def keys(found):
    return [alert["key"] for alert in found]


def test_a_burst_is_told_early_and_stops_once(rng):
    burst = item(rng, "news", 80, 30, 31, title="Big news")
    engine = learned(*items(rng, 0, 40), burst)
    (_, rising), *_, (_, stopped) = engine.alert_messages()
    assert (rising["state"], rising["kind"], rising["key"], rising["title"]) == ("rising", "items", "news", "Big news")
    assert 30 < hour(rising["at"]) < 30.25 and rising["row"]["count"] == (burst[0] <= hour(rising["at"]) + 1e-6).sum()
    assert [step["ahead_seconds"] / HOUR for step in rising["forecast"]] == [1, 6, 24]
    assert all(0 <= step["low"] <= step["mean"] <= step["high"] for step in rising["forecast"])
    assert rising["forecast"][0]["mean"] == pytest.approx(rising["row"]["forecast"])
    assert (stopped["state"], stopped["id"], stopped["row"]["count"]) == ("stopped", rising["id"], len(burst[0]))
    assert 30 < hour(stopped["peak"]) < hour(stopped["at"]) == pytest.approx(burst[0].max())
    assert stopped["events"] == pytest.approx(len(burst[0]), abs=1)
    assert len(engine.alerts(since=START + 30.9 * HOUR)) == 1 and len(engine.alerts(since=START + 36 * HOUR)) == 0


def test_a_step_is_news_once(rng):
    engine = learned(*items(rng, 0, 260, 100, 5), item(rng, "step", 3, 0, 260), item(rng, "step", 60, 35, 260))
    assert [(alert["key"], alert["state"]) for alert in engine.alerts().to_pylist()] == [("step", "stopped")]
    row = engine.lookup("items", "step")
    assert row["rising_score"] < 3 and row["usual"] == pytest.approx(63, rel=0.2)


def test_the_same_incident_is_told_each_time(rng):
    starts = [100 + gap for gap in (0, 12, 24, 72, 168)]
    found = alerts(texts(rng, 30, 0, 270, words=6), *(texts(rng, 400, at, at + 0.5, BANK) for at in starts))
    assert [round(hour(alert["started"])) for alert in found] == starts


def test_a_wild_key_does_not_deafen_another(rng):
    wild = [item(rng, "wild", rng.uniform(100, 2000), at, at + 0.2) for at in rng.uniform(5, 200, 40)]
    found = keys(alerts(*items(rng, 0, 210, 10, 5), *wild, item(rng, "news", 25, 205, 206)))
    assert found[-1] == "news" and found.count("wild") < 20


def test_a_story_is_told_again_at_each_tenfold_and_may_have_to_be_large_first(rng):
    parts = *items(rng, 0, 45), item(rng, "news", 30, 30, 31), item(rng, "news", 1000, 31, 34)
    messages = [message for _, message in learned(*parts).alert_messages()]
    assert [message["state"] for message in messages] == ["rising", "grown", "grown", "stopped"]
    assert [message["events"] // messages[0]["events"] for message in messages[:3]] == [1, 10, 100]
    assert learned(*parts, min_events=500).alert_messages()[0][1]["events"] == 500


def test_a_template_with_one_word_changed_is_no_news(rng):
    posts = [f"claim free tokens today, huge giveaway bonus code{n}x" for n in range(12)]
    assert alerts(texts(rng, 30, 0, 102, words=6), (100 + np.arange(12) / 90, {"text": posts})) == []


@pytest.mark.parametrize(("count", "shape"), [(10, 1e6), (1000, 1e6), (1000, 4)])
def test_false_alerts_keep_to_the_budget_in_any_noise(rng, count, shape):
    rates = 100 / np.arange(1, count + 1) * rng.gamma(shape, 1 / shape, (300, count))
    hours, key = np.divmod(np.repeat(np.arange(rates.size), rng.poisson(rates).ravel()), count)
    engine = Engine(alert_settings={"figures": False})
    engine.learn_many({"time": START + HOUR * (hours + rng.random(len(key))), "item": key})
    assert len(engine.alerts()) <= 2 * 0.01 * 300


@pytest.mark.parametrize("factor", [2, 3])
def test_a_busy_key_that_grows_is_one_alert(rng, factor):
    found = alerts(*items(rng, 0, 36, top_rate=400, keys=3), item(rng, "k1", 400 * (factor - 1), 30, 36))
    assert keys(found) == ["k1"] and hour(found[0]["started"]) < 31 + 2 * (factor == 2)


def test_a_rise_in_daily_totals_is_one_alert(rng):
    totals = rng.poisson(1000, (60, 3))
    totals[40:43, 1] *= 3
    engine = Engine(horizon="1d")
    engine.learn_many(
        {"time": START + 86400 * np.arange(60).repeat(3), "item": [*"abc"] * 60, "weight": totals.ravel()}
    )
    assert [(alert["key"], hour(alert["started"])) for alert in engine.alerts().to_pylist()] == [("b", 40 * 24)]


def test_chance_runs_of_a_busy_key_are_no_stories_after_a_stray_first_event(rng):
    engine = learned((np.array([-1000.0]), {"item": "test"}), *items(rng, 0, 20, top_rate=100))
    assert engine.stories()["title"].to_pylist() == []


def test_where_every_new_post_bursts_only_the_outstanding_are_news(rng):
    sizes = rng.lognormal(3, 0.4, 400)
    sizes[350] = 600
    posts = (item(rng, f"post{n}", 4 * size, n / 2, n / 2 + 0.25) for n, size in enumerate(sizes))
    late = [alert["key"] for alert in alerts(*posts) if hour(alert["started"]) > 50]
    assert "post350" in late and len(late) < 15


@pytest.mark.parametrize("case", ["jump", "outage", "stray", "flood", "daily"])
def test_what_is_no_news(rng, case):
    parts = {
        "jump": lambda: [*items(rng, 0, 30), *items(rng, 27, 30, top_rate=200)],
        "outage": lambda: [*items(rng, 0, 30), *items(rng, 500, 510)],
        "stray": lambda: [(np.array([-1000.0]), {"item": "test"}), *items(rng, 0, 20, top_rate=100)],
        "flood": lambda: [*items(rng, 0, 30), item(rng, "spam", 300, 28, 30, user="bot")],
        "daily": lambda: [*items(rng, 0, 120, 5), *(item(rng, "lunch", 40, at, at + 1) for at in range(9, 120, 24))],
    }[case]()
    assert [alert for alert in alerts(*parts) if alert["key"] != "lunch" or hour(alert["started"]) > 56] == []


def test_a_weekly_tag_is_no_news_once_its_rhythm_is_known(rng):
    weekly = [item(rng, "saturday", 60, 168 * week + 50, 168 * week + 56) for week in range(6)]
    found = alerts(*items(rng, 0, 6 * 168, top_rate=5, keys=5), item(rng, "saturday", 1, 0, 6 * 168), *weekly)
    assert 0 < len(found) <= 4 and hour(found[-1]["started"]) < 4 * 168


def test_a_new_source_raises_few_alerts(rng):
    found = alerts(*items(rng, 0, 14), *items(rng, 10, 14, top_rate=1000, keys=200, prefix="new"))
    assert 0 < len(found) < 30


def test_two_stories_at_once_are_two_alerts(rng):
    chatter = texts(rng, 100, 0, 20, words=6)
    volcano, bank = texts(rng, 150, 12, 14, VOLCANO), texts(rng, 100, 12.5, 14, BANK)
    first, second = alerts(chatter, volcano, bank)
    for alert, (times, columns), words in ((first, volcano, "kestrel volcano"), (second, bank, "meridian bank")):
        terms = {each["key"] for each in (alert, *alert["members"]) if each["kind"] == "terms"}
        assert set(words.split()) <= terms & set(alert["title"].split())
        assert len(alert["examples"]) == 3 and set(alert["examples"]) <= set(columns["text"])
        assert alert["events"] == pytest.approx(len(times), rel=0.15)
    assert "topics" in {member["kind"] for member in first["members"]}


def test_the_new_words_of_one_story_do_not_hide_the_next(rng):
    starts = range(20, 80, 8)
    words = [[f"{word}{name}x" for word in FILLER[:12]] for name in "abcdefgh"]
    themes = [[" ".join(rng.choice(own, 6, replace=False)) for _ in range(50)] for own in words]
    stories = [texts(rng, 40, at, at + 1, own) for at, own in zip(starts, themes, strict=True)]
    assert [int(hour(alert["started"])) for alert in alerts(texts(rng, 50, 0, 80, words=6), *stories)] == [*starts]


def test_an_item_that_many_share_with_the_same_text_is_news(rng):
    shared = item(rng, "scoop", 3000, 20, 20.05, text="mayor resigns after bridge inquiry")
    [alert] = alerts(texts(rng, 60, 0, 21, words=6), shared)
    assert "scoop" in keys([alert, *alert["members"]])


def test_items_and_words_of_one_story_are_one_alert(rng):
    articles = [texts(rng, 60, 12, 13, VOLCANO, item=f"volcano-{n}", title="Eruption") for n in range(3)]
    [alert] = alerts(texts(rng, 100, 0, 15, words=6, item="other"), *articles)
    named = {(each["kind"], each["key"]) for each in (alert, *alert["members"])}
    assert {("terms", "kestrel"), *(("items", f"volcano-{n}") for n in range(3))} <= named
    assert alert["title"] == "Eruption"


def test_items_without_texts_are_one_alert_if_they_start_together(rng):
    together = [item(rng, name, 200, 20, 21) for name in "abc"]
    first, second = alerts(*items(rng, 0, 22), *together, item(rng, "later", 100, 20.6, 21.5))
    assert set(keys([first, *first["members"]])) == set("abc") and second["key"] == "later"


def test_a_story_that_is_the_stream_is_one_alert_and_news_at_its_peak(rng):
    engine = learned(texts(rng, 0.5, 0, 100, words=6), texts(rng, 200, 100, 102, VOLCANO, words=6))
    assert len(engine.alerts()) == 1 and engine.lookup("terms", "kestrel")["rising_score"] > 6


@pytest.mark.parametrize(("copies", "expected"), [(12, 0), (1500, 1)])
def test_a_pasted_text_is_one_thing(rng, copies, expected):
    pasted = rng.uniform(10, 10.5, copies), {"text": "claim your amazing casino bonus tonight, winners guaranteed"}
    assert len(alerts(texts(rng, 100, 0, 12, words=6), pasted)) == expected


def test_news_in_own_words_rises_above_a_larger_campaign(rng):
    votes = rng.uniform(11, 12, 300), {"text": [f"my nominee for best singer is zorblat {n}" for n in range(300)]}
    engine = learned(texts(rng, 100, 0, 12, words=6), texts(rng, 100, 11, 12, ["kestrel"], words=6), votes)
    news, campaign = (engine.lookup("terms", term)["rising_score"] for term in ("kestrel", "zorblat"))
    assert news > 1.5 * campaign > 0


def test_a_handful_is_news_only_in_a_small_stream_or_on_the_watchlist(rng):
    handful = np.linspace(14, 14.1, 9), {"item": "acme"}
    large = item(rng, "home", 8000, 0, 15)
    assert keys(alerts(item(rng, "home", 20, 0, 15), handful)) == ["acme"]
    assert alerts(large, handful) == []
    assert keys(alerts(large, handful, watchlist=["acme"])) == ["acme"]


def test_a_watchs_alert_says_what_happened(rng):
    chatter = texts(rng, 100, 0, 32, words=6), texts(rng, 4, 0, 32, ["meridian"], words=5)
    found = alerts(*chatter, texts(rng, 60, 30, 31, BANK), watchlist=["Meridian"])
    (alert,) = (each for each in found if each["kind"] == "watches")
    assert alert["title"].startswith("meridian bank collapses") and alert["title"].endswith(" (watch: Meridian)")
    assert len(alert["examples"]) == 3 and all("meridian bank" in text for text in alert["examples"])


@pytest.mark.parametrize("column", ["query", "text"])
def test_a_watch_quotes_no_query_that_few_have_typed(rng, column):
    own = np.linspace(30, 30.2, 40), {"text": [f"{name} clinic" for name in FILLER[:40]]}
    events = merged(texts(rng, 100, 0, 32, words=2), own, (np.linspace(30, 30.2, 20), {"text": "clinic hours"}))
    events[column] = events.pop("text")
    engine = Engine(alert_settings={"watchlist": ["clinic"]})
    engine.learn_many(events)
    quoted = [message["examples"] for _, message in engine.alert_messages() if message["kind"] == "watches"]
    assert quoted and {text for examples in quoted for text in examples} == {"clinic hours"}


def test_a_private_query_is_neither_title_nor_example(rng):
    queries = texts(rng, 80, 10, 11, ["matcha"], words=2), (poisson(rng, 80, 10, 11), {"text": "Matcha"})
    engine = learned(texts(rng, 100, 0, 16, words=2), *queries)
    for _, message in engine.alert_messages():
        assert message["title"].lower() == "matcha" and set(message["examples"]) <= {"Matcha"}
    assert len(engine.alerts()) == 1


def test_settings_choose_segments_kinds_and_users(rng):
    parts = [
        *(part for name in ("en", "ja") for part in items(rng, 0, 12, keys=5, segment=name)),
        item(rng, "news", 60, 10, 11, segment="en"),
        texts(rng, 60, 9, 10, VOLCANO, segment="ja"),
        texts(rng, 30, 0, 12, words=6, segment="ja"),
    ]

    def found(**settings):
        return [(alert["kind"], alert["segment"]) for alert in alerts(*parts, **settings)]

    assert found() == [("terms", None), ("items", None)]
    assert found(segments=["en"]) == [("items", "en")]
    assert [kind for kind, _ in found(segments=["*"])] == ["terms", "items"]
    assert found(kinds=["topics"])[0] == ("topics", None)
    assert found(min_users=100) == []


@pytest.mark.parametrize("settings", [{"budget": 0}, {"budget": "often"}, {"kinds": ["words"]}, {"min_users": 0}])
def test_bad_settings_are_refused(settings):
    with pytest.raises(InputError, match="alert"):
        Engine(alert_settings=settings)


@pytest.mark.parametrize("count", [2, 3, 6])
def test_one_keys_burst_is_not_the_usual_of_a_few_others(rng, count):
    totals = rng.poisson(1000, (60, count))
    totals[-1, 0] *= 10
    engine, days = Engine(), START + 86400 * np.arange(60).repeat(count)
    engine.learn_many({"time": days, "item": [*"abcdef"[:count]] * 60, "weight": totals.ravel()})
    assert engine.snapshot().items["usual"].to_pylist() == pytest.approx([1000] * count, rel=0.1)
