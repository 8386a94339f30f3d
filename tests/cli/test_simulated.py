from collections import Counter

import numpy as np

from streamhawkes import Engine
from streamhawkes.events import Events
from streamhawkes.simulated import THEMES, simulate

START, DAY = 1_735_689_600, 86400


def week(**options):
    return Events.concat(list(simulate(START, START + 7 * DAY, 50_000, **options)))


def test_a_seed_fixes_the_log():
    assert week(seed=1).to_arrow() == week(seed=1).to_arrow() != week(seed=2).to_arrow()


def test_the_log_has_the_size_asked_for_and_a_daily_rhythm():
    events = week()
    assert events.in_order() and events.time[0] >= START and events.time[-1] <= START + 7 * DAY
    assert abs(len(events) / 50_000 - 1) < 0.05
    by_hour = np.bincount((events.time % DAY // 3600).astype(int))
    assert 3 < by_hour[16:20].sum() / by_hour[4:8].sum() < 4.6  # (1 + 0.57) / (1 - 0.57) is 3.7


def test_the_story_is_silent_until_it_breaks():
    events = week(break_at=START + 3 * DAY)
    story = events.time[[key.startswith("volcano") for key in events.item.to_pylist()]] - (START + 3 * DAY)
    assert 0 <= story[0] < 600
    assert (story < DAY).sum() > 4 * (story > 3 * DAY).sum() > 0


def test_the_demos_week_gives_its_stories_at_their_sizes_and_its_groups_but_no_chatter_or_spam():
    events, engine = week(break_at=START + 6.9 * DAY), Engine(horizon="15m")
    engine.learn_many(events)
    theme_of = {title: theme.name for theme in THEMES for title in theme.titles}
    logged = Counter(theme_of[title] for title in events.title.to_pylist())
    planted = [theme.name for theme in THEMES if theme.breaks]

    stories = engine.stories(limit=len(planted)).to_pylist()
    assert sorted(theme_of[story["title"]] for story in stories) == sorted(planted)
    for story in stories:
        theme = theme_of[story["title"]]
        assert 0.9 < story["events"] / logged[theme] < 1.05
        assert (story["ended"] is None) == (theme == "volcano")
    assert {theme_of.get(title) for title in engine.alerts()["title"].to_pylist()} == set(planted)
    groups = [group for group in engine.snapshot().groups.to_pylist() if group["kind"] == "items" and group["size"] > 3]
    assert sum(len({theme_of[title] for title in group["titles"]}) == 1 for group in groups) == 5
