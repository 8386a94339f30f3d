"""The forecaster's kernels against slow twins."""

import numpy as np
import pytest
from scipy import stats
from scipy.interpolate import RegularGridInterpolator

from streamhawkes.forecast.blend import IN_GROUPS, Blend, BlendExamples, _maximise
from streamhawkes.forecast.distribution import LEVELS, LOGITS, Distribution
from streamhawkes.forecast.features import AGES, FEATURES, PRIOR, SIZES, BlendFeatures
from streamhawkes.forecast.inputs import DISTANCES, INPUTS, NetworkInputs
from streamhawkes.forecast.labels import CAPACITY, DelayedLabels
from streamhawkes.forecast.learner import Learner
from streamhawkes.forecast.network import BATCH, Network, gradient, prior_weights
from streamhawkes.forecast.outputs import EACH, KNOT_LOSS, KNOT_SHIFT
from streamhawkes.forecast.sampling import sample_keys
from streamhawkes.tracking.accumulators import KEY
from streamhawkes.tracking.occurrences import Occurrences


def random_features(rng, keys):
    stage = np.c_[rng.uniform(0, 1, (keys, 2)) * [AGES - 1, SIZES - 1], rng.integers(2, size=keys)]
    return BlendFeatures(rng.gamma(0.3, 5, (keys, FEATURES)), stage)


def random_inputs(rng, keys, rate):
    values = rng.normal(0, 0.3, (keys, INPUTS))
    return NetworkInputs(*map(np.float32, (values, np.tile(rate * DISTANCES, (keys, 1)), np.full(keys, 0.5))))


def slow_knots(weights, inputs):
    """(keys, distances, the seven learned knots)"""
    hidden = np.maximum(inputs.values @ weights[:INPUTS], 0)
    hidden[:, 0] = 1
    outputs = (hidden @ weights[INPUTS:].T).reshape(len(hidden), len(DISTANCES), EACH)[..., 1:]
    gaps, median = (outputs + np.sqrt(outputs**2 + 2)) / 4, outputs[..., 3:4]
    below, above = gaps[..., 2::-1].cumsum(2)[..., ::-1], gaps[..., 4:].cumsum(2)
    offsets = np.concatenate([median - below, median, median + above], 2)
    return np.log1p(inputs.rough.astype(float))[..., None] + inputs.spread[:, None, None] * offsets


def slow_mean(inputs):
    """The prior's own, for one horizon."""
    hidden = np.maximum(inputs.values @ prior_weights()[:INPUTS], 0)
    hidden[:, 0] = 1
    return (inputs.rough[:, 1] + 0.01) * np.exp(inputs.spread * (hidden @ prior_weights()[INPUTS + EACH]))


def occurrences(time, key, weight):
    return Occurrences(time, key.astype(np.uint64), None, weight, None, None)


def test_a_forecast_interpolates_the_weights_of_its_stage():
    rng, blend = np.random.default_rng(0), Blend()
    blend.weights = rng.random(blend.weights.shape)
    features = random_features(rng, 50)
    grid = RegularGridInterpolator((range(2), range(AGES), range(SIZES)), blend.weights.reshape(2, AGES, SIZES, -1))
    assert blend.forecast(features) == pytest.approx((grid(features.stage[:, [2, 0, 1]]) * features.values).sum(1))


def test_an_update_of_the_blend_is_a_step_of_em():
    rng, blend = np.random.default_rng(0), Blend()
    values, stage = map(np.float32, random_features(rng, 300))
    labels = rng.poisson(0.5, 300).clip(max=3) * 1.0  # none is an outlier
    blend.learn(BlendExamples(values, stage, np.zeros(300, np.float32), np.ones(300, np.float32)), labels)

    stages = np.eye(len(blend.weights)).reshape(2, AGES, SIZES, -1)
    shares = RegularGridInterpolator((range(2), range(AGES), range(SIZES)), stages)(stage[:, [2, 0, 1]])
    weights = Blend().weights
    credit = weights * (shares.T @ (values * (labels / (shares @ weights * values).sum(1))[:, None]))
    for rows, prior, trust in zip(np.split(np.arange(len(weights)), 2), PRIOR, (1, IN_GROUPS), strict=True):
        own = weights[rows]
        _maximise.py_func(own, credit[rows], (shares.T @ values)[rows], prior, trust)
        assert blend.weights[rows] == pytest.approx(own, rel=1e-4)


