import math

import numpy as np
import pytest

from streamhawkes.backtest.scores import FLOOR, actuals_of, hits, score, tau


def truth(*counts, judged=()):
    return actuals_of(0.0, slice(len(counts)), np.array(counts, float), np.array(judged, int))


def test_deviance_is_poissons_with_one_floor_under_zero():
    expected = 2 * (4 * math.log(4 / 2) - 4 + 2) + 2 * 3 + 2 * (math.log(1 / FLOOR) - 1 + FLOOR)
    assert score(truth(4, 0, 1), np.array([2.0, 3, 0])).deviance == pytest.approx(expected)


def test_hits_count_the_real_top_ten_and_keys_tied_with_its_last():
    counts = np.arange(20.0, 0, -1)
    assert hits(truth(*counts), counts) == 10
    assert hits(truth(*counts), counts[::-1]) == 0
    assert hits(truth(*[5] * 15, *[0] * 5), counts[::-1]) == 5


def test_tied_forecasts_gain_nothing_from_the_order_of_the_keys():
    for counts in ([1] * 4 + [0] * 36, [0] * 36 + [1] * 4):
        assert hits(truth(*counts), np.zeros(40)) == pytest.approx(4 * 10 / 40)


def test_tau_b_allows_for_ties_and_ignores_keys_without_events():
    assert tau(truth(3, 2, 2, 0), np.array([9.0, 5, 4, 99])) == pytest.approx(2 / math.sqrt(3 * 2))
    assert tau(truth(3, 2, 1), np.ones(3)) == 0
    assert math.isnan(tau(truth(1, 1), np.array([1.0, 2])))


def test_a_method_without_ranges_gets_poissons():
    counts, forecast = truth(4, 5, 15, 16, 10, judged=range(4)), np.full(5, 10.0)
    assert score(counts, forecast).covered == 2
    assert score(counts, forecast, np.array([[4] * 4, [15] * 4])).covered == 3
