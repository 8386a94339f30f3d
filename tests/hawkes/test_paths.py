"""The process whose gain burns out: its steps and its paths, against slow twins."""

import numpy as np
import pytest
from scipy import integrate, stats

from streamhawkes.hawkes.burnout import KeyProcesses, Steps, descendants, mean_events
from streamhawkes.hawkes.mean import group_integrals
from streamhawkes.hawkes.paths import Posterior, draw_paths, group_paths

DECAY, MIX = np.array([4.0, 0.5]), np.array([0.6, 0.4])
DURATIONS = np.array([0.25, 0.25, 0.5, 1, 2, 4])
CERTAIN = 1e9  # the shape of a posterior that leaves no doubt


def process(gain, scale=1.0, own=0.6):
    """One key. `scale` multiplies all its counts."""
    each = np.ones(1)
    return KeyProcesses(
        scale * np.array([[2.0, 9.0]]), scale * each, own * each, gain * each, 8 * scale * each, DECAY, MIX
    )


def gain_after(keys, events):
    return 1 + (keys.gain[0] - 1) * keys.burnout[0] / (keys.burnout[0] + events)


def solved(keys, end, followed):
    """The differential equations of the mean path: its events, and those that descend from the `followed` counts."""

    def slope(_, state):
        (events, _), decayed, followed = state.reshape(3, 2)
        gain = gain_after(keys, events)
        rates = gain * (keys.own[0] * np.array([decayed, followed]) @ (MIX * DECAY) + [keys.baseline[0], 0])
        return np.r_[rates, rates[0] - DECAY * decayed, rates[1] - DECAY * followed]

    return integrate.solve_ivp(slope, (0, end), np.r_[0, 0, keys.decayed[0], followed], rtol=1e-8).y[:2, -1]


def by_generations(keys, end, rng):
    """One path without thinning of the whole: each event offers children at the top gain, which are taken in order."""
    top, events = max(keys.gain[0], 1), 0
    offers = list(rng.uniform(0, end, rng.poisson(top * keys.baseline[0] * end)))
    parents = [(0.0, keys.decayed[0])]
    while True:
        for time, counts in parents:
            offers += list(time + rng.exponential(1 / DECAY.repeat(rng.poisson(top * keys.own[0] * MIX * counts))))
        if min(offers, default=end) >= end:
            return events
        offers.remove(time := min(offers))
        parents = [(time, 1)] * int(rng.random() * top < gain_after(keys, events + 0.5))
        events += len(parents)


def paths(keys, gain_shape=CERTAIN, inflow_shape=CERTAIN, count=4000):
    posterior = Posterior(np.full(1, gain_shape), np.full(1, inflow_shape), np.ones(1), np.zeros(1, np.uint64))
    counts, mean = draw_paths(
        keys, posterior, Steps.of(DURATIONS[None], DECAY), np.zeros((1, 1, len(DURATIONS))), count
    )
    return counts[0, -1], mean[0, -1]


@pytest.mark.parametrize("gain", [0.3, 1.0, 2.5])
def test_steps_solve_the_equations_of_the_mean(gain):
    keys, life = process(gain), Steps.of(np.geomspace(0.002, 2, 400), DECAY)
    assert mean_events(keys, Steps.of(DURATIONS, DECAY), np.zeros(1)).sum() == pytest.approx(
        solved(keys, 8, [0, 0])[0], rel=0.02
    )
    assert descendants(keys, life, False) == pytest.approx(solved(keys, 200, keys.decayed[0])[1], rel=1e-3)
    one_more = keys._replace(decayed=keys.decayed + 1)
    assert descendants(keys, life, True) == pytest.approx(solved(one_more, 200, [1, 1])[1], rel=1e-3)


def test_a_cascade_ends_however_high_the_gain_and_is_the_textbooks_at_a_gain_of_one():
    life = Steps.of(2.0 ** np.arange(-4, 8), DECAY)
    assert 1 + descendants(process(1.0), life, True) == pytest.approx(1 / (1 - 0.6))
    assert 10 < descendants(process(1000.0), life, True) < 1e5


@pytest.mark.parametrize("gain", [0.3, 2.0])
def test_paths_are_distributed_as_those_drawn_by_generations(gain):
    rng, keys = np.random.default_rng(0), process(gain)
    counts, mean = paths(keys)
    assert stats.ks_2samp(counts, [by_generations(keys, 8, rng) for _ in range(400)]).pvalue > 0.01
    assert mean == pytest.approx(counts.mean(), rel=0.02)


@pytest.mark.parametrize("scale", [100, 1e9])
def test_paths_at_any_rate_have_the_mean_and_the_variance_of_whole_events(scale):
    slow, _ = paths(process(1.0))
    counts, mean = paths(process(1.0, scale), 1e30, 1e30, 2000)
    assert mean / scale == pytest.approx(slow.mean(), rel=0.02)
    assert counts.var() / scale == pytest.approx(slow.var(), rel=0.15)


def test_each_path_draws_its_own_parameters():
    counts, _ = paths(process(1.0, 1e6, own=0.0), inflow_shape=4.0)
    assert stats.kstest(counts / 8e6, stats.gamma(4, scale=1 / 4).cdf).pvalue > 0.01
    assert paths(process(1.0, 1e6), gain_shape=4.0)[0].std() > 100 * paths(process(1.0, 1e6))[0].std()


@pytest.mark.parametrize("scale", [1, 1e6])
def test_the_groups_paths_have_their_closed_form_as_mean(scale):
    jump, level, times = np.array([[2.0, 0.05], [0.4, 0.2]]), scale * np.array([3.0, 1.0]), DURATIONS.cumsum()
    inflow = scale * np.outer(times, [20.0, 10.0])
    mean = group_integrals(jump, DECAY, level, inflow, times)
    totals = group_paths(jump, DECAY, level, inflow[-1], mean, times, np.random.default_rng(0)).sum(1)
    assert (abs(totals.mean(0) - mean[-1]) < 4 * totals.std(0) / len(totals) ** 0.5).all()
    assert (totals.std(0) / mean[-1] * scale**0.5 > 0.02).all() and (totals.std(0) / mean[-1] * scale**0.5 < 0.5).all()