def test_a_sample_stands_for_all_keys_and_always_holds_the_warmest():
    rng, rows, size = np.random.default_rng(0), np.zeros(50_000, KEY), 2048
    rows["last"], rows["decayed"][7] = -rng.exponential(50, len(rows)), 1e6
    slots, stands_for = sample_keys(rows, 0.0, size, 0.5)
    assert len(slots) <= size and stands_for[slots == 7] == 1
    assert stands_for.sum() == pytest.approx(len(rows), rel=0.05)


def test_the_blend_learns_which_feature_is_right_at_which_age():
    rng, blend = np.random.default_rng(0), Blend()
    for _ in range(200):
        features = random_features(rng, 1000)
        old = features.stage[:, 0] / (AGES - 1)
        truth = (1 - old) * features.values[:, 2] + old * features.values[:, 6]
        mean = blend.forecast(features)
        blend.learn(BlendExamples(*map(np.float32, (*features, mean, np.ones(1000)))), rng.poisson(truth) * 1.0)
    assert abs(mean - truth).sum() / truth.sum() < 0.1


def test_the_network_is_its_slow_twin_with_the_distances_in_order():
    inputs = random_inputs(np.random.default_rng(0), 200, 3.0)
    found = Network().predict(inputs, np.full(200, 3.0), *np.zeros((2, 200), bool), None)
    shift = KNOT_SHIFT * np.log(4 / (slow_mean(inputs) + 1)).clip(-1, 1)
    knots = slow_knots(prior_weights().astype(float), inputs) + shift[:, None, None]
    knots[:, 0] = np.minimum(knots[:, 0], knots[:, 1])
    assert found.knots[..., 1:-1] == pytest.approx(np.maximum.accumulate(knots, 1), abs=1e-4)
    assert (np.diff(found.mean) >= 0).all()


def test_the_mean_of_one_horizon_is_between_the_blends_and_the_networks():
    inputs = random_inputs(np.random.default_rng(0), 50, 30.0)
    for blend, expected in ((1e-6, 1e-6), (30.0, np.sqrt(30 * slow_mean(inputs)).clip(15, 60)), (1e9, 5e8)):
        found = Network().predict(inputs, np.full(50, blend), *np.zeros((2, 50), bool), None)
        assert found.mean[:, 1] == pytest.approx(expected, rel=1e-3)


def test_the_gradient_is_that_of_the_pinball_loss():
    """Counts of millions are as good as continuous."""
    rng, weights = np.random.default_rng(0), prior_weights().astype(float)
    inputs = random_inputs(rng, 50, 1e7)
    labels = np.rint(inputs.rough * rng.lognormal(0, 0.5, inputs.rough.shape))
    weights[INPUTS::EACH] = 0  # the rows to the means, so that their loss reaches no other weight

    def loss(weights):
        miss = np.log1p(labels)[..., None] - slow_knots(weights, inputs)
        pinball = np.maximum(LEVELS[1:-1] * miss, (LEVELS[1:-1] - 1) * miss) @ KNOT_LOSS[1:-1]
        return (pinball.sum(1) / inputs.spread).mean()

    found = gradient(np.float32(weights), *inputs, labels, np.arange(50))
    found[INPUTS::EACH] = 0
    for _ in range(5):
        step = 1e-7 * rng.normal(size=weights.shape)
        assert (found * step).sum() == pytest.approx((loss(weights + step) - loss(weights - step)) / 2, rel=1e-3)


