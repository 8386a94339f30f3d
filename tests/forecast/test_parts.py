"""The forecaster's kernels against slow twins."""

import numpy as np
import pytest
from scipy import stats
from scipy.interpolate import RegularGridInterpolator

from streamhawkes.alerts.scores import surprise
from streamhawkes.forecast.blend import Blend
from streamhawkes.forecast.guesses import AGES, GUESSES, SIZES, Guesses
from streamhawkes.forecast.intervals import Intervals
from streamhawkes.forecast.lessons import SAMPLE
from streamhawkes.tracking.accumulators import KEY
from streamhawkes.tracking.counts import sample


def random_guesses(rng, keys):
    return Guesses(rng.gamma(0.3, 5, (keys, GUESSES)), rng.uniform(0, 1, (keys, 2)) * [AGES - 1, SIZES - 1])


def test_a_forecast_interpolates_the_weights_of_its_stage():
    rng, blend = np.random.default_rng(0), Blend()
    blend.weights, guesses = rng.random(blend.weights.shape), random_guesses(rng, 50)
    weights = RegularGridInterpolator((range(AGES), range(SIZES)), blend.weights)(guesses.stage)
    assert blend.forecast(guesses) == pytest.approx((weights * guesses.counts).sum(1))


def test_the_blend_learns_which_guess_is_right_at_which_age():
    rng, blend = np.random.default_rng(0), Blend()
    for _ in range(300):
        guesses = random_guesses(rng, 1000)
        old = guesses.stage[:, 0] / (AGES - 1)
        truth, mean = (1 - old) * guesses.counts[:, 2] + old * guesses.counts[:, 6], blend.forecast(guesses)
        blend.learn(guesses, mean, rng.poisson(truth).astype(float), np.ones(1000))
    assert abs(mean - truth).sum() / truth.sum() < 0.1


@pytest.mark.parametrize("mean", [3.0, 40.0, 5000.0])
def test_intervals_become_the_quantiles_of_the_outcomes(mean):
    law, intervals, means = stats.nbinom(4, 4 / (4 + mean)), Intervals(), np.full(500, mean)
    for seed in range(10):
        intervals.learn(means, np.ones(500), law.rvs(500, random_state=seed).astype(float))
    bounds = np.ravel(intervals.around(means[:1], np.ones(1)))
    assert bounds == pytest.approx(law.ppf([0.05, 0.95]), rel=0.1, abs=1)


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


def test_a_sample_stands_for_all_keys_and_always_holds_the_warmest():
    rng, rows = np.random.default_rng(0), np.zeros(50_000, KEY)
    rows["last"], rows["decayed"][7] = -rng.exponential(50, len(rows)), 1e6
    slots, stands_for = sample(rows, 0.0, SAMPLE, 0.5)
    assert len(slots) <= SAMPLE and stands_for[slots == 7] == 1
    assert stands_for.sum() == pytest.approx(len(rows), rel=0.05)
