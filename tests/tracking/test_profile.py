"""A rhythm is found where it repeats, and only there."""

import numpy as np
import pytest

from streamhawkes.tracking.profile import weekly_profile

HOURS = 48 + np.arange(6 * 168)


def profile(rate, seed=0):
    counts = np.random.default_rng(seed).poisson(rate)[None].astype(float)
    return weekly_profile(counts, np.ones(len(HOURS)), HOURS[0], 0.0)[0]


def test_a_daily_wave_and_a_closed_weekday_are_recovered():
    truth = (1 + 0.8 * np.sin(np.arange(168) * 2 * np.pi / 24)) * (np.arange(168) // 24 != 2)
    assert profile(100 * truth[HOURS % 168]) == pytest.approx(truth / truth.mean(), abs=0.15)


@pytest.mark.parametrize("seed", range(5))
def test_one_wild_day_bends_nothing(seed):
    rate = np.full(len(HOURS), 20.0)
    rate[400:410] = 5000
    assert profile(rate, seed) == pytest.approx(np.ones(168), abs=0.2)


def test_a_steady_decline_is_no_rhythm():
    assert profile(2000 * np.exp(-np.arange(len(HOURS)) / 300)) == pytest.approx(np.ones(168), abs=0.1)
