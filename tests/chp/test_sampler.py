"""Each move leaves the exact posterior invariant, on a log small enough to enumerate."""

import itertools
import math
from functools import cache

import numpy as np
import pytest
from scipy import optimize, stats
from scipy.special import gammaln

from streamhawkes.chp.gibbs.chain import BASELINE, OWN, Chain, sort_by_parent
from streamhawkes.chp.gibbs.decays import draw_decays
from streamhawkes.chp.gibbs.groups import draw_groups
from streamhawkes.chp.gibbs.parents import draw_parents
from streamhawkes.chp.gibbs.univariate import Univariate, run_univariate
from streamhawkes.chp.observed import observe
from streamhawkes.chp.priors import Gamma, Priors, improve, improve_decay

TIME, ITEM, SPAN = np.array([0.0, 0.3, 0.5, 0.5, 1.4, 1.7]), np.array([0, 1, 2, 2, 3, 2]), 2.0
OBSERVED = observe(TIME, ITEM, 4, SPAN)._replace(
    baseline_scale=np.array([2.0, 1, 1, 1]),
    own_rate=np.array([0, 0, 0, 0, 0, 0.4]),
    own_exposure=np.array([1.2, 0.8, 1.5, 0.4]),
)
PRIORS = Priors(Gamma(0.5, 6.0), Gamma(1.0, 8.0), Gamma(0.15, 0.3), Gamma(2.0, 1.0), concentration=0.8, slowest=0.4)
STEP = 0.005
GRID = np.exp(np.arange(math.log(PRIORS.slowest) + STEP / 2, 3.5, STEP))  # decays, each standing for a cell of STEP


def poisson_gamma(count, exposure, shape, rate):
    """log ∫ Gamma(x; shape, rate) x^count e^(−x · exposure) dx."""
    return gammaln(count + shape) - gammaln(shape) + shape * np.log(rate) - (count + shape) * np.log(exposure + rate)


@cache
def decay_density(members, children, delay):
    """One group's factor of equation 9, times its decay's prior, on the grid."""
    exposure = sum(1 - np.exp(-GRID * (SPAN - t)) for t, a in zip(TIME, ITEM, strict=True) if a in members)
    counts, shape = np.bincount(children, minlength=4), PRIORS.offspring.shape * OBSERVED.popularity
    weights = poisson_gamma(counts[:, None], exposure, shape[:, None], PRIORS.offspring.rate).sum(0)
    prior = stats.gamma.pdf(GRID, PRIORS.decay.shape, scale=1 / PRIORS.decay.rate) * GRID * STEP
    return np.exp(weights) * GRID ** len(children) * np.exp(-GRID * delay) * prior


def densities(group, parent):
    for label in range(max(group) + 1):
        triggered = [event for event, source in enumerate(parent) if source >= 0 and group[ITEM[source]] == label]
        members = tuple(row for row in range(4) if group[row] == label)
        delay = sum(TIME[event] - TIME[parent[event]] for event in triggered)
        yield decay_density(members, tuple(sorted(ITEM[triggered])), round(delay, 9))


def probability(group, parent):
    spontaneous, own = (np.bincount(ITEM, np.array(parent) == cause) for cause in (BASELINE, OWN))
    log = poisson_gamma(spontaneous, SPAN, PRIORS.baseline.shape, PRIORS.baseline.rate / OBSERVED.baseline_scale).sum()
    log += poisson_gamma(own, OBSERVED.own_exposure, *PRIORS.own).sum()
    partition = math.prod(PRIORS.concentration * math.factorial(size - 1) for size in np.bincount(group))
    by_decay = OBSERVED.own_rate[np.array(parent) == OWN].prod()
    return math.exp(log) * partition * by_decay * math.prod(density.sum() for density in densities(group, parent))


@pytest.fixture(scope="module")
def exact():
    """Independent draws from the posterior."""
    labels = itertools.product(range(4), repeat=4)
    partitions = [z for z in labels if all(z[row] <= max(z[:row], default=-1) + 1 for row in range(4))]
    choices = [[BASELINE, *[OWN] * int(OBSERVED.own_rate[n] > 0), *np.flatnonzero(TIME[n] > TIME)] for n in range(6)]
    states = list(itertools.product(partitions, itertools.product(*choices)))
    chances, rng, chains = np.array([probability(*state) for state in states]), np.random.default_rng(0), []
    for index in rng.choice(len(states), 12_000, p=chances / chances.sum()):
        cells = [np.searchsorted(each.cumsum(), rng.random() * each.sum()) for each in densities(*states[index])]
        group, parent = map(np.array, states[index])
        chains.append(Chain(group, GRID[cells], parent, PRIORS))
    return chains


