import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import adjusted_rand_score

from streamhawkes.chp.selection.window import learn_window
from streamhawkes.hawkes.branching import branching
from streamhawkes.hawkes.process import Process
from streamhawkes.hawkes.thinning import simulate
from tests.chp import naive


def learn(time, item, horizon=30.0, hint=None, search="several"):
    keys, item = np.unique(item, return_inverse=True)
    hint = np.full(len(keys), -1) if hint is None else hint
    decays = 1 / np.geomspace(horizon / 64, horizon * 256, 8)
    return learn_window(time - time[0], item, decays, hint, np.random.default_rng(0), search)


@pytest.mark.parametrize("horizon", [30.0, 3600.0])
def test_groups_are_told_from_own_excitation(horizon):
    truth, group, time, item = naive.planted(60, 30_000, 0, own=0.15)
    process = learn(time, item, horizon).process
    assert adjusted_rand_score(group, process.membership.argmax(1)) > 0.95
    assert np.median(np.abs(branching(process) - branching(truth))) < 0.05
    assert np.median(process.own) == pytest.approx(0.15, abs=0.04)


@pytest.mark.parametrize("hint", [np.zeros(60, int), np.arange(60), np.arange(60) % 7 - 1])
def test_a_wrong_hint_is_overruled(hint):
    _, group, time, item = naive.planted(60, 15_000, 1)
    assert adjusted_rand_score(group, learn(time, item, hint=hint).process.membership.argmax(1)) > 0.95


@pytest.mark.parametrize("seed", range(3))
def test_a_swing_of_the_whole_stream_is_one_group_at_most(seed):
    rng = np.random.default_rng(seed)
    time = np.sort(rng.uniform(0, 5e6, 40_000))
    time = time[rng.random(len(time)) < (1 + 0.9 * np.sin(time * 2 * np.pi / 86400)) / 2]
    assert len(learn(time, (500 ** rng.random(len(time))).astype(int), 3600.0).process.decay) <= 1


@pytest.mark.parametrize("seed", range(3))
def test_one_group_is_not_split(seed):
    *_, time, item = naive.planted(100, 20_000, seed, groups=1)
    assert len(learn(time, item).process.decay) == 1


def with_turnover(time, item, events):
    """And events of other items, whose leaders change three times."""
    rng = np.random.default_rng(0)
    others = rng.uniform(0, time[-1], events)
    time, item = np.r_[time, others], np.r_[item, 1000 + 300 ** rng.random(events) + others * 4 // time[-1] * 50]
    return time[time.argsort()], item[time.argsort()].astype(int)


def test_a_turnover_of_leaders_starts_no_search_and_hides_no_groups(monkeypatch):
    _, group, time, item = naive.planted(60, 30_000, 0)
    mixed = with_turnover(time, item, 5000)
    assert adjusted_rand_score(group, learn(*mixed, 300.0).process.membership[:60].argmax(1)) > 0.95
    monkeypatch.setattr("streamhawkes.chp.selection.window.best_groups", None)
    assert len(learn(mixed[0][mixed[1] >= 1000], mixed[1][mixed[1] >= 1000], 300.0).process.decay) == 0


def test_known_groups_take_in_new_items_without_a_search(monkeypatch):
    _, group, time, item = naive.planted(60, 30_000, 0)
    monkeypatch.setattr("streamhawkes.chp.selection.groups.find_groups", None)
    found = learn(time, item, hint=np.where(np.arange(60) < 10, -1, group), search="known").process.membership
    assert adjusted_rand_score(group, found.argmax(1)) > 0.95


def test_known_groups_that_fail_are_sought_afresh():
    _, group, time, item = naive.planted(60, 30_000, 0)
    found = learn(time, item, hint=np.arange(60) // 5, search="known").process.membership
    assert adjusted_rand_score(group, found.argmax(1)) > 0.95


def test_rare_items_stay_out_of_groups():
    _, _, time, item = naive.planted(60, 15_000, 2)
    item[::100] = 60 + np.arange(150)
    process = learn(time, item).process
    assert process.membership.sum(1).tolist() == [1] * 60 + [0] * 150
    assert not process.weight[60:].any()


@pytest.mark.parametrize("seed", range(3))
def test_independent_zipf_items_have_no_groups_and_keep_their_rates(seed):
    rng = np.random.default_rng(seed)
    item = (5000 ** rng.random(30_000)).astype(int)
    fit = learn(np.sort(rng.uniform(0, 1e5, len(item))), item, 600.0)
    assert len(fit.process.decay) == 0
    assert fit.typical_own < 0.1 and fit.background.mean() > 0.9
    assert fit.process.baseline[0] * 1e5 == pytest.approx(np.sum(item == 1), rel=0.1)


@pytest.mark.parametrize("baseline", [0.001, 1.0])
def test_own_excitation_is_found_however_much_cascades_overlap(baseline):
    none = np.zeros((1, 0))
    truth = Process(np.array([baseline]), none, np.zeros(0), none, np.array([0.7]), np.array([1 / 40]), np.ones(1))
    fit = learn(*simulate(truth, naive.at_rest(truth), 1e12, np.random.default_rng(0), 60_000), 600.0)
    assert fit.process.own[0] == pytest.approx(0.7, abs=0.07)
    assert fit.background[0] == pytest.approx(0.3, abs=0.07)


@pytest.mark.parametrize("seed", range(3))
def test_a_drifting_baseline_follows_a_slow_start(seed):
    rng, decays = np.random.default_rng(seed), 4.0 ** np.arange(3, -3, -1)
    time = np.sort(rng.uniform(0, 18, 60_000))
    time = time[rng.random(len(time)) < (time / 0.3) ** 2]  # as a new topic model takes a while to fill its topics
    item = rng.integers(10, size=len(time))
    fit = learn_window(np.r_[0, time[1:]], item, decays, np.full(10, -1), rng, "none", drifts=True)
    assert fit.process.own.mean() < 0.1


def test_the_unit_of_time_changes_nothing():
    _, _, time, item = naive.planted(40, 5000, 3)
    seconds, hours = learn(time, item).process, learn(time / 3600, item, 30 / 3600).process
    assert np.array_equal(seconds.membership, hours.membership)
    assert hours.weight == pytest.approx(seconds.weight * 3600, rel=1e-5)
    assert hours.own == pytest.approx(seconds.own, rel=1e-5)


@settings(max_examples=150, deadline=None, derandomize=True, database=None)
@given(
    seed=st.integers(0, 1000),
    events=st.sampled_from([32, 100, 2000]),
    items=st.sampled_from([1, 2, 5, 50, 10**6]),
    gaps=st.lists(st.sampled_from([0, 1e-7, 1e-3, 1, 1e3, 1e9]), min_size=1, max_size=4),
    run=st.sampled_from([1, 10, 1000]),
    horizon=st.sampled_from([1e-3, 60, 1e7]),
)
@pytest.mark.filterwarnings("error")
def test_any_window_gives_finite_figures(seed, events, items, gaps, run, horizon):
    rng = np.random.default_rng(seed)
    time = np.cumsum(rng.choice(gaps, events, p=rng.dirichlet(np.full(len(gaps), 0.3))) * rng.random(events))
    process, background, *typical = learn(time, rng.integers(0, items, events).repeat(run)[:events], horizon)
    assert all(np.all(np.isfinite(array) & (array >= 0)) for array in (*process, background, np.array(typical)))
    assert process.baseline.min() > 0 and background.max() <= 1 + 1e-9
    assert process.own_mix.sum() == pytest.approx(1)
    assert not process.membership[process.own >= 1].any()
