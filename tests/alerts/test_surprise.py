"""The tail probability behind the rising score."""

import numpy as np
import pytest
from scipy import stats

from streamhawkes.alerts.scores import surprise


@pytest.mark.parametrize("least", [-1.0, 0.0, 0.5, 3.0])
def test_surprise_spares_only_scores_under_the_least(least):
    rng = np.random.default_rng(0)
    mean, clumping = np.exp(rng.uniform(-4, 6, 5000)), rng.uniform(1.2, 9, 5000)
    count = rng.poisson(mean * rng.gamma(1, 2, 5000)) * rng.choice([1, 0.3], 5000)
    whole, spared = surprise(count, mean, clumping), surprise(count, mean, clumping, least)
    assert (whole[spared != whole] <= least).all() and (spared[spared != whole] == -np.inf).all()
    assert least < 3 or (spared != whole).mean() > 0.5


def test_surprise_is_the_negative_binomials_tail_and_never_overflows():
    count, mean = np.array([0.0, 1, 5, 30, 80]), np.array([2, 0.01, 5, 10, 100])
    law = stats.nbinom(mean / 2, 1 / 3)
    assert surprise(count, mean, np.full(5, 3.0)) == pytest.approx(stats.norm.isf(law.sf(count) + law.pmf(count) / 2))
    scores = surprise(np.r_[0, np.geomspace(1, 1e9, 200)], np.full(201, 5000.0), np.full(201, 2.0))
    assert np.isfinite(scores).all() and (np.diff(scores) > 0).all()
