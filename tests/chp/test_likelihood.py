import numpy as np
import pytest

from streamhawkes.hawkes.likelihood import compensator, excitation_at, intensities, log_likelihood
from tests.chp import naive

SHAPES = pytest.mark.parametrize(("groups", "scales"), [(3, 2), (3, 0), (0, 2), (0, 0)])


def case(groups, scales):
    rng = np.random.default_rng(0)
    return naive.random_process(rng, 5, groups, scales), *naive.random_events(rng)


@SHAPES
def test_intensities_equal_the_double_sum(groups, scales):
    process, time, item = case(groups, scales)
    assert len(set(time)) < len(time)
    expected = [naive.intensity(process, time, item, at)[row] for at, row in zip(time, item, strict=True)]
    assert intensities(process, time, item) == pytest.approx(expected, rel=1e-9)


@SHAPES
@pytest.mark.parametrize("first", [0, 40])
def test_log_likelihood_equals_the_double_sum(groups, scales, first):
    process, time, item = case(groups, scales)
    span = time[first] - 0.01, 23.0
    expected = naive.scores(process, time, item, first, *span)["PL"]
    assert log_likelihood(process, time, item, first, *span) == pytest.approx(expected, rel=1e-9)


def test_compensator_runs_from_the_first_time_asked():
    process, time, item = case(3, 2)
    when = np.array([3.0, time[30], 19.0, 50.0])
    expected = [naive.integral(process, time, item, 3.0, at) for at in when]
    assert compensator(process, time, item, when) == pytest.approx(expected, rel=1e-9)


def test_excitation_holds_the_events_at_its_instant_and_none_after():
    process, time, item = case(3, 2)
    group, own = excitation_at(process, time, item, time[30])
    rate = process.baseline + process.weight @ group + process.own * (own @ (process.own_mix * process.own_decay))
    assert rate == pytest.approx(naive.intensity(process, time, item, time[30] + 1e-10), rel=1e-7)


def test_no_events_cost_the_baselines_alone():
    process, time, item = case(3, 2)
    assert log_likelihood(process, time[:0], item[:0], 0, 0, 10) == pytest.approx(-10 * process.baseline.sum())
