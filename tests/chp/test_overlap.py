"""Groups whose cascades overlap, so that no event shows its parent."""

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

import streamhawkes
from streamhawkes.chp.em.correlation import Correlation
from streamhawkes.chp.em.spectral import partition
from streamhawkes.chp.em.ungrouped import fit_constant
from streamhawkes.chp.observed import observe
from streamhawkes.chp.selection.clustering import clustering_of
from streamhawkes.hawkes.branching import branching
from streamhawkes.hawkes.process import Process
from streamhawkes.hawkes.thinning import simulate
from tests.chp import naive
from tests.chp.test_window import learn

OWN = 0.1


def crowded(items, groups, overlap, zipf=0.0, within=0.5, onward=0.1, own=OWN, seed=0):
    """80,000 events, `overlap` of them a minute, in groups that fade in about that time: groups, times and items."""
    group, popularity = np.arange(items) % groups, 1 / np.arange(1, items + 1) ** zipf
    member, decay = np.eye(groups)[group], np.geomspace(0.7, 1.4, groups) / 60
    share = popularity / np.bincount(group, popularity)[group]
    weight = share[:, None] * (within * member + onward * np.roll(member, 1, 1)) * decay
    baseline = share / groups * overlap / 60 * (1 - within - onward - own)
    truth = Process(baseline, weight, decay, member, np.full(items, own), np.array([1 / 30]), np.ones(1))
    return group, *simulate(truth, naive.at_rest(truth), 1e12, np.random.default_rng(seed), 80_000)


@pytest.mark.parametrize(
    ("items", "groups", "overlap", "zipf"), [(6, 2, 20, 0), (30, 5, 70, 0), (200, 10, 20, 0), (400, 6, 10, 1)]
)
def test_a_window_finds_the_groups_and_their_branching(items, groups, overlap, zipf):
    group, time, item = crowded(items, groups, overlap, zipf)
    process = learn(time, item, 600.0).process
    assert adjusted_rand_score(group[item], process.membership.argmax(1)[item]) > 0.9
    assert np.median(branching(process)[item]) == pytest.approx(0.7, abs=0.06)


def test_items_that_break_at_the_end_do_not_hide_the_groups():
    group, time, item = crowded(30, 5, 70)
    item[-3000::2] = 30 + np.arange(1500) % 6
    assert adjusted_rand_score(group, learn(time, item, 600.0).process.membership[:30].argmax(1)) > 0.9


def test_a_batch_fit_finds_them_too():
    group, time, item = crowded(100, 8, 40, own=0.0)
    found = streamhawkes.CHP(sweeps=10).fit({"time": naive.START + time, "item": item.astype(str)}).items.to_pydict()
    assert adjusted_rand_score(group[np.array(found["key"], int)], found["group"]) > 0.9
    assert np.median(found["branching"]) == pytest.approx(0.6, abs=0.06)


@pytest.mark.parametrize(("within", "own"), [(0.0, 0.0), (0.6, 0.0), (0.0, 0.5), (0.5, 0.2)])
def test_items_that_share_only_the_whole_streams_swings_are_not_split(within, own):
    _, time, item = crowded(200, 1, 10, 1, within, 0.0, own)
    assert partition(observe(time, item, 200, time[-1]), np.random.default_rng(0)) is None


def test_steady_events_show_no_clustering_at_any_decay():
    for seed in range(20):
        rng = np.random.default_rng(seed)
        observed = observe(np.sort(rng.uniform(0, 1e5, 50_000)), rng.integers(0, 20, 50_000), 20, 1e5)
        assert clustering_of(observed, fit_constant(observed), 1e-4).z_score.max() < 4


def test_the_correlation_is_applied_as_its_matrix_would_be():
    rng = np.random.default_rng(0)
    time, item = naive.random_events(rng, 30, 1003)
    correlation, columns = Correlation(observe(time, item, 30, 20.0), 10), rng.standard_normal((30, 20))
    counts = np.eye(30)[item[:1000]].reshape(100, 10, 30).sum(1)
    variance = np.maximum(100 * counts.var(0) / (1 - counts.sum(0) / 1001), counts.sum(0)) + 1
    scaled = counts / np.sqrt(variance) @ (np.eye(30) - correlation.common @ correlation.common.T)
    assert scaled.sum(0) == pytest.approx(0, abs=1e-3)
    assert correlation.times(columns) == pytest.approx(scaled.T @ scaled @ columns, abs=1e-3)


@pytest.mark.parametrize("overlap", [0.1, 20, 200])
def test_a_default_hp_fit_of_one_item_has_settled(overlap):
    _, time, item = crowded(1, 1, overlap, within=0.7, onward=0.0, own=0.0)
    found = streamhawkes.HP().fit({"time": naive.START + time, "item": item}).items.to_pylist()[0]
    assert found["branching"] == pytest.approx(0.7, abs=0.07)
    assert found["half_life_seconds"] == pytest.approx(np.log(2) * 60 / 0.7, rel=0.3)