def features(chain):
    group, parent, decay = chain.group, chain.parent, chain.decay[chain.group]
    together = (group[:, None] == group)[np.triu_indices(4, 1)]
    parents = (parent[:, None] == np.arange(OWN, 5)).ravel()
    delay = (decay[ITEM[parent]] * (TIME - TIME[parent]))[parent >= 0].sum()
    return np.concatenate([together, len(chain.decay) == np.arange(1, 5), np.log(decay), parents, [delay]])


def parents_step(observed, chain, by_parent, rng):
    return draw_parents(observed, chain, by_parent.causes(chain.group, len(chain.decay)), rng)[0]


@pytest.mark.parametrize("move", [parents_step, draw_groups, draw_decays])
def test_a_move_leaves_the_posterior_invariant(exact, move):
    rng, changes = np.random.default_rng(1), []
    for before in exact:
        after = before
        for _ in range(2):
            after = move(OBSERVED, after, sort_by_parent(OBSERVED, after.parent), rng)
        changes.append(features(after) - features(before))
    changes = np.array(changes)
    assert changes.any(1).mean() > 0.5
    assert np.all(np.abs(changes.mean(0)) <= 4 * changes.std(0) / math.sqrt(len(changes)))


def test_hp_samples_its_exact_posterior():
    choices = [[BASELINE, *np.flatnonzero(at > TIME)] for at in TIME]
    exposure, moments = (1 - np.exp(-GRID[:, None] * (SPAN - TIME))).sum(1), np.zeros(3)
    for parent in map(np.array, itertools.product(*choices)):
        children, delay = np.sum(parent >= 0), (TIME - TIME[parent])[parent >= 0].sum()
        log = poisson_gamma(6 - children, SPAN, *PRIORS.baseline) + poisson_gamma(children, exposure, *PRIORS.offspring)
        density = np.exp(log - GRID * (delay + PRIORS.decay.rate)) * GRID ** (children + PRIORS.decay.shape)
        moments += density.sum(), density.sum() * (6 - children), density @ np.log(GRID)
    spontaneous, log_decay = moments[1:] / moments[0]

    copies = 1000
    observed = observe(TIME.repeat(copies), np.tile(np.arange(copies), 6), copies, SPAN)
    start = Univariate(np.full(copies, 0.5), np.ones(copies), PRIORS)
    baselines, fit = run_univariate(observed, start, Priors._fields, 50, 500, np.random.default_rng(0), lambda *_: None)
    baseline = (spontaneous + PRIORS.baseline.shape) / (SPAN + PRIORS.baseline.rate)
    assert baselines.mean() == pytest.approx(baseline, rel=0.005)
    assert np.log(fit.decay).mean() == pytest.approx(log_decay, abs=0.005)


def test_newton_steps_reach_the_most_likely_prior():
    rng = np.random.default_rng(0)
    scale, exposure = rng.uniform(0.5, 2, 500), rng.uniform(1, 50, 500)
    counts, prior = rng.poisson(rng.gamma(0.4 * scale, 1 / 3) * exposure).astype(float), Gamma(5.0, 0.5)
    for _ in range(25):
        prior = improve(prior, counts, exposure, scale)
    best = optimize.minimize(
        lambda x: -poisson_gamma(counts, exposure, np.exp(x[0]) * scale, np.exp(x[1])).sum(), [0, 0]
    )
    assert prior == pytest.approx(np.exp(best.x), rel=1e-3)


def test_newton_steps_reach_the_most_likely_prior_of_decays():
    decay, prior = np.random.default_rng(0).gamma(1.5, 2, 40), Gamma(4.0, 1.0)
    for _ in range(10):
        prior = improve_decay(prior, decay)
    shape, _, scale = stats.gamma.fit(decay, floc=0)
    assert prior == pytest.approx((shape, 1 / scale), rel=1e-4)
