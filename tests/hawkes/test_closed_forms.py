"""Means, n*, N∞ and `remaining`, against simulated paths and dense linear algebra."""

import numpy as np
import pytest

from streamhawkes._numba.compiling import fade
from streamhawkes.hawkes.branching import branching, cascade_size, remaining
from streamhawkes.hawkes.mean import mean_counts
from streamhawkes.hawkes.process import Excitation, Process
from streamhawkes.hawkes.thinning import path_counts
from streamhawkes.hawkes.ties import spread_ties

PATHS = 20_000
PAST = Excitation(np.array([3.0, 5.0]), np.array([[1, 2], [0, 1], [2, 4], [3, 6]], float))


def make(groups=1.0, own=1.0):
    membership = np.array([[1, 0], [1, 0], [0, 1], [0, 0]], float)
    weight = groups * np.array([[0.2, 0.02], [0.1, 0.06], [0.15, 0.1], [0, 0]])
    amplitude, own_decay = own * np.array([0.1, 0.3, 0.2, 0.6]), np.array([4.0, 0.5])
    baseline = np.array([0.5, 0.2, 0.3, 0.4])
    return Process(baseline, weight, np.array([1.0, 0.4]), membership, amplitude, own_decay, np.array([0.7, 0.3]))


def assert_simulated(process, past, duration, expected, slack=0.0):
    counts = path_counts(process, past, duration, PATHS, np.random.default_rng(0), 3_000_000)
    assert len(counts) == PATHS
    assert counts.mean(0) == pytest.approx(expected, rel=slack, abs=4 * counts.std(0).max() / PATHS**0.5)


@pytest.mark.parametrize(("groups", "own", "slack"), [(1, 0, 0), (0, 1, 0), (1, 1, 0.04)])
@pytest.mark.parametrize("duration", [0.5, 8.0])
def test_the_forecast_is_the_mean_of_simulated_paths(groups, own, slack, duration):
    process = make(groups, own)
    assert_simulated(process, PAST, duration, mean_counts(process, PAST, duration), slack)


def test_remaining_is_what_paths_bring_without_a_baseline():
    process = make()._replace(baseline=np.zeros(4))
    assert_simulated(process, PAST, 1e4, remaining(process, PAST))


@pytest.mark.parametrize("item", range(4))
def test_cascade_size_is_one_event_and_its_simulated_descendants(item):
    process = make()._replace(baseline=np.zeros(4))
    past = Excitation(process.membership[item], np.eye(4)[item][:, None].repeat(2, 1))
    sizes = 1 + path_counts(process, past, 1e4, PATHS, np.random.default_rng(item), 3_000_000).sum(1)
    assert cascade_size(process)[item] == pytest.approx(sizes.mean(), abs=4 * sizes.std() / PATHS**0.5)


def test_branching_and_cascade_size_equal_the_dense_solution():
    process = make()
    children = np.diag(process.own) + (process.weight / process.decay) @ process.membership.T
    assert branching(process) == pytest.approx(children.sum(0))
    assert cascade_size(process) == pytest.approx(np.linalg.solve(np.eye(4) - children.T, np.ones(4)))


def test_endless_cascades_are_infinite_only_for_the_items_in_them():
    assert np.isinf(cascade_size(make(groups=5))).tolist() == [True, True, True, False]
    assert np.isinf(remaining(make()._replace(own=np.array([0, 0, 0, 1.2])), PAST)).tolist() == [False] * 3 + [True]


@pytest.mark.parametrize(("groups", "own"), [(50, 0), (0, 20), (5, 3)])
def test_a_supercritical_process_grows_no_faster_than_a_critical_one(groups, own):
    short, long = (mean_counts(make(groups, own), PAST, duration).sum() for duration in (100.0, 1000.0))
    assert short < long < 1000 * short


def test_fade_is_the_exponential():
    ages = np.r_[0, np.geomspace(1e-12, 599, 2000)]
    assert [fade(age) for age in ages] == pytest.approx(np.exp(-ages), rel=2e-11, abs=0)
    assert fade(600.0) == fade(np.inf) == 0


def test_ties_are_spread_within_their_resolution_and_fine_times_are_left():
    rng = np.random.default_rng(0)
    fine = np.sort(rng.uniform(0, 6000, 1000))
    moved = spread_ties(fine // 60 * 60, rng) - fine // 60 * 60
    assert moved.min() >= 0 and 55 < moved.max() < 60
    assert spread_ties(fine, rng) is fine


@pytest.mark.parametrize("duration", [1e-6, 3.0, 1e7])
def test_one_items_mean_equals_the_textbook_formula(duration):
    baseline, own, decay, past = 0.3, 0.5, 2.0, 4.0
    none = np.zeros((1, 0))
    process = Process(np.array([baseline]), none, np.zeros(0), none, np.array([own]), np.array([decay]), np.ones(1))
    steady, cooling = baseline / (1 - own), decay * (1 - own)
    expected = steady * duration - (baseline + own * decay * past - steady) * np.expm1(-cooling * duration) / cooling
    assert mean_counts(process, Excitation(np.zeros(0), np.array([[past]])), duration) == pytest.approx([expected])
