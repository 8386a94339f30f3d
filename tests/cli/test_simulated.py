import numpy as np

from streamhawkes.events import Events
from streamhawkes.simulated import simulate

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