@pytest.mark.parametrize("mean", [0.4, 40.0, 5000.0])
def test_the_network_learns_the_quantiles_and_the_mean_of_its_labels(mean):
    rng, network, law = np.random.default_rng(0), Network(), stats.nbinom(4, 4 / (4 + mean))
    inputs = random_inputs(rng, 8000, mean / 10)
    inputs.values[:] = inputs.values[0]
    labels = np.full((8000, len(DISTANCES)), np.nan)
    labels[:, 2] = law.rvs(8000, random_state=0)
    labels[:, :2] = 0
    network.learn(inputs, labels, rng.integers(8000, size=(4000, BATCH)))
    one, levels = NetworkInputs(*(each[:1] for each in inputs)), np.array([0.05, 0.5, 0.95])
    found = network.predict(one, np.full(1, 0.02), *np.zeros((2, 1), bool), DISTANCES[None]).at(
        np.array([[6.0]]), levels, np.array([mean])
    )
    assert found.quantiles[0, 0] == pytest.approx(law.ppf(levels), rel=0.1, abs=1)
    assert found.mean[0, 0] == pytest.approx(mean, rel=0.1, abs=0.05)
    assert found.chance[0, 0] == pytest.approx(law.sf(np.ceil(mean) - 1), abs=0.04)


def test_quantiles_and_chances_are_interpolated_and_agree():
    rng = np.random.default_rng(0)
    knots = rng.exponential(0.15, (1, 5, len(LEVELS))).cumsum(1).cumsum(2)
    distribution, levels = Distribution(knots, 2 * DISTANCES[None], DISTANCES[None]), np.linspace(0.01, 0.99, 30)
    for distance in (1 / 8, 0.3, 1, 10, 168):
        here = [np.interp(np.log(distance), np.log(DISTANCES), each) for each in knots[0].T]
        slow = np.floor(np.exp(np.interp(np.log(levels / (1 - levels)), LOGITS, here)) - 0.5)

        def at(events, distance=distance):
            return distribution.at(np.array([[distance]], float), levels, np.array([events], float))

        assert at(0).quantiles[0, 0].tolist() == slow.tolist() and at(0).mean[0, 0] == pytest.approx(2 * distance)
        for level, count in zip(levels, slow, strict=True):
            assert at(count + 1).chance[0, 0] < 1 - level <= at(count).chance[0, 0]


def test_labels_are_the_events_within_each_distance_whatever_the_batches():
    rng, distances = np.random.default_rng(0), np.array([1.0, 7.5])
    time, key, weight = np.sort(rng.uniform(0, 40, 3000)), rng.integers(1, 400, 3000), rng.integers(1, 4, 3000)
    ring, sampled = DelayedLabels(distances, [(2,)]), np.arange(1, 301)
    for origin in range(40):
        ring.add(float(origin), sampled.astype(np.uint64), [np.c_[sampled, np.full(300, origin)]])
        for rows in np.array_split(np.flatnonzero(time.astype(int) == origin), 1 + origin % 3):
            ring.observe(occurrences(time[rows], key[rows], weight[rows]))
        if origin == 20:
            state, ring = ring.state(), DelayedLabels(distances, [(2,)])
            ring.restore(state)
    ring.advance(40.1)
    (examples,), labels = ring.between(0, ring.added)
    assert len(labels) == CAPACITY < ring.added
    for (own, origin), found in zip(examples[::7], labels[::7], strict=True):
        slow = [weight[(key == own) & (time > origin) & (time <= origin + each)].sum() for each in distances]
        np.testing.assert_equal(found, np.where(origin + distances < 40.1, slow, np.nan))


def test_a_discarded_key_gets_no_label():
    ring, keys = DelayedLabels(np.ones(1), []), np.array([5, 6], np.uint64)
    ring.add(0.0, keys, [])
    ring.discard(keys[:1])
    ring.observe(occurrences(np.array([0.5, 0.6, 2.0]), keys[[0, 1, 1]], np.ones(3, np.int64)))
    np.testing.assert_equal(ring.between(0, 2)[1][:, 0], [np.nan, 1])


def test_pooled_learners_weigh_each_by_what_it_has_learned():
    new, old = Learner(), Learner()
    old.blend.weights *= 3
    old.network.weights += 1
    old.blend.taken = old.network.steps = 2
    pooled = Learner.pooled([new.summary(), old.summary()])
    assert pooled.blend.weights == pytest.approx(2.5 * new.blend.weights)
    assert pooled.network.weights == pytest.approx(new.network.weights + 0.75, abs=1e-5)
