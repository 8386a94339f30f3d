"""EM's kernels against sums over all pairs of events. They work in single precision."""

import numpy as np
import pytest
from scipy import integrate, optimize, special, stats

from streamhawkes._numba.simd import WIDTH, padded
from streamhawkes.chp.em.merging import _likeness
from streamhawkes.chp.em.modes import find_modes
from streamhawkes.chp.em.over_relaxation import OverRelaxation
from streamhawkes.chp.em.soft import Estimate, children_as_member, expect, maximise, offspring_prior, regroup
from streamhawkes.chp.em.ungrouped import Ungrouped, _expect, fit_constant, own_excitation_of
from streamhawkes.chp.observed import observe
from streamhawkes.chp.priors import Gamma, Priors, posterior_mean
from streamhawkes.chp.selection.clustering import Clustering, clustering_of
from streamhawkes.chp.selection.holdout import holdout_of
from streamhawkes.chp.special import logarithm, polygammas
from streamhawkes.hawkes.likelihood import log_likelihood
from streamhawkes.hawkes.process import Process
from tests.chp import naive

SPAN = 21.0


def near(expected):
    return pytest.approx(expected, rel=1e-4, abs=1e-5)


@pytest.fixture(params=[3, 20])
def case(request):
    rng = np.random.default_rng(0)
    process, (time, item) = naive.random_process(rng, groups=request.param), naive.random_events(rng, events=300)
    observed = observe(time, item, 5, SPAN)
    observed = own_excitation_of(observed, process.own_decay).mixed_into(observed, process.own_mix)
    ungrouped = Ungrouped(process.baseline, process.own, Gamma(1.0, 1.0), Gamma(1.0, 1.0))
    return process, observed, Estimate(ungrouped, process.membership, process.weight / process.decay, process.decay)


def ages(time):
    """(child, parent, 1)."""
    return (time[:, None] - time).clip(0)[:, :, None]


def children_of(observed, estimate, expected):
    as_member = children_as_member(observed.gaps, observed.item, expected.rates.groups, expected.share)
    return estimate.membership * as_member[:, : len(estimate.decay)]


def test_the_passes_equal_sums_over_all_pairs(case):
    process, observed, estimate = case
    time, item, member, age = observed.time, observed.item, np.eye(5)[observed.item], ages(observed.time)
    rate = np.array([naive.intensity(process, time, item, at)[row] for at, row in zip(time, item, strict=True)])
    share = process.weight[item, None] * process.membership[item] * np.exp(-process.decay * age) * (age > 0)
    share /= rate[:, None, None]  # (child, parent, group)
    expected = expect(observed, estimate)
    assert expected.rates.intensity == near(rate)
    assert expected.caused == near(member.T @ share.sum(1))
    assert expected.spontaneous == near(process.baseline * (member.T @ (1 / rate)))
    assert expected.caused.sum(1) + expected.self_excited + expected.spontaneous == near(observed.counts)
    assert children_of(observed, estimate, expected) == near(member.T @ share.sum(0))
    assert expected.delay == near((share * age).sum((0, 1)))
    exposure = process.membership[item] * (1 - np.exp(-np.outer(SPAN - time, process.decay)))
    assert expected.rates.exposure == near(exposure.sum(0))


def test_the_m_step_gives_posterior_means_and_moves_memberships_twice_over(case):
    _, observed, estimate = case
    estimate = estimate._replace(membership=estimate.membership + 0.01, offspring=estimate.offspring + 0.01)
    expected = expect(observed, estimate)
    after = regroup(observed, maximise(observed, estimate, expected, 0.0, True), expected)
    prior = offspring_prior(observed, expected)
    plain = posterior_mean(prior, expected.caused, expected.rates.exposure, observed.popularity[:, None])
    assert after.offspring == near(plain)

    twice = ((children_of(observed, estimate, expected)[0] + 0.01) / plain.sum(0)) ** 2 / estimate.membership[0]
    assert after.membership[0] == pytest.approx(twice / twice.sum(), rel=1e-3)


def test_own_excitation_equals_sums_over_all_pairs(case):
    process, observed, _ = case
    item, member, age, decay = observed.item, np.eye(5)[observed.item], ages(observed.time), process.own_decay
    rate = (decay * np.exp(-decay * age) * (age > 0) * (item[:, None] == item)[:, :, None]).sum(1)
    exposure = member.T @ (1 - np.exp(-np.outer(SPAN - observed.time, decay)))
    assert observed.own_rate == near(rate @ process.own_mix)
    assert observed.own_exposure == near(exposure @ process.own_mix)

    self_excited, by_scale, by_decay = np.zeros(5), np.zeros((2, WIDTH)), own_excitation_of(observed, decay)
    _expect(item, by_decay, process.baseline, process.own, padded(process.own_mix), self_excited, by_scale)
    share = process.own[item] / (process.baseline[item] + process.own[item] * observed.own_rate)
    assert self_excited == near(member.T @ (share * observed.own_rate))
    assert by_scale[:, :2] == near(np.array([share @ rate, process.own @ exposure]))


