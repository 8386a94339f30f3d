import numpy as np
import pytest
from scipy.stats import kstest

from streamhawkes.hawkes.likelihood import compensator, excitation_at
from streamhawkes.hawkes.process import Excitation
from streamhawkes.hawkes.thinning import path_counts, simulate
from tests.chp import naive


def as_heard_by(process, row):
    """A process whose total intensity is that of one item."""
    ungrouped = np.arange(len(process.own)) == row
    return process._replace(
        baseline=process.baseline * ungrouped, weight=process.weight * ungrouped[:, None], own=process.own * ungrouped
    )


@pytest.mark.parametrize(("groups", "scales"), [(3, 2), (3, 0), (0, 2), (0, 0)])
def test_each_item_passes_the_time_rescaling_test(groups, scales):
    rng = np.random.default_rng(1)
    process = naive.random_process(rng, 5, groups, scales)
    time, item = simulate(process, naive.at_rest(process), 50_000, rng, 10**6)
    assert np.all(np.diff(time) >= 0) and time[-1] < 50_000
    for row in range(5):
        weighted_level = as_heard_by(process, row)
        assert kstest(np.diff(compensator(weighted_level, time, item, time[item == row])), "expon").pvalue > 0.001
        wrong = weighted_level._replace(baseline=weighted_level.baseline * 1.5)
        assert kstest(np.diff(compensator(wrong, time, item, time[item == row])), "expon").pvalue < 1e-6


def test_the_past_begets_the_right_items():
    rng = np.random.default_rng(2)
    process = naive.random_process(rng)._replace(baseline=np.zeros(5))
    excitation = excitation_at(process, *naive.random_events(rng), 19.9)
    children = process.weight / process.decay
    unborn = children @ excitation.group + process.own * (excitation.own @ process.own_mix)
    expected = np.linalg.solve(np.eye(5) - children @ process.membership.T - np.diag(process.own), unborn)
    counts = path_counts(process, excitation, 1e4, 50_000, rng, 10**7)
    assert np.all(np.abs(counts.mean(0) - expected) < 4 * counts.std(0) / np.sqrt(50_000))


def test_an_explosion_stops_at_the_budget():
    rng = np.random.default_rng(3)
    process = naive.random_process(rng)._replace(own=np.full(5, 2.0))
    assert len(simulate(process, naive.at_rest(process), 1e6, rng, 500)[0]) == 500
    assert path_counts(process, naive.at_rest(process), 1e6, 10, rng, 500).shape == (0, 5)


def test_paths_share_one_budget_and_match_single_paths():
    process = naive.random_process(np.random.default_rng(4))
    counts = path_counts(process, naive.at_rest(process), 20, 100, np.random.default_rng(0), 500)
    rng = np.random.default_rng(0)
    singles = [simulate(process, naive.at_rest(process), 20, rng, 10**4)[1] for _ in range(len(counts) + 1)]
    assert counts.tolist() == [np.bincount(item, minlength=5).tolist() for item in singles[:-1]]
    assert counts.sum() <= 500 < sum(map(len, singles))


def test_a_process_without_items_has_no_events():
    process = naive.random_process(np.random.default_rng(5))
    empty = process._replace(
        **{name: getattr(process, name)[:0] for name in ("baseline", "weight", "membership", "own")}
    )
    counts = path_counts(empty, Excitation(np.ones(3), np.zeros((0, 2))), 10, 4, np.random.default_rng(0), 100)
    assert counts.shape == (4, 0)