def test_a_holdout_scores_the_likelihood_of_the_last_fifth(case):
    process, observed, estimate = case
    holdout = holdout_of(observed, estimate.ungrouped, process.own_decay, process.own_mix)
    right = log_likelihood(process, observed.time, observed.item, 240, observed.time[239], SPAN)
    assert holdout.score(estimate).log_likelihood == near(right)


def test_the_test_for_clustering_equals_sums_over_all_pairs():
    time, item = naive.random_events(np.random.default_rng(0))
    observed, age = observe(time, item, 5, SPAN), ages(time)
    ungrouped, rate = fit_constant(observed), 60 / SPAN
    decay, z_score = clustering_of(observed, ungrouped, 0.1)
    weight = (observed.counts / 60 / ungrouped.baseline)[item]
    level = (np.exp(-decay * age) * (age > 0)).sum(1) + rate / decay * np.exp(-np.outer(time, decay))
    exposure = -np.expm1(-np.outer(SPAN - time, decay)).sum(0) - rate / decay * np.expm1(-decay * SPAN)
    ratio = decay * (weight @ level) / exposure / (weight.sum() / SPAN)
    tied = np.mean((time[:, None] == time).sum(1))
    assert z_score == pytest.approx((ratio - 1) * np.sqrt(120 * rate / decay) / tied, abs=1e-3)


@pytest.mark.parametrize(
    ("z_score", "peak"),
    [([90, 50, 20, 9, 1], None), ([90, 50, 20, 30, 1], 4), ([5, 9, 3, 2, 1], None), ([0, 1, 2, 3, 1], None)],
)
def test_only_a_clear_peak_at_a_fast_decay_counts_as_clustering(z_score, peak):
    assert Clustering(np.arange(1.0, 6), np.array(z_score, float)).peak(3, 4) == peak


def test_an_over_relaxed_step_lengthens_while_it_keeps_its_direction():
    steps, before = OverRelaxation(np.ones(3)), np.ones(3)
    for after in ([1.1, 1.1, 0.1], [1.1, 0.9, 0.1]):
        steps.step(before, np.array(after))
    assert steps.value == pytest.approx([1.1**1.7, 0.9, 0.1 * np.exp(-0.4)])


def test_likeness_is_the_bhattacharyya_coefficient_of_items_and_delays():
    caused, delay = np.array([[3.0, 0, 0.5], [1, 2, 0]]), np.array([1.0, 4])
    one, other = (stats.expon(scale=mean) for mean in delay / caused.sum(1))
    of_delays, _ = integrate.quad(lambda time: np.sqrt(one.pdf(time) * other.pdf(time)), 0, np.inf)
    of_items = np.sqrt((caused / caused.sum(1, keepdims=True)).prod(0)).sum()
    assert _likeness(caused, delay).ravel() == near([0, of_items * of_delays, 0, 0])


def test_each_items_mode_is_that_of_its_posterior():
    *_, time, item = naive.planted(2, 600, 0, groups=2)
    time, span = time.round(), time[-1] + 5
    observed, priors = observe(time, item, 2, span), Priors(*[Gamma(2.0, 3.0)] * 4)

    def loss(logs, row):
        (baseline, branching, decay), none, mine = np.exp(logs), np.zeros((1, 0)), time[observed.item == row]
        process = Process(
            np.array([baseline]), none, none[0], none, np.array([branching]), np.array([decay]), np.ones(1)
        )
        fit = log_likelihood(process, mine, np.zeros(len(mine), int), 0, 0, span)
        return -fit - np.sum(2 * logs - 3 * np.exp(logs))

    for row, mode in enumerate(find_modes(observed, np.full((2, 3), 0.02), priors)):
        assert loss(np.log(mode), row) < optimize.minimize(loss, np.full(3, -3), row).fun + 0.2


def test_special_functions():
    for x in np.geomspace(1e-9, 1e12, 200):
        assert logarithm(x) == pytest.approx(np.log(x), rel=1e-10)
        assert polygammas(x) == pytest.approx(tuple(special.polygamma([0, 1], x)), rel=1e-6, abs=1e-6)
